/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * A workload says what the calls are. The load generator does the rest: options, connections,
 * depth, pacing, timing and output.
 *
 * A hook that fails says why, with say(), and that ends the run.
 */
#pragma once

#include "common/app.h"

/* One row of the results. */
struct point {
	uint32_t op; /* an index into the workload's ops */
	uint32_t size;
	uint32_t depth;
	bool verify; /* send content that differs per call and per offset, and check it */
	bool touch;  /* whoever receives a payload reads every byte */
};

/* One call in flight, submitted over and over. It begins the workload's own, larger struct. */
struct slot {
	struct rpcrdma_call call;

	/* For the workload to read. */
	const struct point *point;
	struct rpcrdma_region *region;
	uint8_t *out;	 /* point->size bytes of @region, to send */
	uint8_t *in;	 /* as many again, to receive into */
	uint32_t number; /* among all of the point's slots, on every core */
	uint32_t total;	 /* of those slots */

	/* For the workload to set in @prepare. */
	/* Optional: changes the call before each submission. */
	void (*renew)(struct slot *slot);
	/* Decodes call.results of a call that succeeded. */
	bool (*check)(struct slot *slot);

	/* The load generator's. */
	struct worker *worker;
	struct rpcrdma_client *client;
	struct slot *next_free;
	uint64_t completed;
	uint64_t started; /* in ticks */
	bool timed;
	bool busy;
};

struct workload {
	const char *usage;	/* as in struct command */
	const char *const *ops; /* the choices of --op, its default first; ends with NULL */
	uint32_t sizeless_ops;	/* a bit for each op that has no payload, and so ignores --size */
	struct setting_group options; /* its own, if any */
	size_t slot_size;	      /* of the struct that begins with a struct slot */
	uint32_t inline_size;	      /* the default of --inline-size; 0 for the engine's */
	void *context;

	/*
	 * Optional. Runs once, before the first point, on the first lcore, and may make blocking
	 * calls on @client. Returns an enum exit_status.
	 */
	int (*open)(void *context, struct rpcrdma_client *client, const char *url,
		    const struct point *points, size_t point_count);
	/* Optional. Likewise after the last point, if @open succeeded. */
	void (*close)(void *context, struct rpcrdma_client *client);
	/* Fills in a zeroed call, but for @done and @context. Runs on each lcore at once. */
	void (*prepare)(void *context, struct slot *slot);
};

/* The distance between neighbouring slots' buffers: whole cache lines, or whole pages. */
static inline size_t buffer_stride(uint32_t size)
{
	const size_t boundary = size < 4096 ? 64 : 4096;

	return size ? (size + boundary - 1) & ~(boundary - 1) : boundary;
}

/* All of a command such as `run`, whose name is argv[0]. Returns an enum exit_status. */
int workload_main(const struct workload *workload, int argc, char **argv);
