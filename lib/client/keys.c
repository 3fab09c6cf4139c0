/* SPDX-License-Identifier: BSD-3-Clause */
/* The keys that open a call's buffers to the server, from their birth to their death. */
#include <string.h>

#include "client/client.h"

static uint16_t take_window(struct requester *requester)
{
	const uint16_t index = requester->free_window;

	requester->windows_left--;
	if (index == NO_WINDOW)
		return requester->windows_made++;
	requester->free_window = requester->windows[index].next;
	return index;
}

static ALWAYS_INLINE void give_windows(struct requester *requester, struct call *call)
{
	while (call->first_window != NO_WINDOW) {
		const uint16_t index = call->first_window;
		struct window *window = &requester->windows[index];

		call->first_window = window->next;
		requester->endpoint->keys -= !window->dead;
		if (unlikely(window->spent))
			continue;
		window->next = requester->free_window;
		requester->free_window = index;
		requester->windows_left++;
	}
}

void keys_release(struct requester *requester, struct call *call)
{
	give_windows(requester, call);
	requester->client->queue->freed = true;
}

static void mark_dead(const struct requester *requester, struct window *window)
{
	window->dead = true;
	requester->endpoint->keys--;
}

static COLD int fail_exposure(struct requester *requester, struct call *call, int status)
{
	if (status != -EAGAIN) {
		endpoint_trace_rare(requester->endpoint, TRACE_EXPOSE_ERR, 0,
				    public_call(call)->xid, (uint32_t)status, 0);
		error_format("cannot expose a chunk to the server: %s", strerrordesc_np(-status));
	}
	/* No bind is queued yet, so only registrations are live. Nobody has seen their keys. */
	if (!requester->endpoint->link->has_windows)
		keys_revoke(requester, call);
	give_windows(requester, call);
	return status;
}

int keys_expose(struct requester *requester, struct call *call, const struct rpcrdma_buf *pieces,
		struct exposure *exposures, uint32_t count)
{
	struct endpoint *endpoint = requester->endpoint;
	uint16_t *last = &call->first_window;
	const bool binds = endpoint->link->has_windows;

	/* The binds are prepared where they will be queued, once all have succeeded. */
	for (uint32_t i = 0; i < count; i++) {
		const struct rpcrdma_buf *piece = &pieces[i];
		struct work *bind = &endpoint->pending_end[i];
		const uint16_t index = take_window(requester);
		struct window *window = &requester->windows[index];
		int status;

		*bind = (struct work){
			.addr = piece->addr,
			.len = piece->len,
			.lkey = piece->region->devices[endpoint->port->device_index].lkey,
			.op = WORK_BIND,
			.flags = exposures[i].chunk == IN_READ_CHUNK ? WORK_REMOTE_READ
								     : WORK_REMOTE_WRITE,
			.window = index,
		};
		status = endpoint->ops->expose(endpoint->link, piece->region, bind);
		*window = (struct window){piece->addr,	      piece->len,  bind->rkey, NO_WINDOW,
					  exposures[i].chunk, status != 0, false};
		*last = index;
		last = &window->next;
		if (unlikely(status))
			return fail_exposure(requester, call, status);
		endpoint->keys++;
		exposures[i].segment = (struct segment){bind->rkey, piece->len, bind->remote};
	}
	for (uint32_t i = 0; i < count; i++)
		exposures[i].cid = (uint32_t)(binds ? endpoint_queue_work(endpoint, NULL)->id
						    : endpoint_next_id(endpoint));
	*(binds ? &endpoint->counters.binds : &endpoint->counters.registrations) += count;
	return 0;
}

bool keys_invalidated(struct requester *requester, struct call *call, uint32_t key)
{
	for_each_window(index, requester, call) {
		if (requester->windows[index].key == key) {
			mark_dead(requester, &requester->windows[index]);
			requester->endpoint->counters.remote_invalidations++;
			return true;
		}
	}
	return false;
}

uint32_t keys_alive(const struct requester *requester, const struct call *call)
{
	uint32_t alive = 0;

	for_each_window(index, requester, call)
		alive += !requester->windows[index].dead;
	return alive;
}

static uint16_t next_alive(const struct requester *requester, uint16_t index)
{
	while (index != NO_WINDOW && requester->windows[index].dead)
		index = requester->windows[index].next;
	return index;
}

NOINLINE void keys_invalidate(struct requester *requester, struct call *call)
{
	struct endpoint *endpoint = requester->endpoint;
	uint16_t index = next_alive(requester, call->next_invalidation);

	while (index != NO_WINDOW && endpoint_room(endpoint)) {
		const struct window *window = &requester->windows[index];
		const uint16_t next = next_alive(requester, window->next);
		struct work *work = endpoint_queue_work(
			endpoint, next == NO_WINDOW ? &call->invalidated : NULL);

		*work = (struct work){.id = work->id,
				      .op = WORK_INVALIDATE,
				      .window = index,
				      .rkey = window->key};
		endpoint_want_completion(endpoint, work, 0);
		endpoint_trace(endpoint, TRACE_POST_INVALIDATE, (uint32_t)work->id,
			       public_call(call)->xid, 0, window->key, 0);
		index = next;
	}
	call->next_invalidation = index;
	if (unlikely(index != NO_WINDOW)) {
		requester->client->invalidations_wait = true;
		task_stall(endpoint->queue, &requester->client->pump);
	}
}

NOINLINE bool keys_revoke(struct requester *requester, struct call *call)
{
	struct endpoint *endpoint = requester->endpoint;
	bool all_dead = true;

	for_each_window(index, requester, call) {
		struct window *window = &requester->windows[index];
		int status;

		if (window->dead)
			continue;
		if (endpoint->state != ENDPOINT_UP)
			return false; /* stopping the link kills them all */
		status = endpoint->ops->revoke(endpoint->link, index, window->key);
		window->spent = endpoint->link->has_windows;
		if (status == 0)
			mark_dead(requester, window);
		else if (status != -EAGAIN)
			keys_fail(requester, public_call(call)->xid, window->key);
		all_dead &= status == 0;
	}
	return all_dead;
}

/* RFC 8166 4.5.4: if we cannot be sure of a key, only closing the connection makes it safe. */
void keys_fail(struct requester *requester, uint32_t xid, uint32_t key)
{
	endpoint_trace_rare(requester->endpoint, TRACE_INVALIDATE_ERR, 0, xid, 0, key);
	endpoint_detach(requester->endpoint,
			fail(-EPROTO, "key 0x%08x was not invalidated as its call required", key));
}
