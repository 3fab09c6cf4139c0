/* SPDX-License-Identifier: BSD-3-Clause */
/* Both roles on one endpoint (RFC 8167). Each keeps its own credits and XIDs. */
#include <stdlib.h>

#include <rpcrdma/backchannel.h>

#include "client/client.h"
#include "server/server.h"

struct reverse_service {
	struct client_extension extension;
	uint32_t credits;
	uint32_t program_count;
	struct rpcrdma_program programs[];
};

/* Only the RPC message tells the direction. Without one, it is the forward direction's (4.1). */
static enum role_kind addressee(const struct endpoint *endpoint, uint8_t *bytes, uint32_t len)
{
	const enum role_kind forward = endpoint->control.listener ? ROLE_RESPONDER : ROLE_REQUESTER;
	uint32_t rpc_at = TRANSPORT_PLAIN_SIZE;

	if (!transport_is_plain(bytes, len, 8)) {
		struct transport_header header;

		if (transport_decode(bytes, len, &header) != TRANSPORT_SOUND)
			return forward;
		if (header.proc == RDMA_ERROR)
			return ROLE_REQUESTER;
		/* Only calls have Read chunks. */
		if (header.read_count)
			return ROLE_RESPONDER;
		if (header.proc != RDMA_MSG || len - header.size < 8)
			return forward;
		rpc_at = header.size;
	}
	return rpcrdma_load_u32(bytes + rpc_at + 4) == RPC_REPLY ? ROLE_REQUESTER : ROLE_RESPONDER;
}

static void handle_either(struct endpoint *endpoint, const struct completion *completion,
			  uint8_t *bytes, uint32_t len)
{
	/* Only a reply may invalidate one of our keys; the requester deals with anything else. */
	if (addressee(endpoint, bytes, len) == ROLE_RESPONDER &&
	    (!completion->invalidated || endpoint->control.listener))
		responder_handle(endpoint, completion, bytes, len);
	else if (endpoint->roles[ROLE_REQUESTER])
		requester_handle(endpoint, completion, bytes, len);
	else
		endpoint_count_garbage(endpoint, (uint32_t)completion->id, len);
}

static void receive_either(struct endpoint *endpoint, const struct completion *completion)
{
	pack_unpack(endpoint, completion, handle_either);
}

static int serve_endpoint(struct client_extension *extension, struct endpoint *endpoint)
{
	const struct reverse_service *service =
		CONTAINER_OF(extension, struct reverse_service, extension);
	const int status = responder_join(endpoint, service->programs, service->program_count,
					  service->credits);

	if (status)
		return status;
	endpoint->receive = receive_either;
	if (!port_keep_promises(endpoint->port))
		return fail(-ENOBUFS, "cannot post the Receives for reverse calls");
	return 0;
}

int rpcrdma_backchannel_serve(struct rpcrdma_client *client, const struct rpcrdma_program *programs,
			      uint32_t count, uint32_t credits)
{
	const uint32_t max_credits = client->queue->engine->options.credits;
	struct reverse_service *service;
	int status = programs_check(programs, count);

	if (status)
		return status;
	if (client->extension || client->reverse)
		return fail(-EEXIST, "this client's connection carries calls both ways already");
	if (credits == 0 || credits > max_credits)
		return fail(-EINVAL, "the backchannel's credits are %u; use 1 to %u", credits,
			    max_credits);
	service = malloc(sizeof(*service) + count * sizeof(*programs));
	if (!service)
		return fail(-ENOMEM, "out of memory for a backchannel");
	*service = (struct reverse_service){{serve_endpoint}, credits, count};
	memcpy(service->programs, programs, count * sizeof(*programs));
	client->extension = &service->extension;

	list_for_each(node, &client->requesters) {
		struct endpoint *endpoint = CONTAINER_OF(node, struct requester, node)->endpoint;

		/* One that cannot is replaced, and its successor tries again. */
		status = endpoint->state == ENDPOINT_UP
				 ? serve_endpoint(client->extension, endpoint)
				 : 0;
		if (status)
			endpoint_detach(endpoint, status);
	}
	return 0;
}

int rpcrdma_backchannel_open(const struct rpcrdma_request *request,
			     const struct rpcrdma_client_options *options,
			     struct rpcrdma_client **opened)
{
	struct endpoint *endpoint = request_of(request)->responder->endpoint;
	struct rpcrdma_client *client;
	int status;

	if (endpoint->state != ENDPOINT_UP)
		return fail(-ENOTCONN, "the request's connection is gone");
	if (endpoint->roles[ROLE_REQUESTER])
		return fail(-EEXIST, "the request's connection has a client already");
	status = client_create(endpoint->queue, options, &client);
	if (status)
		return status;
	client->reverse = true;
	client->options.connections = 1;
	client->driver = endpoint->ops->name;
	status = requester_join(client, endpoint);
	if (status) {
		client_free(client);
		return status;
	}
	endpoint->receive = receive_either;
	*opened = client;
	return 0;
}
