/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * What calls cost on verbs, counted rather than timed. An end polls only once all that is on its
 * way has arrived, so that the size of a burst does not depend on the guest's speed.
 */
#include <stdio.h>
#include <stdlib.h>

#include "support/service.h"

enum {
	DEPTH = 64,
	CALLS = 40 * DEPTH,
	CHUNK_SIZE = 4100,
};

static struct rpcrdma_counters counters(const struct node *node)
{
	return queue_stats(node->queue).counters;
}

static uint64_t delivered(void)
{
	FILE *file = fopen("/sys/class/infiniband/rxe0/ports/1/hw_counters/rdma_recvs", "re");
	char count[32];

	cr_assert(file && fgets(count, sizeof(count), file));
	fclose(file);
	return strtoull(count, NULL, 10);
}

/* Returns a data item as long as the procedure's number. */
static void answer(struct rpcrdma_request *request, void *context)
{
	uint8_t length[4];
	const struct rpcrdma_buf results[] = {
		{length, sizeof(length), RPCRDMA_XDR, NULL},
		{callee.memory, request->procedure, RPCRDMA_DATA, callee.region},
	};

	(void)context;
	rpcrdma_put_u32(length, request->procedure);
	rpcrdma_reply(request, results, ARRAY_SIZE(results));
}

static uint64_t sent(void)
{
	const struct rpcrdma_counters calls = counters(&caller);
	const struct rpcrdma_counters replies = counters(&callee);

	/* With chunks, each Send has one other request before it. */
	return (calls.work_requests + replies.work_requests) / (calls.binds ? 2 : 1);
}

static void take_turn(const struct node *node, uint64_t delivered_before)
{
	const uint64_t deadline = patience();

	while (delivered() - delivered_before < sent())
		keep_waiting(deadline, "every Send arrives");
	rpcrdma_queue_poll(node->queue);
}

static void make_calls(uint32_t size, int depth, int count)
{
	static struct probe probes[DEPTH];
	const struct rpcrdma_program program = {PROGRAM, VERSION, .handler = answer};
	struct rpcrdma_client *from;
	uint64_t before;

	node_start(&caller, NULL);
	node_start(&callee, NULL);
	node_listen(&callee, &program, 1);
	from = node_connect(&caller, callee.url, NULL);
	/* The handshake's last message counts too, and the kernel caches its count briefly. */
	wait_a_while();
	before = delivered();

	for (int made = 0; made < count; made += depth) {
		for (int i = 0; i < depth; i++) {
			probe_init(&probes[i], size);
			probe_expect_data(&probes[i], caller.memory + i * size, size,
					  caller.region);
			probe_submit(from, &probes[i]);
		}
		for (int i = 0; i < depth; i++) {
			while (!probes[i].completions) {
				take_turn(&caller, before);
				take_turn(&callee, before);
			}
			cr_assert(probes[i].status == 0 && probes[i].data_len == size);
		}
	}
}

Test(counts, inline_calls_share_doorbells_and_completions)
{
	make_calls(64, DEPTH, CALLS);
	for (int side = 0; side < SIDES; side++) {
		const struct rpcrdma_counters spent = counters(side == CLIENT ? &caller : &callee);

		cr_assert_eq(spent.work_requests, CALLS);
		cr_assert_leq(spent.doorbells, CALLS / 8);
		cr_assert_leq(spent.signalled, CALLS / 16);
	}
	finish();
}

Test(counts, a_chunk_costs_no_doorbell_and_no_registration)
{
	make_calls(CHUNK_SIZE, DEPTH, CALLS);
	/* A bind and a Send from the client; a Write and a Send With Invalidate from the server. */
	for (int side = 0; side < SIDES; side++) {
		const struct rpcrdma_counters spent = counters(side == CLIENT ? &caller : &callee);

		cr_assert_eq(spent.work_requests, 2 * CALLS);
		cr_assert_leq(spent.doorbells, CALLS / 8);
		cr_assert_eq(spent.registrations, 0);
	}
	cr_assert_eq(counters(&caller).binds, CALLS);
	cr_assert_eq(counters(&caller).remote_invalidations, CALLS);
	finish();
}

Test(counts, a_lone_chunk_goes_in_one_post_with_its_send)
{
	make_calls(CHUNK_SIZE, 1, 1);
	cr_assert(counters(&caller).work_requests == 2 && counters(&caller).doorbells == 1);
	cr_assert(counters(&callee).work_requests == 2 && counters(&callee).doorbells == 1);
	finish();
}
