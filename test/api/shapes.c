/* SPDX-License-Identifier: BSD-3-Clause */
/* Every way in which a call and its reply can travel. */
#include "exchange.h"

Test(shapes, small_messages_go_inline)
{
	struct rpcrdma_client *from = start_session(NULL, NULL);

	cr_assert_eq(EXCHANGE(from, .auth = NULL).segments, 0);
	for (uint32_t len = 0; len < 80; len++) {
		const struct shape shape = {.head = 8, ITEM(len), .tail = 4, .pieces = len % 3};

		cr_assert_eq(EXCHANGE(from, shape, shape).segments, 0);
		cr_assert_eq(
			EXCHANGE(from, shape, shape, UNREGISTERED(caller), UNREGISTERED(callee))
				.segments,
			0);
	}
	finish();
}

Test(shapes, a_burst_of_small_and_large_calls_keeps_each_apart)
{
	enum {
		DEPTH = 48,
		ROOM = 5000
	};
	struct rpcrdma_client *from = start_session(NULL, NULL);
	struct probe probes[DEPTH];

	seed_random(1);
	for (uint32_t round = 0; round < scaled(300, 3); round++) {
		for (uint32_t i = 0; i < DEPTH; i++) {
			const uint32_t len = random_below(ROOM >> random_below(8));
			uint8_t *data = caller.memory + 2 * i * ROOM;

			fill(data, len, round + i);
			probe_init(&probes[i], random_below(8) ? PROC_ECHO_DATA : 99);
			probe_send_data(&probes[i], data, len, i % 2 ? caller.region : NULL);
			probe_expect_data(&probes[i], data + ROOM, len,
					  i % 3 ? caller.region : NULL);
			probe_submit(from, &probes[i]);
		}
		for (uint32_t i = 0; i < DEPTH; i++) {
			const bool refused = probes[i].call.procedure != PROC_ECHO_DATA;

			probe_await(&probes[i], refused ? -EOPNOTSUPP : 0);
			cr_assert(refused ||
				  is_filled(probes[i].sink.addr, probes[i].sink.len, round + i));
		}
	}
	finish();
}

static void try_chunks(struct rpcrdma_client *from)
{
	for (uint32_t len = 20000; len < 20004; len++) {
		for (uint32_t count = 1; count <= RPCRDMA_MAX_CHUNKS; count *= 2) {
			struct shape shape = {.head = 8, .item_count = count, .tail = 12};
			struct traffic traffic;

			for (uint32_t i = 0; i < count; i++)
				shape.items[i] = len;
			shape.pieces = 1 + len % 4;
			traffic = EXCHANGE(from, shape, shape);
			cr_assert(traffic.read == count * len && traffic.written == count * len);
			cr_assert_eq(traffic.segments, 2 * count * shape.pieces);
			cr_assert_eq(traffic.caller_copies + traffic.callee_copies, 0);
		}
	}
}

Test(shapes, large_items_of_any_length_move_as_chunks_with_no_copy_and_no_padding)
{
	try_chunks(start_session(NULL, NULL));
	cr_assert_gt(node_connection(&caller).counters->remote_invalidations, 0);
	cr_assert(node_connection(&callee).remote_invalidation);
	finish();
}

Test(shapes, chunks_move_without_windows_too)
{
	try_chunks(start_session(ENGINE_OPTIONS(.no_windows = true), NULL));
	cr_assert(on_shm() || (node_connection(&caller).counters->binds == 0 &&
			       !node_connection(&callee).remote_invalidation));
	finish();
}

Test(shapes, long_calls_and_replies_move_whole)
{
	struct rpcrdma_client *from = start_session(NULL, NULL);
	const struct shape plain = {.head = 30000};
	const struct shape mixed = {.head = 9000, ITEM(50001), .tail = 8000};
	struct traffic traffic = EXCHANGE(from, plain, plain);

	cr_assert(traffic.read == 40 + 30000 && traffic.written == 24 + 30000);
	traffic = EXCHANGE(from, mixed, mixed);
	cr_assert_eq(traffic.read, 40 + 9000 + 4 + 50004 + 8000);
	cr_assert_eq(traffic.written, 24 + 9000 + 4 + 50001 + 8000);
	finish();
}

Test(shapes, short_and_empty_results_leave_the_rest_of_their_sinks_alone)
{
	struct rpcrdma_client *from = start_session(NULL, NULL);
	const struct shape results = {
		.item_count = 4, .items = {0, 1, 0, 7001}, .tail = 4, .pieces = 3, .slack = 9000};

	cr_assert_eq(EXCHANGE(from, .results = results).written, 7002);
	EXCHANGE(from, .results = results, .caller = UNREGISTERED(caller));
	finish();
}

Test(shapes, lists_may_be_as_long_as_stated)
{
	struct rpcrdma_client *from = start_session(NULL, NULL);
	const struct shape items = {.item_count = MAX_ITEMS,
				    .items = {5001, 5002, 5003, 5004, 5, 6, 5007, 5008, 5009, 10}};
	const uint32_t lengths[] = {100, 3000, 200001};

	EXCHANGE(from, items, items);
	for (size_t i = 0; i < ARRAY_SIZE(lengths); i++) {
		const struct shape pieces = {ITEM(lengths[i]), .pieces = RPCRDMA_MAX_BUFS - 1};

		EXCHANGE(from, pieces, pieces);
	}
	finish();
}

Test(shapes, the_default_limits_carry_16_mib)
{
	const uint32_t len = scaled(16 * MIB, 2 * MIB) + 1;
	struct rpcrdma_client *from;

	if (on_shm()) {
		struct rpcrdma_engine *engines[2];

		assert_ok(rpcrdma_engine_create(NULL, &engines[0]));
		assert_ok(rpcrdma_engine_create(NULL, &engines[1]));
		node_adopt(&caller, engines[0], 3 * len);
		node_adopt(&callee, engines[1], 3 * len);
		node_listen(&callee, &service, 1);
		from = node_connect(&caller, callee.url, NULL);
	} else {
		from = start_session(ENGINE_OPTIONS(.max_message = len + KIB),
				     ENGINE_OPTIONS(.max_message = len + KIB));
	}
	cr_assert_eq(EXCHANGE(from, {ITEM(len)}, {ITEM(len)}).written, len);
	cr_assert_gt(EXCHANGE(from, {.head = len - 1}, {.head = len - 1}, UNREGISTERED(caller),
			      UNREGISTERED(callee))
			     .read,
		     len);
	finish();
}

static void try_sizes_near(struct rpcrdma_client *from, uint32_t threshold)
{
	/* Headers take up to 72 bytes, so this covers payloads and whole messages alike. */
	for (uint32_t len = threshold - 72 - 64; len <= threshold + 64; len++) {
		const struct shape item = {ITEM(len)};

		if (on_shm() || len % 2)
			EXCHANGE(from, item, item);
		if (on_shm() || len % 2 == 0)
			EXCHANGE(from, item, item, UNREGISTERED(caller), UNREGISTERED(callee));
		if (len % 4)
			continue;
		cr_assert_eq(EXCHANGE(from, .args.head = len).read > 0, 28 + 40 + len > threshold);
		cr_assert_eq(EXCHANGE(from, .results.head = len).written > 0,
			     28 + 24 + len > threshold);
	}
}

static void try_thresholds(uint32_t caller_size, uint32_t callee_size)
{
	const uint32_t threshold = MIN(caller_size, callee_size);
	struct rpcrdma_client *from = start_session(ENGINE_OPTIONS(.inline_size = caller_size),
						    ENGINE_OPTIONS(.inline_size = callee_size));

	cr_assert(node_connection(&caller).send_inline == threshold &&
		  node_connection(&caller).receive_inline == threshold);
	cr_assert(node_connection(&callee).send_inline == threshold &&
		  node_connection(&callee).receive_inline == threshold);
	try_sizes_near(from, threshold);
	finish();
}

Test(shapes, every_size_near_each_threshold_arrives_both_ways)
{
	try_thresholds(1024, 4096);
	try_thresholds(8192, 4096);
	if (on_shm()) {
		try_thresholds(4096, 1024);
		try_thresholds(65536, 65536);
	}
}

static struct shape random_shape(void)
{
	struct shape shape = {
		.head = random_below(1U << random_below(14)) & ~3U,
		.item_count = random_below(2) ? random_below(3) : random_below(MAX_ITEMS + 1),
		.tail = random_below(1U << random_below(14)) & ~3U,
		.pieces = random_below(1U << random_below(5)),
		.slack = random_below(1U << random_below(13)),
	};

	for (uint32_t i = 0; i < shape.item_count; i++)
		shape.items[i] = random_below(1U << random_below(15));
	return shape;
}

Test(shapes, random_shapes_in_any_memory_arrive_intact)
{
	static const uint8_t body[RPCRDMA_MAX_AUTH];
	const struct rpcrdma_auth auth = {{6, 399, body}, {6, 30, body}};

	for (uint32_t inline_size = 1024; inline_size <= 4096; inline_size *= 4) {
		struct rpcrdma_client *from =
			start_session(ENGINE_OPTIONS(.inline_size = inline_size), NULL);

		seed_random(inline_size);
		for (uint32_t i = 0; i < scaled(3000, 100); i++) {
			struct exchange plan = {.args = random_shape()};

			plan.results = random_shape();
			plan.auth = random_below(4) ? NULL : &auth;
			if (random_below(2))
				plan.caller = UNREGISTERED(caller);
			if (random_below(2))
				plan.callee = UNREGISTERED(callee);
			exchange(from, plan);
		}
		finish();
	}
}
