/* SPDX-License-Identifier: BSD-3-Clause */
/* Calls from server to client (RFC 8167). */
#include "support/peer.h"
#include "support/service.h"

enum {
	REVERSE_CREDITS = 3,
};

static struct rpcrdma_client *forward;

static struct rpcrdma_client *open_reverse(void)
{
	struct rpcrdma_request *request;
	struct rpcrdma_client *reverse;
	struct rpcrdma_client *second;
	struct probe probe;

	probe_init(&probe, PROC_HOLD);
	request = probe_hold(forward, &probe);
	assert_ok(
		rpcrdma_backchannel_open(request, CLIENT_OPTIONS(.timeout_ms = LONG_MS), &reverse));
	assert_fails(rpcrdma_backchannel_open(request, NULL, &second), -EEXIST, "already");
	rpcrdma_reply(request, NULL, 0);
	probe_await(&probe, 0);
	return reverse;
}

static struct rpcrdma_client *start_both_ways(uint32_t forward_credits)
{
	forward = start_session(NULL, ENGINE_OPTIONS(.credits = forward_credits));
	assert_ok(rpcrdma_backchannel_serve(forward, &service, 1, REVERSE_CREDITS));
	return open_reverse();
}

Test(backchannel, calls_flow_both_ways_under_load)
{
	enum {
		DEPTH = 32,
		ROOM = 8000
	};
	struct rpcrdma_client *reverse = start_both_ways(0);
	static struct probe probes[DEPTH];

	seed_random(1);
	for (uint32_t round = 0; round < scaled(300, 4); round++) {
		for (uint32_t i = 0; i < DEPTH; i++) {
			const struct node *node = i % 2 ? &callee : &caller;
			const uint32_t len = random_below(i % 2 ? 4096 - 72 + 1 : ROOM);
			uint8_t *data = node->memory + 2 * i * ROOM;

			fill(data, len, round + i);
			probe_init(&probes[i], PROC_ECHO_DATA);
			probe_send_data(&probes[i], data, len, node->region);
			probe_expect_data(&probes[i], data + ROOM, ROOM, node->region);
			probe_submit(i % 2 ? reverse : forward, &probes[i]);
		}
		for (uint32_t i = 0; i < DEPTH; i++) {
			probe_await(&probes[i], 0);
			cr_assert_eq(probes[i].data_len, probes[i].args[1].len);
			cr_assert(is_filled(probes[i].sink.addr, probes[i].data_len, round + i));
		}
	}
	finish();
}

/* Takes all of @from's credits with calls that the other end holds, and has one more wait. */
static void exhaust(struct rpcrdma_client *from, uint32_t credits, struct rpcrdma_client *other)
{
	struct probe probes[8];

	earn_credits(from, credits);
	for (uint32_t i = 0; i <= credits; i++) {
		probe_init(&probes[i], PROC_HOLD);
		probe_submit(from, &probes[i]);
	}
	wait_until(requests_held() >= credits);
	earn_credits(other, 10);
	cr_assert_eq(requests_held(), credits);
	for (uint32_t i = 0; i <= credits; i++) {
		rpcrdma_reply(await_request(), NULL, 0);
		probe_await(&probes[i], 0);
	}
}

Test(backchannel, each_direction_has_its_own_credits)
{
	struct rpcrdma_client *reverse = start_both_ways(6);

	exhaust(reverse, REVERSE_CREDITS, forward);
	exhaust(forward, 6, reverse);
	finish();
}

Test(backchannel, carries_only_what_fits_inline)
{
	struct rpcrdma_client *reverse = start_both_ways(0);
	struct probe probe;

	probe_init(&probe, PROC_HOLD);
	probe_send_data(&probe, callee.memory, 4096 - 72 + 1, callee.region);
	assert_fails(rpcrdma_call_submit(reverse, &probe.call), -EMSGSIZE, "chunks");
	probe_init(&probe, PROC_HOLD);
	probe.call.results_max = 9000;
	assert_fails(rpcrdma_reply(probe_hold(reverse, &probe),
				   &(struct rpcrdma_buf){caller.memory, 9000}, 1),
		     -EMSGSIZE, "inline");
	probe_await(&probe, -EMSGSIZE);
	probe.call.program++;
	probe_run(reverse, &probe, -ENOPROTOOPT);

	assert_fails(rpcrdma_backchannel_serve(forward, &service, 1, 1), -EEXIST, "already");
	assert_fails(
		rpcrdma_backchannel_serve(node_connect(&caller, callee.url, NULL), &service, 1, 0),
		-EINVAL, "credits");
	expect_errors(&caller, "chunk_err", 1);
	expect_errors(&callee, "reply_err", 1);
	finish();
}

Test(backchannel, ends_with_its_connection_and_is_served_again_on_the_next)
{
	struct rpcrdma_client *reverse = start_both_ways(0);
	struct rpcrdma_request *requests[2];
	struct probe probes[2];

	for (size_t i = 0; i < 2; i++) {
		probe_init(&probes[i], PROC_HOLD);
		requests[i] = probe_hold(i ? forward : reverse, &probes[i]);
	}
	node_unlisten(&callee);
	node_listen(&callee, &service, 1);
	for (size_t i = 0; i < 2; i++)
		probe_await(&probes[i], -ECONNRESET);
	probe_run(reverse, &probes[0], -ENOTCONN);
	rpcrdma_client_close(reverse);
	assert_fails(rpcrdma_backchannel_open(requests[1], NULL, &reverse), -ENOTCONN, "gone");
	for (size_t i = 0; i < 2; i++)
		assert_ok(rpcrdma_reply(requests[i], NULL, 0));
	ping(open_reverse());
	caller.errors_vary = callee.errors_vary = true;
	finish();
}

Test(backchannel, closing_it_with_calls_unanswered_costs_the_connection_nothing)
{
	struct rpcrdma_client *reverse = start_both_ways(0);
	struct probe probes[REVERSE_CREDITS];
	struct rpcrdma_request *request;
	struct probe opener;

	probe_init(&opener, PROC_HOLD);
	request = probe_hold(forward, &opener);
	ping(reverse);
	for (size_t i = 0; i < REVERSE_CREDITS; i++) {
		probe_init(&probes[i], PROC_HOLD);
		probe_submit(reverse, &probes[i]);
	}
	wait_until(requests_held() == REVERSE_CREDITS);
	rpcrdma_client_close(reverse);
	for (size_t i = 0; i < REVERSE_CREDITS; i++)
		probe_await(&probes[i], -ECANCELED);
	assert_fails(rpcrdma_backchannel_open(request, NULL, &reverse), -EEXIST, "already");
	while (requests_held())
		rpcrdma_reply(await_request(), NULL, 0);
	wait_until(rpcrdma_backchannel_open(request, NULL, &reverse) == 0);
	ping(reverse);
	rpcrdma_reply(request, NULL, 0);
	probe_await(&opener, 0);
	cr_assert_eq(queue_stats(caller.queue).reconnects, 0);
	finish();
}

Test(backchannel, a_reverse_call_may_have_a_forward_calls_xid_but_no_chunks)
{
	struct probe probe;
	struct peer *peer;
	uint32_t xid;

	node_start(&caller, NULL);
	assert_ok(rpcrdma_client_open(caller.queue, peer_url(), NULL, &forward));
	assert_ok(rpcrdma_backchannel_serve(forward, &service, 1, REVERSE_CREDITS));
	peer = peer_accept(NULL);
	probe_init(&probe, PROC_NULL);
	probe_submit(forward, &probe);
	xid = rpcrdma_load_u32(peer_receive(peer)->bytes);

	peer_send(peer, WORDS(FIXED(xid, 2, RDMA_MSG), NO_CHUNKS,
			      CALL_TO(xid, PROGRAM, VERSION, PROC_ECHO), 77));
	assert_same_words(peer_receive(peer), WORDS(FIXED(xid, REVERSE_CREDITS, RDMA_MSG),
						    NO_CHUNKS, ACCEPTED(xid, 0), 77));
	peer_send(peer, WORDS(FIXED(xid, 2, RDMA_MSG), 0, 0, 1, 1, 9, 4096, 0, 0,
			      CALL_TO(xid, PROGRAM, VERSION, PROC_NULL)));
	assert_same_words(peer_receive(peer),
			  WORDS(FIXED(xid, REVERSE_CREDITS, RDMA_ERROR), ERR_CHUNK));
	cr_assert_eq(probe.completions, 0);
	peer_send(peer, WORDS(FIXED(xid, 1, RDMA_MSG), NO_CHUNKS, ACCEPTED(xid, 0)));
	probe_await(&probe, 0);
	expect_errors(&caller, "chunk_err", 1);
	finish();
}
