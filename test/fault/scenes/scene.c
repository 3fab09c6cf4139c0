/* SPDX-License-Identifier: BSD-3-Clause */
#include "scenes/scene.h"

void scene_start(void)
{
	dice_seed(1);
	for (size_t i = 0; i < WORLD_HOSTS; i++)
		require_ok(world_start(&hosts[i]));
}

void scene_end(void)
{
	world_run_for(0);
	cr_assert_eq(nic.links, 0);
	for (size_t i = 0; i < WORLD_HOSTS; i++)
		cr_assert(host_is_vacant(&hosts[i]), "%s still holds something", hosts[i].url);
	world_end();
}

struct rpcrdma_client *scene_open(struct host *host, const struct host *to,
				  struct rpcrdma_client_options options)
{
	struct rpcrdma_client *opened;

	options.size = sizeof(options);
	options.timeout_ms = FOREVER_MS;
	require_ok(rpcrdma_client_open(host->queues[0], to->url, &options, &opened));
	world_wake(host->queues[0]);
	return opened;
}

struct rpcrdma_client *scene_connect(struct host *host, struct rpcrdma_client_options options)
{
	struct rpcrdma_client *connected = scene_open(host, server, options);

	cr_assert_eq(scene_call(host, connected, (struct plan){0}), 0);
	world_run_for(0);
	return connected;
}

void scene_close(const struct host *host, struct rpcrdma_client *connected)
{
	rpcrdma_client_close(connected);
	world_wake(host->queues[0]);
}

struct job *scene_submit(struct host *host, struct rpcrdma_client *connected, struct plan plan,
			 struct scatter scatter)
{
	struct job *job = host_idle_job(host);

	job_make_plain(job);
	job->scatter = scatter;
	require_ok(job_submit(job, connected, plan));
	world_wake(host->queues[0]);
	return job;
}

int scene_call(struct host *host, struct rpcrdma_client *connected, struct plan plan)
{
	const struct job *job = scene_submit(host, connected, plan, (struct scatter){0});

	world_run_until(!job->busy);
	return job->status;
}

void scene_answer_all(struct host *host)
{
	if (host->service.deferred_count)
		world_wake(host->queues[0]);
	service_answer_deferred(&host->service);
}

static bool has_finished(struct traffic *traffic, uint64_t count)
{
	if (traffic_top_up(traffic))
		world_wake(traffic->host->queues[0]);
	scene_answer_all(server);
	return traffic->finished >= count;
}

void scene_run(struct traffic *traffic, uint64_t count)
{
	const uint64_t target = traffic->finished + count;

	world_run_until(has_finished(traffic, target));
}

void scene_drain(struct traffic *traffic)
{
	traffic->depth = 0;
	scene_run(traffic, traffic->in_flight);
	scene_close(traffic->host, traffic->client);
}

void cut_all_links(void)
{
	for (uint32_t nth = 0; nth < nic.links; nth++)
		nic_cut(nth);
}

uint64_t events(const struct host *host, const char *glob)
{
	return rpcrdma_trace_count(host->engine, glob);
}
