/* SPDX-License-Identifier: BSD-3-Clause */
/* Pools of jobs, and the lines of requests that wait for them. */
#include "job.h"

#include "procedures.h"

enum {
	SMALL_READ = 16 << 10,
	MEDIUM_READ = 128 << 10,
};

/* 32 MiB of buffers. The counts add up to JOB_COUNT. */
static const struct {
	uint32_t count;
	uint32_t buffer_size;
} shapes[POOL_KINDS] = {
	[POOL_METADATA] = {44, 0},
	[POOL_WRITE] = {256, 0},
	[POOL_SMALL_READ] = {256, SMALL_READ},
	[POOL_MEDIUM_READ] = {64, MEDIUM_READ},
	[POOL_LARGE_READ] = {20, MAX_IO},
};

int jobs_init(struct jobs *jobs, struct core *core, struct rpcrdma_engine *engine,
	      void (*start)(struct job *job))
{
	struct job *job = jobs->all;
	size_t region_size = 0;
	uint8_t *buffer;
	int rc;

	for (int kind = 0; kind < POOL_KINDS; kind++)
		region_size += shapes[kind].count * shapes[kind].buffer_size;
	rc = rpcrdma_region_alloc(engine, region_size, &jobs->region);
	if (rc < 0)
		return rc;
	buffer = rpcrdma_region_addr(jobs->region);
	jobs->start = start;
	for (int kind = 0; kind < POOL_KINDS; kind++) {
		struct pool *pool = &jobs->pools[kind];

		*pool = (struct pool){.jobs = jobs, .free = STAILQ_HEAD_INITIALIZER(pool->free)};
		for (uint32_t i = 0; i < shapes[kind].count; i++, job++) {
			*job = (struct job){.core = core, .pool = pool, .buffer = buffer};
			buffer += shapes[kind].buffer_size;
			STAILQ_INSERT_TAIL(&pool->free, job, link);
		}
	}
	return 0;
}

enum pool_kind pool_for_read(uint32_t count)
{
	if (count <= SMALL_READ)
		return POOL_SMALL_READ;
	return count <= MEDIUM_READ ? POOL_MEDIUM_READ : POOL_LARGE_READ;
}

/* The library has done with the request, and so with the buffer that its reply named. */
static void release(void *context)
{
	struct job *job = context;

	job->pool->jobs->busy--;
	STAILQ_INSERT_HEAD(&job->pool->free, job, link); /* its buffer is still in the cache */
}

static void assign(struct pool *pool, struct rpcrdma_request *request)
{
	struct job *job = STAILQ_FIRST(&pool->free);

	STAILQ_REMOVE_HEAD(&pool->free, link);
	job->request = request;
	request->context = job;
	request->release = release;
	pool->jobs->busy++;
	pool->jobs->start(job);
}

void jobs_admit(struct jobs *jobs, enum pool_kind kind, struct rpcrdma_request *request)
{
	struct pool *pool = &jobs->pools[kind];

	if (pool->first_waiting) {
		pool->last_waiting->context = request;
	} else if (STAILQ_EMPTY(&pool->free)) {
		pool->first_waiting = request;
	} else {
		assign(pool, request);
		return;
	}
	pool->last_waiting = request;
}

unsigned int jobs_poll(struct jobs *jobs)
{
	unsigned int started = 0;

	for (struct pool *pool = jobs->pools; pool < jobs->pools + POOL_KINDS; pool++) {
		while (pool->first_waiting && !STAILQ_EMPTY(&pool->free)) {
			struct rpcrdma_request *request = pool->first_waiting;

			pool->first_waiting = request->context;
			assign(pool, request);
			started++;
		}
	}
	return started;
}
