/* SPDX-License-Identifier: BSD-3-Clause */
/* Running short of buffers and credits is a wait that clears by itself, and nothing leaks. */
#include "exchange.h"

Test(pools, short_empty_and_failed_reads_give_their_true_length_and_leak_nothing)
{
	struct rpcrdma_client *from = start_session(NULL, NULL);
	struct probe probe;

	fill(caller.memory, 64, 1);
	for (uint32_t i = 0; i < scaled(100000, 120); i++) {
		const bool fails = i % 3 == 2;

		probe_init(&probe, fails ? 99 : PROC_ECHO_DATA);
		probe_send_data(&probe, caller.memory, i % 3 * (1 + i % 61), NULL);
		probe_expect_data(&probe, caller.memory + KIB, 64 * KIB,
				  i % 2 ? caller.region : NULL);
		probe_run(from, &probe, fails ? -EOPNOTSUPP : 0);
		cr_assert_eq(probe.data_len, fails ? 0 : probe.args[1].len);
		cr_assert(is_filled(probe.sink.addr, probe.data_len, 1));
	}
	finish();
}

/* Hugepages would round the pools up. */
static struct rpcrdma_client *start_with_exact_pools(void)
{
	return start_session(ENGINE_OPTIONS(.no_hugepages = true),
			     ENGINE_OPTIONS(.no_hugepages = true));
}

static uint64_t buffer_stalls(const struct node *node)
{
	return queue_stats(node->queue).counters.buffer_stalls;
}

Test(pools, a_request_waiting_for_memory_blocks_no_other_and_resumes_with_no_traffic)
{
	struct rpcrdma_client *froms[3] = {start_with_exact_pools()};
	struct rpcrdma_request *requests[2];
	struct probe probes[3];

	for (size_t i = 0; i < 3; i++) {
		if (i)
			froms[i] = node_connect(&caller, callee.url, NULL);
		earn_credits(froms[i], 2);
		probe_init(&probes[i], i < 2 ? PROC_HOLD : PROC_NULL);
		probe_send_data(&probes[i], caller.memory, NODE_MAX_MESSAGE - KIB, caller.region);
		probe_submit(froms[i], &probes[i]);
		if (i < 2)
			requests[i] = await_request();
	}
	wait_until(buffer_stalls(&callee));
	for (size_t i = 0; i < 3; i++)
		ping(froms[i]);
	cr_assert_eq(probes[2].completions, 0);

	/* Dropping sends nothing, so only the freed memory can set the third going. */
	rpcrdma_drop(requests[0]);
	probe_await(&probes[2], 0);
	rpcrdma_reply(requests[1], NULL, 0);
	rpcrdma_client_close(froms[0]);
	wait_until(probes[0].completions && probes[1].completions);
	finish();
}

Test(pools, greedy_clients_leave_room_for_another)
{
	enum {
		GREEDY = 3,
		CALLS = 24
	};
	static struct probe probes[GREEDY][CALLS];
	struct rpcrdma_client *modest = start_with_exact_pools();
	struct probe probe;

	for (size_t i = 0; i < GREEDY; i++) {
		struct rpcrdma_client *greedy = node_connect(&caller, callee.url, NULL);
		const uint64_t stalls = buffer_stalls(&callee);

		earn_credits(greedy, CALLS);
		for (size_t j = 0; j < CALLS; j++) {
			probe_init(&probes[i][j], PROC_HOLD);
			probe_send_data(&probes[i][j], caller.memory, 16000, caller.region);
			probe_submit(greedy, &probes[i][j]);
		}
		wait_until(buffer_stalls(&callee) > stalls);
		/* The first takes half the pool, the second a quarter, the third an eighth. */
		probe_init(&probe, PROC_NULL);
		probe_send_data(&probe, caller.memory, 200000 >> i, caller.region);
		probe_run(modest, &probe, 0);
	}
	for (size_t i = 0; i < (size_t)GREEDY * CALLS; i++)
		rpcrdma_reply(await_request(), NULL, 0);
	for (size_t i = 0; i < (size_t)GREEDY * CALLS; i++)
		probe_await(&probes[i / CALLS][i % CALLS], 0);
	finish();
}

Test(pools, far_more_than_fits_is_staged_in_turn_at_both_ends)
{
	enum {
		CALLS = 12,
		LEN = NODE_MAX_MESSAGE - KIB
	};
	struct rpcrdma_client *from = start_with_exact_pools();
	static uint8_t data[CALLS][LEN];
	struct rpcrdma_region *region;
	struct probe probes[CALLS];
	struct probe results;

	earn_credits(from, CALLS);
	for (uint32_t i = 0; i < CALLS; i++) {
		fill(data[i], LEN, i);
		probe_init(&probes[i], PROC_ECHO_DATA);
		probe_send_data(&probes[i], data[i], LEN - 1, NULL);
		probe_expect_data(&probes[i], data[i] + 1, LEN - 1, NULL);
		probe_submit(from, &probes[i]);
	}
	for (uint32_t i = 0; i < CALLS; i++) {
		probe_await(&probes[i], 0);
		cr_assert(is_filled(data[i] + 1, LEN - 1, i));
	}
	cr_assert_gt(buffer_stalls(&caller), 0);

	assert_ok(rpcrdma_region_alloc(caller.engine, sizeof(data), &region));
	for (uint32_t i = 0; i < CALLS; i++) {
		probe_init(&probes[i], PROC_HOLD);
		probe_expect_data(&probes[i], (uint8_t *)rpcrdma_region_addr(region) + i * LEN, LEN,
				  region);
		probe_submit(from, &probes[i]);
	}
	wait_until(requests_held() == CALLS);
	for (uint32_t i = 0; i < CALLS; i++) {
		fill(data[0], LEN, i);
		probe_send_data(&results, data[0], LEN, NULL);
		assert_ok(rpcrdma_reply(await_request(), results.args, 2));
	}
	for (uint32_t i = 0; i < CALLS; i++) {
		probe_await(&probes[i], 0);
		cr_assert(is_filled(probes[i].sink.addr, LEN, i));
	}
	cr_assert_gt(buffer_stalls(&callee), 0);
	finish();
}

static void try_depth(uint32_t asked, uint32_t granted, uint32_t depth)
{
	static struct probe probes[MAX_HELD];
	struct rpcrdma_client *from = start_session(
		ENGINE_OPTIONS(.credits = asked, .receive_buffers = 8 * depth + 256),
		ENGINE_OPTIONS(.credits = granted, .receive_buffers = 8 * depth + 256));
	const uint32_t calls = MIN(depth + 8, MAX_HELD);

	earn_credits(from, depth / 2 + 1);
	for (uint32_t i = 0; i < calls; i++) {
		probe_init(&probes[i], PROC_HOLD);
		probe_expect_data(&probes[i], caller.memory, 8000, caller.region);
		probe_submit(from, &probes[i]);
	}
	wait_until(requests_held() >= depth);
	wait_a_while();
	cr_assert_eq(requests_held(), depth);
	cr_assert_eq(node_connection(&callee).credits, depth);
	/* A deep burst may meet a full send queue first. */
	cr_assert(depth > 16 || queue_stats(caller.queue).counters.credit_stalls);
	for (uint32_t i = 0; i < calls; i++) {
		struct rpcrdma_request *request = await_request();

		cr_assert_eq(request->xid, probes[i].call.xid, "calls go out in order");
		rpcrdma_reply(request, NULL, 0);
	}
	for (uint32_t i = 0; i < calls; i++)
		probe_await(&probes[i], 0);
	finish();
}

Test(credits, the_lesser_of_both_ends_limits_the_calls_in_flight)
{
	try_depth(0, 5, 5);
	try_depth(0, 0, 128);
	if (on_shm()) {
		try_depth(1, 0, 1);
		try_depth(1024, 1024, 1024);
	}
}

Test(credits, are_shared_out_when_receives_are_scarce_and_nobody_starves)
{
	enum {
		CLIENTS = 8,
		DEPTH = 64
	};
	static struct probe probes[CLIENTS][DEPTH];
	struct rpcrdma_client *froms[CLIENTS];

	start_callee(NULL);
	node_start(&caller, ENGINE_OPTIONS(.receive_buffers = 1024));
	for (size_t i = 0; i < CLIENTS; i++)
		froms[i] = node_connect(&caller, callee.url, NULL);
	for (uint32_t round = 0; round < scaled(10, 1); round++) {
		for (size_t i = 0; i < CLIENTS * DEPTH; i++) {
			probe_init(&probes[i / DEPTH][i % DEPTH], PROC_NULL);
			probe_submit(froms[i / DEPTH], &probes[i / DEPTH][i % DEPTH]);
		}
		for (size_t i = 0; i < CLIENTS * DEPTH; i++)
			probe_await(&probes[i / DEPTH][i % DEPTH], 0);
		cr_assert_geq(queue_stats(callee.queue).receives_posted,
			      queue_stats(callee.queue).credits);
	}
	ping(node_connect(&caller, callee.url, NULL));
	finish();
}
