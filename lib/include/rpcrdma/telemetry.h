/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * Live counters through DPDK's telemetry socket, for dpdk-telemetry.py.
 *
 * The socket exists once the process has started EAL. It then answers /rpcrdma/queues,
 * /rpcrdma/queue,Q, /rpcrdma/connections,Q and /rpcrdma/connection,Q,C. A queue reads its own
 * counters when asked; one that is not polled within a second answers with an error.
 */
#ifndef RPCRDMA_TELEMETRY_H
#define RPCRDMA_TELEMETRY_H

#include <rpcrdma/api.h>

/**
 * Publishes a queue, and returns its number Q: the lowest that is free in the process. Any thread,
 * before or after EAL starts. Returns -EEXIST if it is published already.
 */
RPCRDMA_API int rpcrdma_telemetry_add(struct rpcrdma_queue *queue);

/** Withdraws a queue, which must be done before it is destroyed. Any thread. */
RPCRDMA_API void rpcrdma_telemetry_remove(struct rpcrdma_queue *queue);

#endif
