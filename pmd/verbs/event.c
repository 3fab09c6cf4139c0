/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * Turns rdma_cm events, the devices' asynchronous events and overdue handshakes into driver events.
 * Each handler returns whether it filled one in.
 */
#include <string.h>
#include <sys/timerfd.h>

#include "base/clock.h"
#include "verbs/verbs.h"

enum {
	/* rdma_cm would try for over a minute. This allows for one of its retransmissions. */
	HANDSHAKE_TIMEOUT_S = 6,
	NS_PER_S = 1000000000,

	/* Reasons in a REJ message: InfiniBand Architecture Specification 12.6.7.2. */
	REJECT_INVALID_SERVICE_ID = 8,
	REJECT_CONSUMER = 28,
};

static struct verbs_link *oldest_handshake(const struct verbs_driver *driver)
{
	if (list_empty(&driver->handshakes))
		return NULL;
	return CONTAINER_OF(driver->handshakes.next, struct verbs_link, handshake);
}

/* Also clears the timer's descriptor. */
static void set_timer(const struct verbs_driver *driver)
{
	const struct verbs_link *link = oldest_handshake(driver);
	const uint64_t ns = link ? link->deadline_ns : 0;
	const struct itimerspec expiry = {
		.it_value = {.tv_sec = (time_t)(ns / NS_PER_S), .tv_nsec = (long)(ns % NS_PER_S)},
	};

	timerfd_settime(driver->timer_fd, TFD_TIMER_ABSTIME, &expiry, NULL);
}

void verbs_handshake_begin(struct verbs_link *link)
{
	link->deadline_ns = clock_ns(CLOCK_MONOTONIC) + (uint64_t)HANDSHAKE_TIMEOUT_S * NS_PER_S;
	list_append(&link->driver->handshakes, &link->handshake);
	set_timer(link->driver);
}

void verbs_handshake_end(struct verbs_link *link)
{
	if (!list_linked(&link->handshake))
		return;
	list_remove(&link->handshake);
	set_timer(link->driver);
}

/* Reports that @link has taken the step @kind, or with a @status that it is broken. */
static bool report(struct verbs_link *link, enum event_kind kind, int status,
		   struct driver_event *event)
{
	verbs_handshake_end(link);
	link->silenced = status != 0;
	*event = (struct driver_event){
		.kind = status ? EVENT_BROKEN : kind,
		.status = status,
		.link = &link->base,
	};
	return true;
}

static bool report_broken(struct verbs_link *link, int status, struct driver_event *event)
{
	return status && report(link, EVENT_BROKEN, status, event);
}

static bool report_lost(struct verbs_device *device, const char *cause, struct driver_event *event)
{
	if (device->lost)
		return false;
	device->lost = true;
	*event = (struct driver_event){
		.kind = EVENT_DEVICE_LOST,
		.status = fail(-ENODEV, "lost the RDMA device %s: %s", device->base.name, cause),
		.device = &device->base,
	};
	return true;
}

static void keep_private_data(struct link *link, const struct rdma_conn_param *peer)
{
	link->private_len = peer->private_data ? peer->private_data_len : 0;
	if (link->private_len)
		memcpy(link->private_data, peer->private_data, link->private_len);
}

/* The link has its route, and with it a device. */
static int offer(struct verbs_link *link)
{
	link->state = LINK_OFFERED;
	link->base.peer = link->id.cm->route.addr.dst_storage;
	link->base.fabric = link->id.cm->verbs->device->transport_type == IBV_TRANSPORT_IB
				    ? FABRIC_INFINIBAND
				    : FABRIC_UNSUPPORTED;
	return verbs_device_get(link);
}

static bool on_request(struct verbs_acceptor *acceptor, const struct rdma_cm_event *request,
		       struct driver_event *event)
{
	struct verbs_link *link = verbs_link_create(acceptor->driver);

	/* Destroying the identifier refuses the peer. */
	if (!link) {
		rdma_destroy_id(request->id);
		return false;
	}
	link->incoming = true;
	link->id = (struct verbs_id){.cm = request->id, .owner = ID_OF_LINK};
	request->id->context = &link->id;
	if (offer(link)) {
		verbs_link_destroy(&link->base);
		return false;
	}
	keep_private_data(&link->base, &request->param.conn);
	/* The kernel has already put the peer's responder_resources in our terms. */
	link->base.read_depth =
		(uint32_t)MIN(request->param.conn.initiator_depth,
			      to_verbs_device(link->base.device)->limits.max_qp_init_rd_atom);
	*event = (struct driver_event){
		.kind = EVENT_REQUESTED,
		.link = &link->base,
		.acceptor = &acceptor->base,
	};
	return true;
}

static bool on_acceptor_event(struct verbs_acceptor *acceptor, const struct rdma_cm_event *cm,
			      struct driver_event *event)
{
	if (cm->event == RDMA_CM_EVENT_CONNECT_REQUEST)
		return on_request(acceptor, cm, event);
	if (acceptor->lost ||
	    (cm->event != RDMA_CM_EVENT_DEVICE_REMOVAL && cm->event != RDMA_CM_EVENT_ADDR_CHANGE))
		return false;
	acceptor->lost = true;
	*event = (struct driver_event){
		.kind = EVENT_ACCEPTOR_LOST,
		.status = fail(-ENODEV, "the listener's address has lost its RDMA device"),
		.acceptor = &acceptor->base,
	};
	return true;
}

static int closed_by_peer(void)
{
	return fail(-ECONNRESET, "the peer closed the connection");
}

static int no_answer(const struct verbs_link *link)
{
	if (link->incoming)
		return fail(-ETIMEDOUT, "the client did not finish its handshake");
	return fail(-ETIMEDOUT,
		    "%.100s does not answer: check that it has an RDMA device, and for RoCE that "
		    "UDP port 4791 is open",
		    link->url);
}

static int rejected(const struct verbs_link *link, int reason)
{
	if (link->state != LINK_CONNECTING)
		return closed_by_peer();
	if (reason == REJECT_INVALID_SERVICE_ID)
		return fail(-ECONNREFUSED, "nothing listens on %.100s: start the server",
			    link->url);
	if (reason == REJECT_CONSUMER)
		return fail(-ECONNREFUSED, "%.100s refused the connection: see the server's log",
			    link->url);
	return fail(-ECONNREFUSED, "%.100s refused the connection with InfiniBand CM reason %d",
		    link->url, reason);
}

/* Why this event ends the link, or 0 if it does not. */
static int link_failure(struct verbs_link *link, const struct rdma_cm_event *cm)
{
	switch (cm->event) {
	case RDMA_CM_EVENT_ADDR_RESOLVED:
		return verbs_resolve_route(link);
	case RDMA_CM_EVENT_ADDR_ERROR:
	case RDMA_CM_EVENT_ROUTE_ERROR:
		return verbs_resolve_next(link, cm->status < 0 ? cm->status : -EHOSTUNREACH);
	case RDMA_CM_EVENT_REJECTED:
		return rejected(link, cm->status);
	case RDMA_CM_EVENT_UNREACHABLE:
		return no_answer(link);
	case RDMA_CM_EVENT_CONNECT_ERROR:
		return fail(-ECONNABORTED, "the RDMA handshake failed with status %d", cm->status);
	case RDMA_CM_EVENT_DISCONNECTED:
		return closed_by_peer();
	case RDMA_CM_EVENT_DEVICE_REMOVAL:
	case RDMA_CM_EVENT_ADDR_CHANGE:
		return fail(-ENODEV, "the connection's address has lost its RDMA device");
	default:
		return 0;
	}
}

static bool on_link_event(struct verbs_link *link, const struct rdma_cm_event *cm,
			  struct driver_event *event)
{
	if (link->silenced)
		return false;
	switch (cm->event) {
	case RDMA_CM_EVENT_ROUTE_RESOLVED:
		return report(link, EVENT_ROUTED, offer(link), event);
	case RDMA_CM_EVENT_CONNECT_RESPONSE:
		keep_private_data(&link->base, &cm->param.conn);
		return report(link, EVENT_ESTABLISHED, verbs_link_confirm(link), event);
	default:
		return report_broken(link, link_failure(link, cm), event);
	}
}

static bool on_cm_event(const struct rdma_cm_event *cm, struct driver_event *event)
{
	/* A request's new identifier inherits the listener's context. */
	struct verbs_id *id = cm->id->context;
	const bool removed = cm->event == RDMA_CM_EVENT_DEVICE_REMOVAL;

	if (removed && cm->id->verbs)
		verbs_release_removed(cm->id->verbs);
	switch (id->owner) {
	case ID_OF_LINK:
		return on_link_event(CONTAINER_OF(id, struct verbs_link, id), cm, event);
	case ID_OF_ACCEPTOR:
		return on_acceptor_event(CONTAINER_OF(id, struct verbs_acceptor, id), cm, event);
	default:
		return removed && report_lost(CONTAINER_OF(id, struct verbs_device, sentinel),
					      "it was removed", event);
	}
}

static bool next_cm_event(struct verbs_driver *driver, struct driver_event *event)
{
	struct rdma_cm_event *original;

	while (!rdma_get_cm_event(driver->channel, &original)) {
		/* Work on a copy: destroying an identifier waits for its events' acks. */
		struct rdma_cm_event copy = *original;
		uint8_t private_data[UINT8_MAX];

		if (copy.param.conn.private_data)
			copy.param.conn.private_data =
				memcpy(private_data, original->param.conn.private_data,
				       copy.param.conn.private_data_len);
		rdma_ack_cm_event(original);
		if (on_cm_event(&copy, event))
			return true;
	}
	return false;
}

static bool on_async_event(struct verbs_device *device, const struct ibv_async_event *async,
			   struct driver_event *event)
{
	const char *cause = ibv_event_type_str(async->event_type);
	struct verbs_link *link;

	switch (async->event_type) {
	case IBV_EVENT_QP_LAST_WQE_REACHED:
		link = async->element.qp->qp_context;
		link->drained = true;
		cause = "it is in the error state";
		break;
	case IBV_EVENT_QP_FATAL:
	case IBV_EVENT_QP_REQ_ERR:
	case IBV_EVENT_QP_ACCESS_ERR:
		link = async->element.qp->qp_context;
		break;
	/* A failed CQ or SRQ takes all its links with it. Starting afresh is the cure for both. */
	case IBV_EVENT_CQ_ERR:
	case IBV_EVENT_SRQ_ERR:
	case IBV_EVENT_DEVICE_FATAL:
		return report_lost(device, cause, event);
	default:
		return false;
	}
	return !link->silenced &&
	       report_broken(link, fail(-ECONNABORTED, "the queue pair failed: %s", cause), event);
}

static bool next_async_event(struct verbs_device *device, struct driver_event *event)
{
	struct ibv_async_event async;

	while (!ibv_get_async_event(device->context, &async)) {
		ibv_ack_async_event(&async);
		if (on_async_event(device, &async, event))
			return true;
	}
	if (errno != EIO)
		return false;
	/* The descriptor of a device that is gone stays readable. */
	verbs_unwatch(device->driver, device->context->async_fd);
	return report_lost(device, "it was removed", event);
}

static bool next_device_event(struct list *list, struct driver_event *event)
{
	list_for_each(node, list) {
		struct verbs_device *device = CONTAINER_OF(node, struct verbs_device, node);

		if (device->context && next_async_event(device, event))
			return true;
	}
	return false;
}

bool verbs_next_event(struct driver *base, struct driver_event *event)
{
	struct verbs_driver *driver = to_verbs_driver(base);
	struct verbs_link *waiting;

	if (next_cm_event(driver, event) || next_device_event(&driver->devices, event))
		return true;
	waiting = oldest_handshake(driver);
	return waiting && clock_ns(CLOCK_MONOTONIC) >= waiting->deadline_ns &&
	       report_broken(waiting, no_answer(waiting), event);
}
