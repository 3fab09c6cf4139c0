/* SPDX-License-Identifier: BSD-3-Clause */
/* One lcore's share of a load. Each function runs on that lcore. */
#pragma once

#include "load.h"
#include "result.h"

/* What a load's workers share. */
struct crew {
	struct load load; /* with its defaults filled in */
	struct rpcrdma_engine *engine;
	struct worker *workers;
	uint32_t worker_count;
	struct point point; /* the one to run */
	atomic_int status;  /* an enum exit_status; any but EXIT_OK stops every worker */
};

struct worker {
	_Alignas(64) int64_t budget; /* calls still to submit in this phase */
	uint32_t in_flight;
	bool cancelled;
	struct slot *first_free; /* in a paced run: slots that wait for their turn */
	struct slot *last_free;

	struct crew *crew;
	struct rpcrdma_queue *queue;
	struct rpcrdma_client **clients;
	uint32_t client_count;
	uint32_t first_client; /* its number among the crew's */
	struct rpcrdma_region *region;
	char *slots;
	uint32_t slot_count;

	uint64_t reconnects;	   /* as last seen */
	_Atomic uint64_t progress; /* calls made so far at this point, for any thread to read */
	struct result result;
};

/* True for the crew's first failure, which is the one to tell the user about. */
static inline bool crew_fail(struct crew *crew, int status)
{
	return atomic_compare_exchange_strong(&crew->status, &(int){EXIT_OK}, status);
}

/* Warms up, then measures crew->point into @result. */
void worker_run(struct worker *worker);
