/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * The answering side. A responder is its state for one endpoint. A request lives in the message
 * that will carry its reply, and holds its Receive buffer until that reply is queued:
 *
 *   arrive -> pull Read chunks -> handler -> stage -> push Write and Reply chunks, Send -> retire
 *
 * A step that lacks memory or send queue entries waits in its responder's list for that resource,
 * and is taken up again where it stopped.
 */
#pragma once

#include <rpcrdma/server.h>

#include "core/layout.h"
#include "core/pack.h"
#include "wire/rpc.h"

enum wait {
	WAIT_SEND_QUEUE,
	WAIT_RESULTS_POOL,
	WAIT_ARGS_POOL,
	WAIT_COUNT,
	WAIT_NONE = WAIT_COUNT,
};

/* A call that has no message yet. */
struct arrival {
	uint8_t *bytes;
	uint32_t len;
	uint32_t receive;
};

struct responder {
	struct endpoint *endpoint;
	const struct rpcrdma_program *programs;
	const struct rpcrdma_program *programs_end;
	uint32_t held;	    /* requests not yet answered, each holding a Receive buffer */
	uint32_t grant;	    /* and as many Receives are promised */
	uint32_t requested; /* by the latest call */
	uint64_t settled;   /* the request for which @grant is final */
	uint32_t plenty;    /* while the port has promised no more, all get what they ask */
	bool reverse;	    /* inline only, with a fixed grant */

	bool stopped;

	/* Demand, counted only while Receives are scarce. */
	uint64_t period_end;
	uint32_t served;
	uint32_t served_before;

	uint32_t parked;
	uint32_t first_parked;
	uint32_t pool_pages[POOL_COUNT];
	struct list waiting[WAIT_COUNT];
	struct task resume;
	struct role role;
	struct arrival parking[]; /* a ring, with a place for each credit */
};

/* A run of RDMA Reads or Writes between our pieces and the client's chunks. */
struct transfer {
	const struct chunk *chunk; /* whose length is the number of bytes to move */
	const struct rpcrdma_buf *piece;
	uint32_t left;
	uint32_t chunk_done;
	uint32_t segment;
	uint32_t segment_done;
	uint32_t piece_done;
	uint32_t len;
	enum work_op op;
};

struct request {
	struct rpcrdma_request pub;
	struct responder *responder;
	uint32_t receive;
	uint32_t received;
	bool has_lists; /* else @header is not decoded */

	/* Empty between requests. */
	struct pool_buffer args_buffer;
	struct pool_buffer results_buffer;
	uint8_t *spill; /* staged results, on the heap until the pool has room */

	const struct rpcrdma_program *program;
	enum wait (*step)(struct request *request);
	struct list node;
	uint32_t args_len;    /* with its Read chunks put back */
	uint8_t *rebuild_at;  /* room for that, taken along with a position-zero chunk */
	uint32_t first_data;  /* in header.reads: past any position-zero chunk */
	uint32_t reply_len;   /* of the Send */
	uint32_t piece_count; /* of the reply */
	size_t staged;
	int32_t status;	       /* as the caller will see it */
	int32_t results_error; /* the handler's mistake, for the queue's thread to count */
	bool awaits_pull;
	uint8_t rejection; /* enum transport_error, or 0 */
	bool invalidates;
	uint32_t invalidated_key;
	struct transfer transfer;
	struct transport_header header;
	struct rpcrdma_buf pieces[MAX_PIECES];
};

_Static_assert(sizeof(struct request) <= MESSAGE_CONTEXT_SIZE, "a request fits in its message");

static ALWAYS_INLINE struct request *request_of(const struct rpcrdma_request *pub)
{
	return CONTAINER_OF(pub, struct request, pub);
}

static ALWAYS_INLINE struct message *message_of(struct request *request)
{
	return CONTAINER_OF(request, struct message, context);
}

static ALWAYS_INLINE struct request *request_in(struct message *message)
{
	return (struct request *)(void *)message->context;
}

static inline struct request *request_retired(struct retiree *retiree)
{
	return request_in(CONTAINER_OF(retiree, struct message, retiree));
}

/* responder.c */

/* @reverse_credits is 0 for a server. The programs must last until the endpoint is detached. */
int responder_join(struct endpoint *endpoint, const struct rpcrdma_program *programs,
		   uint32_t count, uint32_t reverse_credits);
int programs_check(const struct rpcrdma_program *programs, uint32_t count);
/* Runs @step now, unless others already wait for @first, the resource that it needs first. */
void request_run(struct request *request, enum wait (*step)(struct request *), enum wait first);
void responder_park(struct responder *responder, struct arrival arrival);
bool request_take_buffer(struct request *request, enum pool_kind kind, size_t bytes);
/* Frees the pool buffers; then request_free() frees the rest and tells the handler. */
void request_give_buffers(struct request *request);
void request_free(struct request *request);
/* Ends a request that no work request refers to, without an answer. */
void request_discard(struct request *request, int status);

/* credits.c */
void responder_regrant(struct responder *responder);

/* arrive.c */
receive_fn responder_receive;
message_fn responder_handle;
void request_start(struct responder *responder, struct message *message, struct arrival arrival);
/* Decodes the RPC header that pub.args is at. If that ends the request, returns false. */
bool request_identify(struct request *request);
void request_dispatch(struct request *request);

/* pull.c */
void request_start_pull(struct request *request);

/* transfer.c */

/* Moves @chunk_count chunks to or from the request's @piece_count pieces. */
int transfer_prepare(struct request *request, enum work_op op, const struct chunk *chunks,
		     uint32_t chunk_count, uint32_t piece_count);
/* Queues what fits, and returns whether that was all. The last work request retires @retiree. */
bool transfer_continue(struct request *request, struct retiree *retiree);

/* compose.c: any thread. */

/* Writes the Send, and lays out what goes by RDMA Write. @reply NULL is a plain success. */
int reply_compose(struct request *request, const struct rpc_reply *reply,
		  const struct rpcrdma_buf *results, uint32_t count);
/* The short cut for a request with lists: a plain success that is inline but for one registered
 * buffer in the one Write chunk, if there is one. False for anything else. */
bool reply_compose_simple(struct request *request, const struct rpcrdma_buf *results,
			  uint32_t count);
void reply_compose_error(struct request *request, enum transport_error error);

/* reply.c */
void request_refuse(struct request *request, struct rpc_reply reply);
void request_reject(struct request *request, enum transport_error error);
