/* SPDX-License-Identifier: BSD-3-Clause */
/* Choosing, counting and adding trace events. See docs/tracing.md. */
#ifndef RPCRDMA_TRACE_H
#define RPCRDMA_TRACE_H

#include <rpcrdma/api.h>

/**
 * Switches events on every ring of the engine. @globs is a comma-separated list, applied in order;
 * a leading '-' switches off: "-*,*_err". Any thread.
 */
RPCRDMA_API int rpcrdma_trace_select(struct rpcrdma_engine *engine, const char *globs);

/**
 * How often the rare events that match @glob, such as "*_err", have happened in the engine, whether
 * or not they were recorded. Any thread.
 */
RPCRDMA_API uint64_t rpcrdma_trace_count(struct rpcrdma_engine *engine, const char *glob);

/** Declares an event of the host's with up to three named values (NULL: unused), and returns its
 * id. Any thread. */
RPCRDMA_API int rpcrdma_trace_define(struct rpcrdma_engine *engine, const char *name,
				     const char *const fields[3]);

/** Records such an event, tied to the call @xid or to none (0). On the queue's thread. */
RPCRDMA_API void rpcrdma_trace_emit(struct rpcrdma_queue *queue, int event, uint32_t xid,
				    uint32_t first, uint32_t second, uint32_t third);

#endif
