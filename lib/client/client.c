/* SPDX-License-Identifier: BSD-3-Clause */
/* Opening and closing a client, and keeping it connected. */
#include "client/client.h"

#include <stdio.h>
#include <stdlib.h>
#include <sys/random.h>

enum {
	DEFAULT_TIMEOUT_MS = 30000,
	DEFAULT_MAX_SENDS = 8,
	MAX_CONNECTIONS = 64,
	MAX_BACKOFF_MS = 1000,
};

static void connect_missing(struct task *task)
{
	struct rpcrdma_client *client = CONTAINER_OF(task, struct rpcrdma_client, reconnect);

	while (client->connections < client->options.connections) {
		const int status = requester_connect(client);

		client->connections++;
		if (status) {
			queue_lacks_capacity(client->queue, 0, status);
			client_lost_connection(client, status, rpcrdma_last_error());
			return;
		}
	}
}

static void tell_owner(struct rpcrdma_client *client, int status)
{
	if (client->options.state_changed && !client->closing)
		client->options.state_changed(client, status, client->options.context);
}

void client_connected(struct rpcrdma_client *client)
{
	if (client->missed) {
		client->missed--;
		client->queue->reconnects++;
	}
	task_soon(client->queue, &client->pump);
	tell_owner(client, 0);
}

void client_lost_connection(struct rpcrdma_client *client, int status, const char *reason)
{
	client->connections--;
	/* The first try is at once. A reply, not a mere connection, resets the delay. */
	if (!client->closing && !client->reverse && !list_linked(&client->reconnect.node)) {
		task_at(client->queue, &client->reconnect,
			queue_after_ms(client->queue, client->backoff_ms));
		client->backoff_ms = MIN(MAX(2 * client->backoff_ms, 1), MAX_BACKOFF_MS);
	}
	if (!reason)
		return;
	client->losses++;
	client->status = status ? status : -ECONNRESET;
	snprintf(client->reason, sizeof(client->reason), "%s", reason);
	tell_owner(client, client->status);
}

static void evict(struct tenant *tenant)
{
	rpcrdma_client_close(CONTAINER_OF(tenant, struct rpcrdma_client, tenant));
}

static int settle_options(struct rpcrdma_client_options *options,
			  const struct rpcrdma_client_options *given)
{
	const int status = options_copy(options, sizeof(*options), given, "rpcrdma_client_options");

	if (status)
		return status;
	if (options->connections > MAX_CONNECTIONS)
		return fail(-EINVAL, "connections is %u; use 1 to %d, or more clients",
			    options->connections, MAX_CONNECTIONS);
	if (options->max_sends > UINT8_MAX)
		return fail(-EINVAL, "max_sends is %u; use 1 to %d", options->max_sends, UINT8_MAX);
	options->timeout_ms = options->timeout_ms ? options->timeout_ms : DEFAULT_TIMEOUT_MS;
	options->max_sends = options->max_sends ? options->max_sends : DEFAULT_MAX_SENDS;
	options->connections = MAX(options->connections, 1);
	return 0;
}

/* A server's reply cache must not mistake our calls for those of an earlier run. */
static uint32_t first_xid(const struct rpcrdma_engine *engine)
{
	uint32_t xid = engine->harness.first_xid;

	if (xid == 0 && getrandom(&xid, sizeof(xid), GRND_NONBLOCK) != sizeof(xid))
		xid = (uint32_t)clock_ticks();
	return xid;
}

int client_create(struct rpcrdma_queue *queue, const struct rpcrdma_client_options *given,
		  struct rpcrdma_client **created)
{
	struct rpcrdma_client_options options;
	struct rpcrdma_client *client;
	uint32_t buckets = 2;
	const int status = settle_options(&options, given);

	if (status)
		return status;
	if (queue->evicting)
		return fail(-ESHUTDOWN, "the queue is being destroyed");
	while (buckets < 2 * queue->engine->options.credits * options.connections)
		buckets *= 2;
	client = calloc(1, sizeof(*client) + buckets * sizeof(struct call *));
	if (!client)
		return fail(-ENOMEM, "out of memory for a client");
	client->queue = queue;
	client->options = options;
	client->bucket_mask = buckets - 1;
	client->next_xid = first_xid(queue->engine);
	client->last_waiting = &client->first_waiting;
	client->first_deadline = UINT64_MAX;
	client->tenant.evict = evict;
	list_init(&client->calls);
	list_init(&client->requesters);
	task_init(&client->pump, client_pump);
	task_init(&client->scan, client_scan);
	task_init(&client->reconnect, connect_missing);
	list_append(&queue->tenants, &client->tenant.node);
	queue->tenant_count++;
	*created = client;
	return 0;
}

void client_free(struct rpcrdma_client *client)
{
	task_cancel(&client->pump);
	task_cancel(&client->scan);
	task_cancel(&client->reconnect);
	list_unlink(&client->tenant.node);
	client->queue->tenant_count--;
	client->queue->freed = true; /* it may have had first claim on a pool */
	free(client->extension);
	free(client);
}

int rpcrdma_client_open(struct rpcrdma_queue *queue, const char *url,
			const struct rpcrdma_client_options *options,
			struct rpcrdma_client **client)
{
	struct address address;
	int status = address_parse(url, &address);

	if (status == 0)
		status = client_create(queue, options, client);
	if (status)
		return status;
	(*client)->address = address;
	(*client)->driver = queue->engine->harness.drivers[address.scheme]->name;
	task_soon(queue, &(*client)->reconnect);
	return 0;
}

int rpcrdma_client_wait(struct rpcrdma_client *client, uint32_t timeout_ms)
{
	struct rpcrdma_queue *queue = client->queue;
	const uint32_t losses = client->losses;
	int status = queue_may_block(queue);
	uint64_t deadline;

	queue_read_clock(queue);
	deadline = queue_after_ms(queue, timeout_ms);
	client->waiters++;
	while (status == 0 && client->usable_count < client->options.connections) {
		if (client->closing)
			status = fail(-ESHUTDOWN, "the client was closed");
		else if (client->losses != losses || (client->reverse && losses))
			status = fail(client->status, "%s", client->reason);
		else if (queue->trace.now > deadline)
			status = fail(-ETIMEDOUT, "no connection within %u ms", timeout_ms);
		else
			queue_make_progress(queue,
					    (int)MIN((deadline - queue->trace.now) /
								     queue->engine->ticks_per_ms +
							     1,
						     INT32_MAX));
	}
	client->waiters--;
	if (client->closing)
		client_scan_now(client);
	return status;
}

/* The scan ends the calls, and frees the client once nothing refers to it. */
void rpcrdma_client_close(struct rpcrdma_client *client)
{
	if (!client || client->closing)
		return;
	client->closing = true;
	client->backed_up = true;
	task_cancel(&client->reconnect);
	list_for_each(node, &client->requesters)
		requester_close(CONTAINER_OF(node, struct requester, node));
	client_scan_now(client);
}

const char *rpcrdma_client_error(const struct rpcrdma_client *client)
{
	return client->reason;
}

const char *rpcrdma_client_driver(const struct rpcrdma_client *client)
{
	return client->driver;
}
