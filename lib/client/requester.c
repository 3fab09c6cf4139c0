/* SPDX-License-Identifier: BSD-3-Clause */
/* A client's state on one endpoint: its place in the rotation, and its credits (RFC 8166 3.3.1). */
#include <stdlib.h>

#include "client/client.h"

static void start_using(struct requester *requester)
{
	struct rpcrdma_client *client = requester->client;

	if (client->usable) {
		requester->next_usable = client->usable->next_usable;
		client->usable->next_usable = requester;
	} else {
		client->usable = requester->next_usable = requester;
	}
	client->usable_count++;
}

static void stop_using(struct requester *requester)
{
	struct rpcrdma_client *client = requester->client;
	struct requester *before = requester;

	if (!requester->next_usable)
		return;
	while (before->next_usable != requester)
		before = before->next_usable;
	before->next_usable = requester->next_usable;
	client->usable = before == requester ? NULL : before->next_usable;
	requester->next_usable = NULL;
	client->usable_count--;
	client->missed++;
}

static void update_allowed(struct requester *requester)
{
	/* One credit until the first reply; a grant of 0 is forbidden, and taken as 1. */
	const uint32_t granted =
		requester->granted > UINT32_MAX ? 1 : MAX((uint32_t)requester->granted, 1);

	requester->limit = MIN(granted, requester->credits);
	requester->allowed = MIN(requester->limit, requester->promised);
}

void requester_regrant(struct requester *requester, uint32_t granted)
{
	requester->granted = granted;
	requester->client->backoff_ms = 0;
	update_allowed(requester);
}

bool requester_has_credit(struct requester *requester)
{
	if (requester->in_flight < requester->allowed)
		return true;
	if (requester->in_flight >= requester->limit ||
	    port_room_to_grow(requester->endpoint->port) == 0)
		return false;
	endpoint_promise(requester->endpoint, 1);
	requester->promised++;
	update_allowed(requester);
	return true;
}

static void keep_promises(struct requester *requester, uint32_t kept)
{
	if (requester->promised <= kept)
		return;
	endpoint_withdraw_promise(requester->endpoint, requester->promised - kept);
	requester->promised = kept;
	update_allowed(requester);
}

void requester_return_credits(struct requester *requester)
{
	keep_promises(requester, MAX(requester->in_flight, 1));
}

/* Sizes everything from the link. */
static int equip(struct requester *requester)
{
	const struct endpoint *endpoint = requester->endpoint;
	const struct link *link = endpoint->link;
	const uint32_t below_chunk = (link->chunk_worthwhile - 1) & ~3U;
	const uint32_t call_headers = TRANSPORT_PLAIN_SIZE + RPC_CALL_SIZE;
	const uint32_t reply_headers = TRANSPORT_PLAIN_SIZE + RPC_REPLY_SIZE;
	int status;

	requester->credits = endpoint->queue->engine->options.credits;
	requester->granted = UINT64_MAX;
	requester->small_call = call_headers + MIN(endpoint->small_max - call_headers, below_chunk);
	requester->small_reply = MIN(endpoint->receive_inline - reply_headers, below_chunk);
	requester->simple_least =
		MIN(link->chunk_worthwhile, MAX(endpoint->send_inline, endpoint->receive_inline));
	if (link->window_count)
		requester->simple_most =
			endpoint->queue->engine->options.max_message - endpoint->send_inline;
	requester->free_window = NO_WINDOW;
	requester->windows_left = link->window_count;
	requester->windows = malloc(MAX(link->window_count, 1) * sizeof(struct window));
	requester->abandoned = malloc(requester->credits * sizeof(*requester->abandoned));
	if (!requester->windows || !requester->abandoned)
		return fail(-ENOMEM, "out of memory for a connection");
	status = endpoint_admit(requester->endpoint, 1);
	if (status)
		return status;
	requester->promised = 1;
	update_allowed(requester);
	return 0;
}

static int connected(struct role *role)
{
	struct requester *requester = CONTAINER_OF(role, struct requester, role);
	struct client_extension *extension = requester->client->extension;
	int status = equip(requester);

	if (status == 0 && extension)
		status = extension->connected(extension, requester->endpoint);
	if (status)
		return status;
	start_using(requester);
	client_connected(requester->client);
	return 0;
}

static void lost(struct role *role, int status)
{
	struct requester *requester = CONTAINER_OF(role, struct requester, role);

	stop_using(requester);
	if (!requester->retiring)
		client_lost_connection(requester->client, status, requester->endpoint->reason);
	requester->retiring = true;
	calls_settle(requester, false);
}

void requester_leave(struct requester *requester)
{
	keep_promises(requester, 0);
	list_unlink(&requester->node);
	endpoint_remove_role(requester->endpoint, ROLE_REQUESTER);
	free(requester->windows);
	free(requester->abandoned);
	free(requester);
}

static void stopped(struct role *role)
{
	struct requester *requester = CONTAINER_OF(role, struct requester, role);
	struct rpcrdma_client *client = requester->client;

	calls_settle(requester, true);
	requester_leave(requester);
	if (client->closing)
		client_scan_now(client);
}

/* Replies mostly come in the order of their calls. */
static void prefetch(const struct role *role)
{
	const struct requester *requester = CONTAINER_OF(role, struct requester, role);
	const struct rpcrdma_client *client = requester->client;

	prefetch_bytes(requester, offsetof(struct requester, abandoned));
	__builtin_prefetch(&client->buckets[client->next_xid & client->bucket_mask]);
	/* With what follows it, which is usually its lists. */
	if (!list_empty(&client->calls))
		prefetch_bytes(public_call(CONTAINER_OF(client->calls.next, struct call, node)),
			       2 * sizeof(struct rpcrdma_call));
}

static struct requester *requester_alloc(struct rpcrdma_client *client)
{
	struct requester *requester = calloc(1, sizeof(*requester));

	if (requester) {
		requester->client = client;
		requester->role = (struct role){connected, lost, stopped, NULL, prefetch};
	}
	return requester;
}

int requester_connect(struct rpcrdma_client *client)
{
	struct requester *requester = requester_alloc(client);

	if (requester)
		requester->endpoint = endpoint_connect(client->queue, &client->address,
						       &requester->role, requester_receive);
	if (!requester || !requester->endpoint) {
		free(requester);
		return fail(-ENOMEM, "out of memory for a connection");
	}
	list_append(&client->requesters, &requester->node);
	return 0;
}

int requester_join(struct rpcrdma_client *client, struct endpoint *endpoint)
{
	struct requester *requester = requester_alloc(client);
	int status;

	if (!requester)
		return fail(-ENOMEM, "out of memory for a connection");
	requester->endpoint = endpoint;
	endpoint->roles[ROLE_REQUESTER] = &requester->role;
	list_append(&client->requesters, &requester->node);
	status = equip(requester);
	if (status) {
		requester_leave(requester);
		return status;
	}
	client->connections++;
	start_using(requester);
	return 0;
}

void requester_close(struct requester *requester)
{
	stop_using(requester);
	if (!requester->client->reverse)
		endpoint_detach(requester->endpoint, 0);
}

/*
 * The server will trip over a key that we revoked early, and credits that it never returns are gone
 * for good. Either way new calls need a new connection, while the rest finish on this one.
 */
void requester_retire(struct requester *requester)
{
	struct rpcrdma_client *client = requester->client;

	if (requester->retiring || client->reverse)
		return;
	requester->retiring = true;
	stop_using(requester);
	client_lost_connection(client, 0, NULL);
	client->backed_up = true;
	task_soon(client->queue, &client->pump);
}
