/* SPDX-License-Identifier: BSD-3-Clause */
/* Our server against a scripted client: handshakes, headers and credits. */
#include <dlfcn.h>
#include <rdma/rdma_cma.h>

#include "support/peer.h"
#include "support/service.h"

#define CALL(xid, procedure) CALL_TO(xid, PROGRAM, VERSION, procedure)
#define ERR_CHUNK_FOR(xid) WORDS(FIXED(xid, 1, RDMA_ERROR), ERR_CHUNK)

static struct peer *start_peer(void)
{
	start_callee(ENGINE_OPTIONS(.receive_buffers = 1024));
	return peer_connect(callee.url, NULL);
}

static void assert_answer(struct peer *peer, const struct words *call, const struct words *answer)
{
	peer_send(peer, call);
	assert_same_words(peer_receive(peer), answer);
}

static void assert_serves(struct peer *peer)
{
	assert_answer(peer, WORDS(FIXED(1, 1, RDMA_MSG), NO_CHUNKS, CALL(1, PROC_ECHO), 77),
		      WORDS(FIXED(1, 1, RDMA_MSG), NO_CHUNKS, ACCEPTED(1, 0), 77));
}

Test(handshake, any_private_data_is_accepted_and_gives_each_direction_its_threshold)
{
	const struct words *sound = GREETING(1, 2048, 3072);
	const struct {
		const struct words *greeting;
		bool understood;
	} cases[] = {
		{NULL, false},
		{sound, true},
		{put_words(GREETING(1, 2048, 3072), 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0), true},
		{put_bytes(put_bytes(WORDS(0xf6ab0e00), "x", 1), sound->bytes, sound->len), true},
		{WORDS(0x12345678, 0x01010303), false},
		{WORDS(0xf6ab0e18, 0x02010303), false},
	};

	start_callee(NULL);
	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		struct peer *peer = peer_connect(callee.url, cases[i].greeting);
		const struct rpcrdma_connection_stats connection = node_connection(&callee);

		cr_assert_arr_eq(peer->link->private_data, GREETING(1, 4096, 4096)->bytes, 8);
		cr_assert_eq(connection.receive_inline, cases[i].understood ? 2048 : 1024);
		cr_assert_eq(connection.send_inline, cases[i].understood ? 3072 : 1024);
		cr_assert_eq(connection.remote_invalidation, cases[i].understood);
		assert_serves(peer);
		peer_close(peer);
	}
	finish();
}

static uint8_t read_depth; /* 0 leaves the driver's choice: the device's limit */

/* The driver table has no say in this, so it is changed on its way to librdmacm. */
int rdma_connect(struct rdma_cm_id *id, struct rdma_conn_param *conn_param)
{
	const typeof(rdma_connect) *real = dlsym(RTLD_NEXT, "rdma_connect");

	if (read_depth)
		conn_param->responder_resources = read_depth;
	return real(id, conn_param);
}

Test(handshake, a_client_that_allows_few_reads_at_once_is_served)
{
	const uint8_t depths[] = {1, 16, 0};

	start_callee(NULL);
	for (size_t i = 0; i < scaled(1, ARRAY_SIZE(depths)); i++) {
		struct words *call = WORDS(FIXED(1, 1, RDMA_MSG));
		struct segment all;
		struct peer *peer;

		read_depth = depths[i];
		peer = peer_connect(callee.url, NULL);
		all = peer_expose(peer, 0, 32 * 8, WORK_REMOTE_READ);
		fill(peer->memory, all.length, i);
		for (uint32_t j = 0; j < 32; j++)
			put_words(call, READ_ENTRY(40, segment_part(all, 8 * j, 8)));
		assert_answer(peer, put_words(call, NO_CHUNKS, CALL(1, PROC_ECHO)),
			      put_bytes(WORDS(FIXED(1, 1, RDMA_MSG), NO_CHUNKS, ACCEPTED(1, 0)),
					peer->memory, all.length));
	}
	finish();
}

Test(headers, another_version_gets_err_vers_with_our_range)
{
	struct peer *peer = start_peer();

	assert_answer(peer, WORDS(5, 2, 1, RDMA_MSG, NO_CHUNKS, CALL(5, PROC_NULL)),
		      WORDS(5, 2, 1, RDMA_ERROR, ERR_VERS, 1, 1));
	assert_serves(peer);
	expect_errors(&callee, "version_err", 1);
	finish();
}

Test(headers, a_bad_one_gets_err_chunk_and_the_next_call_works)
{
#define START FIXED(5, 1, RDMA_MSG)
#define END CALL(5, PROC_NULL), 8, 9
	const struct words *const calls[] = {
		WORDS(FIXED(5, 1, RDMA_MSGP), 0, 0, NO_CHUNKS, END),
		WORDS(FIXED(5, 1, 9), NO_CHUNKS, END),
		WORDS(FIXED(5, 1, RDMA_NOMSG), NO_CHUNKS),
		WORDS(FIXED(5, 1, RDMA_NOMSG), 1, 40, 1, 4, 0, 0, NO_CHUNKS),
		WORDS(START, NO_CHUNKS),
		WORDS(START, NO_CHUNKS, CALL(6, PROC_NULL)),
		/* Counts and lengths that overflow. */
		WORDS(START, 0, 1, 0x10000000, 0, 0, END),
		WORDS(START, 0, 1, 0xffffffff, 0, 0, END),
		WORDS(START, 0, 0, 1, 0x10000000, END),
		WORDS(START, 0, 1, 2, 1, 0x80000000, 0, 0, 1, 0x80000000, 0, 0, 0, 0, END),
		WORDS(START, 1, 44, 1, 0xffffffff, 0, 0, 1, 44, 1, 2, 0, 0, NO_CHUNKS, END),
		WORDS(START, 1, 44, 1, 0x80000000, 0, 0, 1, 0x80000030, 1, 0x80000000, 0, 0,
		      NO_CHUNKS, END),
		WORDS(START, 1, 44, 1, 0xfffffffd, 0, 0, NO_CHUNKS, END),
		/* Positions: zero, unaligned, in the RPC header, past the end, in another chunk. */
		WORDS(START, 1, 0, 1, 8, 0, 0, NO_CHUNKS, END),
		WORDS(START, 1, 42, 1, 8, 0, 0, NO_CHUNKS, END),
		WORDS(START, 1, 36, 1, 8, 0, 0, NO_CHUNKS, END),
		WORDS(START, 1, 52, 1, 8, 0, 0, NO_CHUNKS, END),
		WORDS(START, 1, 44, 1, 8, 0, 0, 1, 48, 1, 8, 0, 0, NO_CHUNKS, END),
	};
	struct peer *peer = start_peer();

	for (size_t i = 0; i < ARRAY_SIZE(calls); i++) {
		assert_answer(peer, calls[i], ERR_CHUNK_FOR(5));
		assert_serves(peer);
	}
	cr_assert_eq(requests_served, ARRAY_SIZE(calls));
	expect_errors(&callee, "chunk_err", ARRAY_SIZE(calls));
	finish();
}

Test(headers, a_call_cut_at_any_byte_is_dropped_or_refused)
{
	struct peer *peer = start_peer();
	struct words *call = WORDS(FIXED(5, 1, RDMA_MSG), 1, 40, 1, 8, 0, 0, 0, 1, 1, 2, 8, 0, 0, 0,
				   1, 1, 3, 64, 0, 0, CALL(5, PROC_NULL));
	const uint32_t header_len = call->len - 40;
	uint64_t dropped = 0;

	while (--call->len) {
		const uint8_t *answer;

		peer_send(peer, call);
		wait_until(peer_has_mail(peer) ||
			   rpcrdma_trace_count(callee.engine, "header_err") > dropped);
		if (!peer_has_mail(peer)) {
			cr_assert_lt(call->len, TRANSPORT_PLAIN_SIZE);
			dropped++;
			continue;
		}
		answer = peer_receive(peer)->bytes;
		if (call->len < header_len + 8)
			assert_same_words(&peer->received, ERR_CHUNK_FOR(5));
		cr_assert_eq(rpcrdma_load_u32(answer), 5);
	}
	cr_assert_eq(requests_served, 0);
	assert_serves(peer);
	callee.errors_vary = true;
	finish();
}

Test(headers, what_only_a_responder_may_send_is_dropped_and_costs_no_credit)
{
	const struct words *const messages[] = {
		WORDS(FIXED(5, 1, RDMA_DONE), NO_CHUNKS),
		ERR_CHUNK_FOR(5),
		WORDS(FIXED(5, 1, RDMA_MSG), NO_CHUNKS, ACCEPTED(5, 0)),
	};
	struct peer *peer = start_peer();

	/* More than there are spare Receives, with no Send in between to have them posted again. */
	for (uint32_t i = 0; i < 90; i++) {
		peer_send(peer, messages[i % ARRAY_SIZE(messages)]);
		wait_until(rpcrdma_trace_count(callee.engine, "header_err") > i);
	}
	assert_serves(peer);
	expect_errors(&callee, "header_err", 90);
	finish();
}

Test(headers, a_bad_rpc_header_gets_the_refusal_that_rfc_5531_has_for_it)
{
	struct peer *peer = start_peer();
	static const uint8_t body[404];

#define PLAIN FIXED(5, 1, RDMA_MSG), NO_CHUNKS
	assert_answer(peer, WORDS(PLAIN, 5, 0, 3, PROGRAM, VERSION, 0, 0, 0, 0, 0),
		      WORDS(PLAIN, 5, 1, 1, 0, 2, 2));
	assert_answer(peer,
		      put_words(put_bytes(WORDS(PLAIN, 5, 0, 2, PROGRAM, VERSION, 0, 1, 404), body,
					  sizeof(body)),
				0, 0),
		      WORDS(PLAIN, 5, 1, 1, 1, 1));
	assert_answer(peer, WORDS(PLAIN, CALL_TO(5, 100227, 3, 0)), WORDS(PLAIN, ACCEPTED(5, 1)));
	assert_answer(peer, WORDS(PLAIN, CALL_TO(5, PROGRAM, 9, 0)),
		      WORDS(PLAIN, ACCEPTED(5, 2), VERSION, VERSION));
	finish();
}

Test(credits, every_answer_grants_at_least_one_and_no_more_than_is_posted)
{
	const uint32_t requests[] = {0, 1, 128, 1, UINT32_MAX, 0};
	struct peer *peer = start_peer();
	uint32_t grant = 1;

	for (size_t i = 0; i < ARRAY_SIZE(requests); i++) {
		const uint32_t target = MAX(MIN(requests[i], 128), 1);

		for (uint32_t calls = 0; calls < 2 || grant != target; calls++) {
			const uint32_t before = grant;

			cr_assert_lt(calls, 200);
			peer_send(peer,
				  WORDS(FIXED(5, requests[i], calls % 2 ? RDMA_MSGP : RDMA_MSG),
					NO_CHUNKS, CALL(5, PROC_NULL)));
			grant = rpcrdma_load_u32(peer_receive(peer)->bytes + TRANSPORT_CREDITS_AT);
			cr_assert(grant >= 1 && grant <= queue_stats(callee.queue).receives_posted);
			cr_assert_lt(grant, before + 8, "Linux has only eight Receives to spare");
		}
	}
	callee.errors_vary = true;
	finish();
}

Test(credits, a_client_that_exceeds_its_grant_is_disconnected_alone)
{
	struct peer *peer = start_peer();
	struct peer *other = peer_connect(callee.url, NULL);

	for (uint32_t xid = 1; xid <= 2; xid++)
		peer_send(peer, WORDS(FIXED(xid, 8, RDMA_MSG), NO_CHUNKS, CALL(xid, PROC_HOLD)));
	expect_errors(&callee, "credit_err", 1);
	peer_await_close(peer);
	assert_ok(rpcrdma_reply(await_request(), NULL, 0));
	cr_assert_eq(requests_served, 1);
	assert_serves(other);
	finish();
}
