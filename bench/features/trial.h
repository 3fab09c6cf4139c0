/* SPDX-License-Identifier: BSD-3-Clause */
/* Times the parts of the API that rpcrdma-bench does not use. Any failure ends the process. */
#pragma once

#include "bench/protocol.h"
#include "common/app.h"

struct trial {
	struct app app;
	const char *url;
	uint32_t size;
	uint32_t depth;
	uint32_t connections;
	uint32_t pause_us;
	uint64_t time_us;
};

/* A feature runs on each lcore, and returns its operations per second. */
typedef double feature_fn(struct trial *trial, struct rpcrdma_queue *queue);

/* calls.c: echoes against `rpcrdma-bench serve`, which differ in how the payload is given. */
feature_fn echo_async, echo_blocking, echo_shared, echo_private, echo_unregistered, echo_scattered,
	echo_long, echo_loopback;

/* setup.c */
feature_fn cycle_connections, hold_connections, cycle_engines, emit_events;

/* servers.c: the two ends of reverse echoes, and a server that replies from a second thread. */
feature_fn call_back, answer_callbacks, serve_threaded;

/* Exits with the library's message unless @status is 0. */
void require(int status);

struct rpcrdma_client *connect_to(struct rpcrdma_queue *queue, const char *url);

/* Serves the bench's program on @queue alone. */
struct rpcrdma_listener *listen_on(struct trial *trial, struct rpcrdma_queue *queue,
				   const char *url, rpcrdma_request_fn *handler, void *context);

void poll_once(struct rpcrdma_queue *queue);

/* Makes a blocking NULL call. */
void call_null(struct rpcrdma_client *client);

/* Tells the harness that it may go on. */
void announce_ready(void);

/* Repeats @step, which returns the operations that it did, and gives their rate after a warm-up. */
double measure(const struct trial *trial, uint64_t (*step)(void *context), void *context);

/* A handler for BENCH_ECHO. */
rpcrdma_request_fn answer_echo;

/* The rate of plain echoes on a client that is open already. */
double echo_on(struct trial *trial, struct rpcrdma_queue *queue, struct rpcrdma_client *client);
