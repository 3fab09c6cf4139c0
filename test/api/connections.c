/* SPDX-License-Identifier: BSD-3-Clause */
/* Losing and regaining connections, and having many. */
#include <dirent.h>
#include <netinet/in.h>

#include "support/service.h"

struct history {
	uint32_t ups;
	uint32_t downs;
};

static void note_state(struct rpcrdma_client *changed, int status, void *context)
{
	struct history *history = context;

	cr_assert(status == 0 || (status < 0 && rpcrdma_client_error(changed)[0]));
	++*(status ? &history->downs : &history->ups);
}

static void drop_connections(void)
{
	node_unlisten(&callee);
	node_listen(&callee, &service, 1);
	caller.errors_vary = true; /* it may try in between */
}

Test(reconnect, only_calls_never_sent_or_safe_to_repeat_are_sent_again)
{
	struct history history = {0};
	struct rpcrdma_request *requests[2];
	struct rpcrdma_request *resent;
	struct rpcrdma_client *from;
	struct probe probes[3];

	start_callee(ENGINE_OPTIONS(.credits = 2));
	node_start(&caller, NULL);
	from = node_connect(&caller, callee.url,
			    CLIENT_OPTIONS(.state_changed = note_state, .context = &history));
	earn_credits(from, 2);
	fill(caller.memory, 30001, 1);
	for (size_t i = 0; i < 3; i++) {
		probe_init(&probes[i], PROC_NULL);
		probe_send_data(&probes[i], caller.memory, 30001, i == 1 ? NULL : caller.region);
	}
	probes[1].call.flags = RPCRDMA_IDEMPOTENT;
	for (size_t i = 0; i < 2; i++)
		requests[i] = probe_hold(from, &probes[i]);
	probe_submit(from, &probes[2]);
	cr_assert(history.ups == 1 && history.downs == 0);

	drop_connections();
	probe_await(&probes[0], -ECONNRESET);
	resent = await_request();
	cr_assert(resent->xid == requests[1]->xid && is_filled(resent->args.next + 4, 30001, 1));
	cr_assert_neq(rpcrdma_request_connection(resent), rpcrdma_request_connection(requests[1]));
	for (size_t i = 0; i < 2; i++)
		assert_ok(rpcrdma_reply(requests[i], NULL, 0));
	rpcrdma_refuse(resent, RPCRDMA_SYSTEM_ERR);
	probe_await(&probes[1], -EREMOTEIO);
	probe_await(&probes[2], 0);
	cr_assert_eq(requests_served, 2 + 4);
	cr_assert(history.ups == 2 && history.downs >= 1);
	cr_assert_eq(queue_stats(caller.queue).reconnects, 1);
	cr_assert_eq(rpcrdma_trace_count(caller.engine, "call_lost_err"), 1);
	finish();
}

Test(reconnect, a_call_that_always_loses_its_connection_gives_up_after_max_sends)
{
	struct rpcrdma_client *from;
	struct probe probe;

	start_callee(NULL);
	node_start(&caller, NULL);
	from = node_connect(&caller, callee.url, CLIENT_OPTIONS(.max_sends = 3));
	probe_init(&probe, PROC_HOLD);
	probe.call.flags = RPCRDMA_IDEMPOTENT;
	probe_submit(from, &probe);
	for (int i = 0; i < 3; i++) {
		rpcrdma_drop(await_request());
		drop_connections();
	}
	probe_await(&probe, -ECONNRESET);
	ping(from);
	cr_assert_eq(requests_served, 4);
	finish();
}

Test(reconnect, a_restarted_server_with_other_thresholds_gets_the_call_in_its_own_terms)
{
	struct rpcrdma_client *from = start_session(NULL, NULL);
	struct rpcrdma_request *request;
	struct probe probe;

	fill(caller.memory, 3000, 1);
	probe_init(&probe, PROC_HOLD);
	probe_send_data(&probe, caller.memory, 3000, NULL);
	probe.call.flags = RPCRDMA_IDEMPOTENT;
	cr_assert_null(probe_hold(from, &probe)->region, "it came inline");
	node_stop(&callee);
	start_callee(ENGINE_OPTIONS(.inline_size = 1024));
	request = await_request();
	cr_assert(request->region && is_filled(request->args.next + 4, 3000, 1));
	rpcrdma_reply(request, NULL, 0);
	probe_await(&probe, 0);
	caller.errors_vary = true;
	finish();
}

Test(reconnect, credits_lost_to_dropped_requests_come_back_with_a_new_connection)
{
	struct rpcrdma_client *from = start_session(NULL, NULL);
	uint32_t releases = 0;
	struct rpcrdma_request *request;
	struct probe probe;

	probe_init(&probe, PROC_HOLD);
	request = probe_hold(from, &probe);
	count_releases(request, &releases);
	rpcrdma_drop(request);
	wait_a_while();
	cr_assert(releases == 1 && probe.completions == 0);
	rpcrdma_call_cancel(from, &probe.call);
	probe_await(&probe, -ECANCELED);
	ping(from);
	cr_assert_eq(queue_stats(caller.queue).reconnects, 1);
	wait_until(queue_stats(callee.queue).connections == 1);
	finish();
}

static bool admit_if_told(const struct sockaddr *peer, void *admitted)
{
	return peer->sa_family == (on_shm() ? AF_UNIX : AF_INET) && *(_Atomic bool *)admitted;
}

Test(listener, admits_only_whom_it_is_told_to)
{
	_Atomic bool admitted = false;
	struct rpcrdma_request *request;
	struct rpcrdma_listener *second;
	struct rpcrdma_client *from;
	struct probe probe;
	const struct rpcrdma_listen_options options = {sizeof(options), &service, 1, 0, NULL,
						       admit_if_told,	&admitted};

	node_start(&callee, NULL);
	node_listen_with(&callee, options);
	assert_fails(rpcrdma_listen(callee.engine, callee.url, &options, &second), -EADDRINUSE,
		     "use");
	assert_ok(rpcrdma_client_open(callee.queue, callee.url, NULL, &from));
	cr_assert_eq(rpcrdma_client_wait(from, LONG_MS), -ECONNREFUSED);
	cr_assert_geq(rpcrdma_trace_count(callee.engine, "admit_err"), 1);

	admitted = true;
	probe_init(&probe, PROC_HOLD);
	request = probe_hold(from, &probe);
	cr_assert(admit_if_told(rpcrdma_request_peer(request), &admitted));
	cr_assert_eq(rpcrdma_request_queue(request), callee.queue);
	rpcrdma_reply(request, NULL, 0);
	probe_await(&probe, 0);
	callee.errors_vary = true;
	finish();
}

static bool poll_and_count(struct rpcrdma_queue *const queues[2], uint32_t first, uint32_t second)
{
	rpcrdma_queue_poll(queues[0]);
	rpcrdma_queue_poll(queues[1]);
	return queue_stats(queues[0]).connections == first &&
	       queue_stats(queues[1]).connections == second;
}

Test(listener, spreads_connections_over_its_queues_and_outlives_one)
{
	struct rpcrdma_queue *queues[2];
	struct rpcrdma_client *from;

	node_start(&callee, NULL);
	node_start(&caller, NULL);
	for (size_t i = 0; i < 2; i++)
		assert_ok(rpcrdma_queue_create(callee.engine, &queues[i]));
	cr_assert_neq(rpcrdma_queue_id(queues[0]), rpcrdma_queue_id(queues[1]));
	node_listen_with(&callee, (struct rpcrdma_listen_options){.programs = &service,
								  .program_count = 1,
								  .queue_count = 2,
								  .queues = queues});
	assert_ok(rpcrdma_client_open(caller.queue, callee.url, CLIENT_OPTIONS(.connections = 4),
				      &from));
	wait_until(poll_and_count(queues, 2, 2));
	cr_assert_eq(queue_stats(callee.queue).connections, 0);

	drop_connections();
	wait_until(poll_and_count(queues, 1, 1) && queue_stats(callee.queue).connections == 2);
	assert_ok(rpcrdma_queue_destroy(queues[0]));
	queues[0] = callee.queue;
	wait_until(poll_and_count(queues, 2, 2));
	finish();
}

static void check_share(const struct rpcrdma_connection_stats *connection, void *calls)
{
	cr_assert_eq(connection->counters->requests, *(uint32_t *)calls / 4);
}

Test(striping, calls_take_turns_over_the_connections)
{
	struct rpcrdma_client *from;
	struct probe probes[4];
	uint32_t calls = 40;

	start_callee(NULL);
	node_start(&caller, NULL);
	from = node_connect(&caller, callee.url, CLIENT_OPTIONS(.connections = 4));
	for (size_t i = 0; i < 4; i++) {
		probe_init(&probes[i], PROC_HOLD);
		probe_submit(from, &probes[i]);
	}
	wait_until(requests_held() == 4); /* though each connection has a single credit */
	while (requests_held())
		rpcrdma_reply(await_request(), NULL, 0);
	for (size_t i = 0; i < 4; i++)
		probe_await(&probes[i], 0);
	earn_credits(from, calls - 4);
	rpcrdma_queue_connections(callee.queue, check_share, &calls);
	finish();
}

static uint32_t count_entries(const char *path)
{
	DIR *directory = opendir(path);
	uint32_t count = 0;

	while (readdir(directory))
		count++;
	closedir(directory);
	return count;
}

static bool all_gone(const struct node *node)
{
	const struct rpcrdma_queue_stats stats = queue_stats(node->queue);

	return stats.connections + stats.credits + stats.messages_in_use == 0;
}

Test(teardown, both_ends_may_close_at_once)
{
	start_callee(NULL);
	node_start(&caller, NULL);
	caller.errors_vary = callee.errors_vary = true;
	seed_random(1);
	for (uint32_t i = 0; i < scaled(10000, 20); i++) {
		struct rpcrdma_client *from = node_connect(&caller, callee.url, NULL);
		struct probe probe;

		probe_init(&probe, PROC_ECHO_DATA);
		probe_send_data(&probe, caller.memory, i % 2 * 9000, caller.region);
		probe_submit(from, &probe);
		for (uint32_t polls = random_below(5); polls; polls--)
			rpcrdma_queue_poll(polls % 2 ? callee.queue : caller.queue);
		node_unlisten(&callee);
		rpcrdma_client_close(from);
		node_listen(&callee, &service, 1);
		wait_until(probe.completions);
		cr_assert_eq(probe.completions, 1);
	}
	wait_until(all_gone(&caller) && all_gone(&callee));
	finish();
}

Test(teardown, engines_come_and_go_leaving_no_descriptor_or_thread)
{
	uint32_t descriptors = 0;
	uint32_t threads = 0;

	for (uint32_t i = 0; i < scaled(40, 3); i++) {
		struct rpcrdma_client *from = start_session(NULL, NULL);
		struct probe probe;

		probe_init(&probe, PROC_HOLD);
		probe_send_data(&probe, caller.memory, 9000, NULL);
		probe_hold(from, &probe);
		node_stop(i % 2 ? &caller : &callee);
		node_stop(i % 2 ? &callee : &caller);
		cr_assert_eq(probe.completions, 1);
		/* The first round loads libraries, which keep what they open. */
		if (i == 0) {
			descriptors = count_entries("/proc/self/fd");
			threads = count_entries("/proc/self/task");
		}
		cr_assert_eq(count_entries("/proc/self/fd"), descriptors);
		wait_until(count_entries("/proc/self/task") <= threads);
	}
}

Test(limits, a_queue_takes_no_connection_past_its_receives_and_serves_those_it_has)
{
	struct rpcrdma_client *first = start_session(NULL, NULL);
	struct rpcrdma_client *crowds[4];
	struct probe probe;

	/* Reverse credits use the Receives up with few connections, which a NIC is slow to make. */
	for (size_t i = 0; i < ARRAY_SIZE(crowds); i++) {
		assert_ok(rpcrdma_client_open(callee.queue, callee.url, NULL, &crowds[i]));
		assert_ok(rpcrdma_backchannel_serve(crowds[i], &service, 1, NODE_RECEIVES / 4));
	}
	wait_until(rpcrdma_trace_count(callee.engine, "capacity_err"));
	ping(first);
	probe_init(&probe, PROC_NULL);
	for (size_t i = 1; i < ARRAY_SIZE(crowds); i++)
		rpcrdma_client_close(crowds[i]);
	probe.call.flags = RPCRDMA_IDEMPOTENT;
	probe_run(crowds[0], &probe, 0);
	callee.errors_vary = true;
	finish();
}
