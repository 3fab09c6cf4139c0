/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * The ends of calls that get no reply: deadlines, cancels, closing and lost endpoints.
 *
 * Submitting a call reads no clock and sets no timer. A scan soon after gives new calls their
 * deadlines, and looks at the others only when the earliest is due.
 */
#include "client/client.h"

enum {
	SCAN_MS = 1,
	CALLS_PER_SCAN_MS = 8192,  /* a longer list is scanned less often */
	CLIENTS_PER_SCAN_MS = 128, /* and so are more clients */
	CREDIT_PATIENCE_MS = 250,
};

/* Calls to complete once the lists are in order again, since callbacks may change them. */
struct finished {
	struct call *first;
	struct call **last;
	bool requeue; /* the waiting calls have changed */
};

/* All of a queue's clients keep to one beat, so that its timers are walked once for them all. */
void client_scan_soon(struct rpcrdma_client *client)
{
	struct rpcrdma_queue *queue = client->queue;
	const uint64_t beat =
		(SCAN_MS + queue->tenant_count / CLIENTS_PER_SCAN_MS) * queue->engine->ticks_per_ms;

	client->scan_due = true;
	task_at(queue, &client->scan, (queue->trace.now / beat + 1) * beat);
}

void client_scan_now(struct rpcrdma_client *client)
{
	client->first_deadline = 0;
	task_at(client->queue, &client->scan, 0);
}

void rpcrdma_call_cancel(struct rpcrdma_client *client, struct rpcrdma_call *call)
{
	if (call_of(call)->phase == CALL_IDLE)
		return;
	call_of(call)->cancelled = true;
	client_scan_now(client);
}

void call_fail(struct rpcrdma_client *client, struct call *call, int status)
{
	struct rpcrdma_call *pub = public_call(call);

	client_give_staging(client, &call->staging);
	pub->results = (struct rpcrdma_reader){0};
	pub->verifier = (struct rpcrdma_opaque_auth){0};
	trace_data(&client->queue->trace, TRACE_CALL_DONE, 0, 0, pub->xid, (uint32_t)status, 0, 0);
	call_complete(client->queue, call, status);
}

static void set_outcome(struct call *call, int status)
{
	call->phase = CALL_REVOKING;
	call->status = status;
	call->receive = NO_RECEIVE;
}

static void add_finished(struct finished *finished, struct call *call)
{
	call->next = NULL;
	*finished->last = call;
	finished->last = &call->next;
}

static void complete_finished(struct rpcrdma_client *client, const struct finished *finished)
{
	if (finished->requeue)
		client_requeue(client);
	for (struct call *call = finished->first, *next; call; call = next) {
		next = call->next;
		if (call->first_window == NO_WINDOW)
			call_fail(client, call, call->status);
		else
			call_conclude(call);
	}
}

static void leave_bucket(struct rpcrdma_client *client, struct call *call)
{
	struct call **place = &client->buckets[public_call(call)->xid & client->bucket_mask];

	while (*place != call)
		place = &(*place)->next;
	*place = call->next;
}

static void abandon(struct requester *requester, struct call *call)
{
	leave_bucket(requester->client, call);
	if (requester->abandoned_count == 0)
		requester->abandoned_since = requester->client->queue->trace.now;
	requester->abandoned[requester->abandoned_count++] = public_call(call)->xid;
	if (call->first_window != NO_WINDOW)
		requester_retire(requester);
	if (requester->retiring)
		task_soon(requester->client->queue, &requester->client->pump);
}

/* Why a call that is waiting or sent must end now, or 0. */
static int reason_to_end(struct rpcrdma_client *client, struct call *call)
{
	const bool never_sent = call->phase == CALL_WAITING && call->sends == 0;

	if (call->cancelled || client->closing)
		return -ECANCELED;
	if (client->reverse && !client->usable)
		return never_sent ? -ENOTCONN : -ECONNRESET;
	if (call->deadline > client->queue->trace.now)
		return 0;
	trace_rare(&client->queue->trace, TRACE_DEADLINE_ERR,
		   call->phase == CALL_SENT ? call->requester->endpoint->id : 0, 0,
		   public_call(call)->xid, 0, 0, 0);
	return never_sent && !client->usable ? -ENOTCONN : -ETIMEDOUT;
}

/* Returns when the call next needs looking at. */
static uint64_t examine(struct rpcrdma_client *client, struct call *call, struct finished *finished)
{
	if (call->phase == CALL_INVALIDATING ||
	    (call->phase != CALL_WAITING && call->requester->endpoint->state != ENDPOINT_UP))
		return UINT64_MAX; /* a completion or calls_settle() will see to it */
	if (call->phase != CALL_REVOKING) {
		const int status = reason_to_end(client, call);

		if (status == 0)
			return call->deadline;
		if (call->phase == CALL_SENT)
			abandon(call->requester, call);
		else
			finished->requeue = true;
		set_outcome(call, status);
	}
	if (call->first_window != NO_WINDOW && !keys_revoke(call->requester, call))
		return client->queue->trace.now;
	add_finished(finished, call);
	return UINT64_MAX;
}

static void examine_all(struct rpcrdma_client *client)
{
	struct finished finished = {NULL, &finished.first, false};
	uint64_t first_deadline = UINT64_MAX;
	uint32_t count = 0;

	list_for_each(node, &client->calls) {
		const uint64_t due =
			examine(client, CONTAINER_OF(node, struct call, node), &finished);

		first_deadline = MIN(first_deadline, due);
		count++;
	}
	client->first_deadline = MAX(
		first_deadline, queue_after_ms(client->queue, SCAN_MS + count / CALLS_PER_SCAN_MS));
	complete_finished(client, &finished);
}

static void stamp_new_calls(struct rpcrdma_client *client)
{
	for (struct list *node = client->calls.prev; node != &client->calls; node = node->prev) {
		struct call *call = CONTAINER_OF(node, struct call, node);
		const uint32_t timeout_ms = public_call(call)->timeout_ms;

		if (call->deadline)
			return;
		call->deadline = queue_after_ms(
			client->queue, timeout_ms ? timeout_ms : client->options.timeout_ms);
		client->first_deadline = MIN(client->first_deadline, call->deadline);
	}
}

/* Replaces a connection whose credits are mostly held by calls that will get no reply. */
static void review_credits(struct rpcrdma_client *client, struct requester *requester)
{
	const uint64_t due = requester->abandoned_since +
			     CREDIT_PATIENCE_MS * client->queue->engine->ticks_per_ms;

	if (list_empty(&client->calls))
		requester_return_credits(requester);
	if (!client->first_waiting || requester->abandoned_count == 0 ||
	    requester->in_flight < requester->allowed ||
	    2 * requester->abandoned_count < requester->in_flight)
		return;
	if (client->queue->trace.now >= due)
		requester_retire(requester);
	else
		task_at(client->queue, &client->scan, due);
}

static bool free_if_closed(struct rpcrdma_client *client)
{
	if (!client->closing || !list_empty(&client->calls) || client->waiters)
		return false;
	if (client->reverse && !list_empty(&client->requesters)) {
		struct requester *requester =
			CONTAINER_OF(client->requesters.next, struct requester, node);

		/* Late replies still need their Receives, and their credits are still taken. */
		if (requester->in_flight == 0)
			requester_leave(requester);
	}
	if (!list_empty(&client->requesters))
		return false;
	client_free(client);
	return true;
}

void client_scan(struct task *task)
{
	struct rpcrdma_client *client = CONTAINER_OF(task, struct rpcrdma_client, scan);

	client->scan_due = false;
	queue_read_clock(client->queue); /* a call submitted in this pass must not start early */
	stamp_new_calls(client);
	if (client->first_deadline <= client->queue->trace.now)
		examine_all(client);
	if (free_if_closed(client))
		return;
	list_for_each(node, &client->requesters) {
		struct requester *requester = CONTAINER_OF(node, struct requester, node);

		if (requester->next_usable)
			review_credits(client, requester);
	}
	if (client->first_waiting)
		task_soon(client->queue, &client->pump);
	if (client->first_deadline != UINT64_MAX)
		task_at(client->queue, &client->scan, client->first_deadline);
}

/* Only a call that never left, or that is safe to repeat, is sent again. */
static void settle_sent(struct requester *requester, struct call *call)
{
	struct rpcrdma_client *client = requester->client;
	const struct endpoint *endpoint = requester->endpoint;
	const struct rpcrdma_call *pub = public_call(call);
	const bool left = call->sequence < endpoint->posted;

	leave_bucket(client, call);
	call->sends += left;
	if (call->cancelled || client->closing) {
		set_outcome(call, -ECANCELED);
	} else if (left && (!(pub->flags & RPCRDMA_IDEMPOTENT) || client->reverse ||
			    call->sends >= client->options.max_sends)) {
		endpoint_trace_rare(endpoint, TRACE_CALL_LOST_ERR, 0, pub->xid, call->sends, 0);
		set_outcome(call, -ECONNRESET);
	} else {
		endpoint_trace(endpoint, TRACE_CALL_RESEND, 0, pub->xid, call->sends, 0, 0);
		keys_release(requester, call);
		client_give_staging(client, &call->staging);
		call->sinks_offered = 0;
		call->phase = CALL_WAITING;
	}
}

void calls_settle(struct requester *requester, bool stopped)
{
	struct rpcrdma_client *client = requester->client;
	struct finished finished = {NULL, &finished.first, false};

	list_for_each(node, &client->calls) {
		struct call *call = CONTAINER_OF(node, struct call, node);

		if (call->phase == CALL_WAITING || call->requester != requester ||
		    (call->first_window != NO_WINDOW && !stopped))
			continue;
		if (call->phase == CALL_SENT)
			settle_sent(requester, call);
		if (call->phase == CALL_WAITING)
			finished.requeue = true;
		else
			add_finished(&finished, call);
	}
	client_scan_now(client); /* the scan skipped these calls while the endpoint was down */
	complete_finished(client, &finished);
}
