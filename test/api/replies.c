/* SPDX-License-Identifier: BSD-3-Clause */
/* What a handler may do with a request: answer later or elsewhere, lend buffers, place chunks. */
#include "exchange.h"

enum {
	DEPTH = 16,
	LEN = 9001,
};

static void reply_with_data(struct rpcrdma_request *request, uint8_t *addr, uint32_t len,
			    struct rpcrdma_region *region)
{
	struct probe list;

	probe_send_data(&list, addr, len, region);
	assert_ok(rpcrdma_reply(request, list.args, 2));
	memset(&list, 0, sizeof(list));
}

Test(replies, may_come_later_and_in_any_order_with_the_arguments_still_there)
{
	struct rpcrdma_client *from = start_session(NULL, NULL);
	struct rpcrdma_request *requests[DEPTH];
	struct probe probes[DEPTH];

	earn_credits(from, DEPTH);
	for (uint32_t i = 0; i < DEPTH; i++) {
		uint8_t *data = caller.memory + 2 * i * LEN;

		fill(data, LEN, i);
		probe_init(&probes[i], PROC_HOLD);
		probe_send_data(&probes[i], data, i % 2 ? LEN : 99, NULL);
		probe_expect_data(&probes[i], data + LEN, LEN, caller.region);
		requests[i] = probe_hold(from, &probes[i]);
		EXCHANGE(from, {ITEM(300)}, {ITEM(LEN)}, {caller.memory + 2 * DEPTH * LEN, NULL});
	}
	for (uint32_t i = DEPTH; i--;) {
		uint32_t len;
		const uint8_t *data = rpcrdma_get_opaque(&requests[i]->args, &len);

		cr_assert_eq(requests[i]->region != NULL, i % 2);
		cr_assert(i % 2 == 0 || (uintptr_t)data % 4096 == 0, "pulled data is page-aligned");
		/* Without a region, the bytes are the handler's again as soon as it has replied. */
		reply_with_data(requests[i], memcpy(callee.memory, data, len), len, NULL);
		memset(callee.memory, 0, len);
	}
	for (uint32_t i = 0; i < DEPTH; i++) {
		probe_await(&probes[i], 0);
		cr_assert_eq(probes[i].data_len, probes[i].args[1].len);
		cr_assert(is_filled(probes[i].sink.addr, probes[i].data_len, i));
	}
	finish();
}

static pthread_t queue_thread;
static uint32_t wipes;

static void wipe(void *lent)
{
	cr_assert(pthread_equal(pthread_self(), queue_thread));
	memset(lent, 0, 200000);
	wipes++;
}

Test(release, runs_once_when_a_lent_buffer_is_free_however_the_request_ends)
{
	struct rpcrdma_client *from = start_session(NULL, NULL);
	const int statuses[] = {0, -EREMOTEIO, -EMSGSIZE, -ECONNRESET};
	struct probe probe;

	queue_thread = pthread_self();
	probe_init(&probe, PROC_HOLD);
	probe_expect_data(&probe, caller.memory, 200000, caller.region);
	for (uint32_t i = 0; i < ARRAY_SIZE(statuses); i++) {
		struct rpcrdma_request *request = probe_hold(from, &probe);

		fill(callee.memory, 200000, 1);
		request->release = wipe;
		request->context = callee.memory;
		if (statuses[i] == -ECONNRESET) {
			node_unlisten(&callee);
			wait_until(probe.completions && !queue_stats(callee.queue).connections);
		}
		cr_assert_eq(wipes, i);
		if (statuses[i] == -EREMOTEIO)
			rpcrdma_refuse(request, RPCRDMA_SYSTEM_ERR);
		else if (statuses[i] == -EMSGSIZE)
			rpcrdma_reply(request, &(struct rpcrdma_buf){callee.memory, 9000}, 1);
		else
			reply_with_data(request, callee.memory, 200000, callee.region);
		probe_await(&probe, statuses[i]);
		wait_until(wipes > i);
		cr_assert(is_filled(caller.memory, 200000, 1));
	}
	caller.errors_vary = callee.errors_vary = true;
	finish();
	cr_assert_eq(wipes, ARRAY_SIZE(statuses));
}

static _Atomic uint32_t released_at_home;

static void note_release(void *context)
{
	(void)context;
	released_at_home += pthread_equal(pthread_self(), callee.thread) != 0;
}

Test(replies, may_come_from_another_thread_while_the_queue_sleeps)
{
	struct rpcrdma_client *from = start_session(NULL, ENGINE_OPTIONS(.idle_us = 1));
	const uint32_t lengths[] = {0, 101, 3000, LEN};
	const uint32_t rounds = scaled(200, 4);
	struct rpcrdma_request *request;
	struct probe probes[DEPTH];

	earn_credits(from, DEPTH);
	node_detach(&callee);
	for (uint32_t round = 0; round < rounds; round++) {
		for (uint32_t i = 0; i < DEPTH; i++) {
			probe_init(&probes[i], PROC_HOLD);
			probe_expect_data(&probes[i], caller.memory + i * LEN, lengths[i % 4],
					  NULL);
			probe_submit(from, &probes[i]);
		}
		for (uint32_t i = 0; i < DEPTH; i++) {
			uint8_t *data = callee.memory + i * LEN;

			request = await_request();
			fill(data, lengths[i % 4], round + i);
			request->release = i % 2 ? note_release : NULL;
			if (i < 12)
				reply_with_data(request, data, lengths[i % 4],
						i % 2 && i > 4 ? callee.region : NULL);
			else
				rpcrdma_refuse(request, RPCRDMA_GARBAGE_ARGS);
		}
		for (uint32_t i = 0; i < DEPTH; i++) {
			probe_await(&probes[i], i < 12 ? 0 : -EINVAL);
			cr_assert(i >= 12 ||
				  is_filled(probes[i].sink.addr, lengths[i % 4], round + i));
		}
		wait_until(released_at_home == (round + 1) * DEPTH / 2);
	}
	request = probe_hold(from, probes);
	request->release = note_release;
	rpcrdma_drop(request);
	wait_until(released_at_home > rounds * DEPTH / 2);
	finish();
}

/* await_request() gives a request with Read chunks twice: to place, and to answer. */
static struct rpcrdma_client *start_placing(void)
{
	node_start(&callee, NULL);
	node_listen(&callee,
		    &(struct rpcrdma_program){PROGRAM, VERSION, service.handler, hold_request}, 1);
	node_start(&caller, NULL);
	return node_connect(&caller, callee.url, NULL);
}

/* Arguments of a word, an item of LEN bytes, a word, one of LEN + 1 bytes and a word. */
static struct rpcrdma_request *submit_two_items(struct rpcrdma_client *from, struct probe *probe)
{
	static struct rpcrdma_buf bufs[5];
	static uint8_t words[12];

	rpcrdma_put_u32(rpcrdma_put_u32(rpcrdma_put_u32(words, LEN), LEN + 1), 77);
	for (uint32_t i = 0; i < 3; i++)
		bufs[2 * i] = (struct rpcrdma_buf){words + 4 * i, 4, RPCRDMA_XDR, NULL};
	for (uint32_t i = 0; i < 2; i++) {
		bufs[2 * i + 1] = (struct rpcrdma_buf){caller.memory + i * LEN, LEN + i,
						       RPCRDMA_DATA, caller.region};
		fill(caller.memory + i * LEN, LEN + i, i);
	}
	probe_init(probe, PROC_HOLD);
	probe->call.args = bufs;
	probe->call.arg_count = 5;
	return probe_hold(from, probe);
}

Test(place, chooses_where_chunks_land_before_any_is_read)
{
	struct rpcrdma_client *from = start_placing();
	uint8_t *const at = callee.memory;
	const struct rpcrdma_buf places[] = {
		{at, LEN + 500, RPCRDMA_DATA, callee.region},
		{at + 20000, 7, RPCRDMA_DATA, callee.region},
		{at + 20007, 0, RPCRDMA_MORE, callee.region},
		{at + 20007, LEN + 1 - 7, RPCRDMA_MORE, callee.region},
	};
	struct probe probe;
	struct rpcrdma_request *request = submit_two_items(from, &probe);

	wait_a_while();
	cr_assert(requests_served == 0 && node_connection(&callee).counters->bytes_read == 0);
	cr_assert(request->chunk_count == 2 && rpcrdma_remaining(&request->args) == 12);
	cr_assert(request->chunks[0].offset == 4 && request->chunks[0].len == LEN);
	cr_assert(request->chunks[1].offset == 8 && request->chunks[1].len == LEN + 1);
	assert_ok(rpcrdma_request_pull(request, places, ARRAY_SIZE(places)));

	cr_assert_eq(await_request(), request);
	cr_assert(request->chunk_count == 2 && rpcrdma_load_u32(request->args.next + 8) == 77);
	cr_assert(is_filled(at, LEN, 0) && is_all(at + LEN, 20000 - LEN, 0));
	cr_assert(is_filled(at + 20000, LEN + 1, 1) && at[20000 + LEN + 1] == 0);
	cr_assert_eq(queue_stats(callee.queue).pool_bytes_in_use, 0);
	rpcrdma_reply(request, NULL, 0);
	probe_await(&probe, 0);
	ping(from); /* which has no chunks, and goes straight to the handler */
	finish();
}

Test(place, may_leave_the_pull_to_the_library_or_refuse_unread)
{
	struct rpcrdma_client *from = start_placing();
	struct rpcrdma_request *request;
	struct probe probe;
	uint32_t len;

	rpcrdma_refuse(submit_two_items(from, &probe), RPCRDMA_AUTH_TOOWEAK);
	probe_await(&probe, -EACCES);
	cr_assert_eq(node_connection(&callee).counters->bytes_read, 0);

	assert_ok(rpcrdma_request_pull(submit_two_items(from, &probe), NULL, 0));
	request = await_request();
	cr_assert_eq(request->chunk_count, 0);
	cr_assert(is_filled(rpcrdma_get_opaque(&request->args, &len), LEN, 0));
	cr_assert(is_filled(rpcrdma_get_opaque(&request->args, &len), LEN + 1, 1));
	cr_assert_eq(rpcrdma_get_u32(&request->args), 77);
	assert_fails(rpcrdma_request_pull(request, NULL, 0), -EINVAL, "no Read chunks");
	probe_await(&probe, -EINVAL);
	finish();
}

Test(place, a_wrong_place_finishes_the_request)
{
	struct rpcrdma_client *from = start_placing();
	struct rpcrdma_buf places[] = {{callee.memory, LEN, RPCRDMA_DATA, callee.region},
				       {callee.memory, LEN - 1, RPCRDMA_DATA, callee.region}};
	struct probe probe;

	assert_fails(rpcrdma_request_pull(submit_two_items(from, &probe), places, 1), -EINVAL,
		     "2 Read chunks");
	probe_await(&probe, -EINVAL);
	assert_fails(rpcrdma_request_pull(submit_two_items(from, &probe), places, 2), -EMSGSIZE,
		     "chunk 1");
	probe_await(&probe, -EINVAL);
	places[1] = (struct rpcrdma_buf){callee.memory, LEN + 1, RPCRDMA_DATA, NULL};
	assert_fails(rpcrdma_request_pull(submit_two_items(from, &probe), places, 2), -EFAULT,
		     "region");
	probe_await(&probe, -EREMOTEIO);
	cr_assert(requests_served == 0 && is_all(callee.memory, NODE_MEMORY, 0));
	expect_errors(&callee, "dma_map_rw_err", 1);
	finish();
}

Test(place, after_the_connection_is_lost_only_release_runs)
{
	struct rpcrdma_client *from = start_placing();
	const struct rpcrdma_buf place = {callee.memory, LEN + 1, RPCRDMA_DATA, callee.region};
	uint32_t releases = 0;
	struct probe probe;
	struct rpcrdma_request *request = submit_two_items(from, &probe);

	count_releases(request, &releases);
	rpcrdma_client_close(from);
	wait_until(queue_stats(callee.queue).connections == 0 && probe.completions);
	assert_ok(rpcrdma_request_pull(request, (struct rpcrdma_buf[]){place, place}, 2));
	wait_until(releases);
	finish();
	cr_assert(releases == 1 && requests_served == 0);
}
