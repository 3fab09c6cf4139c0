/* SPDX-License-Identifier: BSD-3-Clause */
/* From a completion's id to the Receive buffer or the send queue entries that it stands for. */
#include "core/endpoint.h"

enum {
	POLL_BURST = 32,
	/* With more than this many, an endpoint has probably left the cache by its next turn. */
	MANY_ENDPOINTS = 64,
};

static COLD void count_stale(const struct queue_port *port, const struct completion *completion)
{
	trace_rare(&port->queue->trace, TRACE_STALE_WC_ERR, 0, (uint32_t)completion->id, 0, 0, 0,
		   0);
}

static const char *failure_cause(enum completion_status status)
{
	switch (status) {
	case COMPLETION_FLUSHED:
		return "the connection broke";
	case COMPLETION_LOCAL_LENGTH:
		return "the peer sent more than the inline size";
	case COMPLETION_REMOTE_INVALID_REQUEST:
	case COMPLETION_REMOTE_ACCESS:
		return "the peer refused a work request, perhaps for a call that it has cancelled";
	case COMPLETION_RETRIES:
		return "the peer does not acknowledge; check its host and the network";
	case COMPLETION_RNR_RETRIES:
		return "the peer had no Receive posted";
	default:
		return "a work request failed";
	}
}

/* @endpoint is NULL if its link has left. */
static COLD void handle_failure(const struct queue_port *port, struct endpoint *endpoint,
				const struct completion *completion)
{
	struct trace *trace = &port->queue->trace;
	const uint32_t connection = endpoint ? endpoint->id : 0;
	const uint32_t cid = (uint32_t)completion->id;

	if (completion->status == COMPLETION_FLUSHED || !endpoint)
		trace_data(trace, TRACE_WC_FLUSH, connection, cid, 0, completion->status,
			   completion->vendor_error, 0);
	else
		trace_rare(trace, TRACE_WC_ERR, connection, cid, 0, completion->status,
			   completion->vendor_error, 0);
	if (endpoint)
		endpoint_detach(endpoint, fail(-ECONNRESET, "%s: cq.id=%u cid=%u status=%u/0x%x",
					       failure_cause(completion->status), port->queue->id,
					       cid, completion->status, completion->vendor_error));
}

static ALWAYS_INLINE void handle_receive(struct queue_port *port, uint32_t index,
					 const struct completion *completion)
{
	struct endpoint *endpoint = completion->link ? completion->link->owner : NULL;

	if (unlikely(port->holders[index] != RECEIVE_POSTED)) {
		count_stale(port, completion);
		return;
	}
	port->holders[index] = 1;
	if (unlikely(completion->status != COMPLETION_SUCCESS)) {
		handle_failure(port, endpoint, completion);
	} else if (likely(endpoint && endpoint->state == ENDPOINT_UP)) {
		endpoint->counters.bytes_received += completion->len;
		endpoint->receive(endpoint, completion);
	}
	port_release_receive(port, index);
}

static NOINLINE void handle_send(const struct queue_port *port, const struct completion *completion)
{
	const uint32_t cid = (uint32_t)completion->id;
	struct endpoint *endpoint = port->queue->slots[cid >> SLOT_SHIFT].endpoint;
	uint32_t count;

	if (unlikely(!endpoint || completion->id >> 32 != port->queue->id)) {
		count_stale(port, completion);
		return;
	}
	if (unlikely(endpoint->state != ENDPOINT_UP))
		return; /* all its work is retired once its link has stopped */
	count = (uint16_t)(cid - endpoint->retired) + 1U;
	if (unlikely(count > endpoint->posted - endpoint->retired)) {
		count_stale(port, completion);
	} else if (unlikely(completion->status != COMPLETION_SUCCESS)) {
		handle_failure(port, endpoint, completion);
	} else {
		endpoint_trace(endpoint, TRACE_WC_SEND, cid, 0, COMPLETION_SUCCESS, 0, count);
		endpoint_retire(endpoint, count, true);
	}
}

/* Each loop's misses overlap, where handling the burst would meet them one by one. */
static NOINLINE void prefetch_burst(const struct completion *burst, uint32_t count)
{
	const struct endpoint *endpoints[POLL_BURST];
	const struct link *previous = NULL;
	uint32_t found = 0;

	for (const struct completion *completion = burst; completion < burst + count;
	     completion++) {
		if ((uint32_t)completion->id >> SLOT_SHIFT || !completion->link ||
		    completion->link == previous)
			continue;
		previous = completion->link;
		endpoints[found++] = previous->owner;
		prefetch_bytes(previous->owner, offsetof(struct endpoint, status));
	}
	for (uint32_t i = 0; i < found; i++) {
		const struct endpoint *endpoint = endpoints[i];

		__builtin_prefetch(endpoint->pending_end);
		__builtin_prefetch(&endpoint->retirees[endpoint->queued & endpoint->ring_mask]);
		for (enum role_kind kind = 0; kind < ROLE_COUNT; kind++)
			if (endpoint->roles[kind])
				endpoint->roles[kind]->prefetch(endpoint->roles[kind]);
	}
}

static NOINLINE void handle_burst(struct queue_port *port, const struct completion *completion,
				  uint32_t count)
{
	const struct completion *const end = completion + count;
	const uint64_t first_receive = work_id(port->queue->id, 0);

	queue_refresh_clock(port->queue); /* the doorbells before this may have taken any time */
	if (unlikely(port->endpoint_count > MANY_ENDPOINTS))
		prefetch_burst(completion, count);
	do {
		const uint64_t index = completion->id - first_receive;

		if (likely(index < port->count))
			handle_receive(port, (uint32_t)index, completion);
		else
			handle_send(port, completion);
	} while (++completion < end);
	/* Not only before a Send: some messages get no answer. */
	port_keep_promises(port);
}

uint32_t port_poll(struct queue_port *port)
{
	struct completion burst[POLL_BURST];
	const uint32_t count = port->ops->poll(port->port, burst, POLL_BURST);

	if (count)
		handle_burst(port, burst, count);
	return count;
}

void port_drain(struct queue_port *port)
{
	for (uint32_t bursts = 0; bursts < port->count && port_poll(port);)
		bursts++;
}
