/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * The calling side. A client holds the calls and outlives its connections; a requester is its state
 * for one endpoint: credits and keys.
 *
 *   IDLE -> WAITING -> SENT -+-> IDLE                 the reply came and no key is left
 *              ^             +-> INVALIDATING -> IDLE  the reply came; keys die by work request
 *              |             +-> REVOKING -> IDLE      cancelled, late, or keys die by driver call
 *              +-------------+                         the endpoint was lost; safe to send again
 *
 * A call with keys on a lost endpoint stays as it is until that endpoint has stopped.
 */
#pragma once

#include <rpcrdma/client.h>

#include "core/layout.h"
#include "core/pack.h"
#include "wire/rpc.h"

enum call_phase {
	CALL_IDLE,
	CALL_WAITING,
	CALL_SENT,
	CALL_INVALIDATING,
	CALL_REVOKING,
};

enum {
	NO_WINDOW = UINT16_MAX,
	NO_RECEIVE = UINT32_MAX,
};

/* The library's part of struct rpcrdma_call. */
struct call {
	struct list node;  /* in the client's calls */
	struct call *next; /* among the waiting, or in an XID bucket */
	struct requester *requester;
	uint64_t sequence; /* of its Send */

	/* Set together on submission. */
	uint64_t deadline; /* 0 until the next scan */
	uint8_t phase;	   /* enum call_phase */
	uint8_t sends;	   /* that may have reached a server, before the present one */
	bool cancelled;
	bool wants_write_chunks;
	uint8_t sinks_offered; /* as Write chunks */
	uint8_t items_taken;
	uint16_t next_sink;

	uint16_t first_window; /* of its live keys, or NO_WINDOW */
	uint16_t next_invalidation;
	int32_t status;	  /* while its keys die */
	uint32_t receive; /* holds its reply meanwhile, or NO_RECEIVE */
	struct pool_buffer staging;
	struct retiree invalidated;
	uint32_t placed[RPCRDMA_MAX_CHUNKS]; /* bytes in each Write chunk */
};

_Static_assert(sizeof(struct call) <= sizeof(((struct rpcrdma_call *)0)->reserved),
	       "struct rpcrdma_call has room for the library's part");

/* In place of a Write chunk's number. */
enum {
	IN_REPLY_CHUNK = RPCRDMA_MAX_CHUNKS,
	IN_READ_CHUNK,
};

/* One segment of a call in flight. A call's windows are chained in the order of its pieces. */
struct window {
	uint8_t *addr;
	uint32_t len;
	uint32_t key;
	uint16_t next;
	uint8_t chunk;
	bool dead;
	bool spent; /* revoked early: never to be bound again */
};

struct requester {
	struct rpcrdma_client *client;
	struct endpoint *endpoint;
	struct requester *next_usable; /* a ring; NULL while it takes no calls */
	uint64_t granted;	       /* as last seen */
	uint32_t in_flight;	       /* abandoned calls too */
	uint32_t allowed;	       /* the lesser of the next two */
	uint32_t limit;		       /* the lesser of the grant and @credits */
	uint32_t promised;	       /* Receives */
	uint32_t credits;	       /* what we ask for */
	uint32_t small_call;	       /* no message this short is better off with Read chunks */
	uint32_t small_reply;	       /* nor results this short with Write or Reply chunks */
	uint32_t simple_least;	       /* a registered data item from this length... */
	uint32_t simple_most;	       /* ...to this one surely goes as a chunk */
	struct window *windows;
	uint16_t free_window;
	uint16_t windows_made;
	uint32_t windows_left;

	/* Calls that ended without their reply. Each still holds a credit. */
	uint32_t *abandoned;
	uint32_t abandoned_count;
	uint64_t abandoned_since;

	bool retiring; /* it only finishes its calls; another has taken its place */
	struct list node;
	struct role role;
};

/* What the backchannel adds to a client's connections. Freed with the client. */
struct client_extension {
	int (*connected)(struct client_extension *extension, struct endpoint *endpoint);
};

struct rpcrdma_client {
	struct rpcrdma_queue *queue;
	struct requester *usable; /* the next to get a call */
	struct list calls;	  /* all that are not idle, oldest first */
	uint32_t bucket_mask;
	uint32_t next_xid;
	bool backed_up; /* calls wait, or something else needs the pump after each reply */
	bool scan_due;	/* on the next beat */
	bool closing;
	bool reverse; /* on an endpoint that it does not own */

	struct call *first_waiting;
	struct call **last_waiting;
	enum stall_cause stall; /* of the first waiting call */
	uint64_t first_deadline;
	uint32_t pool_pages;	 /* that its calls hold */
	bool invalidations_wait; /* for room in a send queue */
	struct task pump;
	struct task scan;
	struct task reconnect;

	struct list requesters;
	uint32_t connections; /* up or on their way, and not retiring */
	uint32_t usable_count;
	uint32_t losses;
	uint32_t backoff_ms;
	uint32_t waiters; /* callers of rpcrdma_client_wait() */
	uint32_t missed;  /* connections that were up, and have not been replaced */
	int status;
	char reason[ERROR_MAX];
	const char *driver;
	struct address address;
	struct rpcrdma_client_options options;
	struct client_extension *extension;
	struct tenant tenant;
	struct call *buckets[]; /* the calls in flight, by XID */
};

static ALWAYS_INLINE struct call *call_of(struct rpcrdma_call *call)
{
	return (struct call *)(void *)call->reserved;
}

static ALWAYS_INLINE struct rpcrdma_call *public_call(struct call *call)
{
	return CONTAINER_OF(call, struct rpcrdma_call, reserved);
}

/* XIDs are consecutive, so a bucket has a second call only if its first is very slow. */
static ALWAYS_INLINE struct call **client_find(struct rpcrdma_client *client, uint32_t xid)
{
	struct call **place = &client->buckets[xid & client->bucket_mask];

	while (*place && unlikely(public_call(*place)->xid != xid))
		place = &(*place)->next;
	return place;
}

/* Ends a call that holds nothing but, perhaps, the buffers that its results lie in. */
static ALWAYS_INLINE void call_complete(struct rpcrdma_queue *queue, struct call *call, int status)
{
	list_unlink(&call->node);
	call->phase = CALL_IDLE;
	public_call(call)->done(public_call(call), status);
	queue_refresh_clock(queue);
}

static inline void client_give_staging(struct rpcrdma_client *client, struct pool_buffer *staging)
{
	if (staging->addr)
		queue_give_buffer(client->queue, POOL_CALLS, &client->pool_pages, staging);
}

/* client.c: opening, closing and reconnecting. */
int client_create(struct rpcrdma_queue *queue, const struct rpcrdma_client_options *given,
		  struct rpcrdma_client **created);
void client_free(struct rpcrdma_client *client);
void client_connected(struct rpcrdma_client *client);
/* One of its connections has gone, or is to be replaced. @reason is NULL for the latter. */
void client_lost_connection(struct rpcrdma_client *client, int status, const char *reason);

/* requester.c: a client's state on one endpoint. */
int requester_connect(struct rpcrdma_client *client);
int requester_join(struct rpcrdma_client *client, struct endpoint *endpoint);
void requester_close(struct requester *requester);
void requester_retire(struct requester *requester);
/* Frees a reverse client's requester, which leaves the endpoint as it is. */
void requester_leave(struct requester *requester);
void requester_regrant(struct requester *requester, uint32_t granted);
/* Whether one more call may be sent, if need be on a further Receive. */
bool requester_has_credit(struct requester *requester);
void requester_return_credits(struct requester *requester);

/* submit.c */
/* As rpcrdma_call_submit(), but data items always go straight to their sinks. */
int call_submit_direct(struct rpcrdma_client *client, struct rpcrdma_call *call);
void client_pump(struct task *task);
/* Lines the waiting calls up again, oldest first, after some have come or gone. */
void client_requeue(struct rpcrdma_client *client);

/* marshal.c */
struct call_outline {
	struct outline args;
	struct outline sinks;
};

int call_check(const struct rpcrdma_client *client, const struct rpcrdma_call *call,
	       struct call_outline *outline);
/* Returns STALL_NONE once it is sent, another cause to wait, or an error from fail(). */
int call_marshal(struct requester *requester, struct call *call,
		 const struct call_outline *outline);

static ALWAYS_INLINE uint8_t *call_put_rpc_header(uint8_t *at, const struct rpcrdma_call *pub)
{
	return rpc_put_call(at, pub->xid, pub->program, pub->version, pub->procedure, pub->auth);
}

/* The call's message of @len bytes goes, or is about to go, in the send queue's next entry. */
static ALWAYS_INLINE void call_note_sent(struct requester *requester, struct call *call,
					 uint32_t cid, uint32_t len)
{
	const struct rpcrdma_call *pub = public_call(call);
	struct rpcrdma_client *client = requester->client;
	struct endpoint *endpoint = requester->endpoint;
	struct call **bucket = &client->buckets[pub->xid & client->bucket_mask];

	call->sequence = endpoint->queued;
	call->requester = requester;
	call->phase = CALL_SENT;
	call->next = *bucket;
	*bucket = call;
	requester->in_flight++;
	client->usable = requester->next_usable;
	endpoint->counters.calls++;
	endpoint_trace(endpoint, TRACE_CALL_POST, cid, pub->xid, pub->program,
		       trace_procedure(pub->version, pub->procedure), len);
}

/* Queues a call that has @message to itself, up to @end. */
static ALWAYS_INLINE void call_send(struct requester *requester, struct call *call,
				    struct message *message, const uint8_t *end)
{
	const uint32_t len = (uint32_t)(end - message->bytes);

	call_note_sent(requester, call, (uint32_t)endpoint_next_id(requester->endpoint), len);
	endpoint_queue_send(requester->endpoint, message, len);
}

/* keys.c: a call's windows. */

#define for_each_window(index, requester, call)                           \
	for (uint16_t index = (call)->first_window; (index) != NO_WINDOW; \
	     (index) = (requester)->windows[index].next)

struct exposure {
	struct segment segment;
	uint32_t cid;  /* of its bind, or without windows of the call's Send */
	uint8_t chunk; /* set by the caller */
};

/* Records a segment as it goes into a header, and returns it. */
static ALWAYS_INLINE struct segment trace_exposure(const struct requester *requester,
						   enum trace_event event, uint32_t xid,
						   const struct exposure *exposure,
						   uint32_t position)
{
	endpoint_trace(requester->endpoint, event, exposure->cid, xid, exposure->segment.length,
		       exposure->segment.handle, position);
	return exposure->segment;
}

/* Exposes @count pieces and queues their binds. -EAGAIN: try later. */
int keys_expose(struct requester *requester, struct call *call, const struct rpcrdma_buf *pieces,
		struct exposure *exposures, uint32_t count);
/* The peer revoked @key. False if that is not one of this call's. */
bool keys_invalidated(struct requester *requester, struct call *call, uint32_t key);
uint32_t keys_alive(const struct requester *requester, const struct call *call);
/* Queues what invalidations fit. Once all are done, call->invalidated is retired. */
void keys_invalidate(struct requester *requester, struct call *call);
/* Kills the keys through the driver. False: try again later. */
bool keys_revoke(struct requester *requester, struct call *call);
COLD void keys_fail(struct requester *requester, uint32_t xid, uint32_t key);
/* Frees the windows, whose keys are dead. */
void keys_release(struct requester *requester, struct call *call);

/* receive.c */
receive_fn requester_receive;
message_fn requester_handle;
/* Completes a call whose keys are dead, with the reply or the status that it holds. */
void call_conclude(struct call *call);

/* scan.c: deadlines, cancels and lost endpoints, all off the path of a call that succeeds. */
void client_scan(struct task *task);
void client_scan_soon(struct rpcrdma_client *client);
/* Makes the next pass look at every call. */
void client_scan_now(struct rpcrdma_client *client);
/* Ends or requeues the calls on a lost endpoint: those with keys only once it has @stopped. */
void calls_settle(struct requester *requester, bool stopped);
/* Completes a waiting call that cannot be sent, or ends one that never got a reply. */
void call_fail(struct rpcrdma_client *client, struct call *call, int status);
