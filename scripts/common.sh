# SPDX-License-Identifier: BSD-3-Clause
# What scripts/run, scripts/test and .ci/run share. All that it prints goes to stderr.
# shellcheck shell=bash

top=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)

say() {
	echo "$*" >&2
}

apt_get() {
	local as_root=()
	((EUID == 0)) || as_root=(sudo)
	"${as_root[@]}" env DEBIAN_FRONTEND=noninteractive apt-get -q -o DPkg::Lock::Timeout=300 "$@" \
		</dev/null >&2
}

installed() {
	[[ $(dpkg-query -W -f '${db:Status-Status}\n' "$1" 2>/dev/null) == installed* ]]
}

# install_packages GROUP...: installs what is missing from those groups of scripts/packages.
install_packages() {
	local group names name wanted=() missing=()
	while read -r group names; do
		[[ " $* " != *" $group "* ]] || read -r -a wanted <<<"${wanted[*]} $names"
	done <"$top/scripts/packages"

	if ! command -v apt-get >/dev/null; then
		say "This system has no apt. If the build fails, install what Debian calls: ${wanted[*]}"
		return
	fi
	for name in "${wanted[@]}"; do
		installed "$name" || missing+=("$name")
	done
	((${#missing[@]})) || return 0
	say "Installing: ${missing[*]}"
	# One unreachable source fails the update, though the packages may come from another.
	apt_get update || true
	apt_get install -y --no-install-recommends "${missing[@]}" && return
	say "Cannot install them. As root, run: apt-get update && apt-get install ${missing[*]}"
	exit 1
}

# configure DIRECTORY OPTION...: makes a build directory, or gives the options to one that exists.
configure() {
	if [[ -e $top/$1/build.ninja ]]; then
		meson configure "$top/$1" "${@:2}" >&2
	else
		meson setup "$top/$1" "$top" "${@:2}" >&2
	fi
}
