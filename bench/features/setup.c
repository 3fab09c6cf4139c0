/* SPDX-License-Identifier: BSD-3-Clause */
/* What happens around the calls: connections, engines and trace events. */
#include <unistd.h>

#include "trial.h"

enum {
	STEP_EVENTS = 4096,
};

struct site {
	const struct trial *trial;
	struct rpcrdma_queue *queue;
	int event;
};

static uint64_t cycle_connection(void *context)
{
	const struct site *site = context;
	struct rpcrdma_client *client = connect_to(site->queue, site->trial->url);

	call_null(client);
	rpcrdma_client_close(client);
	if (site->trial->pause_us)
		usleep(site->trial->pause_us);
	return 1;
}

double cycle_connections(struct trial *trial, struct rpcrdma_queue *queue)
{
	announce_ready();
	return measure(trial, cycle_connection, &(struct site){.trial = trial, .queue = queue});
}

/* Each makes one call, so that it costs what a connection in use costs. */
double hold_connections(struct trial *trial, struct rpcrdma_queue *queue)
{
	for (uint32_t i = 0; i < trial->connections; i++)
		call_null(connect_to(queue, trial->url));
	announce_ready();
	while (!app_signalled())
		poll_once(queue);
	return 0;
}

static uint64_t cycle_engine(void *unused)
{
	struct rpcrdma_engine *engine;
	struct rpcrdma_queue *queue;

	(void)unused;
	require(rpcrdma_engine_create(NULL, &engine));
	require(rpcrdma_queue_create(engine, &queue));
	require(rpcrdma_engine_destroy(engine));
	return 1;
}

double cycle_engines(struct trial *trial, struct rpcrdma_queue *queue)
{
	(void)queue;
	return measure(trial, cycle_engine, NULL);
}

static uint64_t emit_step(void *context)
{
	const struct site site = *(const struct site *)context;

	for (uint32_t i = 0; i < STEP_EVENTS; i++)
		rpcrdma_trace_emit(site.queue, site.event, i, i, i, i);
	/* A queue that sees events come this fast reads the clock once a pass, not for each. */
	rpcrdma_queue_poll(site.queue);
	return STEP_EVENTS;
}

double emit_events(struct trial *trial, struct rpcrdma_queue *queue)
{
	const char *const fields[3] = {"first", "second", "third"};
	const int event = rpcrdma_trace_define(trial->app.engine, "timed", fields);

	require(event < 0 ? event : 0);
	return measure(trial, emit_step, &(struct site){.queue = queue, .event = event});
}
