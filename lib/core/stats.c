/* SPDX-License-Identifier: BSD-3-Clause */
/* Snapshots of a queue's counters. The data path counts per endpoint only. */
#include <string.h>

#include "core/endpoint.h"

void counters_add(struct rpcrdma_counters *sum, const struct rpcrdma_counters *more)
{
#define ADD(name) sum->name += more->name;
	RPCRDMA_COUNTERS(ADD)
#undef ADD
}

void rpcrdma_queue_stats(const struct rpcrdma_queue *queue, struct rpcrdma_queue_stats *stats)
{
	struct rpcrdma_queue_stats all = {
		.size = MIN(stats->size, sizeof(all)),
		.total_ticks = engine_now(queue->engine) - queue->created_at,
		.busy_ticks = queue->busy_ticks,
		.sleeps = queue->sleeps,
		.reconnects = queue->reconnects,
		.errors = trace_count(&queue->trace, "*_err"),

		.pool_bytes_in_use = queue->pool_pages_taken * POOL_PAGE,
		.counters = queue->past,
	};

	list_for_each(node, &queue->endpoints)
		counters_add(&all.counters, &CONTAINER_OF(node, struct endpoint, node)->counters);
	for (const struct queue_port *port = queue->ports; port; port = port->next) {
		uint32_t posted = 0;

		all.connections += port->endpoint_count;
		all.credits += port->promised;
		all.messages_in_use += port->messages_in_use;
		for (uint32_t i = 0; i < port->count; i++)
			posted += port->holders[i] == RECEIVE_POSTED;
		all.receives_posted += posted;
		all.receives_held += port->count - port->free_receive_count - posted;
	}
	memcpy(stats, &all, all.size);
}

void rpcrdma_queue_connections(const struct rpcrdma_queue *queue,
			       void (*visit)(const struct rpcrdma_connection_stats *,
					     void *context),
			       void *context)
{
	list_for_each(node, &queue->endpoints) {
		const struct endpoint *endpoint = CONTAINER_OF(node, struct endpoint, node);
		const bool accepted = endpoint->control.listener;

		if (endpoint->state != ENDPOINT_UP)
			continue;
		visit(
			&(struct rpcrdma_connection_stats){
				.id = endpoint->id,
				.accepted = accepted,
				.remote_invalidation = accepted && endpoint->peer_invalidates,
				.driver = endpoint->ops->name,
				.device = endpoint->device_name,
				.peer = endpoint->peer_name,
				.send_inline = endpoint->send_inline,
				.receive_inline = endpoint->receive_inline,
				.credits = endpoint->promised,
				.keys = endpoint->keys,
				.counters = &endpoint->counters,
			},
			context);
	}
}
