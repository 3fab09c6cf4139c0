/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * The calling side of a plan. A job checks its reply, and then poisons all that it had given to the
 * library. The poison must still be there when the job is next used.
 */
#pragma once

#include "load/plan.h"

enum {
	JOB_MAX_PIECES = 64, /* in one item */
	JOB_MAX_BUFS = JOB_MAX_PIECES + 16,
};

/* How a job's items lie in memory. */
struct scatter {
	uint32_t pieces;	    /* of each item; 0 is 1 */
	uint32_t unregistered_odds; /* one buffer in so many names no region */
	uint32_t slack;		    /* room in each sink beyond its result */
	uint32_t credential_len;
};

struct job {
	struct {
		struct rpcrdma_call call;
		struct rpcrdma_auth auth;
		struct rpcrdma_buf lists[2][JOB_MAX_BUFS];
	} given;

	/* The owner's to set. */
	uint8_t *memory;
	size_t size;
	struct rpcrdma_region *region;
	struct scatter scatter;
	uint32_t timeout_ms;
	void (*finished)(struct job *job); /* optional */
	void *owner;

	struct plan plan;
	size_t used;
	bool busy;
	int status;
};

struct scatter scatter_random(void);

/* One registered piece for each item, the client's deadline and no callback. */
void job_make_plain(struct job *job);
/* Returns what rpcrdma_call_submit() does. */
int job_submit(struct job *job, struct rpcrdma_client *client, struct plan plan);
void job_check_untouched(const struct job *job);
