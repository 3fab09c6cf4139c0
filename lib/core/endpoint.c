/* SPDX-License-Identifier: BSD-3-Clause */
/* An endpoint's life as its queue sees it. link.c has the control thread's side. */
#include "core/endpoint.h"

#include <stdio.h>
#include <stdlib.h>

#include "core/link.h"
#include "core/listener.h"
#include "wire/private_data.h"

enum {
	CONNECTION_IDS = (1 << 24) - 1, /* what a trace record has room for, without 0 */
	PACKED_MESSAGE_MAX = 1152,	/* a kilobyte and headers; a longer one has its own Send */
};

static void tell_roles_lost(struct task *task);

struct endpoint *endpoint_alloc(struct rpcrdma_engine *engine)
{
	struct endpoint *endpoint = calloc(1, sizeof(*endpoint));

	if (!endpoint)
		return NULL;
	endpoint->id = engine->connections_made++ % CONNECTION_IDS + 1;
	endpoint->references = 1;
	endpoint->control.engine = engine;
	list_init(&endpoint->node);
	list_init(&endpoint->dirty_node);
	list_init(&endpoint->liveness.node);
	list_init(&endpoint->control.node);
	task_init(&endpoint->teardown, tell_roles_lost);
	return endpoint;
}

void endpoint_put(struct endpoint *endpoint)
{
	if (atomic_fetch_sub(&endpoint->references, 1) > 1)
		return;
	if (endpoint->port)
		port_put(endpoint->port);
	if (endpoint->control.listener)
		listener_put(endpoint->control.listener);
	free(endpoint->pending);
	free(endpoint->retirees);
	free(endpoint);
}

static void enter_queue(struct endpoint *endpoint)
{
	endpoint->references++;
	list_append(&endpoint->queue->endpoints, &endpoint->node);
}

static void leave_queue_if_unused(struct endpoint *endpoint)
{
	if (endpoint->state != ENDPOINT_STOPPED || endpoint->roles[ROLE_REQUESTER] ||
	    endpoint->roles[ROLE_RESPONDER])
		return;
	counters_add(&endpoint->queue->past, &endpoint->counters);
	list_unlink(&endpoint->node);
	endpoint_put(endpoint);
}

void endpoint_remove_role(struct endpoint *endpoint, enum role_kind kind)
{
	endpoint->roles[kind] = NULL;
	leave_queue_if_unused(endpoint);
}

void endpoint_abandon(struct endpoint *endpoint)
{
	/* Clients have gone by now, so only unanswered requests can be keeping it. */
	struct role *responder = endpoint->roles[ROLE_RESPONDER];

	responder->abandon(responder);
}

struct endpoint *endpoint_connect(struct rpcrdma_queue *queue, const struct address *address,
				  struct role *requester, receive_fn *receive)
{
	struct endpoint *endpoint = endpoint_alloc(queue->engine);

	if (!endpoint)
		return NULL;
	endpoint->queue = queue;
	endpoint->address = *address;
	endpoint->receive = receive;
	endpoint->roles[ROLE_REQUESTER] = requester;
	address_format(address, endpoint->peer_name);
	enter_queue(endpoint);
	link_ask_connect(endpoint);
	return endpoint;
}

int endpoint_admit(struct endpoint *endpoint, uint32_t receives)
{
	if (receives > port_unpromised(endpoint->port))
		return fail(-ENOBUFS,
			    "all %u Receive buffers of queue %u are promised; raise "
			    "receive_buffers or add queues",
			    endpoint->port->count, endpoint->queue->id);
	endpoint_promise(endpoint, receives);
	return 0;
}

static int take_slot(struct endpoint *endpoint)
{
	struct rpcrdma_queue *queue = endpoint->queue;
	uint32_t index = queue->free_slot;

	if (index)
		queue->free_slot = queue->slots[index].next_free;
	else if (queue->slots_made < SLOT_COUNT - 1)
		index = ++queue->slots_made;
	else
		return fail(-ENOSPC, "a queue has at most %d connections", SLOT_COUNT - 1);
	queue->slots[index].endpoint = endpoint;
	endpoint->first_id = work_id(queue->id, index << SLOT_SHIFT);
	endpoint->limit = endpoint->queued = endpoint->posted = endpoint->retired =
		queue->slots[index].sequence;
	return 0;
}

static void give_slot(const struct endpoint *endpoint)
{
	struct rpcrdma_queue *queue = endpoint->queue;
	const uint16_t index = (uint16_t)(endpoint->first_id >> SLOT_SHIFT);

	queue->slots[index] = (struct slot){NULL, (uint16_t)endpoint->queued, queue->free_slot};
	queue->free_slot = index;
}

/* RFC 8797 4.2. */
static void negotiate(struct endpoint *endpoint)
{
	const uint32_t own = endpoint->queue->engine->options.inline_size;
	const struct private_data peer =
		private_data_decode(endpoint->link->private_data, endpoint->link->private_len);

	endpoint->send_inline = MIN(own, peer.receive_size);
	endpoint->receive_inline = MIN(own, peer.send_size);
	endpoint->peer_invalidates = peer.remote_invalidation;
	endpoint->packs = endpoint->link->packs;
	endpoint->small_max = endpoint->send_inline;
	if (endpoint->packs)
		endpoint->small_max = MIN(PACKED_MESSAGE_MAX, endpoint->send_inline - PACK_PREFIX);
}

static int bring_up(struct endpoint *endpoint)
{
	struct rpcrdma_listener *listener = endpoint->control.listener;
	struct role *requester = endpoint->roles[ROLE_REQUESTER];
	int status = take_slot(endpoint);

	if (status == 0)
		status = endpoint->ops->link_join(endpoint->link);
	if (status)
		return status;
	endpoint->joined = true;
	endpoint->port->endpoint_count++;
	endpoint->state = ENDPOINT_UP;
	endpoint->limit += endpoint->link->send_depth;
	negotiate(endpoint);
	trace_rare(&endpoint->queue->trace, TRACE_CONNECTED, endpoint->id, 0, 0, listener != NULL,
		   endpoint->send_inline, endpoint->receive_inline);
	if (!listener) {
		liveness_start(endpoint);
		return requester->connected(requester);
	}

	status = listener->adopt(listener, endpoint);
	if (status)
		return status;
	/* The first call may arrive the moment we accept. */
	if (!port_keep_promises(endpoint->port))
		return fail(-ENOBUFS, "cannot post a Receive for a new connection");
	link_ask_accept(endpoint);
	return 0;
}

void endpoint_on_up(void *subject)
{
	struct endpoint *endpoint = subject;
	int status;

	if (endpoint->control.listener)
		enter_queue(endpoint);
	if (endpoint->queue->evicting)
		endpoint_detach(endpoint, 0);
	if (endpoint->state != ENDPOINT_CONNECTING)
		return;
	status = bring_up(endpoint);
	if (status)
		endpoint_detach(endpoint,
				queue_lacks_capacity(endpoint->queue, endpoint->id, status));
}

void endpoint_on_down(void *subject)
{
	struct endpoint *endpoint = subject;

	/* Replies that the peer sent before it left still count. */
	if (endpoint->state == ENDPOINT_UP)
		port_drain(endpoint->port);
	error_format("%s", endpoint->control.reason);
	endpoint_detach(endpoint, endpoint->control.status);
}

void endpoint_count_garbage(struct endpoint *endpoint, uint32_t index, uint32_t len)
{
	endpoint_trace_rare(endpoint, TRACE_HEADER_ERR, index, 0, 0, len);
}

COLD void endpoint_detach(struct endpoint *endpoint, int status)
{
	if (endpoint->state >= ENDPOINT_DETACHED)
		return;
	endpoint_close_pack(endpoint);
	endpoint->state = ENDPOINT_DETACHED;
	endpoint->status = status;
	endpoint->limit = endpoint->queued;
	list_remove(&endpoint->dirty_node);
	list_remove(&endpoint->liveness.node);
	snprintf(endpoint->reason, sizeof(endpoint->reason), "%s",
		 status ? rpcrdma_last_error() : "closed by this end");
	if (endpoint->joined) {
		endpoint->ops->link_leave(endpoint->link);
		endpoint->port->endpoint_count--;
		endpoint_trace_rare(endpoint, TRACE_DISCONNECT, 0, 0, (uint32_t)status, 0);
		engine_log(endpoint->queue->engine, RPCRDMA_LOG_INFO, "cq.id=%u conn=%u: %s: %s",
			   endpoint->queue->id, endpoint->id, endpoint->peer_name,
			   endpoint->reason);
	}
	task_soon(endpoint->queue, &endpoint->teardown);
}

static void tell_roles_lost(struct task *task)
{
	struct endpoint *endpoint = CONTAINER_OF(task, struct endpoint, teardown);

	for (enum role_kind kind = 0; kind < ROLE_COUNT; kind++)
		if (endpoint->roles[kind])
			endpoint->roles[kind]->lost(endpoint->roles[kind], endpoint->status);
	link_ask_stop(endpoint);
}

void endpoint_on_stopped(void *subject)
{
	struct endpoint *endpoint = subject;

	if (endpoint->joined) {
		/* Destroying the link could take its last Receives with it. */
		port_drain(endpoint->port);
		endpoint_retire(endpoint, (uint32_t)(endpoint->queued - endpoint->retired), false);
	}
	if (endpoint->first_id)
		give_slot(endpoint);
	for (enum role_kind kind = 0; kind < ROLE_COUNT; kind++)
		if (endpoint->roles[kind])
			endpoint->roles[kind]->stopped(endpoint->roles[kind]);
	endpoint->state = ENDPOINT_STOPPED;
	endpoint->queue->freed = true;
	link_ask_destroy(endpoint);
	leave_queue_if_unused(endpoint);
}
