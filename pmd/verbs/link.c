/* SPDX-License-Identifier: BSD-3-Clause */
/* Links: a reliable queue pair, from its creation through the handshake to its end. */
#include <stdlib.h>
#include <string.h>

#include "base/clock.h"
#include "verbs/verbs.h"

enum {
	SIGNAL_INTERVAL = 32,
	INLINE_WANTED = 256,
	MAX_TRANSFER = 1024 * MIB,
	RETRY_COUNT = 6, /* Soft-RoCE takes 7 to mean for ever */

	/* How long to wait for a device to say that a stopped link has taken its last Receive.
	 * Soft-RoCE in Linux 6.1 never says so. */
	DRAIN_LIMIT_NS = 1000 * 1000 * 1000,
	SOFT_DRAIN_LIMIT_NS = 50 * 1000 * 1000,
};

struct verbs_link *verbs_link_create(struct verbs_driver *driver)
{
	struct verbs_link *link = calloc(1, driver->variant->link_size);

	if (!link)
		return NULL;
	link->driver = driver;
	link->base.chunk_worthwhile = UINT32_MAX;
	list_init(&link->handshake);
	return link;
}

/* Takes the queue pair to @state, with what rdma_cm knows of the path and the peer. */
static int advance(struct verbs_link *link, enum ibv_qp_state state)
{
	struct ibv_qp_attr attr = {.qp_state = state};
	int mask;
	int error;

	if (rdma_init_qp_attr(link->id.cm, &attr, &mask))
		return fail(negative_errno(), "the RDMA handshake was cut short: %s",
			    strerror(errno));
	/* A server exposes nothing, but its client's probes are empty Writes. */
	if (link->incoming) {
		attr.qp_access_flags = IBV_ACCESS_REMOTE_WRITE;
		attr.max_dest_rd_atomic = 0;
	}
	attr.max_rd_atomic = (uint8_t)link->base.read_depth;
	error = ibv_modify_qp(link->qp, &attr, mask);
	if (error)
		return fail(-error, "%s cannot start a queue pair: %s", link->base.device->name,
			    strerror(error));
	return 0;
}

static int make_ready(struct verbs_link *link)
{
	/* INIT again, since the handshake has settled the access flags. */
	static const enum ibv_qp_state steps[] = {IBV_QPS_INIT, IBV_QPS_RTR, IBV_QPS_RTS};

	for (size_t i = 0; i < ARRAY_SIZE(steps); i++) {
		const int status = advance(link, steps[i]);

		if (status)
			return status;
	}
	return 0;
}

static int create_qp(struct verbs_link *link)
{
	const struct verbs_port *port = link->port;

	/* No query gives a device's inline limit. */
	for (uint32_t inline_size = INLINE_WANTED;; inline_size /= 2) {
		struct ibv_qp_init_attr attr = {
			.qp_context = link,
			.send_cq = port->cq,
			.recv_cq = port->cq,
			.srq = port->srq,
			.cap = {.max_send_wr = link->base.send_depth,
				.max_send_sge = 1,
				.max_inline_data = inline_size},
			.qp_type = IBV_QPT_RC,
		};

		link->qp = ibv_create_qp(port->qp_pd, &attr);
		if (link->qp) {
			link->qp_num = link->qp->qp_num;
			link->max_inline = attr.cap.max_inline_data;
			return advance(link, IBV_QPS_INIT);
		}
		if (errno != EINVAL || !inline_size)
			return verbs_cannot_create(port->device, "a queue pair");
	}
}

static int size_link(struct verbs_link *link, struct verbs_port *port)
{
	const struct verbs_device *device = port->device;
	/* A typical call is a bind, a Send and an invalidate; its reply a Write and a Send. */
	const uint32_t per_call = link->incoming ? 2 : 3;
	const uint32_t wanted = per_call * link->driver->config.credits + SIGNAL_INTERVAL;
	struct ibv_port_attr attr;
	const int error = ibv_query_port(device->context, link->id.cm->port_num, &attr);
	int depth;

	if (error)
		return fail(-error, "cannot query %s: %s", device->base.name, strerror(error));
	depth = verbs_port_reserve(port, MIN(wanted, (uint32_t)device->limits.max_qp_wr));
	if (depth < 0)
		return depth;
	link->port = port;
	link->base.send_depth = (uint32_t)depth;
	link->base.signal_interval = MIN(SIGNAL_INTERVAL, link->base.send_depth / 2);
	link->base.max_transfer = MIN(attr.max_msg_sz, MAX_TRANSFER);
	link->base.has_windows = device->has_windows;
	link->base.needs_probes = true;
	return 0;
}

static void detach(struct verbs_link *link)
{
	/* Windows first: Soft-RoCE will not destroy a queue pair that has one bound. */
	verbs_windows_destroy(link);
	if (link->qp)
		ibv_destroy_qp(link->qp);
	link->port->entries_promised -= link->base.send_depth;
	link->qp = NULL;
	link->port = NULL;
}

int verbs_link_attach(struct link *base, struct port *port)
{
	struct verbs_link *link = to_verbs_link(base);
	const struct verbs_variant *variant = link->driver->variant;
	int status = size_link(link, to_verbs_port(port));

	if (status)
		return status;
	status = create_qp(link);
	if (!status && !link->incoming)
		status = verbs_windows_create(link);
	if (!status && variant->link_init)
		status = variant->link_init(link);
	if (status)
		detach(link);
	return status;
}

static int accept_request(struct verbs_link *link, struct rdma_conn_param *param)
{
	const int status = make_ready(link);

	if (status)
		return status;
	param->initiator_depth = (uint8_t)link->base.read_depth;
	if (rdma_accept(link->id.cm, param))
		return fail(negative_errno(), "cannot accept a connection: %s", strerror(errno));
	link->state = LINK_CONNECTED;
	return 0;
}

static int send_request(struct verbs_link *link, struct rdma_conn_param *param)
{
	param->responder_resources =
		(uint8_t)MIN(link->port->device->limits.max_qp_rd_atom, RDMA_MAX_RESP_RES);
	if (rdma_connect(link->id.cm, param))
		return fail(negative_errno(), "cannot connect to %.100s: %s", link->url,
			    strerror(errno));
	link->state = LINK_CONNECTING;
	verbs_handshake_begin(link);
	return 0;
}

int verbs_link_establish(struct link *base, const void *private_data, uint32_t len)
{
	struct verbs_link *link = to_verbs_link(base);
	/* As in Linux, no retry on receiver-not-ready: it would only hide a wrong grant. */
	struct rdma_conn_param param = {
		.private_data = private_data,
		.private_data_len = (uint8_t)len,
		.retry_count = RETRY_COUNT,
		.rnr_retry_count = 0,
		.srq = 1,
		.qp_num = link->qp_num,
	};

	if (len > UINT8_MAX)
		return fail(-EINVAL, "%u bytes of private data do not fit a handshake", len);
	return link->incoming ? accept_request(link, &param) : send_request(link, &param);
}

int verbs_link_confirm(struct verbs_link *link)
{
	const int status = make_ready(link);

	if (status)
		return status;
	link->state = LINK_CONNECTED;
	if (rdma_establish(link->id.cm))
		return fail(negative_errno(), "cannot finish connecting to %.100s: %s", link->url,
			    strerror(errno));
	return 0;
}

static bool force_state(struct verbs_link *link, enum ibv_qp_state state)
{
	struct ibv_qp_attr attr = {.qp_state = state};

	return ibv_modify_qp(link->qp, &attr, IBV_QP_STATE) == 0;
}

static void begin_stop(struct verbs_link *link)
{
	const bool connected = link->state == LINK_CONNECTED;

	link->silenced = true;
	verbs_handshake_end(link);
	if (!connected) {
		if (link->incoming)
			rdma_reject(link->id.cm, NULL, 0);
		link->state = LINK_STOPPED;
		return;
	}
	link->state = force_state(link, IBV_QPS_ERR) ? LINK_DRAINING : LINK_STOPPED;
	link->deadline_ns = clock_ns(CLOCK_MONOTONIC) +
			    (verbs_is_soft_roce(&link->port->device->limits) ? SOFT_DRAIN_LIMIT_NS
									     : DRAIN_LIMIT_NS);
	rdma_disconnect(link->id.cm);
}

/*
 * A queue pair that stops in the middle of a Send holds a buffer of the shared receive queue, and
 * destroying it would discard that buffer's completion. So wait for the device's word.
 */
static bool finish_draining(struct verbs_link *link)
{
	if (!link->drained && clock_ns(CLOCK_MONOTONIC) < link->deadline_ns)
		return false;
	/* Soft-RoCE may still be copying a packet. A reset waits for that, and there alone it
	 * leaves the completions in the queue. */
	if (verbs_is_soft_roce(&link->port->device->limits))
		force_state(link, IBV_QPS_RESET);
	link->state = LINK_STOPPED;
	return true;
}

int verbs_link_stop(struct link *base)
{
	struct verbs_link *link = to_verbs_link(base);

	if (link->state < LINK_DRAINING)
		begin_stop(link);
	if (link->state == LINK_DRAINING && !finish_draining(link))
		return -EAGAIN;
	/* Another link could use a registration, and a bound window holds its region. */
	verbs_windows_destroy(link);
	return 0;
}

void verbs_link_destroy(struct link *base)
{
	struct verbs_link *link = to_verbs_link(base);
	const struct verbs_variant *variant = link->driver->variant;

	if (link->port) {
		if (variant->link_fini)
			variant->link_fini(link);
		detach(link);
	}
	if (base->device)
		verbs_device_put(to_verbs_device(base->device));
	verbs_id_destroy(&link->id);
	if (link->candidates)
		freeaddrinfo(link->candidates);
	free(link);
}
