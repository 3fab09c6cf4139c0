# SPDX-License-Identifier: BSD-3-Clause
# What the tests in this folder share: a scratch directory, and servers that end with the test.
# shellcheck shell=bash
here=$(cd "$(dirname "${BASH_SOURCE[0]}")" && pwd)
# shellcheck source=test/guest/common.sh
source "$here/../guest/common.sh"

scratch=$(mktemp -d)
chmod 755 "$scratch"
servers=()
trap 'exec 2>/dev/null; kill -KILL "${servers[@]}" || true; wait; rm -rf "$scratch"' EXIT

# start_server COMMAND...: returns once it listens, with its address in $url.
start_server() {
	local log=$scratch/server${#servers[@]}.log
	"$@" >"$log" &
	servers+=($!)
	eventually grep -qs '^listening on ' "$log"
	# shellcheck disable=SC2034 # the caller's
	url=$(sed -n 's/^listening on //p' "$log")
}

# expect TEXT COMMAND...: the command succeeds, and its output holds the text.
expect() {
	local output
	output=$("${@:2}") || fail "status $? from ${*:2}: $output"
	[[ $output == *"$1"* ]] || fail "no '$1' from ${*:2}: $output"
}

# A prefix that runs a command as nobody, if this is root.
unprivileged=()
# shellcheck disable=SC2034 # the caller's
((EUID)) || unprivileged=(setpriv --reuid=65534 --regid=65534 --clear-groups)

# move_prefix ROOT PREFIX: tells the pkg-config files that were unpacked under ROOT where they are.
move_prefix() {
	find "$1" -name 'rpcrdma*.pc' -exec sed -i "s|^prefix=.*|prefix=$1$2|" {} +
}
