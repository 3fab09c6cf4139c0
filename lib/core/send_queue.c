/* SPDX-License-Identifier: BSD-3-Clause */
/* Posting an endpoint's work in bursts, and retiring it in order. */
#include <stdlib.h>
#include <string.h>

#include "core/endpoint.h"

int endpoint_make_send_queue(struct endpoint *endpoint)
{
	const uint32_t depth = endpoint->link->send_depth;
	const size_t ring_size = (size_t)1 << (32 - __builtin_clz(depth - 1));

	endpoint->pending = malloc(depth * sizeof(struct work));
	endpoint->retirees = malloc(ring_size * sizeof(struct retiree *));
	if (!endpoint->pending || !endpoint->retirees)
		return fail(-ENOMEM, "out of memory for a send queue of %u entries", depth);
	endpoint->pending_end = endpoint->pending;
	endpoint->ring_mask = ring_size - 1;
	/* Unsignalled entries stay until a later one completes; most must remain usable. */
	endpoint->signal_interval = MAX(MIN(endpoint->link->signal_interval, depth / 8), 1);
	return 0;
}

bool endpoint_open_pack(struct endpoint *endpoint)
{
	if (unlikely(endpoint_room(endpoint) == 0))
		return false;
	endpoint->pack = port_take_message(endpoint->port);
	if (unlikely(!endpoint->pack))
		return false;
	endpoint->pack_next = endpoint->pack->bytes - PACK_PREFIX;
	endpoint->pack_full = endpoint->pack_next + 1;
	if (endpoint->packs)
		endpoint->pack_full += endpoint->send_inline - endpoint->small_max - PACK_PREFIX;
	endpoint->pack_cid = (uint32_t)endpoint_next_id(endpoint);
	endpoint_mark_dirty(endpoint);
	return true;
}

NOINLINE void endpoint_close_pack(struct endpoint *endpoint)
{
	struct message *pack = endpoint->pack;
	const uint32_t count = endpoint->pack_count;
	struct work *work;

	if (!pack)
		return;
	if (unlikely(count == 0)) {
		port_give_message(endpoint->port, pack);
	} else {
		work = endpoint_queue_send(endpoint, pack,
					   (uint32_t)(endpoint->pack_next - pack->bytes));
		endpoint->queue->freed = true; /* the messages of the requests that it answers */
		if (count > 1) {
			work->flags = WORK_PACK;
			work->rkey = count;
			work->addr -= PACK_PREFIX;
			work->len += PACK_PREFIX;
			endpoint->counters.bytes_sent += PACK_PREFIX;
		}
	}
	endpoint->pack = NULL;
	endpoint->pack_next = endpoint->pack_full = NULL;
	endpoint->pack_count = 0;
}

/* An idle connection keeps its unsignalled messages, so none are left that way when few remain. */
static bool needs_completion(const struct endpoint *endpoint, uint32_t count)
{
	return endpoint->unsignalled + count >= endpoint->signal_interval ||
	       endpoint->wants_completion ||
	       endpoint->port->messages_in_use > endpoint->port->count / 4;
}

static void choose_signalling(struct endpoint *endpoint, uint32_t count)
{
	struct work *last = endpoint->pending_end - 1;

	if (!(last->flags & WORK_SIGNALLED) && needs_completion(endpoint, count)) {
		last->flags |= WORK_SIGNALLED;
		endpoint->counters.signalled++;
	}
}

void endpoint_give_up(struct endpoint *endpoint)
{
	const uint64_t oldest = endpoint->first_id | (uint16_t)endpoint->retired;

	endpoint_trace_rare(endpoint, TRACE_STALL_ERR, (uint32_t)oldest, 0, 0, 0);
	endpoint_detach(endpoint, fail(-ETIMEDOUT, "the peer has taken nothing for %u ms",
				       endpoint->queue->engine->options.stall_timeout_ms));
}

static COLD uint32_t wait_for_room(struct endpoint *endpoint)
{
	const struct rpcrdma_engine *engine = endpoint->queue->engine;
	const uint64_t now = endpoint->queue->trace.now;

	if (!endpoint->blocked_since)
		endpoint->blocked_since = now;
	if (now - endpoint->blocked_since < engine->options.stall_timeout_ms * engine->ticks_per_ms)
		return 0;
	endpoint_give_up(endpoint);
	return 1;
}

static COLD uint32_t fail_post(struct endpoint *endpoint, int status)
{
	const uint32_t cid = (uint32_t)endpoint->pending->id;

	endpoint_trace_rare(endpoint, TRACE_POST_ERR, cid, 0, (uint32_t)status, 0);
	endpoint->posted = endpoint->queued; /* some of it may have gone out */
	endpoint_detach(endpoint, fail(status, "cannot post cq.id=%u cid=%u: %s",
				       endpoint->queue->id, cid, strerrordesc_np(-status)));
	return 1;
}

uint32_t endpoint_flush(struct endpoint *endpoint)
{
	const struct work *last;
	uint32_t count;
	uint32_t taken;
	int status;

	endpoint_close_pack(endpoint);
	count = (uint32_t)(endpoint->queued - endpoint->posted);
	if (unlikely(count == 0)) {
		list_remove(&endpoint->dirty_node);
		return 0;
	}
	if (unlikely(!port_keep_promises(endpoint->port)))
		return wait_for_room(endpoint);
	choose_signalling(endpoint, count);
	status = endpoint->ops->post(endpoint->link, endpoint->pending, count);
	if (unlikely(status <= 0))
		return status ? fail_post(endpoint, status) : wait_for_room(endpoint);

	taken = (uint32_t)status;
	last = &endpoint->pending[taken - 1];
	endpoint_trace(endpoint, TRACE_DOORBELL, (uint32_t)last->id, 0, taken,
		       last->flags & WORK_SIGNALLED, 0);
	endpoint->unsignalled = last->flags & WORK_SIGNALLED ? 0 : endpoint->unsignalled + taken;
	endpoint->posted += taken;
	endpoint->pending_end -= taken;
	endpoint->blocked_since = 0;
	endpoint->counters.doorbells++;
	endpoint->counters.work_requests += taken;
	if (taken < count) {
		memmove(endpoint->pending, last + 1, (count - taken) * sizeof(*last));
		return taken;
	}
	endpoint->wants_completion = false;
	endpoint->unsignalled_bytes = 0;
	list_remove(&endpoint->dirty_node);
	return taken;
}

void endpoint_retire(struct endpoint *endpoint, uint32_t count, bool done)
{
	struct queue_port *port = endpoint->port;
	struct retiree **const ring = endpoint->retirees;
	const uint64_t mask = endpoint->ring_mask;
	const uint64_t end = endpoint->retired + count;

	for (uint64_t sequence = endpoint->retired; sequence < end; sequence++) {
		struct retiree *retiree = ring[sequence & mask];

		if (!retiree)
			continue;
		if (retiree->retire)
			retiree->retire(retiree, done);
		else
			port_give_message(port, CONTAINER_OF(retiree, struct message, retiree));
	}
	/* Only now, since a retiree may queue more work, which must not overwrite the rest. */
	endpoint->retired = end;
	if (likely(endpoint->state == ENDPOINT_UP))
		endpoint->limit += count;
	endpoint->queue->freed = true;
}
