/* SPDX-License-Identifier: BSD-3-Clause */
/* A polling core: one queue, one io_uring, and all that their thread owns. */
#pragma once

#include "files.h"

struct core {
	struct share *share;
	struct rpcrdma_queue *queue;
	bool closed;
	struct disk disk;
	struct files files;
	struct jobs jobs;
};

/* On @queue's thread, with @core zeroed. Returns false after saying why. */
bool core_open(struct core *core, struct share *share, struct rpcrdma_engine *engine,
	       struct rpcrdma_queue *queue);

/* One pass over the queue and the disk. If there is nothing to do, it may sleep until there is. */
void core_poll(struct core *core);

/* Once the listener is closed: finishes what has begun. Keep @core until its queue is destroyed. */
void core_close(struct core *core);

/* The NFS program's handler, for a request that came in on this core's queue. */
void core_serve(struct core *core, struct rpcrdma_request *request);
