/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * The optional layer that starts DPDK's EAL and runs one queue on each pinned lcore.
 *
 * One thread controls a set of lcores, and is not one of them: it keeps its own CPU affinity.
 */
#ifndef RPCRDMA_LCORE_H
#define RPCRDMA_LCORE_H

#include <rpcrdma/api.h>

struct rpcrdma_lcores;

/** Runs on an lcore, which owns @queue. @index counts the set's lcores from 0. */
typedef void rpcrdma_lcore_fn(struct rpcrdma_queue *queue, uint32_t index, void *context);

/**
 * Starts a pinned lcore for each CPU of @cores, such as "2,4-7", and returns once each has created
 * its queue and published it (see telemetry.h). A CPU may be named more than once.
 *
 * Unless the process has started EAL already, this does, once and for good: with no privileges,
 * hugepages or devices. If EAL fails, that is logged, and the threads run without lcore ids or
 * telemetry.
 */
RPCRDMA_API int rpcrdma_lcores_create(struct rpcrdma_engine *engine, const char *cores,
				      struct rpcrdma_lcores **lcores);

/** Waits for a launch to end; then each lcore destroys its queue and exits. */
RPCRDMA_API void rpcrdma_lcores_destroy(struct rpcrdma_lcores *lcores);

/** Starts @fn on every lcore, after waiting for the previous launch to end. */
RPCRDMA_API void rpcrdma_lcores_launch(struct rpcrdma_lcores *lcores, rpcrdma_lcore_fn *fn,
				       void *context);

/** True once @fn has returned on every lcore; false if @timeout_ms (-1: no limit) ends first. */
RPCRDMA_API bool rpcrdma_lcores_wait(struct rpcrdma_lcores *lcores, int timeout_ms);

/** Any thread. */
RPCRDMA_API uint32_t rpcrdma_lcores_count(const struct rpcrdma_lcores *lcores);

/** Any thread. */
RPCRDMA_API struct rpcrdma_queue *rpcrdma_lcores_queue(const struct rpcrdma_lcores *lcores,
						       uint32_t index);

#endif
