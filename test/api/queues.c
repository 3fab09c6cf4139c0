/* SPDX-License-Identifier: BSD-3-Clause */
/* Sleeping and waking, other threads, the caller's own loop, and what a queue tells of itself. */
#include <poll.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include "exchange.h"

/* Arms the queue until it has nothing left to do, and returns the timeout. */
static int settle(struct rpcrdma_queue *queue)
{
	int timeout_ms;

	while ((timeout_ms = rpcrdma_queue_arm(queue)) == 0)
		continue;
	return timeout_ms;
}

static void await_readable(int fd)
{
	cr_assert_eq(poll(&(struct pollfd){fd, POLLIN, 0}, 1, 120000), 1, "a wake-up was lost");
}

Test(sleep, no_wake_up_is_lost_between_two_queues_that_sleep_at_every_chance)
{
	struct rpcrdma_client *from =
		start_session(ENGINE_OPTIONS(.idle_us = 1), ENGINE_OPTIONS(.idle_us = 1));
	struct probe probe;

	node_detach(&callee);
	seed_random(1);
	for (uint32_t i = 0; i < scaled(3000, 60); i++) {
		const uint64_t pause = random_below(40) * rpcrdma_ticks_per_second() / 1000000;

		probe_init(&probe, PROC_NULL);
		probe_send_data(&probe, caller.memory, i % 2 * 5000, caller.region);
		probe.call.timeout_ms = 120000;
		assert_ok(rpcrdma_call_sync(from, &probe.call, NULL, 0));
		/* Calls arrive at every stage of the server's falling asleep. */
		for (const uint64_t start = rpcrdma_ticks(); rpcrdma_ticks() - start < pause;)
			continue;
		if (i % 20 == 0)
			usleep(1000);
	}
	node_rejoin(&callee);
	cr_assert_gt(queue_stats(callee.queue).sleeps, 0);
	finish();
}

/* Past 64 active connections, the queue and the shm driver take them in batches. */
Test(sleep, a_crowd_of_connections_loses_no_call_or_wake_up_as_it_grows_and_thins)
{
	enum {
		MOST = 200,
		DEPTH = 3,
		SPAN = 1500
	};
	static struct probe probes[MOST * DEPTH];
	static struct rpcrdma_client *froms[MOST];
	const uint32_t clients = scaled(MOST, 70);

	start_callee(ENGINE_OPTIONS(.idle_us = 1, .receive_buffers = 1024));
	node_start(&caller, ENGINE_OPTIONS(.receive_buffers = 1024, .max_message = MIB));
	for (uint32_t i = 0; i < clients; i++)
		froms[i] = node_connect(&caller, callee.url, CLIENT_OPTIONS(.timeout_ms = LONG_MS));
	node_detach(&callee);
	seed_random(2);
	for (uint32_t round = 0; round < scaled(60, 1); round++) {
		const uint32_t count = DEPTH * (round % 2 ? 1 + random_below(clients) : clients);

		for (uint32_t i = 0; i < count; i++) {
			uint8_t *bytes = caller.memory + 2 * (size_t)SPAN * i;
			const uint32_t len = random_below(SPAN);

			fill(bytes, len, round + i);
			probe_init(&probes[i], PROC_ECHO_DATA);
			probe_send_data(&probes[i], bytes, len, caller.region);
			probe_expect_data(&probes[i], bytes + SPAN, len, caller.region);
			probe_submit(froms[i / DEPTH], &probes[i]);
		}
		for (uint32_t i = 0; i < count; i++) {
			probe_await(&probes[i], 0);
			cr_assert_eq(probes[i].data_len, probes[i].sink.len);
			cr_assert(is_filled(probes[i].sink.addr, probes[i].data_len, round + i));
		}
		usleep(round % 3 * 1000);
	}
	node_rejoin(&callee);
	finish();
}

Test(sleep, the_callers_own_loop_hears_of_connections_calls_and_deadlines)
{
	struct rpcrdma_client *from;
	struct probe probes[3];

	start_callee(NULL);
	node_start(&caller, NULL);
	cr_assert_eq(settle(callee.queue), -1);
	cr_assert_not(is_readable(rpcrdma_queue_fd(callee.queue)));
	assert_ok(rpcrdma_client_open(caller.queue, callee.url, NULL, &from));
	for (size_t i = 0; i < 3; i++) {
		probe_init(&probes[i], i < 2 ? PROC_ECHO_DATA : PROC_HOLD);
		probe_send_data(&probes[i], caller.memory, i == 1 ? 50000 : 0, NULL);
		probe_expect_data(&probes[i], caller.memory, probes[i].args[1].len, NULL);
		probes[i].call.timeout_ms = i < 2 ? LONG_MS : 30;
		probe_submit(from, &probes[i]);
		while (!probes[i].completions) {
			struct pollfd fds[] = {{rpcrdma_queue_fd(caller.queue), POLLIN, 0},
					       {rpcrdma_queue_fd(callee.queue), POLLIN, 0}};
			const unsigned int timeouts[] = {rpcrdma_queue_arm(caller.queue),
							 rpcrdma_queue_arm(callee.queue)};
			const unsigned int timeout_ms = MIN(timeouts[0], timeouts[1]);

			cr_assert(poll(fds, 2, (int)MIN(timeout_ms, 120000)) || timeout_ms < 120000,
				  "a wake-up was lost");
		}
		cr_assert_eq(probes[i].status, i < 2 ? 0 : -ETIMEDOUT);
	}
	expect_errors(&caller, "deadline_err", 1);
	finish();
}

Test(sleep, ends_for_a_wake_a_watched_descriptor_or_the_time_given)
{
	const int fd = eventfd(0, EFD_CLOEXEC);

	node_start(&caller, ENGINE_OPTIONS(.idle_us = 1));
	settle(caller.queue);
	rpcrdma_queue_wake(caller.queue);
	await_readable(rpcrdma_queue_fd(caller.queue));
	cr_assert_gt(rpcrdma_queue_poll(caller.queue), 0);
	cr_assert_eq(rpcrdma_queue_poll(caller.queue), 0);
	rpcrdma_queue_wake(caller.queue);
	cr_assert_eq(rpcrdma_queue_arm(caller.queue), 0, "a wake before the sleep counts");

	assert_fails(rpcrdma_queue_watch(caller.queue, 9999), -EBADF, "9999");
	assert_ok(rpcrdma_queue_watch(caller.queue, fd));
	settle(caller.queue);
	cr_assert_not(is_readable(rpcrdma_queue_fd(caller.queue)));
	eventfd_write(fd, 1);
	await_readable(rpcrdma_queue_fd(caller.queue));
	close(fd);
	cr_assert_not(is_readable(rpcrdma_queue_fd(caller.queue)));

	for (const uint64_t sleeps = queue_stats(caller.queue).sleeps;
	     queue_stats(caller.queue).sleeps < sleeps + 3;)
		if (rpcrdma_queue_poll(caller.queue) == 0)
			rpcrdma_queue_idle(caller.queue, 1);
	finish();
}

Test(sleep, never_comes_to_a_busy_poller_or_before_idle_us)
{
	node_start(&caller, ENGINE_OPTIONS(.idle_us = 1, .busy_poll = true));
	node_start(&callee, ENGINE_OPTIONS(.idle_us = UINT32_MAX));
	for (int i = 0; i < 3; i++) {
		wait_a_while();
		rpcrdma_queue_idle(caller.queue, 100);
	}
	/* Only once: if that finds the CPU crowded, the next may rightly sleep early. */
	rpcrdma_queue_idle(callee.queue, 100);
	cr_assert_eq(queue_stats(caller.queue).sleeps + queue_stats(callee.queue).sleeps, 0);
	finish();
}

static void add_one(void *count)
{
	++*(_Atomic uint32_t *)count;
}

Test(post, holds_4095_and_runs_each_in_a_later_poll)
{
	_Atomic uint32_t count = 0;

	node_start(&caller, NULL);
	for (int i = 0; i < 4095; i++)
		assert_ok(rpcrdma_queue_post(caller.queue, add_one, &count));
	assert_fails(rpcrdma_queue_post(caller.queue, add_one, &count), -EAGAIN, "full");
	cr_assert_eq(count, 0);
	cr_assert_gt(rpcrdma_queue_poll(caller.queue), 0);
	cr_assert_lt(count, 4095, "a pass is bounded");
	settle(caller.queue);
	cr_assert_eq(count, 4095);
	finish();
}

static void *post_one_by_one(void *unused)
{
	_Atomic uint32_t count = 0;

	for (uint32_t i = 1; i <= scaled(1000, 50); i++) {
		assert_ok(rpcrdma_queue_post(callee.queue, add_one, &count));
		for (const uint64_t deadline = patience(); count < i;)
			keep_waiting(deadline, "the posted function ran");
	}
	return unused;
}

Test(post, wakes_a_sleeping_queue_from_any_thread)
{
	pthread_t other;

	node_start(&callee, ENGINE_OPTIONS(.idle_us = 1));
	node_detach(&callee);
	cr_assert_eq(pthread_create(&other, NULL, post_one_by_one, NULL), 0);
	post_one_by_one(NULL);
	pthread_join(other, NULL);
	finish();
}

Test(stats, count_what_happened_and_outlive_the_connection)
{
	struct rpcrdma_client *from = start_session(NULL, NULL);
	struct rpcrdma_connection_stats connection = node_connection(&callee);
	struct rpcrdma_queue_stats ours;
	struct rpcrdma_queue_stats theirs;

	cr_assert(connection.accepted && !node_connection(&caller).accepted);
	cr_assert_str_eq(connection.driver, rpcrdma_client_driver(from));
	cr_assert_str_eq(node_connection(&caller).peer, callee.url);
	ping(from);
	cr_assert(connection.counters->bytes_received == 68 &&
		  connection.counters->bytes_sent == 52);
	EXCHANGE(from, {ITEM(10001)}, {ITEM(20002)});
	rpcrdma_client_close(from);
	wait_until(queue_stats(callee.queue).credits + queue_stats(caller.queue).credits == 0);

	ours = queue_stats(caller.queue);
	theirs = queue_stats(callee.queue);
	cr_assert(ours.counters.calls == 2 && theirs.counters.requests == 2);
	cr_assert(theirs.counters.bytes_read == 10001 && theirs.counters.bytes_written == 20002);
	cr_assert_eq(ours.counters.bytes_sent, theirs.counters.bytes_received);
	cr_assert(ours.counters.binds == 2 && ours.counters.remote_invalidations == 1);
	cr_assert_eq(theirs.counters.work_requests, 4);
	cr_assert(ours.busy_ticks > 0 && ours.busy_ticks < ours.total_ticks);
	cr_assert_leq(rpcrdma_queue_ticks(caller.queue), rpcrdma_ticks());

	memset(&ours, 0xee, sizeof(ours));
	ours.size = offsetof(struct rpcrdma_queue_stats, counters);
	rpcrdma_queue_stats(caller.queue, &ours);
	cr_assert(ours.errors == 0 &&
		  is_all((uint8_t *)&ours.counters, sizeof(ours.counters), 0xee));
	finish();
}

Test(stats, a_burst_of_calls_shares_one_doorbell)
{
	struct rpcrdma_client *from = start_session(NULL, NULL);
	struct probe probes[16];
	uint64_t doorbells;

	earn_credits(from, ARRAY_SIZE(probes));
	doorbells = queue_stats(caller.queue).counters.doorbells;
	for (size_t i = 0; i < ARRAY_SIZE(probes); i++) {
		probe_init(&probes[i], PROC_NULL);
		probe_submit(from, &probes[i]);
	}
	for (size_t i = 0; i < ARRAY_SIZE(probes); i++)
		probe_await(&probes[i], 0);
	cr_assert_eq(queue_stats(caller.queue).counters.doorbells, doorbells + 1);
	finish();
}
