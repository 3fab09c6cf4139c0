/* SPDX-License-Identifier: BSD-3-Clause */
/* Taking calls in, and sending them as credits and buffers allow. */
#include "client/client.h"
#include "client/shortcuts.h"

/* Tries each connection in turn. Returns as call_marshal() does. */
static int send_somewhere(struct rpcrdma_client *client, struct call *call,
			  const struct call_outline *outline)
{
	int cause = STALL_CONNECTION;

	for (uint32_t tries = client->usable_count; tries; tries--) {
		struct requester *requester = client->usable;
		const int result = requester_has_credit(requester)
					   ? call_marshal(requester, call, outline)
					   : STALL_CREDIT;

		if (result <= STALL_NONE)
			return result;
		cause = MAX(cause, result); /* the later causes need the pump to be woken */
		client->usable = requester->next_usable;
	}
	return cause;
}

static void stall(struct rpcrdma_client *client, enum stall_cause cause)
{
	client->stall = cause;
	if (cause == STALL_SEND_QUEUE || cause == STALL_BUFFER)
		task_stall(client->queue, &client->pump);
}

static void line_up(struct rpcrdma_client *client, struct call *call)
{
	call->next = NULL;
	*client->last_waiting = call;
	client->last_waiting = &call->next;
	client->backed_up = true;
}

static void wait_in_line(struct rpcrdma_client *client, struct call *call)
{
	const struct rpcrdma_call *pub = public_call(call);
	struct endpoint *endpoint = client->usable ? client->usable->endpoint : NULL;

	call->phase = CALL_WAITING;
	line_up(client, call);
	if (endpoint)
		endpoint_count_stall(endpoint, client->stall);
	trace_data(&client->queue->trace, TRACE_CALL_WAIT, endpoint ? endpoint->id : 0, 0, pub->xid,
		   pub->program, trace_procedure(pub->version, pub->procedure), client->stall);
}

static NOINLINE int submit_any(struct rpcrdma_client *client, struct call *call)
{
	struct call_outline outline;
	int result = client->closing ? fail(-ESHUTDOWN, "the client is closing")
				     : call_check(client, public_call(call), &outline);

	if (result)
		return result;
	if (!client->first_waiting) {
		result = send_somewhere(client, call, &outline);
		if (result <= STALL_NONE)
			return result;
		stall(client, (enum stall_cause)result);
	}
	wait_in_line(client, call);
	if (client->reverse && !client->usable)
		client_scan_now(client);
	return 0;
}

static ALWAYS_INLINE int submit(struct rpcrdma_client *client, struct rpcrdma_call *pub,
				bool wants_write_chunks)
{
	struct call *call = call_of(pub);

	if (unlikely(call->phase != CALL_IDLE))
		return fail(-EBUSY,
			    "the call is in progress, or was not zeroed before its first use");
	if (unlikely(!pub->done))
		return fail(-EINVAL, "the call has no done callback");
	pub->xid = client->next_xid++;
	call->deadline = 0;
	call->sends = 0;
	call->cancelled = false;
	call->wants_write_chunks = wants_write_chunks;
	call->sinks_offered = 0;
	call->items_taken = 0;
	call->next_sink = 0;
	call->first_window = NO_WINDOW;
	queue_refresh_clock(client->queue);

	if (unlikely(client->backed_up || !send_by_short_cut(client, call))) {
		const int status = submit_any(client, call);

		if (status)
			return status;
	}
	list_append(&client->calls, &call->node);
	if (unlikely(!client->scan_due))
		client_scan_soon(client);
	return 0;
}

int rpcrdma_call_submit(struct rpcrdma_client *client, struct rpcrdma_call *call)
{
	return submit(client, call, false);
}

int call_submit_direct(struct rpcrdma_client *client, struct rpcrdma_call *call)
{
	return submit(client, call, true);
}

void client_requeue(struct rpcrdma_client *client)
{
	client->first_waiting = NULL;
	client->last_waiting = &client->first_waiting;
	list_for_each(node, &client->calls) {
		struct call *call = CONTAINER_OF(node, struct call, node);

		if (call->phase == CALL_WAITING)
			line_up(client, call);
	}
	client->queue->freed = true; /* the call that had first claim on a pool may have gone */
	task_soon(client->queue, &client->pump);
}

static int send_again(struct rpcrdma_client *client, struct call *call)
{
	struct call_outline outline;
	int status;

	if (send_by_short_cut(client, call))
		return STALL_NONE;
	status = call_check(client, public_call(call), &outline);
	return status ? status : send_somewhere(client, call, &outline);
}

static void send_waiting(struct rpcrdma_client *client)
{
	while (client->first_waiting && !client->closing) {
		struct call *call = client->first_waiting;
		struct call *next = call->next;
		const int result = call->cancelled ? -ECANCELED : send_again(client, call);

		if (result > STALL_NONE) {
			stall(client, (enum stall_cause)result);
			return;
		}
		client->first_waiting = next;
		if (!next)
			client->last_waiting = &client->first_waiting;
		if (result)
			call_fail(client, call, result);
	}
}

/* Invalidations go before new calls, since they give back credits and windows. */
static void resume_invalidations(struct rpcrdma_client *client)
{
	client->invalidations_wait = false;
	list_for_each(node, &client->calls) {
		struct call *call = CONTAINER_OF(node, struct call, node);

		if (call->phase == CALL_INVALIDATING)
			keys_invalidate(call->requester, call);
	}
}

/* Returns whether any are left. */
static bool close_retired(struct rpcrdma_client *client)
{
	bool left = false;

	list_for_each(node, &client->requesters) {
		const struct requester *requester = CONTAINER_OF(node, struct requester, node);

		if (!requester->retiring || requester->endpoint->state != ENDPOINT_UP)
			continue;
		if (requester->in_flight == requester->abandoned_count)
			endpoint_detach(requester->endpoint, 0);
		else
			left = true;
	}
	return left;
}

void client_pump(struct task *task)
{
	struct rpcrdma_client *client = CONTAINER_OF(task, struct rpcrdma_client, pump);
	const bool retiring = close_retired(client);

	if (client->invalidations_wait)
		resume_invalidations(client);
	send_waiting(client);
	client->backed_up = client->first_waiting || retiring || client->closing;
	if (client->closing && client->reverse && list_empty(&client->calls))
		client_scan_now(client); /* that may have been the last reply due */
}
