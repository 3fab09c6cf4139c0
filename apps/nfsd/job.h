/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * A job is what a request holds from its arrival until the library releases it: its state, and for
 * a READ a registered buffer. Jobs are made at start-up, in pools. When a pool is empty, its
 * requests wait in line, and the client's credits bound that line.
 */
#pragma once

#include <rpcrdma/rpcrdma.h>

#include "disk.h"
#include "store.h"
#include "worker.h"

enum pool_kind {
	POOL_METADATA, /* apart, so that a slow worker cannot starve the data path */
	POOL_WRITE,    /* the data is in the library's own registered buffers */
	POOL_SMALL_READ,
	POOL_MEDIUM_READ,
	POOL_LARGE_READ,
	POOL_KINDS,
};

enum {
	JOB_COUNT = 640, /* in all of a core's pools */
};

/* The arguments of a READ, WRITE or COMMIT. */
struct transfer {
	struct file_id id;
	uint64_t offset;
	uint32_t count;
	uint32_t stable; /* enum stable_how */
	const uint8_t *data;
};

struct job;

/* A job's next step. @rc is 0 or a negative errno value. */
typedef void job_fn(struct job *job, int rc);

struct job {
	struct core *core;
	struct pool *pool;
	uint8_t *buffer;
	struct rpcrdma_request *request;
	struct transfer transfer;
	uint64_t verifier;
	int copied; /* the result of a WRITE to tmpfs */
	struct open_file *file;

	/* It waits for one thing at a time: a request, a file, the disk or the worker. */
	STAILQ_ENTRY(job) link;
	job_fn *resume;
	struct disk_op op;
	struct task task;
};

STAILQ_HEAD(job_list, job);

struct pool {
	struct jobs *jobs;
	struct job_list free;
	struct rpcrdma_request *first_waiting; /* linked through their contexts */
	struct rpcrdma_request *last_waiting;
};

struct jobs {
	struct rpcrdma_region *region;
	void (*start)(struct job *job);
	uint32_t busy;
	struct pool pools[POOL_KINDS];
	struct job all[JOB_COUNT];
};

/* The region lasts as long as the engine. Returns the library's error. */
int jobs_init(struct jobs *jobs, struct core *core, struct rpcrdma_engine *engine,
	      void (*start)(struct job *job));

/* The pool whose buffers suit a READ of @count bytes, up to MAX_IO. */
enum pool_kind pool_for_read(uint32_t count);

/* Gives @request a job and starts that, now or in the first jobs_poll() that finds one free. */
void jobs_admit(struct jobs *jobs, enum pool_kind kind, struct rpcrdma_request *request);

/* Returns how many waiting requests it started. */
unsigned int jobs_poll(struct jobs *jobs);
