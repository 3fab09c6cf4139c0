/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * An endpoint: one link, with its send queue and all else that is sized from the device.
 *
 *   CONNECTING -> UP -> DETACHED -> STOPPED
 *
 * Detaching takes effect at once and waits for nobody. The control thread then stops the link, and
 * only after that are the buffers of unfinished work given back. The memory goes with the last
 * reference: the control thread's, or the queue's, which lasts as long as either role.
 */
#pragma once

#include "core/port.h"

enum endpoint_state {
	ENDPOINT_CONNECTING,
	ENDPOINT_UP,
	ENDPOINT_DETACHED,
	ENDPOINT_STOPPED,
};

enum role_kind {
	ROLE_REQUESTER,
	ROLE_RESPONDER,
	ROLE_COUNT,
};

/* What the layer above embeds in its state for an endpoint. All but the last run between bursts. */
struct role {
	/* Outgoing endpoints only. An error from fail() detaches it. */
	int (*connected)(struct role *role);
	/* Detached, for @endpoint->reason. The device may still be using buffers. */
	void (*lost)(struct role *role, int status);
	/* All work is retired and every key is dead. */
	void (*stopped)(struct role *role);
	/* The queue is being destroyed: release the role now. */
	void (*abandon)(struct role *role);
	/* A message is about to arrive, and what it needs has probably left the cache. */
	void (*prefetch)(const struct role *role);
};

/* Gets a Receive, whose buffer lasts until it returns unless it is held. */
typedef void receive_fn(struct endpoint *endpoint, const struct completion *completion);

/* Gets one of the messages in a Receive. */
typedef void message_fn(struct endpoint *endpoint, const struct completion *completion,
			uint8_t *bytes, uint32_t len);

enum {
	PACK_PREFIX = sizeof(uint32_t),
};

/* The control thread's part of an endpoint. */
struct endpoint_control {
	struct rpcrdma_engine *engine;
	struct list node;
	struct rpcrdma_listener *listener; /* incoming only; counted */
	bool known;			   /* to the queue */
	bool ended;			   /* the queue has been told, or has asked to stop it */
	bool established;
	int status;
	char reason[ERROR_MAX];
	struct letter up, down, stopped;
	struct errand start, stop, destroy;
};

struct liveness {
	struct list node;
	uint64_t due;	/* the next look */
	uint64_t signs; /* of life, at the last one */
	uint32_t silent_looks;
};

struct endpoint {
	struct rpcrdma_queue *queue;
	struct queue_port *port;
	receive_fn *receive;
	struct role *roles[ROLE_COUNT];

	/* The open pack, which holds the send queue's next entry: see pack.h. */
	uint8_t *pack_next;
	uint8_t *pack_full; /* from here on, another small message might not fit */
	struct message *pack;
	uint32_t pack_count;
	uint32_t pack_cid;
	uint32_t small_max;
	bool packs;

	/*
	 * The send queue. Entries are numbered in one sequence, whose low bits go in their
	 * completion ids: retired <= posted <= queued <= limit.
	 */
	struct work *pending; /* entries not yet posted, in order */
	struct work *pending_end;
	struct retiree **retirees; /* a ring, by sequence number */
	uint64_t queued;
	uint64_t limit;
	uint64_t posted;
	uint64_t retired;
	uint64_t ring_mask;
	uint64_t first_id; /* the queue's id and our slot */
	struct list dirty_node;
	uint32_t id;
	uint32_t send_inline;
	uint32_t receive_inline;
	uint32_t signal_interval;
	uint32_t unsignalled;
	uint32_t unsignalled_bytes;
	bool wants_completion; /* for something pending */
	bool peer_invalidates; /* the peer set R: RFC 8797 4.1 */
	bool joined;
	enum endpoint_state state;
	uint64_t blocked_since; /* when the driver last took nothing, or 0 */
	struct rpcrdma_counters counters;

	const struct driver_ops *ops;
	struct link *link; /* until STOPPED */
	uint32_t promised; /* its share of the port's */
	uint32_t keys;	   /* open to the peer */
	int status;
	struct list node;
	struct liveness liveness;
	struct task teardown;
	_Atomic uint32_t references;
	struct address address; /* outgoing only */
	struct sockaddr_storage peer;
	char peer_name[URL_MAX];
	char device_name[64];
	char reason[ERROR_MAX];
	struct endpoint_control control;
};

/* endpoint.c, on the queue's thread unless it says otherwise. */

/* Any thread. It starts with the control thread's reference. */
struct endpoint *endpoint_alloc(struct rpcrdma_engine *engine);
/* Any thread. */
void endpoint_put(struct endpoint *endpoint);

/* Starts connecting. @requester hears of the outcome, and @receive gets the messages. */
struct endpoint *endpoint_connect(struct rpcrdma_queue *queue, const struct address *address,
				  struct role *requester, receive_fn *receive);

/* @status is 0 for a deliberate close, or from fail(). Safe anywhere, and more than once. */
void endpoint_detach(struct endpoint *endpoint, int status);

/* May free the endpoint, if it has stopped. */
void endpoint_remove_role(struct endpoint *endpoint, enum role_kind kind);
void endpoint_abandon(struct endpoint *endpoint);

/* Promises a new role its first Receives; -ENOBUFS if the port has none left. */
int endpoint_admit(struct endpoint *endpoint, uint32_t receives);

/* For a message that nobody can use. */
COLD void endpoint_count_garbage(struct endpoint *endpoint, uint32_t index, uint32_t len);

/* The control thread's letters. */
void endpoint_on_up(void *subject);
void endpoint_on_down(void *subject);
void endpoint_on_stopped(void *subject);

/* send_queue.c */

/* Sizes the send queue from the link. Any thread, before the endpoint is up. */
int endpoint_make_send_queue(struct endpoint *endpoint);
/* Posts the pending work with one doorbell, and returns how much of it went. */
uint32_t endpoint_flush(struct endpoint *endpoint);
void endpoint_retire(struct endpoint *endpoint, uint32_t count, bool done);
/* Closes any open pack first. False for lack of an entry or a message. */
bool endpoint_open_pack(struct endpoint *endpoint);
void endpoint_close_pack(struct endpoint *endpoint);

/* Disconnects a peer that has taken nothing for stall_timeout_ms. */
COLD void endpoint_give_up(struct endpoint *endpoint);

/* The most entries that are sure to be free at once, sooner or later. */
static inline uint32_t endpoint_max_burst(const struct endpoint *endpoint)
{
	return endpoint->link->send_depth - endpoint->signal_interval + 1;
}

/* The entries that may be queued now: always 0 unless the endpoint is up. */
static ALWAYS_INLINE uint64_t endpoint_room(struct endpoint *endpoint)
{
	if (endpoint->pack)
		endpoint_close_pack(endpoint);
	return endpoint->limit - endpoint->queued;
}

static ALWAYS_INLINE void endpoint_mark_dirty(struct endpoint *endpoint)
{
	if (unlikely(!list_linked(&endpoint->dirty_node)))
		list_append(&endpoint->queue->dirty, &endpoint->dirty_node);
}

static ALWAYS_INLINE uint64_t endpoint_next_id(const struct endpoint *endpoint)
{
	return endpoint->first_id | (uint16_t)endpoint->queued;
}

/* Takes the entry that endpoint_room() has just found. The caller fills in all but its id. */
static ALWAYS_INLINE struct work *endpoint_queue_work(struct endpoint *endpoint,
						      struct retiree *retiree)
{
	struct work *work = endpoint->pending_end++;

	endpoint_mark_dirty(endpoint);
	work->id = endpoint_next_id(endpoint);
	endpoint->retirees[endpoint->queued++ & endpoint->ring_mask] = retiree;
	return work;
}

/* Queues the first @len bytes of @message. Its retiree says what becomes of it afterwards. */
static ALWAYS_INLINE struct work *endpoint_queue_send(struct endpoint *endpoint,
						      struct message *message, uint32_t len)
{
	struct work *work = endpoint_queue_work(endpoint, &message->retiree);

	work->addr = message->bytes;
	work->len = len;
	work->lkey = endpoint->port->lkey;
	work->op = WORK_SEND;
	work->flags = 0;
	endpoint->counters.bytes_sent += len;
	return work;
}

/*
 * Somebody waits for @work, the last of a transfer of @bytes. Small transfers share the completion
 * at the end of their burst; large ones get their own, to overlap with those behind them.
 */
static ALWAYS_INLINE void endpoint_want_completion(struct endpoint *endpoint, struct work *work,
						   uint32_t bytes)
{
	endpoint->wants_completion = true;
	endpoint->unsignalled_bytes += bytes;
	if (endpoint->unsignalled_bytes >= 256 * KIB) {
		endpoint->unsignalled_bytes = 0;
		endpoint->counters.signalled++;
		work->flags |= WORK_SIGNALLED;
	}
}

static inline void endpoint_promise(struct endpoint *endpoint, uint32_t receives)
{
	endpoint->promised += receives;
	endpoint->port->promised += receives;
}

static inline void endpoint_withdraw_promise(struct endpoint *endpoint, uint32_t receives)
{
	endpoint->promised -= receives;
	endpoint->port->promised -= receives;
}

static ALWAYS_INLINE void endpoint_trace(const struct endpoint *endpoint, enum trace_event event,
					 uint32_t cid, uint32_t xid, uint32_t a, uint32_t b,
					 uint32_t c)
{
	trace_data(&endpoint->queue->trace, event, endpoint->id, cid, xid, a, b, c);
}

static inline void endpoint_trace_rare(const struct endpoint *endpoint, enum trace_event event,
				       uint32_t cid, uint32_t xid, uint32_t a, uint32_t b)
{
	trace_rare(&endpoint->queue->trace, event, endpoint->id, cid, xid, a, b, 0);
}

static inline void endpoint_count_stall(struct endpoint *endpoint, enum stall_cause cause)
{
	endpoint->counters.credit_stalls += cause == STALL_CREDIT;
	endpoint->counters.send_queue_stalls += cause == STALL_SEND_QUEUE;
	endpoint->counters.buffer_stalls += cause == STALL_BUFFER;
}

/* liveness.c */

/* Watches an endpoint from when it may send until it is detached. Serves as a letter too. */
void liveness_start(void *subject);
void liveness_look(struct task *task);

/* stats.c */
void counters_add(struct rpcrdma_counters *sum, const struct rpcrdma_counters *more);
