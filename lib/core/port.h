/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * A queue's share of one device: its completion queue, its Receive buffers and its Send buffers.
 *
 * Every credit is a promise of a Receive. The port counts the promises of all its connections, and
 * posts that many buffers, less those being read, before any Send goes out.
 */
#pragma once

#include "core/control.h"
#include "core/queue.h"

enum {
	/* Posted beyond the promises, for a peer's errors not to cost the others their Receives. */
	SPARE_RECEIVES = 32,
	MESSAGE_CONTEXT_SIZE = 8000,
	/* Between buffers, for scratch after one and a length before the next. */
	MESSAGE_SLACK = CACHE_LINE,
};

/* Whatever waits for a work request to be retired. */
struct retiree {
	/* @done: it was carried out. NULL in a message that only needs freeing. */
	void (*retire)(struct retiree *retiree, bool done);
};

/* A Send buffer, with room for the state of the request whose reply it will carry. */
struct message {
	struct retiree retiree;
	struct message *next_free;
	uint8_t *bytes;
	_Alignas(8) uint8_t context[MESSAGE_CONTEXT_SIZE];
};

/* In place of a Receive buffer's count of holders. */
enum {
	RECEIVE_POSTED = UINT16_MAX,
};

struct queue_port {
	struct queue_port *next;
	const struct driver_ops *ops;
	struct port *port;
	struct rpcrdma_queue *queue;
	uint8_t *receive_base;
	uint16_t *holders;	 /* of each Receive buffer */
	uint32_t *free_receives; /* a stack, so that warm buffers are used again */
	struct message *free_messages;
	uint32_t stride;
	uint32_t lkey;
	uint32_t count; /* of Receive buffers, and of messages */
	uint32_t free_receive_count;
	uint32_t promised;
	uint32_t messages_in_use;
	uint32_t messages_made;
	uint32_t endpoint_count;
	uint32_t device_index;
	bool armed;
	struct rpcrdma_region buffers;
	struct rpcrdma_region contexts;
	_Atomic uint32_t references; /* the engine's, and each endpoint's */

	/* The control thread's. */
	struct list node;
	struct device *device;
	uint32_t link_count;
	bool withdrawn;
	struct letter added;
	struct letter removed;
	struct errand destroy;
};

/* These three need the engine's lock. */

/* Finds or makes the port of @queue on an open device. */
int port_provide(struct rpcrdma_queue *queue, const struct driver_ops *ops, struct device *device,
		 struct queue_port **provided);
/* Starts to destroy the ports of a lost device that have no link left. */
void ports_withdraw_unused(struct rpcrdma_engine *engine, const struct device *device);
void ports_destroy(struct rpcrdma_queue *queue);

/* Any thread. */
void port_put(struct queue_port *port);

/* completion.c: handles one burst, and returns its size. */
uint32_t port_poll(struct queue_port *port);
/* Handles all that has arrived. Credits bound that, since no Send goes out meanwhile. */
void port_drain(struct queue_port *port);

/* Posts the Receives that are due. False if the driver took too few: then send nothing. */
bool port_keep_promises(struct queue_port *port);

struct message *port_make_message(struct queue_port *port);

static ALWAYS_INLINE struct message *port_take_message(struct queue_port *port)
{
	struct message *message = port->free_messages;

	if (unlikely(!message))
		return port_make_message(port);
	port->free_messages = message->next_free;
	port->messages_in_use++;
	return message;
}

static ALWAYS_INLINE void port_give_message(struct queue_port *port, struct message *message)
{
	message->next_free = port->free_messages;
	port->free_messages = message;
	port->messages_in_use--;
}

static ALWAYS_INLINE uint8_t *port_receive_bytes(const struct queue_port *port, uint32_t index)
{
	return port->receive_base + (size_t)index * port->stride;
}

/* Keeps a Receive buffer beyond the handling of its completion. */
static ALWAYS_INLINE void port_hold_receive(struct queue_port *port, uint32_t index)
{
	port->holders[index]++;
}

static ALWAYS_INLINE void port_release_receive(struct queue_port *port, uint32_t index)
{
	if (unlikely(--port->holders[index] == 0))
		port->free_receives[port->free_receive_count++] = index;
}

/* Receives that a new connection may be promised. */
static inline uint32_t port_unpromised(const struct queue_port *port)
{
	return port->count - SPARE_RECEIVES - port->promised;
}

/* Receives that a connection may add to its first. A quarter is kept for newcomers. */
static inline uint32_t port_room_to_grow(const struct queue_port *port)
{
	const uint32_t limit = port->count - port->count / 4;

	return limit > port->promised ? limit - port->promised : 0;
}
