/* SPDX-License-Identifier: BSD-3-Clause */
/* Our client against a scripted server: what it sends, what it accepts, and its keys' deaths. */
#include "support/peer.h"
#include "support/service.h"

#define REPLY(xid, grant) WORDS(FIXED(xid, grant, RDMA_MSG), NO_CHUNKS, ACCEPTED(xid, 0))

enum {
	LEN = 9001,
};

static struct rpcrdma_client *from;
static struct peer *peer;
static struct transport_header header; /* of the latest call */

static void start_peer(const struct rpcrdma_engine_options *options, const struct words *greeting)
{
	node_start(&caller, options);
	assert_ok(rpcrdma_client_open(caller.queue, peer_url(),
				      CLIENT_OPTIONS(.timeout_ms = LONG_MS), &from));
	peer = peer_accept(greeting);
}

static uint32_t receive_call(void)
{
	struct words *call = peer_receive(peer);

	cr_assert_eq(transport_decode(call->bytes, call->len, &header), TRANSPORT_SOUND);
	return header.xid;
}

static void grant(uint32_t credits)
{
	struct probe probe;

	probe_init(&probe, PROC_NULL);
	probe_submit(from, &probe);
	receive_call();
	peer_send(peer, REPLY(header.xid, credits));
	probe_await(&probe, 0);
}

struct keys {
	struct segment read;
	struct segment write;
	struct segment reply;
};

/* Submits a call with a Read chunk, a Write chunk and a Reply chunk. */
static struct keys submit_chunks(struct probe *probe, struct rpcrdma_region *region)
{
	probe_send_data(probe, caller.memory, LEN, region);
	probe_expect_data(probe, caller.memory + LEN, LEN, region);
	probe->call.results_max = 8000;
	probe_submit(from, probe);
	receive_call();
	cr_assert(header.read_count == 1 && header.write_count == 1 && header.has_reply_chunk);
	return (struct keys){chunk_segment(header.reads, 0), chunk_segment(header.writes, 0),
			     chunk_segment(header.writes + 1, 0)};
}

Test(wire, a_call_with_all_three_lists_is_as_the_rfc_has_it)
{
	struct probe probe;
	struct keys keys;

	start_peer(NULL, NULL);
	cr_assert_arr_eq(peer->link->private_data, GREETING(1, 4096, 4096)->bytes, 8);
	fill(caller.memory, LEN, 1);
	probe_init(&probe, 7);
	keys = submit_chunks(&probe, caller.region);
	assert_same_words(&peer->received,
			  WORDS(FIXED(probe.call.xid, 128, RDMA_MSG), 1, 44,
				SEGMENT_AS(keys.read, LEN), 0, 1, 1, SEGMENT_AS(keys.write, LEN), 0,
				1, 1, SEGMENT_AS(keys.reply, 8024),
				CALL_TO(probe.call.xid, PROGRAM, VERSION, 7), LEN));

	cr_assert_eq(peer_transfer(peer, WORK_READ, keys.read, 100), COMPLETION_SUCCESS);
	cr_assert_eq(peer_transfer(peer, WORK_WRITE, keys.write, 100), COMPLETION_SUCCESS);
	memcpy(peer->memory, WORDS(ACCEPTED(header.xid, 0), LEN, 77)->bytes, 32);
	cr_assert_eq(peer_transfer(peer, WORK_WRITE, segment_part(keys.reply, 0, 32), 0),
		     COMPLETION_SUCCESS);
	/* Linux counts the Write chunk's bytes in the Reply chunk's length too. */
	peer_send_invalidate(peer,
			     WORDS(FIXED(header.xid, 1, RDMA_NOMSG), 0, 1, 1, SEGMENT(keys.write),
				   0, 1, 1, SEGMENT_AS(keys.reply, 32 + LEN + 3)),
			     keys.write.handle);
	probe_await(&probe, 0);
	cr_assert(probe.data_len == LEN && is_filled(probe.sink.addr, LEN, 1));
	cr_assert_eq(rpcrdma_load_u32(probe.results), 77);
	finish();
}

Test(wire, a_server_that_may_be_linux_gets_one_read_chunk_at_most)
{
	struct rpcrdma_buf items[2];
	struct probe probe;

	start_peer(NULL, GREETING(0, 4096, 4096));
	items[0] = items[1] = (struct rpcrdma_buf){caller.memory, LEN, RPCRDMA_DATA, caller.region};
	probe_init(&probe, PROC_NULL);
	probe.call.args = items;
	probe.call.arg_count = 2;
	probe_submit(from, &probe);
	receive_call();
	cr_assert(header.proc == RDMA_NOMSG && header.read_count == 1);
	cr_assert(header.reads->position == 0 && header.reads->length == 40 + 2 * (LEN + 3));
	peer_send(peer, REPLY(header.xid, 1));
	probe_await(&probe, 0);
	finish();
}

Test(wire, each_direction_keeps_to_its_own_threshold)
{
	struct rpcrdma_buf xdr = {0};
	struct probe probe;

	start_peer(NULL, GREETING(1, 1024, 3072));
	xdr.addr = caller.memory;
	for (uint32_t over = 0; over < 4; over++) {
		probe_init(&probe, PROC_NULL);
		probe.call.args = &xdr;
		probe.call.arg_count = 1;
		xdr.len = over == 2 ? 0 : 3072 - 68 + 4 * (over & 1);
		probe.call.results_max = 1024 - 52 + 2 * (over & 2);
		probe_submit(from, &probe);
		receive_call();
		cr_assert_eq(header.proc == RDMA_NOMSG, over & 1);
		cr_assert_eq(header.has_reply_chunk, over >> 1);
		peer_send(peer, REPLY(header.xid, 1));
		probe_await(&probe, 0);
	}
	finish();
}

static void expect_status(const struct words *(*reply)(size_t, uint32_t, struct keys), size_t which,
			  struct probe *probe, int status)
{
	struct keys keys;

	probe_init(probe, PROC_NULL);
	keys = submit_chunks(probe, which % 2 ? caller.region : NULL);
	peer_send(peer, reply(which, header.xid, keys));
	probe_await(probe, status);
}

static const struct words *refusal(size_t which, uint32_t xid, struct keys keys)
{
	static struct words kept;

	(void)keys;
	kept = which ? *WORDS(FIXED(xid, 1, RDMA_ERROR), ERR_VERS, 3, 4)
		     : *WORDS(FIXED(xid, 1, RDMA_MSG), NO_CHUNKS, xid, 1, 1, 0, 3, 4);
	return &kept;
}

Test(wire, err_vers_and_rpc_mismatch_give_the_servers_range)
{
	struct probe probe;

	start_peer(NULL, NULL);
	for (size_t which = 0; which < 2; which++) {
		expect_status(refusal, which, &probe, -EPROTO);
		cr_assert(probe.call.low == 3 && probe.call.high == 4);
	}
	expect_errors(&caller, "reply_err", 1);
	finish();
}

enum {
	MALFORMED_REPLIES = 9,
};

static const struct words *malformed(size_t which, uint32_t xid, struct keys keys)
{
#define MSG FIXED(xid, 1, RDMA_MSG)
#define NOMSG FIXED(xid, 1, RDMA_NOMSG)
	const struct words *const replies[MALFORMED_REPLIES] = {
		WORDS(MSG, NO_CHUNKS, xid, 1, 0),
		WORDS(MSG, NO_CHUNKS, ACCEPTED(xid + 1, 0)),
		WORDS(MSG, READ_ENTRY(24, keys.read), NO_CHUNKS, ACCEPTED(xid, 0)),
		WORDS(MSG, 0, 1, 1, SEGMENT_AS(keys.write, LEN + 1), 0, 0, ACCEPTED(xid, 0)),
		WORDS(MSG, 0, 1, 1, SEGMENT(keys.read), 0, 0, ACCEPTED(xid, 0)),
		WORDS(MSG, 0, 1, 2, SEGMENT(keys.write), SEGMENT(keys.write), 0, 0,
		      ACCEPTED(xid, 0)),
		WORDS(MSG, 0, 1, 0, 1, 0, 0, 0, ACCEPTED(xid, 0)),
		WORDS(NOMSG, NO_CHUNKS),
		WORDS(NOMSG, 0, 0, 1, 1, SEGMENT_AS(keys.reply, keys.reply.length + 4)),
	};
	static struct words kept;

	kept = *replies[which];
	return &kept;
}

Test(wire, a_malformed_reply_fails_its_call_and_no_other)
{
	struct probe probe;

	start_peer(NULL, NULL);
	for (size_t which = 0; which < MALFORMED_REPLIES; which++)
		expect_status(malformed, which, &probe, -EBADMSG);
	grant(1);
	expect_errors(&caller, "reply_err", MALFORMED_REPLIES);
	finish();
}

Test(wire, a_data_item_that_disagrees_with_its_chunk_or_its_sink_fails_the_reader)
{
	const uint32_t cases[][2] = {{100, 101}, {100, 92}, {LEN, LEN + 1}, {0, 8}};
	struct probe probe;

	start_peer(NULL, NULL);
	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		struct keys keys;

		probe_init(&probe, PROC_NULL);
		keys = submit_chunks(&probe, caller.region);
		peer_send(peer, WORDS(FIXED(header.xid, 1, RDMA_MSG), 0, 1, 1,
				      SEGMENT_AS(keys.write, cases[i][0]), 0, 0,
				      ACCEPTED(header.xid, 0), cases[i][1]));
		probe_await(&probe, 0);
		cr_assert(probe.malformed && probe.data_len == 0);
	}
	finish();
}

Test(wire, unknown_xids_and_bad_headers_are_counted_and_dropped)
{
	struct probe probe;
	uint32_t xid;

	start_peer(NULL, NULL);
	probe_init(&probe, PROC_NULL);
	probe_submit(from, &probe);
	xid = receive_call();
	peer_send(peer, REPLY(xid + 1, 1));
	peer_send(peer, REPLY(xid + 65536, 1));
	peer_send(peer, WORDS(xid, 2, 1, RDMA_MSG, NO_CHUNKS, ACCEPTED(xid, 0)));
	peer_send(peer, WORDS(FIXED(xid, 1, RDMA_MSGP), 0, 0, NO_CHUNKS, ACCEPTED(xid, 0)));
	peer_send(peer, WORDS(FIXED(xid, 1, RDMA_MSG), 0, 1, 0xffffffff, ACCEPTED(xid, 0)));
	peer_send(peer, WORDS(FIXED(xid, 1, RDMA_MSG), NO_CHUNKS, CALL_TO(xid, 1, 1, 0)));
	peer_send(peer, WORDS(xid));
	expect_errors(&caller, "header_err", 5);
	cr_assert_eq(probe.completions, 0);

	for (int twice = 0; twice < 2; twice++)
		peer_send(peer, REPLY(xid, 1));
	expect_errors(&caller, "xid_err", 3);
	probe_await(&probe, 0);
	grant(1);
	finish();
}

Test(credits, the_client_starts_with_one_and_follows_each_grant)
{
	/* Each answer's grant, and how many calls are then in flight. */
	const uint32_t steps[][2] = {{4, 4}, {1, 3}, {0, 2}, {1, 1}, {0, 1}, {UINT32_MAX, 6}};
	struct probe probes[16];
	uint32_t received = 1;

	start_peer(ENGINE_OPTIONS(.credits = 6), NULL);
	for (size_t i = 0; i < ARRAY_SIZE(probes); i++) {
		probe_init(&probes[i], PROC_NULL);
		probe_submit(from, &probes[i]);
	}
	receive_call();
	for (uint32_t i = 0; i < ARRAY_SIZE(steps); i++) {
		wait_a_while();
		cr_assert_not(peer_has_mail(peer));
		peer_send(peer, REPLY(probes[i].call.xid, steps[i][0]));
		for (; received < i + 1 + steps[i][1]; received++)
			cr_assert_eq(receive_call(), probes[received].call.xid);
	}
	wait_a_while();
	cr_assert_not(peer_has_mail(peer));
	finish();
}

enum ending {
	BY_REPLY,
	BY_REPLY_THAT_INVALIDATES,
	BY_ERR_CHUNK,
	BY_CANCEL,
	BY_DEADLINE,
	ENDINGS,
};

static void end_call(struct probe *probe, enum ending ending, uint32_t key)
{
	const int statuses[ENDINGS] = {0, 0, -EMSGSIZE, -ECANCELED, -ETIMEDOUT};
	const uint32_t xid = probe->call.xid;

	if (ending == BY_REPLY_THAT_INVALIDATES && node_connection(&caller).counters->binds)
		peer_send_invalidate(peer, REPLY(xid, 2), key);
	else if (ending <= BY_REPLY_THAT_INVALIDATES)
		peer_send(peer, REPLY(xid, 2));
	else if (ending == BY_ERR_CHUNK)
		peer_send(peer, WORDS(FIXED(xid, 2, RDMA_ERROR), ERR_CHUNK));
	else if (ending == BY_CANCEL)
		rpcrdma_call_cancel(from, &probe->call);
	while (!probe->completions)
		rpcrdma_queue_poll(caller.queue);
	probe_await(probe, statuses[ending]);
}

/* The queue is not polled between the callback and the attempt, so the key must be dead by then. */
static void try_late_access(enum ending ending, enum work_op op)
{
	struct probe anchor; /* keeps the connection in use, so that the key alone decides */
	struct probe probe;
	struct keys keys;

	grant(2);
	probe_init(&anchor, PROC_NULL);
	probe_submit(from, &anchor);
	receive_call();
	probe_init(&probe, PROC_NULL);
	probe.call.timeout_ms = ending == BY_DEADLINE ? 20 : 0;
	keys = submit_chunks(&probe, caller.region);
	if (ending != BY_DEADLINE)
		cr_assert_eq(peer_transfer(peer, op, op == WORK_READ ? keys.read : keys.write, 0),
			     COMPLETION_SUCCESS);
	end_call(&probe, ending, keys.write.handle);

	fill(caller.memory, 2 * LEN, 9);
	memset(peer->memory, 0, LEN);
	cr_assert_neq(peer_transfer(peer, op, op == WORK_READ ? keys.read : keys.write, 0),
		      COMPLETION_SUCCESS);
	cr_assert(is_filled(caller.memory, 2 * LEN, 9) && is_all(peer->memory, LEN, 0));
	peer_close(peer);
	probe_await(&anchor, -ECONNRESET);
	peer = peer_accept(NULL);
}

static void try_every_ending(bool no_windows)
{
	start_peer(ENGINE_OPTIONS(.no_windows = no_windows, .credits = 8), NULL);
	for (enum ending ending = 0; ending < ENDINGS; ending++) {
		try_late_access(ending, WORK_READ);
		try_late_access(ending, WORK_WRITE);
	}
	caller.errors_vary = true;
	finish();
}

Test(keys, are_dead_once_their_call_has_completed_however_it_ends)
{
	try_every_ending(false);
}

Test(keys, are_dead_by_then_without_windows_too)
{
	try_every_ending(true);
}

Test(keys, invalidating_another_calls_key_ends_the_connection)
{
	struct probe probes[2];
	struct keys keys;

	start_peer(NULL, NULL);
	grant(2);
	for (size_t i = 0; i < 2; i++) {
		probe_init(&probes[i], PROC_NULL);
		keys = submit_chunks(&probes[i], caller.region);
	}
	peer_send_invalidate(peer, REPLY(probes[0].call.xid, 2), keys.read.handle);
	expect_errors(&caller, "invalidate_err", 1);
	probe_await(&probes[1], -ECONNRESET);
	wait_until(probes[0].completions);
	peer_await_close(peer);
	caller.errors_vary = true;
	finish();
}

Test(blocking, waiting_for_a_server_that_does_not_accept_runs_out_of_time)
{
	node_start(&caller, NULL);
	assert_ok(rpcrdma_client_open(caller.queue, peer_url(), NULL, &from));
	cr_assert_eq(rpcrdma_client_wait(from, 10), -ETIMEDOUT);
	peer = peer_accept(NULL);
	assert_ok(rpcrdma_client_wait(from, LONG_MS));
	finish();
}
