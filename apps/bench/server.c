/* SPDX-License-Identifier: BSD-3-Clause */
/* Answers every call at once and in place: an echo from its arguments, a read from a region. */
#include "server.h"

#include <sys/param.h>

#include "pattern.h"
#include "protocol.h"

/* What READ reads. It is filled only as far as clients reach, to keep small runs small. */
struct store {
	struct rpcrdma_region *region;
	uint8_t *bytes;
	uint32_t max_len;
	uint32_t filled;
};

/* Each lcore has its own, on its NUMA node. The engine frees the region. */
static _Thread_local struct store store;

/* Replies with a data item, after @verdict if there is one. */
static inline void reply_data(struct rpcrdma_request *request, const uint32_t *verdict,
			      const uint8_t *data, uint32_t len, struct rpcrdma_region *region)
{
	uint8_t words[8];
	const uint8_t *end =
		rpcrdma_put_u32(verdict ? rpcrdma_put_u32(words, *verdict) : words, len);
	const struct rpcrdma_buf results[] = {
		{words, (uint32_t)(end - words), RPCRDMA_XDR, NULL},
		{(void *)data, len, RPCRDMA_DATA, region},
	};

	rpcrdma_reply(request, results, 2);
}

static void reply_count(struct rpcrdma_request *request, uint32_t count)
{
	uint8_t word[4];

	rpcrdma_put_u32(word, count);
	rpcrdma_reply(request, &(struct rpcrdma_buf){word, sizeof(word), RPCRDMA_XDR, NULL}, 1);
}

static void serve_null(struct rpcrdma_request *request)
{
	rpcrdma_reply(request, NULL, 0);
}

static void serve_write(struct rpcrdma_request *request)
{
	uint32_t len;

	rpcrdma_get_opaque(&request->args, &len);
	if (request->args.failed)
		rpcrdma_refuse(request, RPCRDMA_GARBAGE_ARGS);
	else
		reply_count(request, len);
}

static void serve_inspection(struct rpcrdma_request *request)
{
	const uint32_t how = rpcrdma_get_u32(&request->args);
	const uint64_t position = rpcrdma_get_u64(&request->args);
	uint32_t len;
	const uint8_t *data = rpcrdma_get_opaque(&request->args, &len);
	uint32_t in_order = len;

	if (request->args.failed || how > BENCH_VERIFY) {
		rpcrdma_refuse(request, RPCRDMA_GARBAGE_ARGS);
		return;
	}
	if (how == BENCH_VERIFY)
		in_order = (uint32_t)pattern_mismatch(data, len, position);
	else
		touch_bytes(data, len);

	if (request->procedure == BENCH_ECHO_INSPECT)
		reply_data(request, &in_order, data, len, request->region);
	else
		reply_count(request, in_order);
}

static void serve_read(struct rpcrdma_request *request)
{
	const uint32_t offset = rpcrdma_get_u32(&request->args);
	const uint32_t wanted = rpcrdma_get_u32(&request->args);
	/* A reply cut to this is still too long, so the library answers ERR_CHUNK. */
	const uint32_t len = MIN(wanted, store.max_len);

	if (request->args.failed || offset >= BENCH_READ_SPAN) {
		rpcrdma_refuse(request, RPCRDMA_GARBAGE_ARGS);
		return;
	}
	if (offset + len > store.filled) {
		pattern_fill(store.bytes + store.filled, offset + len - store.filled, store.filled);
		store.filled = offset + len;
	}
	reply_data(request, NULL, store.bytes + offset, len, store.region);
}

static void serve(struct rpcrdma_request *request, void *context)
{
	static void (*const procedures[])(struct rpcrdma_request *) = {
		[BENCH_NULL] = serve_null,
		[BENCH_ECHO] = serve_echo,
		[BENCH_READ] = serve_read,
		[BENCH_WRITE] = serve_write,
		[BENCH_ECHO_INSPECT] = serve_inspection,
		[BENCH_WRITE_INSPECT] = serve_inspection,
	};

	(void)context;
	if (request->procedure < sizeof(procedures) / sizeof(procedures[0]))
		procedures[request->procedure](request);
	else
		rpcrdma_refuse(request, RPCRDMA_PROC_UNAVAIL);
}

struct opening {
	const struct app *app;
	atomic_int status;
};

static void open_store(struct rpcrdma_queue *queue, uint32_t index, void *context)
{
	struct opening *opening = context;
	const uint32_t max_message = opening->app->options.engine.max_message;
	int error;

	(void)queue;
	(void)index;
	store.max_len = max_message ? max_message : RPCRDMA_DEFAULT_MAX_MESSAGE;
	error = rpcrdma_region_alloc(opening->app->engine, BENCH_READ_SPAN + store.max_len,
				     &store.region);
	if (error)
		opening->status = app_failure(error);
	else
		store.bytes = rpcrdma_region_addr(store.region);
}

int server_start(struct app *app, const char *url)
{
	const struct rpcrdma_program program = {BENCH_PROGRAM, BENCH_VERSION, .handler = serve};
	const struct rpcrdma_listen_options options = {
		.size = sizeof(options), .programs = &program, .program_count = 1};
	struct opening opening = {app, app_start(app, APP_SERVER)};

	if (opening.status == EXIT_OK) {
		rpcrdma_lcores_launch(app->lcores, open_store, &opening);
		rpcrdma_lcores_wait(app->lcores, -1);
	}
	return opening.status ? opening.status : app_listen(app, url, &options, NULL, NULL);
}

int serve_main(int argc, char **argv)
{
	struct app app = {0};
	struct command command = {
		.usage = "rpcrdma-bench serve URL [OPTION]...\n\n"
			 "Answers `rpcrdma-bench run` on shm://NAME or rdma://HOST[:PORT].",
		.operand_name = "URL",
		.groups = {app_settings(&app.options)},
	};
	int status;

	command_parse(&command, argc, argv);
	status = server_start(&app, command.operand);
	if (status == EXIT_OK)
		app_serve_until_signal(&app);
	app_stop(&app);
	command_free(&command);
	return status;
}
