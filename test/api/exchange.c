/* SPDX-License-Identifier: BSD-3-Clause */
/* Laying shapes out in memory, and checking what arrives. */
#include "exchange.h"

#include <stdlib.h>

enum {
	GUARD = 3, /* bytes between buffers, which also upset their alignment */
	UNTOUCHED = 0xee,
};

struct list_of_bufs {
	uint32_t count;
	struct rpcrdma_buf bufs[RPCRDMA_MAX_BUFS];
};

/* A message both as the XDR stream that it stands for, and as the buffers that hold it. */
struct message {
	uint8_t *stream;
	uint32_t len;
	struct list_of_bufs list;
};

struct expectation {
	const struct shape *shape;
	const struct message *results;
	struct list_of_bufs sinks;
	bool done;
};

static uint32_t stream_len(const struct shape *shape)
{
	uint32_t len = shape->head + shape->tail;

	for (uint32_t i = 0; i < shape->item_count; i++)
		len += 4 + rpcrdma_padded(shape->items[i]);
	return len;
}

/* Takes buffers from the area, for @bytes or with none given as a sink. */
static void add_bufs(struct list_of_bufs *list, struct area *area, enum rpcrdma_buf_kind kind,
		     const uint8_t *bytes, uint32_t len, uint32_t pieces)
{
	for (uint32_t left = MAX(pieces, 1); left; left--, kind = RPCRDMA_MORE) {
		const uint32_t part = len / left;

		cr_assert_lt(list->count, RPCRDMA_MAX_BUFS);
		list->bufs[list->count++] =
			(struct rpcrdma_buf){area->addr, part, kind, area->region};
		memset(area->addr, UNTOUCHED, part + GUARD);
		if (bytes) {
			memcpy(area->addr, bytes, part);
			bytes += part;
		}
		area->addr += part + GUARD;
		len -= part;
	}
}

static void make_message(struct message *message, const struct shape *shape, struct area *area)
{
	static uint32_t seed;
	uint8_t *xdr;
	uint8_t *at;

	message->len = stream_len(shape);
	message->stream = xdr = malloc(message->len + 1);
	message->list.count = 0;
	fill(xdr, message->len, ++seed);
	at = xdr + shape->head;
	for (uint32_t i = 0; i < shape->item_count; i++) {
		const uint32_t len = shape->items[i];

		at = rpcrdma_put_u32(at, len);
		add_bufs(&message->list, area, RPCRDMA_XDR, xdr, (uint32_t)(at - xdr), 1);
		add_bufs(&message->list, area, RPCRDMA_DATA, at, len, shape->pieces);
		memset(at + len, 0, -len % 4);
		xdr = at += rpcrdma_padded(len);
	}
	if (at + shape->tail > xdr)
		add_bufs(&message->list, area, RPCRDMA_XDR, xdr, (uint32_t)(at - xdr) + shape->tail,
			 1);
}

/* Returns the bytes of results that the sinks will not take. */
static uint32_t make_sinks(struct list_of_bufs *sinks, const struct shape *shape, struct area *area)
{
	uint32_t rest = stream_len(shape);

	for (uint32_t i = 0; i < MIN(shape->item_count, RPCRDMA_MAX_CHUNKS); i++) {
		add_bufs(sinks, area, RPCRDMA_DATA, NULL, shape->items[i] + shape->slack,
			 shape->pieces);
		rest -= rpcrdma_padded(shape->items[i]);
	}
	return rest;
}

static void check_bytes(struct rpcrdma_reader *actual, struct rpcrdma_reader *expected, size_t len)
{
	const uint8_t *bytes = rpcrdma_get_bytes(actual, (uint32_t)len);

	cr_assert(bytes && memcmp(bytes, rpcrdma_get_bytes(expected, (uint32_t)len), len) == 0,
		  "a run of %zu bytes differs", len);
}

static void check_results(struct rpcrdma_call *call, int status)
{
	struct expectation *expectation = call->context;
	const struct shape *shape = expectation->shape;
	const struct rpcrdma_buf *sink = expectation->sinks.bufs;
	struct rpcrdma_reader expected = {expectation->results->stream,
					  expectation->results->stream + expectation->results->len,
					  false};

	cr_assert_eq(status, 0, "%s", rpcrdma_call_strerror(status));
	check_bytes(&call->results, &expected, shape->head);
	for (uint32_t i = 0; i < MIN(shape->item_count, RPCRDMA_MAX_CHUNKS); i++) {
		uint32_t left;
		const uint8_t *bytes = rpcrdma_get_opaque(&expected, &left);

		cr_assert_eq(rpcrdma_call_take_data(call), left);
		for (uint32_t piece = 0; piece < MAX(shape->pieces, 1); piece++, sink++) {
			const uint32_t part = MIN(left, sink->len);

			cr_assert(memcmp(sink->addr, bytes, part) == 0, "item %u differs", i);
			cr_assert(is_all((uint8_t *)sink->addr + part, sink->len - part + GUARD,
					 UNTOUCHED));
			bytes += part;
			left -= part;
		}
	}
	check_bytes(&call->results, &expected, rpcrdma_remaining(&expected));
	cr_assert(!call->results.failed && rpcrdma_remaining(&call->results) == 0);
	expectation->done = true;
}

static void answer(const struct message *args, const struct message *results)
{
	struct rpcrdma_request *request = await_request();
	uint32_t releases = 0;

	cr_assert_eq(rpcrdma_remaining(&request->args), args->len);
	cr_assert(memcmp(request->args.next, args->stream, args->len) == 0, "the arguments differ");
	/* Without a release callback, a small reply takes a short cut. */
	if (results->list.count && results->list.bufs->region)
		count_releases(request, &releases);
	else
		releases++;
	assert_ok(rpcrdma_reply(request, results->list.bufs, results->list.count));
	wait_until(releases);
}

static struct traffic traffic_since(struct traffic before)
{
	const struct rpcrdma_counters *ours = node_connection(&caller).counters;
	const struct rpcrdma_counters *theirs = node_connection(&callee).counters;

	return (struct traffic){
		theirs->bytes_read - before.read,
		theirs->bytes_written - before.written,
		ours->binds + ours->registrations - before.segments,
		ours->copies - before.caller_copies,
		theirs->copies - before.callee_copies,
	};
}

struct traffic exchange(struct rpcrdma_client *from, struct exchange plan)
{
	const struct traffic before = traffic_since((struct traffic){0});
	struct message args;
	struct message results;
	struct expectation expectation = {.shape = &plan.results, .results = &results};
	struct rpcrdma_call call = {.program = PROGRAM,
				    .version = VERSION,
				    .procedure = PROC_HOLD,
				    .auth = plan.auth,
				    .args = args.list.bufs,
				    .sinks = expectation.sinks.bufs,
				    .done = check_results,
				    .context = &expectation};

	if (!plan.caller.addr)
		plan.caller = (struct area){caller.memory, caller.region};
	if (!plan.callee.addr)
		plan.callee = (struct area){callee.memory, callee.region};
	make_message(&args, &plan.args, &plan.caller);
	make_message(&results, &plan.results, &plan.callee);
	call.results_max = make_sinks(&expectation.sinks, &plan.results, &plan.caller);
	call.arg_count = (uint16_t)args.list.count;
	call.sink_count = (uint16_t)expectation.sinks.count;

	assert_ok(rpcrdma_call_submit(from, &call));
	answer(&args, &results);
	wait_until(expectation.done);
	free(args.stream);
	free(results.stream);
	return traffic_since(before);
}
