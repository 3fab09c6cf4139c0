/* SPDX-License-Identifier: BSD-3-Clause */
/* Traces that the engine itself wrote. */
#include <sys/wait.h>
#include <unistd.h>

#include <rpcrdma/rpcrdma.h>

#include "stuck.h"
#include "support.h"

SCRATCH_SUITE(engine);

struct session {
	GPid server;
	FILE *server_output;
	struct rpcrdma_engine *engine;
	struct rpcrdma_queue *queue;
	struct rpcrdma_client *client;
	struct rpcrdma_call calls[STUCK_HANG + 1];
};

static void start(struct session *session)
{
	const struct rpcrdma_engine_options options = {sizeof(options), .trace_dir = "d/client"};
	char *url = g_strdup_printf("shm://trace-test-%d", getpid());
	char *argv[] = {getenv("STUCK_SERVER"), url, "d/server", NULL};
	int output;

	cr_assert(g_spawn_async_with_pipes(NULL, argv, NULL, G_SPAWN_DO_NOT_REAP_CHILD, NULL, NULL,
					   &session->server, NULL, &output, NULL, NULL));
	session->server_output = fdopen(output, "r");
	expect_line(session->server_output, "listening");
	cr_assert(!rpcrdma_engine_create(&options, &session->engine) &&
			  !rpcrdma_queue_create(session->engine, &session->queue) &&
			  !rpcrdma_client_open(session->queue, url, NULL, &session->client),
		  "%s", rpcrdma_last_error());
	g_free(url);
}

static void ignore(struct rpcrdma_call *call, int status)
{
	(void)call;
	(void)status;
}

static void call(struct session *session, enum stuck_procedure procedure)
{
	struct rpcrdma_call *call = &session->calls[procedure];

	*call = (struct rpcrdma_call){STUCK_PROGRAM, STUCK_VERSION, procedure, .done = ignore};
	if (procedure == STUCK_ANSWER || procedure == STUCK_NAP) {
		cr_assert_eq(rpcrdma_call_sync(session->client, call, NULL, 0), 0);
		return;
	}
	cr_assert_eq(rpcrdma_call_submit(session->client, call), 0);
	while (rpcrdma_queue_poll(session->queue))
		continue;
}

static void assert_named(const char *list, const struct rpcrdma_call *call, const char *expected)
{
	assert_prints(expected,
		      "$TRACE stats --json --top 9 d/server | jq -c '%s[] | select(.xid == %u) | "
		      "[.procedure, .stage, .duration_ns >= %d * 1e6 * 0.99, .timeline[0].event]'",
		      list, call->xid, call->procedure == STUCK_HANG ? 0 : STUCK_NAP_MS);
}

Test(engine, after_sigkill_stats_names_the_slow_and_the_stuck_calls)
{
	struct session session;

	start(&session);
	call(&session, STUCK_ANSWER);
	call(&session, STUCK_FORGET);
	call(&session, STUCK_NAP);
	call(&session, STUCK_HANG);
	expect_line(session.server_output, "hanging");
	cr_assert(!kill(session.server, SIGKILL) && waitpid(session.server, NULL, 0) > 0);

	assert_named(".slowest", &session.calls[STUCK_NAP],
		     "[\"400000.1.1\",\"handler\",true,\"request\"]");
	assert_named(".open_calls.oldest", &session.calls[STUCK_FORGET],
		     "[\"400000.1.2\",\"handler\",true,\"request\"]");
	assert_named(".open_calls.oldest", &session.calls[STUCK_HANG],
		     "[\"400000.1.3\",\"handler\",true,\"request\"]");
	assert_stats("d",
		     "[.open_calls.by_stage.handler, .open_calls.by_stage.wire, .calls.client, "
		     "(.sources | map(.state) | unique)]",
		     "[2,2,2,[\"live\",\"not closed\"]]");
	assert_prints("request nap reply_post",
		      "$TRACE show --json --xid %u --events '-doorbell,-wc_*' d/server | jq -r "
		      ".event | xargs",
		      session.calls[STUCK_NAP].xid);
	fclose(session.server_output);
	cr_assert_eq(rpcrdma_engine_destroy(session.engine), 0);
}

/* Runs the bench against a server of its own. Its report is left in run.json. */
static void run_bench(const char *options)
{
	assert_prints("",
		      "url=shm://trace-test-$$; traced='--trace d --trace-records 256k'; "
		      "coproc server { exec $BENCH serve $url $traced; }; pid=$server_PID; "
		      "while read -r line <&${server[0]} && [[ $line != listening* ]]; do :; done; "
		      "$BENCH run $url $traced --warmup 200us --json %s >run.json; status=$?; "
		      "kill $pid; wait $pid && exit $status",
		      options);
}

Test(engine, counts_equal_those_of_the_bench)
{
	static const char *const runs[] = {
		"--op echo --size 64 --depth 200 --count 3000",
		"--op read --size 64k --depth 8 --connections 2 --count 500",
		"--op write --size 1m --depth 4 --count 50",
	};

	for (size_t i = 0; i < ARRAY_SIZE(runs); i++) {
		run_bench(runs[i]);
		assert_prints(
			"[0,0,0,0,0,{}]",
			"$TRACE stats --json d | jq -c --argjson n $(jq .total_calls run.json) "
			"'[.calls.client - $n, .calls.server - $n, .calls.begun_earlier, "
			".open_calls.count, .work_requests.open, .errors]' && rm -r d");
	}
}

Test(engine, show_follows_a_call_of_the_bench_from_post_to_completion)
{
	run_bench("--op write --size 64k --depth 1 --count 200");
	assert_prints("call_post doorbell call_reply\nrequest_pull post_read doorbell wc_send "
		      "request reply_post",
		      "read -r xid client < <($TRACE show --json --events chunk_read d | jq -r "
		      "'[.xid, .pid] | @tsv' | sed -n 9p); "
		      "$TRACE show --json --xid $xid d >call.json; "
		      "jq -r \"select(.pid == $client) | .event\" call.json | grep -E "
		      "'^(call_post|doorbell|call_reply)' | sed -n 1,3p | xargs; "
		      "jq -r \"select(.pid != $client) | .event\" call.json | sed -n 1,6p | xargs");
}
