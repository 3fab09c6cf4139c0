/* SPDX-License-Identifier: BSD-3-Clause */
/* The steps that several features take. */
#include <stdio.h>
#include <unistd.h>

#include "trial.h"

enum {
	CONNECT_TIMEOUT_MS = 10000,
	MAX_SLEEP_MS = 100,
};

void require(int status)
{
	if (status)
		_exit(complain(EXIT_FAILED, "%s (%s)", rpcrdma_call_strerror(status),
			       rpcrdma_last_error()));
}

struct rpcrdma_client *connect_to(struct rpcrdma_queue *queue, const char *url)
{
	struct rpcrdma_client *client;

	require(rpcrdma_client_open(queue, url, NULL, &client));
	require(rpcrdma_client_wait(client, CONNECT_TIMEOUT_MS));
	return client;
}

struct rpcrdma_listener *listen_on(struct trial *trial, struct rpcrdma_queue *queue,
				   const char *url, rpcrdma_request_fn *handler, void *context)
{
	const struct rpcrdma_program program = {BENCH_PROGRAM, BENCH_VERSION, handler, NULL,
						context};
	const struct rpcrdma_listen_options options = {
		.size = sizeof(options),
		.programs = &program,
		.program_count = 1,
		.queues = &queue,
		.queue_count = 1,
	};
	struct rpcrdma_listener *listener;

	require(rpcrdma_listen(trial->app.engine, url, &options, &listener));
	return listener;
}

void poll_once(struct rpcrdma_queue *queue)
{
	if (rpcrdma_queue_poll(queue) == 0)
		rpcrdma_queue_idle(queue, MAX_SLEEP_MS);
}

void call_null(struct rpcrdma_client *client)
{
	struct rpcrdma_call call = {.program = BENCH_PROGRAM, .version = BENCH_VERSION};
	uint8_t results[4];

	require(rpcrdma_call_sync(client, &call, results, sizeof(results)));
}

void announce_ready(void)
{
	puts("ready");
	fflush(stdout);
}

static double rate_over(double seconds, uint64_t (*step)(void *context), void *context)
{
	const uint64_t start = rpcrdma_ticks();
	uint64_t operations = 0;
	double elapsed;

	do {
		operations += step(context);
		elapsed = (double)(rpcrdma_ticks() - start) / (double)rpcrdma_ticks_per_second();
	} while (elapsed < seconds && !app_signalled());
	return (double)operations / elapsed;
}

double measure(const struct trial *trial, uint64_t (*step)(void *context), void *context)
{
	const double seconds = (double)trial->time_us / 1e6;

	rate_over(seconds < 3 ? seconds / 10 : 0.3, step, context);
	return rate_over(seconds, step, context);
}

void answer_echo(struct rpcrdma_request *request, void *context)
{
	(void)context;
	serve_echo(request);
}
