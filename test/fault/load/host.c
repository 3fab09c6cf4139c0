/* SPDX-License-Identifier: BSD-3-Clause */
#include "load/host.h"

#include "require.h"

void host_init(struct host *host, uint32_t max_message)
{
	const size_t size = (HOST_JOBS + SERVICE_LOANS) * 2 * (size_t)max_message;

	plans_start();
	host->options = (struct rpcrdma_engine_options){
		.size = sizeof(host->options),
		.max_message = max_message,
		.receive_buffers = 256,
		.no_hugepages = true,
		.trace_records = 128,
	};
	host->queue_count = 1;
	if (host->arena.size == size)
		return;
	region_release(&host->arena);
	require_ok(arena_map(&host->arena, size, ARENA_SHARED, ANY_NODE));
}

int host_listen(struct host *host)
{
	const struct rpcrdma_listen_options options = {
		.size = sizeof(options), .programs = &host->service.program, .program_count = 1};

	return rpcrdma_listen(host->engine, host->url, &options, &host->listener);
}

static int share_out_memory(struct host *host)
{
	const size_t share = host->arena.size / (HOST_JOBS + SERVICE_LOANS);
	struct rpcrdma_region *region;
	const int status = rpcrdma_region_register(host->engine, host->arena.addr, host->arena.size,
						   host->arena.fd, 0, &region);

	if (status)
		return status;
	service_init(&host->service, region, host->arena.addr + HOST_JOBS * share, share);
	for (size_t i = 0; i < HOST_JOBS; i++) {
		host->jobs[i].memory = host->arena.addr + i * share;
		host->jobs[i].size = share;
		host->jobs[i].region = region;
	}
	return 0;
}

int host_start(struct host *host)
{
	int status = engine_create(&host->options, &host->harness, &host->engine);

	if (status == 0)
		status = share_out_memory(host);
	for (uint32_t i = 0; status == 0 && i < host->queue_count; i++)
		status = rpcrdma_queue_create(host->engine, &host->queues[i]);
	if (status == 0 && host->url[0])
		status = host_listen(host);
	if (status)
		host_stop(host);
	return status;
}

void host_stop(struct host *host)
{
	require_ok(rpcrdma_engine_destroy(host->engine));
	host->engine = NULL;
	host->listener = NULL;
	memset(host->queues, 0, sizeof(host->queues));
	require(host_busy_jobs(host) == 0, "a call outlived its engine");
	for (size_t i = 0; i < HOST_JOBS; i++) {
		job_check_untouched(&host->jobs[i]);
		host->jobs[i].used = 0;
	}
}

struct job *host_idle_job(struct host *host)
{
	for (size_t i = 0; i < HOST_JOBS; i++)
		if (!host->jobs[i].busy)
			return &host->jobs[i];
	return NULL;
}

uint32_t host_busy_jobs(const struct host *host)
{
	uint32_t count = 0;

	for (size_t i = 0; i < HOST_JOBS; i++)
		count += host->jobs[i].busy;
	return count;
}

struct rpcrdma_queue_stats host_stats(const struct host *host)
{
	struct rpcrdma_queue_stats sum = {0};

	for (uint32_t i = 0; i < host->queue_count; i++) {
		struct rpcrdma_queue_stats stats = {.size = sizeof(stats)};

		rpcrdma_queue_stats(host->queues[i], &stats);
		sum.reconnects += stats.reconnects;
		sum.connections += stats.connections;
		sum.credits += stats.credits;
		sum.receives_held += stats.receives_held;
		sum.messages_in_use += stats.messages_in_use;
		sum.pool_bytes_in_use += stats.pool_bytes_in_use;
#define ADD(name) sum.counters.name += stats.counters.name;
		RPCRDMA_COUNTERS(ADD)
#undef ADD
	}
	return sum;
}

bool host_is_idle(const struct host *host)
{
	const struct rpcrdma_queue_stats stats = host_stats(host);

	return !stats.receives_held && !stats.pool_bytes_in_use &&
	       !service_loans_out(&host->service);
}

bool host_is_vacant(const struct host *host)
{
	const struct rpcrdma_queue_stats stats = host_stats(host);

	return host_is_idle(host) && !stats.connections && !stats.credits && !stats.messages_in_use;
}
