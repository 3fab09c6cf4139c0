/* SPDX-License-Identifier: BSD-3-Clause */
/* Spreads the connections over the lcores, and takes their workers through the points. */
#include "load.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "report.h"
#include "worker.h"

enum {
	DEFAULT_MEMORY = 256 << 20,
	/* Outlasts a driver's longest attempt, whose own error says more. */
	CONNECT_TIMEOUT_MS = 15000,
	SERVER_START_MS = 1000,
	PROGRESS_MS = 250,
};

/* A slot has a buffer to send from and one to receive into. */
static size_t slot_memory(const struct point *point)
{
	return 2 * buffer_stride(point->size);
}

static struct point fit_point(const struct load *load, size_t index)
{
	struct point point = load->points[index];
	const uint64_t most = load->memory / slot_memory(&point) / load->connections;

	point.depth = (uint32_t)MIN(point.depth, MAX(most, 1));
	return point;
}

/* A server that was started on the line before may not listen yet. */
static int await_connection(struct rpcrdma_client *client)
{
	const uint64_t end = rpcrdma_ticks() + rpcrdma_ticks_per_second() / 1000 * SERVER_START_MS;
	int error;

	do
		error = rpcrdma_client_wait(client, CONNECT_TIMEOUT_MS);
	while (error == -ECONNREFUSED && rpcrdma_ticks() < end);
	return error;
}

static int connect_client(struct worker *worker, struct rpcrdma_client **client)
{
	const struct load *load = &worker->crew->load;
	const struct rpcrdma_client_options options = {
		.size = sizeof(options), .timeout_ms = (uint32_t)(load->timeout_us / 1000)};
	const int error = rpcrdma_client_open(worker->queue, load->url, &options, client);

	if (error == 0)
		return await_connection(*client) ? EXIT_FAILED : EXIT_OK;
	return error == -EINVAL ? EXIT_USAGE : EXIT_FAILED;
}

/* Makes room for the most demanding point. */
static int allocate_slots(struct worker *worker)
{
	const struct load *load = &worker->crew->load;
	size_t depth = 1, memory = 0;

	for (size_t i = 0; i < load->point_count; i++) {
		const struct point point = fit_point(load, i);

		depth = MAX(depth, point.depth);
		memory = MAX(memory, point.depth * slot_memory(&point));
	}
	worker->slots = must_have(calloc(depth * worker->client_count, load->workload->slot_size));
	if (rpcrdma_region_alloc(worker->crew->engine, memory * worker->client_count,
				 &worker->region))
		return EXIT_FAILED;
	return EXIT_OK;
}

static void open_worker(struct rpcrdma_queue *queue, uint32_t index, void *context)
{
	struct crew *crew = context;
	struct worker *worker = &crew->workers[index];
	const uint32_t all = crew->load.connections;
	int status;

	worker->crew = crew;
	worker->queue = queue;
	worker->first_client = all * index / crew->worker_count;
	worker->client_count = all * (index + 1) / crew->worker_count - worker->first_client;
	worker->clients = must_have(calloc(worker->client_count, sizeof(struct rpcrdma_client *)));

	status = allocate_slots(worker);
	for (uint32_t i = 0; i < worker->client_count && status == EXIT_OK && !app_signalled(); i++)
		status = connect_client(worker, &worker->clients[i]);
	if (status && crew_fail(crew, status))
		say("%s", rpcrdma_last_error());
}

static void open_workload(struct rpcrdma_queue *queue, uint32_t index, void *context)
{
	struct crew *crew = context;
	const struct load *load = &crew->load;

	(void)queue;
	if (index == 0 && load->workload->open)
		crew->status =
			load->workload->open(load->workload->context, crew->workers->clients[0],
					     load->url, load->points, load->point_count);
}

static void close_workload(struct rpcrdma_queue *queue, uint32_t index, void *context)
{
	const struct crew *crew = context;
	const struct workload *workload = crew->load.workload;

	(void)queue;
	if (index == 0 && workload->close)
		workload->close(workload->context, crew->workers->clients[0]);
}

static void run_worker(struct rpcrdma_queue *queue, uint32_t index, void *context)
{
	const struct crew *crew = context;

	(void)queue;
	worker_run(&crew->workers[index]);
}

static void on_lcores(const struct app *app, rpcrdma_lcore_fn *fn, struct crew *crew)
{
	rpcrdma_lcores_launch(app->lcores, fn, crew);
	rpcrdma_lcores_wait(app->lcores, -1);
}

static uint64_t progress(const struct crew *crew)
{
	uint64_t calls = 0;

	for (uint32_t i = 0; i < crew->worker_count; i++)
		calls += atomic_load_explicit(&crew->workers[i].progress, memory_order_relaxed);
	return calls;
}

static void run_point(const struct app *app, struct crew *crew, struct report *report, size_t index)
{
	struct result sum = {.fewest_ops = UINT64_MAX};

	crew->point = fit_point(&crew->load, index);
	rpcrdma_lcores_launch(app->lcores, run_worker, crew);
	while (!rpcrdma_lcores_wait(app->lcores, PROGRESS_MS))
		report_progress(report, index, &crew->point, progress(crew));

	for (uint32_t i = 0; i < crew->worker_count; i++) {
		const struct result *part = &crew->workers[i].result;

		result_add(&sum, part);
		sum.ticks = MAX(sum.ticks, part->ticks);
		sum.fewest_ops = MIN(sum.fewest_ops, part->fewest_ops);
		sum.most_ops = MAX(sum.most_ops, part->most_ops);
	}
	report_point(report, &crew->point, &sum);
}

static bool carries_on(struct crew *crew)
{
	if (app_signalled() && crew_fail(crew, EXIT_FAILED))
		say("interrupted");
	return crew->status == EXIT_OK;
}

static void run_points(const struct app *app, struct crew *crew)
{
	struct report report = {
		.load = &crew->load,
		.driver = rpcrdma_client_driver(crew->workers->clients[0]),
		.page_size = rpcrdma_region_page_size(crew->workers->region),
		.cores = crew->worker_count,
	};

	report_begin(&report);
	for (size_t i = 0; carries_on(crew) && i < crew->load.point_count; i++)
		run_point(app, crew, &report, i);
	if (report_end(&report, rpcrdma_trace_count(app->engine, "*_err")))
		crew_fail(crew, EXIT_FAILED);
}

static void run_crew(const struct app *app, struct crew *crew)
{
	const uint32_t cores = rpcrdma_lcores_count(app->lcores);
	const size_t size = cores * sizeof(struct worker);

	crew->load.memory = crew->load.memory ? crew->load.memory : DEFAULT_MEMORY;
	crew->load.connections = crew->load.connections ? crew->load.connections : cores;
	if (crew->load.connections < cores) {
		crew->status =
			complain(EXIT_USAGE, "%u cores need at least as many --connections", cores);
		return;
	}
	crew->engine = app->engine;
	crew->workers = memset(must_have(aligned_alloc(_Alignof(struct worker), size)), 0, size);
	crew->worker_count = cores;

	on_lcores(app, open_worker, crew);
	if (carries_on(crew))
		on_lcores(app, open_workload, crew);
	if (crew->status == EXIT_OK) {
		run_points(app, crew);
		on_lcores(app, close_workload, crew);
	}
}

int load_run(struct app *app, const struct load *load)
{
	struct crew crew = {.load = *load, .status = app_start(app, APP_CLIENT)};

	if (crew.status == EXIT_OK)
		run_crew(app, &crew);

	/* The clients go with their queues, and the regions with the engine. */
	app_stop(app);
	for (uint32_t i = 0; i < crew.worker_count; i++) {
		free(crew.workers[i].clients);
		free(crew.workers[i].slots);
	}
	free(crew.workers);
	return crew.status;
}
