/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * Whole calls between two engines on the NIC model, through the public API. Every byte is checked
 * where it arrives, and the NIC's counts show that each shape travelled as it should. The server
 * has a thread of its own, and both ends sleep when idle, which needs their CQs armed.
 */
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <string.h>

#include <rpcrdma/rpcrdma.h>

#include "../driver/fixture.h"
#include "rig/rig.h"

enum {
	PROGRAM = 0x20000005,
	DEPTH = 24,
	BIG = 256 * KIB + 1, /* a data item that needs a chunk, and padding */
	LONG = 20 * KIB,     /* XDR that needs one */
	ROOM = 260 * KIB,
	OFFSETS = 4096,
	SOURCE_SIZE = ROOM + OFFSETS,
	TIMEOUT_MS = 120000,
};

/* A call and its reply each have some plain XDR and one data item, all cut from @source. */
struct shape {
	uint32_t xdr_in;
	uint32_t data_in;
	uint32_t xdr_out;
	uint32_t data_out;
};

struct exchange {
	struct rpcrdma_call call;
	struct shape shape;
	uint32_t offset;
	uint8_t head[16];
	uint8_t data_len[4];
	struct rpcrdma_buf args[4];
	struct rpcrdma_buf sink;
};

struct host {
	struct rpcrdma_engine *engine;
	struct rpcrdma_queue *queue;
	struct rpcrdma_region *region; /* a copy of @source, then the sinks */
	uint8_t *bytes;
};

static uint8_t source[SOURCE_SIZE];
static struct host caller;
static struct host responder;
static struct rpcrdma_listener *listener;
static struct rpcrdma_client *connection;
static char url[URL_MAX];
static pthread_t server_thread;
static atomic_bool stopping;
static struct exchange exchanges[DEPTH];
static uint32_t unsent;
static uint32_t outstanding;
static uint32_t connections_made;
static int expected_status;

static bool holds_source(struct rpcrdma_reader *reader, uint32_t offset)
{
	uint32_t len;
	const uint8_t *bytes = rpcrdma_get_opaque(reader, &len);

	return !reader->failed && !memcmp(bytes, source + offset, len);
}

static void reply_with(struct rpcrdma_request *request, uint32_t offset, uint32_t xdr,
		       uint32_t data)
{
	uint8_t xdr_len[4];
	uint8_t data_len[4];
	const struct rpcrdma_buf results[] = {
		{xdr_len, sizeof(xdr_len), RPCRDMA_XDR, NULL},
		{source + offset, xdr, RPCRDMA_XDR, NULL},
		{data_len, sizeof(data_len), RPCRDMA_XDR, NULL},
		{responder.bytes + offset, data, RPCRDMA_DATA, responder.region},
	};

	rpcrdma_put_u32(xdr_len, xdr);
	rpcrdma_put_u32(data_len, data);
	rpcrdma_reply(request, results, ARRAY_SIZE(results));
}

static void serve(struct rpcrdma_request *request, void *context)
{
	const uint32_t offset = rpcrdma_get_u32(&request->args);
	const uint32_t xdr_out = rpcrdma_get_u32(&request->args);
	const uint32_t data_out = rpcrdma_get_u32(&request->args);
	const bool xdr_intact = holds_source(&request->args, offset);

	(void)context;
	if (xdr_intact && holds_source(&request->args, offset))
		reply_with(request, offset, xdr_out, data_out);
	else
		rpcrdma_refuse(request, RPCRDMA_GARBAGE_ARGS);
}

static void step(struct rpcrdma_queue *queue)
{
	if (!rpcrdma_queue_poll(queue))
		rpcrdma_queue_idle(queue, -1);
}

static void *run_server(void *unused)
{
	while (!stopping)
		step(responder.queue);
	return unused;
}

static void start_listening(const char *at)
{
	const struct rpcrdma_program program = {PROGRAM, 1, .handler = serve};
	const struct rpcrdma_listen_options options = {
		.size = sizeof(options), .programs = &program, .program_count = 1};

	assert_ok(rpcrdma_listen(responder.engine, at, &options, &listener));
	snprintf(url, sizeof(url), "%s", rpcrdma_listener_url(listener));
}

static void open_host(struct host *host, enum side side, bool no_windows)
{
	const struct rpcrdma_engine_options options = {
		.size = sizeof(options),
		.driver = suite_driver(side)->name,
		.max_message = MIB,
		.idle_us = 1,
		.stall_timeout_ms = TIMEOUT_MS,
		.no_windows = no_windows,
	};

	assert_ok(rpcrdma_engine_create(&options, &host->engine));
	assert_ok(rpcrdma_queue_create(host->engine, &host->queue));
	assert_ok(rpcrdma_region_alloc(host->engine, SOURCE_SIZE + DEPTH * ROOM, &host->region));
	host->bytes = memcpy(rpcrdma_region_addr(host->region), source, SOURCE_SIZE);
}

static void count_connection(struct rpcrdma_client *changed, int status, void *context)
{
	(void)changed;
	(void)context;
	connections_made += !status;
}

static void open_hosts(bool no_windows, uint32_t connections)
{
	const struct rpcrdma_client_options options = {.size = sizeof(options),
						       .timeout_ms = TIMEOUT_MS,
						       .connections = connections,
						       .state_changed = count_connection};

	fill(source, sizeof(source), 1);
	open_host(&responder, SERVER, no_windows);
	start_listening("rdma://127.0.0.1:0");
	assert_ok(pthread_create(&server_thread, NULL, run_server, NULL));
	open_host(&caller, CLIENT, no_windows);
	assert_ok(rpcrdma_client_open(caller.queue, url, &options, &connection));
	assert_ok(rpcrdma_client_wait(connection, TIMEOUT_MS));
	cr_assert_str_eq(rpcrdma_client_driver(connection), suite_driver(CLIENT)->name);
}

static void close_hosts(void)
{
	assert_ok(rpcrdma_engine_destroy(caller.engine));
	stopping = true;
	rpcrdma_queue_wake(responder.queue);
	assert_ok(pthread_join(server_thread, NULL));
	assert_ok(rpcrdma_engine_destroy(responder.engine));
	cr_assert_leq(rig_counts().objects, 1, "only librdmacm's own PD may be left");
}

static void submit(struct exchange *exchange)
{
	const struct shape *shape = &exchange->shape;
	const uint32_t offset = unsent-- * 67 % OFFSETS;
	uint8_t *head = rpcrdma_put_u32(rpcrdma_put_u32(exchange->head, offset), shape->xdr_out);

	rpcrdma_put_u32(rpcrdma_put_u32(head, shape->data_out), shape->xdr_in);
	rpcrdma_put_u32(exchange->data_len, shape->data_in);
	exchange->offset = offset;
	exchange->args[1] = (struct rpcrdma_buf){source + offset, shape->xdr_in, RPCRDMA_XDR, NULL};
	exchange->args[3] = (struct rpcrdma_buf){caller.bytes + offset, shape->data_in,
						 RPCRDMA_DATA, caller.region};
	memset(exchange->sink.addr, 0, exchange->sink.len);
	assert_ok(rpcrdma_call_submit(connection, &exchange->call));
	outstanding++;
}

static void check_results(struct exchange *exchange)
{
	struct rpcrdma_call *call = &exchange->call;
	const uint8_t *expected = source + exchange->offset;
	uint32_t len;
	const uint8_t *xdr = rpcrdma_get_opaque(&call->results, &len);

	cr_assert(len == exchange->shape.xdr_out && !memcmp(xdr, expected, len));
	len = rpcrdma_call_take_data(call);
	cr_assert(len == exchange->shape.data_out && !memcmp(exchange->sink.addr, expected, len));
	cr_assert_not(call->results.failed);
}

static void finish(struct rpcrdma_call *call, int status)
{
	cr_assert_eq(status, expected_status, "%s", rpcrdma_call_strerror(status));
	if (!status)
		check_results(call->context);
	outstanding--;
	if (unsent)
		submit(call->context);
}

static void start_calls(struct shape shape, uint32_t results_max, uint32_t count)
{
	unsent = count;
	for (size_t i = 0; i < DEPTH && unsent; i++) {
		struct exchange *exchange = &exchanges[i];

		*exchange = (struct exchange){
			.call = {PROGRAM, 1, 1, RPCRDMA_IDEMPOTENT, .args = exchange->args,
				 .arg_count = ARRAY_SIZE(exchange->args), .sinks = &exchange->sink,
				 .sink_count = 1, .results_max = results_max, .done = finish,
				 .context = exchange},
			.shape = shape,
			.args[0] = {exchange->head, sizeof(exchange->head), RPCRDMA_XDR, NULL},
			.args[2] = {exchange->data_len, sizeof(exchange->data_len), RPCRDMA_XDR,
				    NULL},
			.sink = {caller.bytes + SOURCE_SIZE + i * ROOM, shape.data_out,
				 RPCRDMA_DATA, caller.region},
		};
		submit(exchange);
	}
}

static void make_calls(struct shape shape, uint32_t count)
{
	start_calls(shape, shape.xdr_out + 8, count);
	while (outstanding)
		step(caller.queue);
}

/* Each direction is inline, a data chunk, a long message, or both. */
static void check_every_shape(bool windows)
{
	for (uint32_t bits = 0; bits < 16; bits++) {
		const struct shape shape = {bits & 1 ? LONG : 8, bits & 2 ? BIG : 3,
					    bits & 4 ? LONG : 8, bits & 8 ? BIG : 3};
		const struct rig_counts before = rig_counts();
		struct rig_counts after;

		make_calls(shape, 2 * DEPTH);
		after = rig_counts();
		cr_assert_eq(after.reads > before.reads, !!(bits & 3), "shape %#x", bits);
		cr_assert_eq(after.writes > before.writes, !!(bits & 12), "shape %#x", bits);
		cr_assert_eq(after.binds > before.binds, windows && bits, "shape %#x", bits);
		cr_assert_eq(after.local_invalidations + after.remote_invalidations, after.binds,
			     "a key outlives its call");
	}
	cr_assert_eq(rig_counts().failures, 0);
	cr_assert_eq(connections_made, 1);
}

Test(calls, every_shape_through_windows)
{
	struct rig_counts counts;

	open_hosts(false, 1);
	check_every_shape(true);
	counts = rig_counts();
	cr_assert(counts.local_invalidations && counts.remote_invalidations && counts.inline_sends);
	close_hosts();
}

Test(calls, every_shape_through_registrations)
{
	open_hosts(true, 1);
	check_every_shape(false);
	close_hosts();
}

Test(calls, every_size_about_the_two_inline_limits)
{
	open_hosts(false, 1);
	for (uint32_t len = 0; len < 4200; len = len == 400 ? 3900 : len + 1)
		make_calls((struct shape){.data_in = len, .data_out = len}, 2);
	cr_assert_eq(connections_made, 1);
	close_hosts();
}

/* ERR_CHUNK is the one message so short that the NIC puts it in the CQE. */
Test(calls, an_error_arrives_inside_its_cqe)
{
	open_hosts(false, 1);
	expected_status = -EMSGSIZE;
	start_calls((struct shape){.xdr_out = LONG}, 0, DEPTH);
	while (outstanding)
		step(caller.queue);
	cr_assert_eq(rig_counts().scattered_to_cqe, DEPTH);
	close_hosts();
}

Test(calls, calls_in_flight_survive_disconnects)
{
	enum {
		DISCONNECTS = 5
	};

	open_hosts(false, 1);
	for (uint32_t i = 0; i < DISCONNECTS; i++) {
		start_calls((struct shape){8, BIG, LONG, BIG}, LONG + 8, 4 * DEPTH);
		while (unsent > 2 * DEPTH)
			step(caller.queue);
		rpcrdma_listener_close(listener);
		start_listening(url);
		while (outstanding || connections_made < i + 2)
			step(caller.queue);
	}
	cr_assert_eq(connections_made, 1 + DISCONNECTS);
	close_hosts();
}

/* They share a CQ, an SRQ and a doorbell register. Under verbs, the CQ grows as they come. */
Test(calls, many_connections_share_a_queue)
{
	enum {
		CONNECTIONS = 32
	};

	open_hosts(false, CONNECTIONS);
	while (connections_made < CONNECTIONS)
		make_calls((struct shape){.data_in = 100}, DEPTH);
	make_calls((struct shape){8, LONG, 8, LONG}, 16 * CONNECTIONS);
	cr_assert_eq(connections_made, CONNECTIONS);
	close_hosts();
}
