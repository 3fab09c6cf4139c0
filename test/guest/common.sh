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

# In seconds. It allows for a very busy host.
patience=180

# eventually COMMAND...: repeats it until it succeeds.
eventually() {
	local deadline=$((SECONDS + patience))
	until "$@"; do
		((SECONDS < deadline)) || fail "still not true: $*"
		sleep 0.2
	done
}

# Between the two guests of a pair: one announces a named step, and the other awaits it.
announce() {
	touch "$OUT/$1.step"
}

was_announced() {
	[[ ! -e $OUT/failed.step ]] || fail "the other guest has failed"
	[[ -e $OUT/$1.step ]]
}

await() {
	eventually was_announced "$1"
}
