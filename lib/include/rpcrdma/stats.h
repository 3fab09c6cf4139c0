/* SPDX-License-Identifier: BSD-3-Clause */
/* Live counters. Read them on the queue's thread, or through rpcrdma_queue_post(). */
#ifndef RPCRDMA_STATS_H
#define RPCRDMA_STATS_H

#include <rpcrdma/api.h>

/** X(name) for each member of struct rpcrdma_counters. New ones are added at the end. */
#define RPCRDMA_COUNTERS(X)                                                                   \
	X(calls)		/* sent, resends included */                                  \
	X(requests)		/* received */                                                \
	X(bytes_sent)		/* in Sends */                                                \
	X(bytes_received)	/* in Receives */                                             \
	X(bytes_read)		/* by RDMA Read */                                            \
	X(bytes_written)	/* by RDMA Write */                                           \
	X(work_requests)	/* posted to the send queue */                                \
	X(doorbells)		/* posts to the send queue */                                 \
	X(signalled)		/* work requests that asked for a completion */               \
	X(binds)		/* chunk segments exposed through a window */                 \
	X(registrations)	/* chunk segments exposed through a registration */           \
	X(remote_invalidations) /* keys that the peer revoked for us */                       \
	X(copies)		/* messages with chunks that went through a staging buffer */ \
	X(credit_stalls)	/* waits for a credit */                                      \
	X(send_queue_stalls)	/* waits for room in the send queue */                        \
	X(buffer_stalls)	/* waits for a message buffer, a pool or a window */

struct rpcrdma_counters {
#define RPCRDMA_COUNTER(name) uint64_t name;
	RPCRDMA_COUNTERS(RPCRDMA_COUNTER)
#undef RPCRDMA_COUNTER
};

struct rpcrdma_queue_stats {
	size_t size;	      /**< set by the caller: sizeof(struct rpcrdma_queue_stats) */
	uint64_t total_ticks; /**< since the queue was created */
	uint64_t busy_ticks;  /**< of those, in poll passes that did work */
	uint64_t sleeps;
	uint64_t reconnects;
	uint64_t errors; /**< all of its `*_err` events; see rpcrdma_trace_count() */
	uint32_t connections;
	uint32_t credits;	  /**< Receives promised to peers */
	uint32_t receives_posted; /**< never fewer than the promises still open */
	uint32_t receives_held;	  /**< Receive buffers of open requests and unfinished calls */
	uint32_t messages_in_use; /**< Send buffers, one per open request or unfinished Send */
	uint64_t pool_bytes_in_use;
	struct rpcrdma_counters counters; /**< of present and past connections */
};

struct rpcrdma_connection_stats {
	uint32_t id; /**< the `conn` of logs and traces */
	bool accepted;
	bool remote_invalidation; /**< this end may use Send With Invalidate */
	const char *driver;
	const char *device;
	const char *peer;
	uint32_t send_inline;
	uint32_t receive_inline;
	uint32_t credits; /**< Receives promised to the peer */
	uint32_t keys;	  /**< that the peer can use now */
	const struct rpcrdma_counters *counters;
};

RPCRDMA_API void rpcrdma_queue_stats(const struct rpcrdma_queue *queue,
				     struct rpcrdma_queue_stats *stats);

/** Calls @visit for each open connection; its argument lasts until it returns. */
RPCRDMA_API void rpcrdma_queue_connections(const struct rpcrdma_queue *queue,
					   void (*visit)(const struct rpcrdma_connection_stats *,
							 void *context),
					   void *context);

#endif
