/* SPDX-License-Identifier: BSD-3-Clause */
/* Answering calls. Handlers run on the thread of the queue that has the connection. */
#ifndef RPCRDMA_SERVER_H
#define RPCRDMA_SERVER_H

#include <rpcrdma/auth.h>
#include <rpcrdma/memory.h>
#include <rpcrdma/xdr.h>

struct sockaddr;
struct rpcrdma_request;

typedef void rpcrdma_request_fn(struct rpcrdma_request *request, void *program_context);

/** A data item that the client left in its own memory, as a Read chunk. */
struct rpcrdma_chunk {
	uint32_t offset; /**< where in the arguments it was taken out: after its length word */
	uint32_t len;	 /**< may include the item's padding */
};

/**
 * A call being served. It and its arguments are the handler's until rpcrdma_reply(),
 * rpcrdma_refuse() or rpcrdma_drop(): at once or later, and from any thread.
 */
struct rpcrdma_request {
	uint32_t xid;
	uint32_t program;
	uint32_t version;
	uint32_t procedure;
	struct rpcrdma_reader args;
	/** Holds @args if they were pulled, else NULL. A reply may name it to send them back. */
	struct rpcrdma_region *region;
	/** Entries in @chunks: the data items missing from @args. Nonzero only with a @place. */
	uint32_t chunk_count;
	/**
	 * Set by the handler if it lends buffers to a pull or a reply. Runs once, on the queue's
	 * thread, when the library has done with the request, whether or not it was answered; but
	 * not for one that the handler still holds when its queue is destroyed.
	 */
	void (*release)(void *context);
	void *context;		  /**< the handler's own; starts NULL */
	struct rpcrdma_auth auth; /**< as the client sent it */
	/** Set by the handler to answer with another verifier than AUTH_NONE. */
	const struct rpcrdma_opaque_auth *reply_verifier;
	struct rpcrdma_chunk chunks[RPCRDMA_MAX_CHUNKS];
};

/** As a program number, with any version: takes the calls that no other entry matches. */
#define RPCRDMA_ANY_PROGRAM UINT32_MAX

struct rpcrdma_program {
	uint32_t program;
	uint32_t version;
	/** Gets each request once all its arguments are here. The first data item pulled by the
	 * library is page-aligned. */
	rpcrdma_request_fn *handler;
	/**
	 * Optional. Gets a request with Read chunks first, before they are pulled, and must pass it
	 * to rpcrdma_request_pull() or finish it.
	 */
	rpcrdma_request_fn *place;
	void *context;
};

struct rpcrdma_listen_options {
	size_t size; /**< sizeof(struct rpcrdma_listen_options) */
	/** Copied. Other programs get PROG_UNAVAIL, other versions PROG_MISMATCH. */
	const struct rpcrdma_program *programs;
	uint32_t program_count;
	/** Connections are spread over these queues; by default, over all of the engine's. */
	uint32_t queue_count;
	struct rpcrdma_queue *const *queues;
	/** Optional: false refuses a peer (AF_UNIX on shm). Runs on the control thread, and must
	 * not call the library. */
	bool (*admit)(const struct sockaddr *peer, void *context);
	void *context;
};

/**
 * Listens on shm://NAME or rdma://HOST[:PORT]; port 0 picks a free one. Any thread; it blocks.
 * If the device goes away, listening resumes when it returns.
 */
RPCRDMA_API int rpcrdma_listen(struct rpcrdma_engine *engine, const char *url,
			       const struct rpcrdma_listen_options *options,
			       struct rpcrdma_listener **listener);

/** The address listened on, with its port. */
RPCRDMA_API const char *rpcrdma_listener_url(const struct rpcrdma_listener *listener);

/**
 * Stops listening and drops its connections. Any thread. Keep the programs' contexts until their
 * queues are destroyed: requests that have arrived may still reach the handlers.
 */
RPCRDMA_API void rpcrdma_listener_close(struct rpcrdma_listener *listener);

/**
 * From or after @place, on the queue's thread: pulls the Read chunks, then calls the handler.
 *
 * @bufs holds one data item per chunk, all in regions, each as long as the chunk without its
 * padding or longer. With no @bufs the library rebuilds the whole arguments in its own memory.
 * If the connection is lost meanwhile, only @release runs. On an error the request is finished:
 * the client gets SYSTEM_ERR if a buffer has no region, else GARBAGE_ARGS.
 */
RPCRDMA_API int rpcrdma_request_pull(struct rpcrdma_request *request,
				     const struct rpcrdma_buf *bufs, uint32_t count);

/**
 * Finishes a request with results. The list, and buffers without a region, are copied before this
 * returns; buffers in a region are read in place until @release.
 *
 * The request is finished on an error too: -EMSGSIZE if the client left no room (it gets
 * ERR_CHUNK); -EINVAL, -EFAULT or -ENOMEM (it gets SYSTEM_ERR). A lost connection is no error.
 */
RPCRDMA_API int rpcrdma_reply(struct rpcrdma_request *request, const struct rpcrdma_buf *results,
			      uint32_t count);

enum rpcrdma_refusal {
	RPCRDMA_PROG_UNAVAIL = 1,
	RPCRDMA_PROC_UNAVAIL = 3,
	RPCRDMA_GARBAGE_ARGS = 4,
	RPCRDMA_SYSTEM_ERR = 5,
	/** AUTH_ERROR: this plus any auth_stat. */
	RPCRDMA_AUTH_ERROR = 0x100,
	RPCRDMA_AUTH_BADCRED = RPCRDMA_AUTH_ERROR + 1,
	RPCRDMA_AUTH_REJECTEDCRED = RPCRDMA_AUTH_ERROR + 2,
	RPCRDMA_AUTH_BADVERF = RPCRDMA_AUTH_ERROR + 3,
	RPCRDMA_AUTH_REJECTEDVERF = RPCRDMA_AUTH_ERROR + 4,
	RPCRDMA_AUTH_TOOWEAK = RPCRDMA_AUTH_ERROR + 5,
};

/** Finishes a request with one of the standard refusals. */
RPCRDMA_API void rpcrdma_refuse(struct rpcrdma_request *request, enum rpcrdma_refusal refusal);

/** Finishes a request with PROG_MISMATCH and the versions that are served. */
RPCRDMA_API void rpcrdma_refuse_version(struct rpcrdma_request *request, uint32_t low,
					uint32_t high);

/** Finishes a request without an answer. The client's credit is gone until it reconnects. */
RPCRDMA_API void rpcrdma_drop(struct rpcrdma_request *request);

/** The queue that has the request's connection. */
RPCRDMA_API struct rpcrdma_queue *rpcrdma_request_queue(const struct rpcrdma_request *request);

/** The client's address; AF_UNIX on shm. */
RPCRDMA_API const struct sockaddr *rpcrdma_request_peer(const struct rpcrdma_request *request);

/** The connection's number in its engine: the `conn` of logs and traces. */
RPCRDMA_API uint32_t rpcrdma_request_connection(const struct rpcrdma_request *request);

#endif
