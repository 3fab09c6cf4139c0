/* SPDX-License-Identifier: BSD-3-Clause */
/* Our server against a scripted client that lays its chunks out as ours never does. */
#include "support/peer.h"
#include "support/service.h"

#define CALL(procedure) CALL_TO(5, PROGRAM, VERSION, procedure)
#define START FIXED(5, 1, RDMA_MSG)

enum {
	UNTOUCHED = 0xee,
	EXPOSED = 64 * KIB,
};

static struct peer *peer;
static struct segment all; /* the peer's memory, behind one key */

static void connect_peer(const struct words *greeting)
{
	peer = peer_connect(callee.url, greeting);
	all = peer_expose(peer, 0, EXPOSED, WORK_REMOTE_READ | WORK_REMOTE_WRITE);
	memset(peer->memory, UNTOUCHED, EXPOSED);
}

static void start_peer(void)
{
	start_callee(NULL);
	connect_peer(GREETING(0, 4096, 1024));
}

static struct segment part(uint32_t offset, uint32_t len)
{
	return segment_part(all, offset, len);
}

/* Answers with an item of @len bytes, scattered over three buffers, and a word after it. */
static void reply_with_item(uint32_t len)
{
	const uint32_t third = len / 3;
	uint8_t *const data = callee.memory + 8;
	const struct rpcrdma_buf results[] = {
		{callee.memory, 4, RPCRDMA_XDR, NULL},
		{data, third, RPCRDMA_DATA, callee.region},
		{data + third, third, RPCRDMA_MORE, callee.region},
		{data + 2 * third, len - 2 * third, RPCRDMA_MORE, callee.region},
		{callee.memory + 4, 4, RPCRDMA_XDR, NULL},
	};

	rpcrdma_put_u32(rpcrdma_put_u32(callee.memory, len), 77);
	fill(data, len + 8, len);
	assert_ok(rpcrdma_reply(await_request(), results, ARRAY_SIZE(results)));
}

Test(read_chunks, with_or_without_their_padding_leave_later_fields_in_place)
{
	start_peer();
	for (uint32_t len = 100; len < 104; len++) {
		const uint32_t pad = -len % 4;
		const struct words *const lists[] = {
			WORDS(START, READ_ENTRY(44, part(0, len))),
			WORDS(START, READ_ENTRY(44, part(0, len + pad))),
			WORDS(START, READ_ENTRY(44, part(0, len)), READ_ENTRY(44, part(len, pad))),
		};

		memset(peer->memory, 0, 104);
		fill(peer->memory, len, len);
		for (size_t i = 0; i < ARRAY_SIZE(lists); i++) {
			struct words call = *lists[i];
			struct words *reply = WORDS(START, NO_CHUNKS, ACCEPTED(5, 0), len);

			peer_send(peer, put_words(&call, NO_CHUNKS, CALL(PROC_ECHO), len, 77));
			put_words(put_bytes(reply, peer->memory, len + pad), 77);
			assert_same_words(peer_receive(peer), reply);
		}
	}
	finish();
}

/* Copies @len bytes to the peer's memory in a few scattered segments, and lists them. */
static void add_read_chunk(struct words *list, uint32_t *used, uint32_t position,
			   const uint8_t *bytes, uint32_t len)
{
	for (uint32_t left = 1 + random_below(4); left; left--) {
		const uint32_t piece = left == 1 ? len : random_below(len + 1);

		memcpy(peer->memory + *used, bytes, piece);
		put_words(list, READ_ENTRY(position, part(*used, piece)));
		*used += piece + random_below(9);
		bytes += piece;
		len -= piece;
	}
}

static void try_random_call(bool position_zero)
{
	struct words *call = WORDS(FIXED(5, 1, position_zero ? RDMA_NOMSG : RDMA_MSG));
	struct words *reduced = WORDS(CALL(PROC_HOLD));
	struct words *whole = WORDS(CALL(PROC_HOLD));
	struct rpcrdma_request *request;
	uint8_t bytes[3500];
	uint32_t used = 0;

	for (uint32_t chunks = 2 + random_below(3); chunks; chunks--) {
		const uint32_t len = 1 + random_below(sizeof(bytes) - 1);
		const uint32_t after = 4 * random_below(20);

		fill(bytes, sizeof(bytes), len);
		put_words(reduced, len);
		add_read_chunk(call, &used, put_words(whole, len)->len, bytes, len);
		put_bytes(put_bytes(put_bytes(whole, bytes, len), "\0\0", -len % 4), bytes, after);
		put_bytes(reduced, bytes, after);
	}
	if (position_zero)
		add_read_chunk(call, &used, 0, reduced->bytes, reduced->len);
	peer_send(peer, put_bytes(put_words(call, NO_CHUNKS), reduced->bytes,
				  position_zero ? 0 : reduced->len));

	request = await_request();
	cr_assert_eq(rpcrdma_remaining(&request->args), whole->len - 40);
	cr_assert(memcmp(request->args.next, whole->bytes + 40, whole->len - 40) == 0);
	rpcrdma_reply(request, NULL, 0);
	assert_same_words(peer_receive(peer), WORDS(START, NO_CHUNKS, ACCEPTED(5, 0)));
}

Test(read_chunks, several_with_and_without_position_zero_rebuild_the_original_stream)
{
	start_peer();
	seed_random(1);
	for (uint32_t i = 0; i < scaled(1000, 40); i++)
		try_random_call(i % 2);
	finish();
}

Test(read_chunks, a_bad_key_costs_only_that_clients_connection)
{
	start_peer();
	all.handle ^= 0x55;
	peer_send(peer, WORDS(START, READ_ENTRY(40, part(0, 8)), NO_CHUNKS, CALL(PROC_NULL)));
	peer_await_close(peer);
	cr_assert_eq(requests_served, 0);
	ping(node_connect(&callee, callee.url, NULL));
	callee.errors_vary = true;
	finish();
}

Test(write_chunks, are_filled_in_order_and_a_segment_for_padding_is_left_alone)
{
	start_peer();
	for (uint32_t len = 2000; len < 2004; len++) {
		const struct segment first = part(5000, 1001);
		const struct segment second = part(0, len - 1001);
		const struct segment pad = part(9000, 4);

		peer_send(peer, WORDS(START, 0, 1, 3, SEGMENT(first), SEGMENT(second), SEGMENT(pad),
				      0, 0, CALL(PROC_HOLD)));
		reply_with_item(len);
		assert_same_words(peer_receive(peer),
				  WORDS(START, 0, 1, 3, SEGMENT(first), SEGMENT(second),
					SEGMENT_AS(pad, 0), 0, 0, ACCEPTED(5, 0), len, 77));
		cr_assert(is_filled(peer->memory + 5000, 1001, len));
		cr_assert(memcmp(peer->memory, callee.memory + 8 + 1001, second.length) == 0);
		cr_assert(is_all(peer->memory + second.length, 5000 - second.length, UNTOUCHED));
		cr_assert(is_all(peer->memory + 6001, 4000, UNTOUCHED));
	}
	finish();
}

Test(write_chunks, an_unused_one_comes_back_with_zeroes_and_an_empty_one_asks_for_inline)
{
	struct words *reply;

	start_peer();
	peer_send(peer, WORDS(START, 0, 1, 0, 1, 2, SEGMENT(part(0, 50)), SEGMENT(part(50, 50)), 0,
			      0, CALL(PROC_HOLD)));
	reply_with_item(8);
	reply = WORDS(START, 0, 1, 0, 1, 2, SEGMENT(part(0, 0)), SEGMENT(part(50, 0)), 0, 0,
		      ACCEPTED(5, 0), 8);
	assert_same_words(peer_receive(peer),
			  put_words(put_bytes(reply, callee.memory + 8, 8), 77));
	cr_assert(is_all(peer->memory, EXPOSED, UNTOUCHED));
	finish();
}

/* Has the server send a long reply, which leaves the pattern in every buffer that it passes. */
static void dirty_buffers(void)
{
	struct rpcrdma_client *other = node_connect(&callee, callee.url, NULL);
	struct probe probe;

	memset(callee.memory, 0xaa, 9000);
	for (uint32_t len = 4000; len <= 8000; len += 4000) {
		probe_init(&probe, PROC_ECHO);
		probe_send_data(&probe, callee.memory, len, NULL);
		probe.call.results_max = len + 4;
		probe_run(other, &probe, 0);
	}
}

Test(padding, is_zero_whatever_another_peer_left_in_the_buffers)
{
	start_peer();
	for (uint32_t len = 1; len <= 6003; len += len % 4 == 3 ? 2998 : 1) {
		const uint32_t size = 24 + 4 + rpcrdma_padded(len) + 4;
		struct words *stream = WORDS(ACCEPTED(5, 0), len);
		const bool fits = len < 1000;

		dirty_buffers();
		peer_send(peer, WORDS(START, 0, 0, 1, 1, SEGMENT(part(0, 8000)), CALL(PROC_HOLD)));
		reply_with_item(len);
		put_words(put_bytes(put_bytes(stream, callee.memory + 8, len), "\0\0", -len % 4),
			  77);
		assert_same_words(peer_receive(peer),
				  put_bytes(WORDS(FIXED(5, 1, fits ? RDMA_MSG : RDMA_NOMSG), 0, 0,
						  1, 1, SEGMENT(part(0, fits ? 0 : size))),
					    stream->bytes, fits ? size : 0));
		cr_assert(fits || (memcmp(peer->memory, stream->bytes, size) == 0 &&
				   peer->memory[size] == UNTOUCHED));
	}
	finish();
}

Test(reply_chunks, a_huge_offer_costs_only_what_the_reply_needs)
{
	const uint32_t offers[] = {1052672, UINT32_MAX};

	start_peer();
	for (size_t i = 0; i < ARRAY_SIZE(offers); i++) {
		const struct words *call =
			WORDS(START, 0, 0, 1, 1, SEGMENT(part(0, offers[i])), CALL(PROC_HOLD));

		peer_send(peer, call);
		wait_until(requests_held());
		cr_assert_eq(queue_stats(callee.queue).pool_bytes_in_use, 0);
		rpcrdma_reply(await_request(), NULL, 0);
		assert_same_words(peer_receive(peer),
				  WORDS(START, 0, 0, 1, 1, SEGMENT(part(0, 0)), ACCEPTED(5, 0)));

		peer_send(peer, call);
		rpcrdma_reply(await_request(), &(struct rpcrdma_buf){callee.memory, 10000}, 1);
		cr_assert_leq(queue_stats(callee.queue).pool_bytes_in_use, 12 * KIB);
		assert_same_words(peer_receive(peer), WORDS(FIXED(5, 1, RDMA_NOMSG), 0, 0, 1, 1,
							    SEGMENT(part(0, 10024))));
		wait_until(queue_stats(callee.queue).pool_bytes_in_use == 0);
	}
	finish();
}

Test(reply_chunks, an_xid_resent_on_a_new_connection_gets_only_the_new_keys_and_threshold)
{
	struct rpcrdma_request *first;

	start_callee(NULL);
	connect_peer(GREETING(1, 4096, 4096));
	peer_send(peer, WORDS(START, 0, 0, 1, 1, SEGMENT(part(0, 8000)), CALL(PROC_HOLD)));
	first = await_request();
	peer_close(peer);
	wait_until(queue_stats(callee.queue).connections == 0);

	connect_peer(NULL);
	all = peer_expose(peer, 20000, 8000, WORK_REMOTE_WRITE);
	peer_send(peer, WORDS(START, 0, 0, 1, 2, SEGMENT(part(0, 1000)), SEGMENT(part(1000, 7000)),
			      CALL(PROC_HOLD)));
	wait_until(requests_held());
	assert_ok(rpcrdma_reply(first, &(struct rpcrdma_buf){callee.memory, 6000}, 1));
	reply_with_item(2000);
	assert_same_words(peer_receive(peer),
			  WORDS(FIXED(5, 1, RDMA_NOMSG), 0, 0, 1, 2, SEGMENT(part(0, 1000)),
				SEGMENT(part(1000, 1032))));
	cr_assert(!peer->invalidated && is_all(peer->memory, 20000, UNTOUCHED));
	cr_assert(is_filled(peer->memory + 20000 + 28, 2000, 2000));
	finish();
}

Test(invalidation, takes_a_key_that_is_the_calls_alone_and_never_comes_with_an_error)
{
	struct segment own;

	start_callee(NULL);
	connect_peer(GREETING(1, 4096, 4096));
	own = peer_expose(peer, 100, 5, WORK_REMOTE_WRITE);
	for (uint32_t len = 50; len >= 5; len /= 10) {
		/* The second key stands for the padding segment that all of Linux's calls share. */
		peer_send(peer, WORDS(START, 0, 1, 2, SEGMENT(own), SEGMENT(part(0, 4)), 0, 0,
				      CALL(PROC_HOLD)));
		rpcrdma_reply(await_request(),
			      &(struct rpcrdma_buf){callee.memory, len, RPCRDMA_DATA}, 1);
		peer_receive(peer);
		cr_assert_eq(peer->invalidated, len == 5);
	}
	cr_assert_eq(peer->invalidated_key, own.handle);
	expect_errors(&callee, "chunk_err", 1);
	finish();
}
