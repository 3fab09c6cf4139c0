# SPDX-License-Identifier: BSD-3-Clause
# Running rpcrdma-bench inside a guest. The script that sources this takes it as its first argument.
# shellcheck shell=bash
# shellcheck source=test/guest/common.sh
. "$(dirname "${BASH_SOURCE[0]}")/common.sh"

bench=$1
url=rdma://$ADDR:7000
work=$(mktemp -d -p /run)
# Generous, since the host may stop the guest for seconds at a time.
patient=(--timeout 300s --stall-timeout 300s)

show_logs() {
	tail -n 20 "$work"/*.log || true
}
trap '(($? == 0)) || show_logs' EXIT

# start_server COMMAND...: leaves its process in $server.
start_server() {
	: >"$work/server.log"
	"$@" --stall-timeout 300s >>"$work/server.log" 2>&1 &
	server=$!
	eventually is_listening
}

is_listening() {
	kill -0 "$server" || fail "the server did not start"
	grep -q '^listening on' "$work/server.log"
}

# serve URL OPTION...
serve() {
	start_server "$bench" serve "$@"
}

stop_server() {
	kill -TERM "$server"
	wait "$server" || fail "the server ended with status $?"
}

# expect CONDITION: a jq condition on the latest run.
expect() {
	jq -e "$1" "$work/run.json" >/dev/null ||
		fail "not $1 in $(jq -c 'del(.points)' "$work/run.json")"
}

# run OPTION...: a verified run that nothing disturbs.
run() {
	"$bench" run "$url" --verify --json "${patient[@]}" "$@" >"$work/run.json" 2>"$work/run.log" ||
		fail "run $* ended with status $?"
	expect '.driver == "verbs" and .ops > 0 and .errors + .reconnects + .error_events == 0'
}

# start_load OPTION...: a verified run that goes on until end_load. Leaves its process in $load.
start_load() {
	"$bench" run "$url" --verify --json --time 3600s --warmup 0s "${patient[@]}" "$@" \
		>"$work/run.json" 2>"$work/load.log" &
	load=$!
	await_traffic
}

end_load() {
	await_traffic
	kill -TERM "$load"
	wait "$load" || true
	grep -q interrupted "$work/load.log" || fail "the run ended by itself"
	expect '.ops > 0 and .errors == 0'
}

counter() {
	cat "/sys/class/infiniband/rxe0/ports/1/hw_counters/$1"
}

has_received() {
	kill -0 "$load" || fail "the run ended by itself"
	(($(counter rdma_recvs) > $1))
}

await_messages() {
	eventually has_received $(($(counter rdma_recvs) + $1))
}

# More than handshakes could account for.
await_traffic() {
	await_messages 200
}

expect_no_rnr() {
	(($(counter send_rnr_err) == 0)) || fail "a Send found no Receive"
}
