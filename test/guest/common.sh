# SPDX-License-Identifier: BSD-3-Clause
# What the scripts that run inside a guest share.
# shellcheck shell=bash
set -euo pipefail

fail() {
	echo "FAILED: $*" >&2
	exit 1
}

step() {
	echo "[${SECONDS}s] $*"
}

# eventually COMMAND...: repeats it until it succeeds. The limit allows for a very busy host.
eventually() {
	local deadline=$((SECONDS + 180))
	until "$@"; do
		((SECONDS < deadline)) || fail "still not true: $*"
		sleep 0.2
	done
}

# Between the two guests of a pair: one announces a named step, and the other awaits it.
announce() {
	touch "$OUT/$1.step"
}

await() {
	eventually test -e "$OUT/$1.step"
}
