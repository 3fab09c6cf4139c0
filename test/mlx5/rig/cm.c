/* SPDX-License-Identifier: BSD-3-Clause */
/* Answers librdmacm's commands, with both ends of every connection in this process. */
#include <errno.h>
#include <netinet/in.h>
#include <string.h>

#include <rdma/ib_user_ioctl_verbs.h>
#include <rdma/rdma_user_cm.h>

#include "nic.h"

/* Numbered as in rdma_cma.h, which cannot share a file with the kernel's header. */
enum cm_event {
	ADDR_RESOLVED = 0,
	ADDR_ERROR = 1,
	ROUTE_RESOLVED = 2,
	CONNECT_REQUEST = 4,
	CONNECT_RESPONSE = 5,
	REJECTED = 8,
	ESTABLISHED = 9,
	DISCONNECTED = 10,
};

enum {
	REJECT_NO_SERVICE = 8,
	REJECT_BY_CONSUMER = 28,
	REQUEST_PRIVATE_SIZE = 56, /* the fabric always delivers whole fields */
	RESPONSE_PRIVATE_SIZE = 196,
	FIRST_FREE_PORT = 32768,
};

enum id_state {
	ID_IDLE,
	ID_LISTENING,
	ID_CONNECTING, /* the active end, until it has the response */
	ID_REQUESTED,  /* the passive end, until it accepts */
	ID_CONNECTED,
	ID_CLOSED,
};

/* Port and family lie at the same offsets in an IPv4 address. */
typedef struct sockaddr_in6 address_t;

struct id {
	struct object object;
	uint64_t uid;
	struct event_source events;
	enum id_state state;
	bool owns_port;
	address_t local;
	address_t remote;
	struct id *peer;
	struct rdma_ucm_conn_param peer_param;
};

#define REPLY(request) ((void *)(uintptr_t)(request)->response)

static bool is_wildcard(const address_t *address)
{
	if (address->sin6_family == AF_INET6)
		return IN6_IS_ADDR_UNSPECIFIED(&address->sin6_addr);
	return ((const struct sockaddr_in *)address)->sin_addr.s_addr == INADDR_ANY;
}

static bool is_ours(const address_t *address)
{
	if (address->sin6_family == AF_INET6)
		return IN6_IS_ADDR_LOOPBACK(&address->sin6_addr);
	return ((const struct sockaddr_in *)address)->sin_addr.s_addr == htonl(INADDR_LOOPBACK);
}

static struct id *find_id(uint32_t handle)
{
	struct id *id = object_find(OBJECT_CM_ID, handle);

	if (!id)
		rig_abort("no rdma_cm id has the handle %#x", handle);
	return id;
}

static struct id *port_owner(in_port_t port)
{
	list_for_each(node, object_list(OBJECT_CM_ID)) {
		struct id *id = (struct id *)node;

		if (id->owns_port && id->local.sin6_port == port)
			return id;
	}
	return NULL;
}

static int take_port(struct id *id, address_t address)
{
	static uint16_t next;

	if (address.sin6_port && port_owner(address.sin6_port))
		return -EADDRINUSE;
	while (!address.sin6_port || port_owner(address.sin6_port))
		address.sin6_port = htons(FIRST_FREE_PORT | next++);
	id->local = address;
	id->owns_port = true;
	return 0;
}

static void notify(struct id *id, enum cm_event kind, int status)
{
	const struct rdma_ucm_event_resp event = {
		.uid = id->uid,
		.id = id->object.handle,
		.event = kind,
		.status = status,
	};

	event_post(&id->events, &event, sizeof(event));
}

/* Tells @id, through @via, what its peer asked for. The Read depths change sides on the way. */
static void offer(struct id *id, struct id *via, enum cm_event kind,
		  const struct rdma_ucm_conn_param *param, uint8_t private_size)
{
	struct rdma_ucm_event_resp event = {
		.uid = via->uid,
		.id = id->object.handle,
		.event = kind,
		.param.conn = *param,
	};

	event.param.conn.private_data_len = private_size;
	event.param.conn.responder_resources = param->initiator_depth;
	event.param.conn.initiator_depth = param->responder_resources;
	id->peer_param = *param;
	event_post(&via->events, &event, sizeof(event));
}

static void hang_up(struct id *id)
{
	struct id *peer = id->peer;

	if (peer) {
		if (id->state == ID_CONNECTED && peer->state == ID_CONNECTED)
			notify(peer, DISCONNECTED, 0);
		else
			notify(peer, REJECTED, REJECT_BY_CONSUMER);
		peer->state = ID_CLOSED;
		peer->peer = NULL;
	}
	id->state = ID_CLOSED;
	id->peer = NULL;
}

static int create_id(int fd, const struct rdma_ucm_create_id *request)
{
	struct id *id = object_create(OBJECT_CM_ID, sizeof(*id));

	id->uid = request->uid;
	id->events.fd = fd;
	((struct rdma_ucm_create_id_resp *)REPLY(request))->id = id->object.handle;
	return 0;
}

static uint32_t release_id(struct id *id)
{
	const uint32_t delivered = event_cancel(&id->events);

	hang_up(id);
	object_destroy(&id->object);
	return delivered;
}

/* Requests that the listener has not fetched go with it. Until then they carry its uid. */
static int destroy_id(const struct rdma_ucm_destroy_id *request)
{
	struct id *id = find_id(request->id);

	list_for_each(node, object_list(OBJECT_CM_ID)) {
		struct id *child = (struct id *)node;

		if (child != id && child->uid == id->uid)
			release_id(child);
	}
	((struct rdma_ucm_destroy_id_resp *)REPLY(request))->events_reported = release_id(id);
	return 0;
}

static int get_event(int fd, const struct rdma_ucm_get_event *request, size_t size)
{
	const struct rdma_ucm_event_resp *event = REPLY(request);
	const ssize_t taken = event_take(fd, REPLY(request), size);

	if (taken < 0)
		return (int)taken;
	if (event->event == CONNECT_REQUEST)
		find_id(event->id)->uid = 0;
	return 0;
}

static int bind_ip(const struct rdma_ucm_bind_ip *request)
{
	if (!is_wildcard(&request->addr) && !is_ours(&request->addr))
		return -EADDRNOTAVAIL;
	return take_port(find_id(request->id), request->addr);
}

static int resolve_ip(const struct rdma_ucm_resolve_ip *request)
{
	struct id *id = find_id(request->id);
	address_t local = request->dst_addr;

	if (!is_ours(&request->dst_addr)) {
		notify(id, ADDR_ERROR, -EHOSTUNREACH);
		return 0;
	}
	local.sin6_port = 0;
	id->remote = request->dst_addr;
	notify(id, ADDR_RESOLVED, 0);
	return take_port(id, local);
}

static int query_route(const struct rdma_ucm_query *request)
{
	const struct id *id = find_id(request->id);
	struct rdma_ucm_query_route_resp *reply = REPLY(request);

	memset(reply, 0, offsetof(struct rdma_ucm_query_route_resp, ibdev_index));
	reply->src_addr = id->local;
	reply->dst_addr = id->remote;
	if (!is_wildcard(&id->local)) {
		reply->node_guid = htobe64(NODE_GUID);
		reply->port_num = 1;
	}
	return 0;
}

static int init_qp_attr(const struct rdma_ucm_init_qp_attr *request)
{
	const struct id *id = find_id(request->id);

	*(struct ib_uverbs_qp_attr *)REPLY(request) = (struct ib_uverbs_qp_attr){
		.qp_attr_mask = QP_SET_STATE | QP_SET_ACCESS | QP_SET_RNR_RETRY | QP_SET_PEER,
		.qp_state = request->qp_state,
		.dest_qp_num = id->peer_param.qp_num,
		.qp_access_flags =
			IB_UVERBS_ACCESS_REMOTE_WRITE |
			(id->peer_param.initiator_depth ? IB_UVERBS_ACCESS_REMOTE_READ : 0),
		.rnr_retry = id->peer_param.rnr_retry_count,
		.port_num = 1,
	};
	return 0;
}

static int connect_id(const struct rdma_ucm_connect *request)
{
	struct id *id = find_id(request->id);
	struct id *listener = port_owner(id->remote.sin6_port);
	struct id *child;

	if (request->conn_param.private_data_len > REQUEST_PRIVATE_SIZE)
		return -EINVAL;
	if (!listener || listener->state != ID_LISTENING) {
		notify(id, REJECTED, REJECT_NO_SERVICE);
		return 0;
	}
	child = object_create(OBJECT_CM_ID, sizeof(*child));
	child->uid = listener->uid;
	child->events.fd = listener->events.fd;
	child->state = ID_REQUESTED;
	child->local = id->remote;
	child->remote = id->local;
	child->peer = id;
	id->peer = child;
	id->state = ID_CONNECTING;
	offer(child, listener, CONNECT_REQUEST, &request->conn_param, REQUEST_PRIVATE_SIZE);
	return 0;
}

/* The passive end accepts the request, and then the active end accepts the response. */
static int accept_id(const struct rdma_ucm_accept *request)
{
	struct id *id = find_id(request->id);

	if (!id->peer || request->conn_param.private_data_len > RESPONSE_PRIVATE_SIZE)
		return -EINVAL;
	if (id->state == ID_REQUESTED) {
		id->uid = request->uid;
		offer(id->peer, id->peer, CONNECT_RESPONSE, &request->conn_param,
		      RESPONSE_PRIVATE_SIZE);
	} else {
		notify(id->peer, ESTABLISHED, 0);
	}
	id->state = ID_CONNECTED;
	return 0;
}

static int disconnect_id(const struct rdma_ucm_disconnect *request)
{
	struct id *id = find_id(request->id);

	if (id->state != ID_CONNECTED)
		return id->state == ID_CLOSED ? 0 : -EINVAL;
	hang_up(id);
	notify(id, DISCONNECTED, 0);
	return 0;
}

int cm_command(int fd, const void *command)
{
	const struct rdma_ucm_cmd_hdr *header = command;
	const void *request = header + 1;

	switch (header->cmd) {
	case RDMA_USER_CM_CMD_CREATE_ID:
		return create_id(fd, request);
	case RDMA_USER_CM_CMD_DESTROY_ID:
		return destroy_id(request);
	case RDMA_USER_CM_CMD_GET_EVENT:
		return get_event(fd, request, header->out);
	case RDMA_USER_CM_CMD_BIND_IP:
		return bind_ip(request);
	case RDMA_USER_CM_CMD_LISTEN:
		find_id(((const struct rdma_ucm_listen *)request)->id)->state = ID_LISTENING;
		return 0;
	case RDMA_USER_CM_CMD_RESOLVE_IP:
		return resolve_ip(request);
	case RDMA_USER_CM_CMD_RESOLVE_ROUTE:
		notify(find_id(((const struct rdma_ucm_resolve_route *)request)->id),
		       ROUTE_RESOLVED, 0);
		return 0;
	case RDMA_USER_CM_CMD_QUERY_ROUTE:
		return query_route(request);
	case RDMA_USER_CM_CMD_INIT_QP_ATTR:
		return init_qp_attr(request);
	case RDMA_USER_CM_CMD_CONNECT:
		return connect_id(request);
	case RDMA_USER_CM_CMD_ACCEPT:
		return accept_id(request);
	case RDMA_USER_CM_CMD_REJECT:
		hang_up(find_id(((const struct rdma_ucm_reject *)request)->id));
		return 0;
	case RDMA_USER_CM_CMD_DISCONNECT:
		return disconnect_id(request);
	case RDMA_USER_CM_CMD_SET_OPTION:
		return 0;
	default:
		/* Among them BIND, without which librdmacm keeps to the IP commands above. */
		return -ENOSYS;
	}
}
