/* SPDX-License-Identifier: BSD-3-Clause */
/* Making calls. Everything here runs on the thread of the client's queue. */
#ifndef RPCRDMA_CLIENT_H
#define RPCRDMA_CLIENT_H

#include <rpcrdma/auth.h>
#include <rpcrdma/memory.h>
#include <rpcrdma/xdr.h>

struct rpcrdma_call;

/**
 * Runs exactly once per submitted call; the call and its buffers are the caller's again, and it may
 * be submitted again from here. @status is 0 or:
 *
 *   -ETIMEDOUT, -ECANCELED  it may or may not have run
 *   -ECONNRESET             the connection was lost after it was sent: the outcome is unknown
 *   -ENOTCONN               it was never sent: no connection before its deadline
 *   -EMSGSIZE               too large for either end, or the server answered ERR_CHUNK
 *   -EPROTO                 ERR_VERS or RPC_MISMATCH; @low and @high give the server's range
 *   -ENOPROTOOPT            PROG_UNAVAIL
 *   -EPROTONOSUPPORT        PROG_MISMATCH; @low and @high give the server's range
 *   -EOPNOTSUPP             PROC_UNAVAIL
 *   -EINVAL                 GARBAGE_ARGS
 *   -EREMOTEIO              SYSTEM_ERR
 *   -EACCES                 AUTH_ERROR; @low gives the auth_stat
 *   -EBADMSG                the reply is malformed
 *   -ENOMEM and others      the driver could not expose its buffers; it was not sent
 */
typedef void rpcrdma_done_fn(struct rpcrdma_call *call, int status);

enum rpcrdma_call_flags {
	/** Safe to repeat: resend it, with the same XID, after a lost connection. */
	RPCRDMA_IDEMPOTENT = 1 << 0,
};

/** One call. It, its lists and their bytes must stay as they are from submission until @done. */
struct rpcrdma_call {
	uint32_t program;
	uint32_t version;
	uint32_t procedure;
	uint32_t flags;			 /**< enum rpcrdma_call_flags */
	const struct rpcrdma_auth *auth; /**< NULL for AUTH_NONE */
	const struct rpcrdma_buf *args;
	/** Room for the reply's data items, in order: RPCRDMA_DATA, each with any RPCRDMA_MORE. */
	const struct rpcrdma_buf *sinks;
	uint16_t arg_count;
	uint16_t sink_count;
	/** The most bytes of results, without what goes to @sinks. Small replies need none. */
	uint32_t results_max;
	uint32_t timeout_ms; /**< 0 for the client's; counted from the next poll */
	uint32_t xid;	     /**< set on submission */
	rpcrdma_done_fn *done;
	void *context;

	/* The reply, valid until @done returns. */
	struct rpcrdma_reader results;
	struct rpcrdma_opaque_auth verifier;
	uint32_t low;
	uint32_t high;

	/** The library's; zero before the first submission. */
	unsigned char reserved[128] __attribute__((aligned(8)));
};

/** Tells that a connection came up (@status 0), or was lost or refused. */
typedef void rpcrdma_state_fn(struct rpcrdma_client *client, int status, void *context);

struct rpcrdma_client_options {
	size_t size;	      /**< sizeof(struct rpcrdma_client_options) */
	uint32_t timeout_ms;  /**< deadline of calls that give none; 30000 */
	uint32_t connections; /**< calls are striped over this many: up to 64; 1 */
	/** An idempotent call fails after losing this many connections: up to 255; 8. */
	uint32_t max_sends;
	rpcrdma_state_fn *state_changed;
	void *context;
};

/**
 * Starts connecting to shm://NAME or rdma://HOST[:PORT], and keeps reconnecting until closed.
 * Calls may be submitted at once: they wait for a connection until their deadlines.
 */
RPCRDMA_API int rpcrdma_client_open(struct rpcrdma_queue *queue, const char *url,
				    const struct rpcrdma_client_options *options,
				    struct rpcrdma_client **client);

/** Polls the queue until the client is connected, an attempt fails or @timeout_ms is over. */
RPCRDMA_API int rpcrdma_client_wait(struct rpcrdma_client *client, uint32_t timeout_ms);

/** Disconnects without waiting. Unfinished calls complete with -ECANCELED in later polls. */
RPCRDMA_API void rpcrdma_client_close(struct rpcrdma_client *client);

/** Why the latest connection was lost or refused, or "". */
RPCRDMA_API const char *rpcrdma_client_error(const struct rpcrdma_client *client);

/** "shm", "verbs" or "mlx5". */
RPCRDMA_API const char *rpcrdma_client_driver(const struct rpcrdma_client *client);

/**
 * Queues a call for the next poll. The library chooses between inline and chunks, and holds the
 * call back while credits or buffers are short. On an error, @done does not run: -EINVAL for a
 * malformed list, -EFAULT for a buffer outside its region, -EMSGSIZE past max_message, -EBUSY for
 * a call already submitted, -ESHUTDOWN on a client that is closing.
 */
RPCRDMA_API int rpcrdma_call_submit(struct rpcrdma_client *client, struct rpcrdma_call *call);

/** Makes a call complete soon: with -ECANCELED, unless its reply comes first. */
RPCRDMA_API void rpcrdma_call_cancel(struct rpcrdma_client *client, struct rpcrdma_call *call);

/**
 * Submits a call, polls the queue until it completes, and returns its status. It takes over @done,
 * @context and @results_max. The results are copied to @results, where call->results then reads
 * them; -EMSGSIZE if they exceed @capacity. Data items go straight to their sinks, as chunks, so
 * small ones are quicker with no sink.
 */
RPCRDMA_API int rpcrdma_call_sync(struct rpcrdma_client *client, struct rpcrdma_call *call,
				  void *results, uint32_t capacity);

/**
 * Decodes the next data item of call->results, length word included, and returns its length. Its
 * bytes are then in the next sink, however they travelled. Sets results.failed if they do not fit.
 */
RPCRDMA_API uint32_t rpcrdma_call_take_data(struct rpcrdma_call *call);

/** Words for a call's status. */
RPCRDMA_API const char *rpcrdma_call_strerror(int status);

#endif
