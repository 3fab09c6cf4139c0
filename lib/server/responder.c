/* SPDX-License-Identifier: BSD-3-Clause */
/* A responder's life, its waiting requests, and what they hold. */
#include <stdlib.h>

#include "server/server.h"

static void free_responder(struct responder *responder)
{
	task_cancel(&responder->resume);
	endpoint_remove_role(responder->endpoint, ROLE_RESPONDER);
	free(responder);
}

/* Once nothing more can arrive, only the buffers that we still hold need their promises. */
static void wind_down(struct responder *responder)
{
	const uint32_t unused = responder->grant - MIN(responder->held, responder->grant);

	endpoint_withdraw_promise(responder->endpoint, unused);
	responder->grant -= unused;
	if (responder->held == 0)
		free_responder(responder);
}

bool request_take_buffer(struct request *request, enum pool_kind kind, size_t bytes)
{
	struct responder *responder = request->responder;

	return queue_take_buffer(
		responder->endpoint->queue, kind, bytes, &responder->pool_pages[kind],
		kind == POOL_ARGS ? &request->args_buffer : &request->results_buffer);
}

static ALWAYS_INLINE void give_buffer(struct responder *responder, enum pool_kind kind,
				      struct pool_buffer *buffer)
{
	if (buffer->addr)
		queue_give_buffer(responder->endpoint->queue, kind, &responder->pool_pages[kind],
				  buffer);
}

void request_give_buffers(struct request *request)
{
	give_buffer(request->responder, POOL_ARGS, &request->args_buffer);
	give_buffer(request->responder, POOL_RESULTS, &request->results_buffer);
}

void request_free(struct request *request)
{
	const struct endpoint *endpoint = request->responder->endpoint;
	void (*const release)(void *context) = request->pub.release;
	void *const context = request->pub.context;

	request_give_buffers(request);
	message_of(request)->retiree.retire = NULL;
	port_give_message(endpoint->port, message_of(request));
	endpoint->queue->freed = true;
	if (release)
		release(context);
}

NOINLINE void request_discard(struct request *request, int status)
{
	struct responder *responder = request->responder;

	endpoint_trace(responder->endpoint, TRACE_REQUEST_DROP, 0, request->pub.xid,
		       (uint32_t)status, 0, 0);
	free(request->spill);
	request->spill = NULL;
	port_release_receive(responder->endpoint->port, request->receive);
	/* Counted until after the release callback, which may finish other requests. */
	request_free(request);
	responder->held--;
	if (responder->stopped)
		wind_down(responder);
}

static void note_wait(struct responder *responder, uint32_t index, uint32_t xid,
		      enum stall_cause cause)
{
	endpoint_count_stall(responder->endpoint, cause);
	endpoint_trace(responder->endpoint, TRACE_REQUEST_WAIT, index, xid, 0, 0, cause);
	task_stall(responder->endpoint->queue, &responder->resume);
}

static NOINLINE void wait_for(struct request *request, enum wait wait)
{
	list_append(&request->responder->waiting[wait], &request->node);
	note_wait(request->responder, request->receive, request->pub.xid,
		  wait == WAIT_SEND_QUEUE ? STALL_SEND_QUEUE : STALL_BUFFER);
}

void request_run(struct request *request, enum wait (*step)(struct request *), enum wait first)
{
	enum wait wait = first;

	if (unlikely(request->responder->endpoint->state != ENDPOINT_UP)) {
		request_discard(request, -ECONNRESET);
		return;
	}
	request->step = step;
	if (likely(list_empty(&request->responder->waiting[first])))
		wait = step(request);
	if (unlikely(wait != WAIT_NONE))
		wait_for(request, wait);
}

static struct arrival *parking_place(struct responder *responder, uint32_t offset)
{
	const uint32_t places = responder->endpoint->queue->engine->options.credits;

	return &responder->parking[(responder->first_parked + offset) % places];
}

void responder_park(struct responder *responder, struct arrival arrival)
{
	*parking_place(responder, responder->parked++) = arrival;
	note_wait(responder, arrival.receive, rpcrdma_load_u32(arrival.bytes), STALL_BUFFER);
}

static struct arrival unpark(struct responder *responder)
{
	const struct arrival oldest = *parking_place(responder, 0);

	responder->first_parked = (uint32_t)(parking_place(responder, 1) - responder->parking);
	responder->parked--;
	return oldest;
}

/* Returns whether any still wait. */
static bool resume_waiting(struct responder *responder, enum wait resource)
{
	struct list *waiting = &responder->waiting[resource];

	while (!list_empty(waiting) && responder->endpoint->state == ENDPOINT_UP) {
		struct request *request = CONTAINER_OF(list_pop(waiting), struct request, node);
		const enum wait wait = request->step(request);

		if (wait == resource) {
			list_prepend(waiting, &request->node);
			return true;
		}
		if (wait != WAIT_NONE)
			wait_for(request, wait);
	}
	return false;
}

static void resume(struct task *task)
{
	struct responder *responder = CONTAINER_OF(task, struct responder, resume);
	struct endpoint *endpoint = responder->endpoint;
	bool waits = false;

	for (enum wait resource = 0; resource < WAIT_COUNT; resource++)
		waits |= resume_waiting(responder, resource);
	while (responder->parked && list_empty(&responder->waiting[WAIT_RESULTS_POOL]) &&
	       endpoint->state == ENDPOINT_UP) {
		struct message *message = port_take_message(endpoint->port);

		if (!message)
			break;
		request_start(responder, message, unpark(responder));
	}
	if (waits || responder->parked)
		task_stall(endpoint->queue, &responder->resume);
}

static void discard_waiting(struct responder *responder, enum wait resource)
{
	while (!list_empty(&responder->waiting[resource]))
		request_discard(
			CONTAINER_OF(list_pop(&responder->waiting[resource]), struct request, node),
			-ECONNRESET);
}

static void lost(struct role *role, int status)
{
	struct responder *responder = CONTAINER_OF(role, struct responder, role);
	struct queue_port *port = responder->endpoint->port;

	(void)status;

	task_cancel(&responder->resume);
	for (; responder->parked; responder->held--) {
		const struct arrival arrival = unpark(responder);

		endpoint_trace(responder->endpoint, TRACE_REQUEST_DROP, 0,
			       rpcrdma_load_u32(arrival.bytes), (uint32_t)-ECONNRESET, 0, 0);
		port_release_receive(port, arrival.receive);
	}
	discard_waiting(responder, WAIT_ARGS_POOL);
	discard_waiting(responder, WAIT_RESULTS_POOL);
}

static void stopped(struct role *role)
{
	struct responder *responder = CONTAINER_OF(role, struct responder, role);

	/* Only now, since these may have been part of the way through a transfer. */
	discard_waiting(responder, WAIT_SEND_QUEUE);
	responder->stopped = true;
	wind_down(responder);
}

static void abandon(struct role *role)
{
	free_responder(CONTAINER_OF(role, struct responder, role));
}

static void prefetch(const struct role *role)
{
	prefetch_bytes(CONTAINER_OF(role, struct responder, role),
		       offsetof(struct responder, resume));
}

int responder_join(struct endpoint *endpoint, const struct rpcrdma_program *programs,
		   uint32_t count, uint32_t reverse_credits)
{
	const uint32_t grant = MAX(reverse_credits, 1);
	const uint32_t credits = endpoint->queue->engine->options.credits;
	struct responder *responder =
		calloc(1, sizeof(*responder) + credits * sizeof(struct arrival));
	int status;

	if (!responder)
		return fail(-ENOMEM, "out of memory for a connection");
	status = endpoint_admit(endpoint, grant);
	if (status) {
		free(responder);
		return status;
	}
	responder->endpoint = endpoint;
	responder->programs = programs;
	responder->programs_end = programs + count;
	responder->grant = grant;
	responder->settled = UINT64_MAX;
	responder->plenty = endpoint->port->count / 4;
	responder->reverse = reverse_credits;
	responder->role = (struct role){NULL, lost, stopped, abandon, prefetch};
	for (enum wait resource = 0; resource < WAIT_COUNT; resource++)
		list_init(&responder->waiting[resource]);
	task_init(&responder->resume, resume);
	endpoint->roles[ROLE_RESPONDER] = &responder->role;
	return 0;
}

struct rpcrdma_queue *rpcrdma_request_queue(const struct rpcrdma_request *request)
{
	return request_of(request)->responder->endpoint->queue;
}

const struct sockaddr *rpcrdma_request_peer(const struct rpcrdma_request *request)
{
	return (const struct sockaddr *)&request_of(request)->responder->endpoint->peer;
}

uint32_t rpcrdma_request_connection(const struct rpcrdma_request *request)
{
	return request_of(request)->responder->endpoint->id;
}
