/* SPDX-License-Identifier: BSD-3-Clause */
/* A stand-in for one queue, with one request at a time. */
#include "fuzz_library.h"

#include <sched.h>
#include <stdio.h>
#include <stdlib.h>

static void (*inspector)(uint32_t procedure, const struct rpcrdma_buf *results, uint32_t count);
static struct rpcrdma_request *_Atomic finished;
static void (*posted_fn)(void *);
static void *_Atomic posted_arg;

void violated(const char *condition)
{
	fprintf(stderr, "violated: %s\n", condition);
	abort();
}

static void finish(struct rpcrdma_request *request)
{
	require(atomic_exchange(&finished, request) == NULL);
}

void run_request(struct core *core, struct rpcrdma_request *request,
		 void (*inspect)(uint32_t, const struct rpcrdma_buf *, uint32_t))
{
	inspector = inspect;
	core_serve(core, request);
	while (!finished)
		core_poll(core);
	require(atomic_exchange(&finished, NULL) == request);
	if (request->release)
		request->release(request->context);
	require(core->jobs.busy == 0);
}

int rpcrdma_reply(struct rpcrdma_request *request, const struct rpcrdma_buf *results,
		  uint32_t count)
{
	if (count > 0)
		inspector(request->procedure, results, count);
	finish(request);
	return 0;
}

void rpcrdma_refuse(struct rpcrdma_request *request, enum rpcrdma_refusal refusal)
{
	require(refusal == RPCRDMA_GARBAGE_ARGS || refusal == RPCRDMA_PROC_UNAVAIL);
	finish(request);
}

void rpcrdma_drop(struct rpcrdma_request *request)
{
	(void)request;
	violated("every request is answered");
}

const struct sockaddr *rpcrdma_request_peer(const struct rpcrdma_request *request)
{
	static const struct sockaddr peer = {.sa_family = AF_UNIX};

	(void)request;
	return &peer;
}

int rpcrdma_queue_post(struct rpcrdma_queue *queue, void (*fn)(void *), void *arg)
{
	(void)queue;
	posted_fn = fn;
	require(atomic_exchange(&posted_arg, arg) == NULL);
	return 0;
}

unsigned int rpcrdma_queue_poll(struct rpcrdma_queue *queue)
{
	void *arg = atomic_exchange(&posted_arg, NULL);

	(void)queue;
	if (arg)
		posted_fn(arg);
	return arg != NULL;
}

void rpcrdma_queue_idle(struct rpcrdma_queue *queue, int max_ms)
{
	(void)queue, (void)max_ms;
	sched_yield();
}

int rpcrdma_queue_watch(struct rpcrdma_queue *queue, int fd)
{
	(void)queue, (void)fd;
	return 0;
}

int rpcrdma_region_alloc(struct rpcrdma_engine *engine, size_t size, struct rpcrdma_region **region)
{
	(void)engine;
	*region = calloc(1, size);
	require(*region);
	return 0;
}

void *rpcrdma_region_addr(const struct rpcrdma_region *region)
{
	return (void *)region;
}
