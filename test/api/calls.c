/* SPDX-License-Identifier: BSD-3-Clause */
/* How calls end without a reply, and the blocking call. */
#include <unistd.h>

#include "support/service.h"

static uint64_t ms_since(uint64_t ticks)
{
	return (rpcrdma_ticks() - ticks) * 1000 / rpcrdma_ticks_per_second();
}

Test(deadlines, each_call_waits_at_least_its_own_time_or_else_its_clients)
{
	struct rpcrdma_request *requests[3];
	struct rpcrdma_client *from;
	struct probe probes[3];
	uint64_t start;

	start_callee(NULL);
	node_start(&caller, NULL);
	from = node_connect(&caller, callee.url, CLIENT_OPTIONS(.timeout_ms = 60));
	for (size_t i = 0; i < 3; i++)
		probe_init(&probes[i], PROC_NULL);
	probes[0].call.timeout_ms = LONG_MS;
	for (size_t i = 0; i < 3; i++)
		probe_run(from, &probes[0], 0);
	probes[2].call.timeout_ms = 20;

	start = rpcrdma_ticks();
	for (size_t i = 0; i < 3; i++)
		requests[i] = probe_hold(from, &probes[i]);
	probe_await(&probes[2], -ETIMEDOUT);
	cr_assert_geq(ms_since(start), 20);
	probe_await(&probes[1], -ETIMEDOUT);
	cr_assert_geq(ms_since(start), 60);

	for (size_t i = 3; i--;)
		assert_ok(rpcrdma_reply(requests[i], NULL, 0));
	probe_await(&probes[0], 0);
	cr_assert(probes[1].completions == 1 && probes[2].completions == 1);
	cr_assert_eq(queue_stats(caller.queue).reconnects, 0, "late replies do no harm");
	expect_errors(&caller, "deadline_err", 2);
	finish();
}

Test(deadlines, a_call_that_never_found_a_server_says_so)
{
	struct rpcrdma_client *from;
	struct probe probe;

	start_callee(NULL);
	node_unlisten(&callee);
	assert_ok(rpcrdma_client_open(callee.queue, callee.url, NULL, &from));
	cr_assert_str_empty(rpcrdma_client_error(from));
	assert_fails(rpcrdma_client_wait(from, LONG_MS), -ECONNREFUSED, "listen");
	cr_assert_not_null(strstr(rpcrdma_client_error(from), "listen"));
	probe_init(&probe, PROC_NULL);
	probe.call.timeout_ms = 10;
	probe_run(from, &probe, -ENOTCONN);

	probe.call.timeout_ms = LONG_MS;
	probe_submit(from, &probe);
	node_listen(&callee, &service, 1);
	probe_await(&probe, 0);
	assert_ok(rpcrdma_client_wait(from, 0));
	cr_assert_str_eq(rpcrdma_client_driver(from), on_shm() ? "shm" : "verbs");
	callee.errors_vary = true;
	finish();
}

Test(cancel, a_waiting_call_is_never_sent_and_a_sent_one_ignores_its_reply)
{
	struct rpcrdma_client *from = start_session(NULL, NULL);
	struct rpcrdma_request *request;
	struct probe waiting;
	struct probe sent;

	probe_init(&sent, PROC_HOLD);
	probe_init(&waiting, PROC_NULL);
	rpcrdma_call_cancel(from, &sent.call); /* not submitted: nothing happens */
	request = probe_hold(from, &sent);
	probe_submit(from, &waiting); /* a new connection has one credit */
	rpcrdma_call_cancel(from, &waiting.call);
	rpcrdma_call_cancel(from, &waiting.call);
	cr_assert_eq(waiting.completions, 0, "callbacks run only in a poll");
	probe_await(&waiting, -ECANCELED);

	rpcrdma_call_cancel(from, &sent.call);
	probe_await(&sent, -ECANCELED);
	rpcrdma_reply(request, NULL, 0);
	ping(from);
	cr_assert(sent.completions == 1 && requests_served == 2);
	finish();
}

Test(cancel, closing_a_client_ends_its_calls_in_later_polls)
{
	struct rpcrdma_client *from = start_session(NULL, NULL);
	struct rpcrdma_request *requests[2];
	struct probe probes[3];

	earn_credits(from, 3);
	for (size_t i = 0; i < 3; i++)
		probe_init(&probes[i], PROC_NULL);
	probe_expect_data(&probes[1], caller.memory, 50000, NULL);
	for (size_t i = 0; i < 2; i++)
		requests[i] = probe_hold(from, &probes[i]);
	probe_submit(from, &probes[2]);
	rpcrdma_client_close(from);
	cr_assert(!probes[0].completions && !probes[1].completions && !probes[2].completions);
	for (size_t i = 0; i < 3; i++)
		probe_await(&probes[i], -ECANCELED);
	wait_until(queue_stats(callee.queue).connections == 0);
	for (size_t i = 0; i < 2; i++)
		assert_ok(rpcrdma_reply(requests[i], NULL, 0));
	finish();
}

Test(cancel, destroying_a_queue_runs_its_last_callbacks)
{
	struct rpcrdma_client *from = start_session(NULL, NULL);
	struct probe probes[2];

	for (size_t i = 0; i < 2; i++) {
		probe_init(&probes[i], PROC_HOLD);
		probe_expect_data(&probes[i], caller.memory, 50000, caller.region);
		probe_submit(from, &probes[i]);
	}
	await_request();
	node_stop(&caller);
	for (size_t i = 0; i < 2; i++)
		cr_assert(probes[i].completions == 1 && probes[i].status == -ECANCELED);
	finish();
}

struct chain {
	struct rpcrdma_client *from;
	uint32_t left;
};

static void resubmit(struct rpcrdma_call *call, int status)
{
	struct chain *chain = call->context;
	struct rpcrdma_call other = {0};

	cr_assert_eq(status, 0);
	cr_assert_eq(rpcrdma_queue_poll(caller.queue), 0);
	assert_fails(rpcrdma_call_sync(chain->from, &other, NULL, 0), -EDEADLK, "callback");
	assert_fails(rpcrdma_client_wait(chain->from, 1), -EDEADLK, "callback");
	assert_fails(rpcrdma_queue_destroy(caller.queue), -EDEADLK, "callback");
	if (--chain->left)
		assert_ok(rpcrdma_call_submit(chain->from, call));
	else
		rpcrdma_client_close(chain->from);
	/* Its results stay valid until this returns. */
	cr_assert_eq(rpcrdma_get_u32(&call->results), call->args[1].len);
	cr_assert(is_filled(call->results.next, call->args[1].len, 1));
}

Test(callbacks, may_submit_again_and_close_but_not_block)
{
	start_callee(NULL);
	node_start(&caller, NULL);
	fill(caller.memory, 50000, 1);
	for (uint32_t len = 50; len <= 50000; len *= 1000) {
		struct chain chain = {node_connect(&caller, callee.url, NULL), 20};
		struct probe probe;

		probe_init(&probe, PROC_ECHO);
		probe_send_data(&probe, caller.memory, len, NULL);
		probe.call.results_max = len + 8;
		probe.call.done = resubmit;
		probe.call.context = &chain;
		probe_submit(chain.from, &probe);
		wait_until(chain.left == 0);
	}
	finish();
}

Test(blocking, returns_the_status_and_keeps_the_results)
{
	struct rpcrdma_client *from = start_session(NULL, NULL);
	static uint8_t results[50008];
	struct probe probe;

	node_detach(&callee);
	fill(caller.memory, 50001, 1);
	for (uint32_t len = 1; len <= 50001; len += 10000) {
		const uint32_t size = 4 + rpcrdma_padded(len);

		probe_init(&probe, PROC_ECHO);
		probe_send_data(&probe, caller.memory, len, caller.region);
		assert_fails(rpcrdma_call_sync(from, &probe.call, results, size - 4), -EMSGSIZE,
			     "too large");
		assert_ok(rpcrdma_call_sync(from, &probe.call, results, size));
		cr_assert(probe.call.results.next == results &&
			  rpcrdma_remaining(&probe.call.results) == size);
		cr_assert(is_filled(results + 4, len, 1));

		probe.call.procedure = PROC_ECHO_DATA;
		probe_expect_data(&probe, memset(caller.memory + 64 * KIB, 0, len), len + 3, NULL);
		assert_ok(rpcrdma_call_sync(from, &probe.call, results, 4));
		cr_assert_eq(rpcrdma_call_take_data(&probe.call), len);
		cr_assert(is_filled(probe.sink.addr, len, 1));
		cr_assert(rpcrdma_call_take_data(&probe.call) == 0 && probe.call.results.failed);
	}
	probe_init(&probe, 99);
	assert_fails(rpcrdma_call_sync(from, &probe.call, NULL, 0), -EOPNOTSUPP, "procedure");
	probe_init(&probe, PROC_HOLD);
	probe.call.timeout_ms = 20;
	assert_fails(rpcrdma_call_sync(from, &probe.call, NULL, 0), -ETIMEDOUT, "deadline");
	expect_errors(&caller, "deadline_err", 1);
	expect_errors(&caller, "reply_err", 5);
	expect_errors(&callee, "chunk_err", 5);
	finish();
}

Test(blocking, works_against_a_server_on_its_own_queue)
{
	struct rpcrdma_client *from;
	struct probe probe;

	start_callee(NULL);
	assert_ok(rpcrdma_client_open(callee.queue, callee.url, NULL, &from));
	probe_init(&probe, PROC_NULL);
	assert_ok(rpcrdma_call_sync(from, &probe.call, NULL, 0));
	cr_assert_eq(requests_served, 1);
	finish();
}

enum ending {
	BY_REPLY,
	BY_DEADLINE,
	BY_CANCEL,
	BY_DISCONNECT,
	ENDINGS,
};

static const int ending_status[ENDINGS] = {0, -ETIMEDOUT, -ECANCELED, -ECONNRESET};

static void bring_about(enum ending ending, struct rpcrdma_client *from, struct probe *probe,
			struct rpcrdma_request *request)
{
	if (ending == BY_REPLY) {
		rpcrdma_reply(request, &(struct rpcrdma_buf){callee.memory, 4, RPCRDMA_XDR, NULL},
			      1);
	} else if (ending == BY_DEADLINE) {
		usleep(1000 * (MIN(probe->call.timeout_ms, 20) + 2));
	} else if (ending == BY_CANCEL) {
		rpcrdma_call_cancel(from, &probe->call);
	} else {
		node_unlisten(&callee);
		node_listen(&callee, &service, 1);
	}
	rpcrdma_queue_poll(callee.queue);
}

/* If @patient, the caller sees each event before the next. Otherwise it finds them all at once. */
static void try_order(const enum ending order[ENDINGS], uint32_t sink_len, bool patient)
{
	struct rpcrdma_client *from = node_connect(&caller, callee.url, NULL);
	struct rpcrdma_request *request;
	struct probe probe;
	bool known = false;

	probe_init(&probe, PROC_HOLD);
	probe_expect_data(&probe, caller.memory, sink_len, caller.region);
	probe.call.timeout_ms = patient && order[0] != BY_DEADLINE ? LONG_MS : 10;
	probe_submit(from, &probe);
	rpcrdma_queue_poll(caller.queue);
	/* The caller is not polled meanwhile, or its deadline could come before the request. */
	pump_queue_until(callee.queue, requests_held());
	request = await_request();
	usleep(2000);
	rpcrdma_queue_poll(caller.queue);
	for (size_t i = 0; i < ENDINGS; i++) {
		bring_about(order[i], from, &probe, request);
		if (patient)
			probe_await(&probe, ending_status[order[0]]);
	}
	wait_until(probe.completions);
	rpcrdma_client_close(from);
	wait_until(queue_stats(caller.queue).credits + queue_stats(callee.queue).credits == 0);
	for (size_t i = 0; i < ENDINGS; i++)
		known |= probe.status == ending_status[i];
	cr_assert(probe.completions == 1 && known, "%u, %d", probe.completions, probe.status);
}

Test(callbacks, run_once_for_every_order_of_reply_deadline_cancel_and_disconnect)
{
	start_callee(NULL);
	node_start(&caller, NULL);
	for (uint32_t code = 0, orders = 0; code < 256; code++) {
		const enum ending order[] = {code & 3, code >> 2 & 3, code >> 4 & 3, code >> 6};

		if ((1 << order[0] | 1 << order[1] | 1 << order[2] | 1 << order[3]) != 15)
			continue;
		/* A NIC gets one of the four forms for each order. */
		for (uint32_t form = orders++; form < orders + scaled(3, 0); form++)
			try_order(order, form & 1 ? 50000 : 4, form & 2);
	}
	caller.errors_vary = callee.errors_vary = true;
	finish();
}
