/* SPDX-License-Identifier: BSD-3-Clause */
/* One loop of echoes, with the payload given in each way that the API allows. */
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "bench/workload.h"
#include "trial.h"

enum {
	SCATTER_PIECES = 16,
	STEP_CALLS = 64, /* between looks at the clock */
};

enum memory_kind {
	MEMORY_ALLOCATED,
	MEMORY_SHARED,	/* the caller's, registered with its memfd */
	MEMORY_PRIVATE, /* the caller's, registered */
	MEMORY_UNREGISTERED,
};

struct style {
	enum memory_kind memory;
	bool blocking;
	bool scattered;
	bool as_xdr; /* no data item: a large one makes a long call and a long reply */
};

struct echo {
	struct rpcrdma_call call;
	uint8_t length_word[4];
	struct rpcrdma_buf args[1 + SCATTER_PIECES];
	struct rpcrdma_buf sinks[SCATTER_PIECES];
};

struct loop {
	struct style style;
	struct rpcrdma_queue *queue;
	struct rpcrdma_client *client;
	struct rpcrdma_region *region;
	struct echo *echoes;
	uint32_t size;
	uint32_t in_flight;
	uint64_t completed;
	bool stopping;
};

/* The memory lasts as long as the process. */
static uint8_t *get_memory(struct trial *trial, struct loop *loop, size_t size)
{
	const enum memory_kind kind = loop->style.memory;
	void *memory;
	int fd = -1;

	if (kind == MEMORY_ALLOCATED) {
		require(rpcrdma_region_alloc(trial->app.engine, size, &loop->region));
		return rpcrdma_region_addr(loop->region);
	}
	if (kind == MEMORY_SHARED) {
		fd = memfd_create("payloads", MFD_CLOEXEC | MFD_ALLOW_SEALING);
		require(fd < 0 || ftruncate(fd, (off_t)size) ? -errno : 0);
	}
	memory = mmap(NULL, size, PROT_READ | PROT_WRITE,
		      fd < 0 ? MAP_PRIVATE | MAP_ANONYMOUS : MAP_SHARED, fd, 0);
	require(memory == MAP_FAILED ? -errno : 0);
	if (kind != MEMORY_UNREGISTERED)
		require(rpcrdma_region_register(trial->app.engine, memory, size, fd, 0,
						&loop->region));
	return memory;
}

/* Lists a data item's pieces back to front, so that no two can be merged. */
static uint16_t list_data(const struct loop *loop, struct rpcrdma_buf *bufs, uint8_t *bytes)
{
	const uint16_t count = loop->style.scattered ? SCATTER_PIECES : 1;
	uint32_t left = loop->size;

	for (uint32_t i = 0; i < count; i++) {
		const uint32_t len = left / (count - i);

		left -= len;
		bufs[i] = (struct rpcrdma_buf){bytes + left, len, i ? RPCRDMA_MORE : RPCRDMA_DATA,
					       loop->region};
	}
	return count;
}

static void check_reply(const struct loop *loop, struct rpcrdma_call *call, int status)
{
	uint32_t len;

	require(status);
	if (loop->style.as_xdr)
		rpcrdma_get_opaque(&call->results, &len);
	else
		len = rpcrdma_call_take_data(call);
	require(len == loop->size && !call->results.failed ? 0 : -EBADMSG);
}

static void repeat(struct rpcrdma_call *call, int status)
{
	struct loop *loop = call->context;

	check_reply(loop, call, status);
	loop->completed++;
	if (loop->stopping)
		loop->in_flight--;
	else
		require(rpcrdma_call_submit(loop->client, call));
}

static void build_echo(struct loop *loop, struct echo *echo, uint8_t *out, uint8_t *in)
{
	const uint32_t padded = (uint32_t)rpcrdma_padded(loop->size);
	struct rpcrdma_call *call = &echo->call;

	*call = (struct rpcrdma_call){
		.program = BENCH_PROGRAM,
		.version = BENCH_VERSION,
		.procedure = BENCH_ECHO,
		.args = echo->args,
		.sinks = echo->sinks,
		.arg_count = 2,
		.results_max = 4,
		.done = repeat,
		.context = loop,
	};
	memset(out, 1, loop->size);
	rpcrdma_put_u32(echo->length_word, loop->size);
	echo->args[0] = (struct rpcrdma_buf){echo->length_word, 4, RPCRDMA_XDR, NULL};
	if (loop->style.as_xdr) {
		echo->args[1] = (struct rpcrdma_buf){out, padded, RPCRDMA_XDR, loop->region};
		call->results_max += padded;
	} else {
		call->arg_count = 1 + list_data(loop, &echo->args[1], out);
		call->sink_count = list_data(loop, echo->sinks, in);
	}
}

static uint64_t poll_step(void *context)
{
	struct loop *loop = context;

	loop->completed = 0;
	while (loop->completed < STEP_CALLS)
		poll_once(loop->queue);
	return loop->completed;
}

static uint64_t blocking_step(void *context)
{
	const struct loop *loop = context;
	struct rpcrdma_call *call = &loop->echoes->call;
	uint8_t results[64];

	for (int i = 0; i < STEP_CALLS; i++)
		check_reply(loop, call,
			    rpcrdma_call_sync(loop->client, call, results, sizeof(results)));
	return STEP_CALLS;
}

static double measure_async(const struct trial *trial, struct loop *loop)
{
	double rate;

	for (; loop->in_flight < trial->depth; loop->in_flight++)
		require(rpcrdma_call_submit(loop->client, &loop->echoes[loop->in_flight].call));
	rate = measure(trial, poll_step, loop);
	loop->stopping = true;
	while (loop->in_flight)
		poll_once(loop->queue);
	return rate;
}

static double run_loop(struct trial *trial, struct rpcrdma_queue *queue,
		       struct rpcrdma_client *client, struct style style)
{
	struct loop loop = {.style = style, .queue = queue, .client = client, .size = trial->size};
	const size_t stride = buffer_stride(trial->size);
	uint8_t *memory = get_memory(trial, &loop, 2 * stride * trial->depth);
	double rate;

	loop.echoes = must_have(calloc(trial->depth, sizeof(*loop.echoes)));
	for (uint32_t i = 0; i < trial->depth; i++)
		build_echo(&loop, &loop.echoes[i], memory + i * stride,
			   memory + (trial->depth + i) * stride);
	rate = style.blocking ? measure(trial, blocking_step, &loop) : measure_async(trial, &loop);
	free(loop.echoes);
	return rate;
}

double echo_on(struct trial *trial, struct rpcrdma_queue *queue, struct rpcrdma_client *client)
{
	return run_loop(trial, queue, client, (struct style){0});
}

#define ECHO_FEATURE(name, ...)                                              \
	double name(struct trial *trial, struct rpcrdma_queue *queue)        \
	{                                                                    \
		return run_loop(trial, queue, connect_to(queue, trial->url), \
				(struct style){__VA_ARGS__});                \
	}

ECHO_FEATURE(echo_async, .memory = MEMORY_ALLOCATED)
ECHO_FEATURE(echo_blocking, .blocking = true)
ECHO_FEATURE(echo_shared, .memory = MEMORY_SHARED)
ECHO_FEATURE(echo_private, .memory = MEMORY_PRIVATE)
ECHO_FEATURE(echo_unregistered, .memory = MEMORY_UNREGISTERED)
ECHO_FEATURE(echo_scattered, .scattered = true)
ECHO_FEATURE(echo_long, .as_xdr = true)

double echo_loopback(struct trial *trial, struct rpcrdma_queue *queue)
{
	char url[128];

	snprintf(url, sizeof(url), "%s-%u", trial->url, rpcrdma_queue_id(queue));
	listen_on(trial, queue, url, answer_echo, NULL);
	return echo_on(trial, queue, connect_to(queue, url));
}
