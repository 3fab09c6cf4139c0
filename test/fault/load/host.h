/* SPDX-License-Identifier: BSD-3-Clause */
/* An engine that can both make and answer plans' calls, and be restarted. */
#pragma once

#include "core/engine.h"
#include "load/job.h"
#include "load/service.h"

enum {
	HOST_MAX_QUEUES = 2,
	HOST_JOBS = 160,
};

struct host {
	/* The owner's to set. */
	struct rpcrdma_engine_options options;
	struct engine_harness harness;
	uint32_t queue_count;
	char url[URL_MAX]; /* "": it does not listen */

	struct rpcrdma_region arena; /* kept through restarts */
	struct rpcrdma_engine *engine;
	struct rpcrdma_queue *queues[HOST_MAX_QUEUES];
	struct rpcrdma_listener *listener;
	struct service service;
	struct job jobs[HOST_JOBS];
};

/* Sets options that make an engine quick to start, with messages of up to @max_message. */
void host_init(struct host *host, uint32_t max_message);
/* Leaves nothing behind on failure. */
int host_start(struct host *host);
int host_listen(struct host *host);
/* Every job must have completed when this returns, and no buffer been touched since. */
void host_stop(struct host *host);

/* NULL if all are busy. */
struct job *host_idle_job(struct host *host);
uint32_t host_busy_jobs(const struct host *host);
/* Summed over its queues. */
struct rpcrdma_queue_stats host_stats(const struct host *host);
/* Whether it holds no buffer of a call or a request. */
bool host_is_idle(const struct host *host);
/* Whether it has no connection, and nothing that one could have held. */
bool host_is_vacant(const struct host *host);
