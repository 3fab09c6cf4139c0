/* SPDX-License-Identifier: BSD-3-Clause */
#include "core/link.h"

#include <netdb.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "core/device.h"
#include "core/listener.h"
#include "wire/private_data.h"

static int report(const struct endpoint *endpoint, enum trace_event event, int status)
{
	return status ? control_report(endpoint->control.engine, event, endpoint->id, status) : 0;
}

static void destroy(struct errand *errand)
{
	struct endpoint *endpoint = CONTAINER_OF(errand, struct endpoint, control.destroy);
	struct rpcrdma_queue *queue = endpoint->queue;

	if (endpoint->link)
		endpoint->ops->link_destroy(endpoint->link);
	if (endpoint->port)
		endpoint->port->link_count--;
	if (queue) {
		queue->accepted -= endpoint->control.listener != NULL;
		queue->holds--;
	}
	endpoint_put(endpoint);
}

static void stop(struct errand *errand)
{
	struct endpoint *endpoint = CONTAINER_OF(errand, struct endpoint, control.stop);

	endpoint->control.ended = true;
	list_remove(&endpoint->control.node);
	if (endpoint->link && endpoint->ops->link_stop(endpoint->link) == -EAGAIN)
		list_append(&endpoint->control.engine->stopping, &endpoint->control.node);
	else if (endpoint->control.known)
		control_tell(endpoint->queue, &endpoint->control.stopped, endpoint_on_stopped,
			     endpoint);
	else
		destroy(&endpoint->control.destroy);
}

void links_retry_stops(struct rpcrdma_engine *engine)
{
	struct list batch;

	for (list_take(&batch, &engine->stopping); !list_empty(&batch);)
		stop(&CONTAINER_OF(list_pop(&batch), struct endpoint, control.node)->control.stop);
}

/* Tells the queue, which detaches the endpoint and then asks for the stop. */
static void end(struct endpoint *endpoint, int status)
{
	struct endpoint_control *control = &endpoint->control;

	if (control->ended)
		return;
	if (!control->known) {
		stop(&control->stop);
		return;
	}
	control->ended = true;
	control->status = status;
	snprintf(control->reason, sizeof(control->reason), "%s", rpcrdma_last_error());
	control_tell(endpoint->queue, &control->down, endpoint_on_down, endpoint);
}

void link_broken(struct endpoint *endpoint, int status)
{
	if (!endpoint->control.listener && !endpoint->control.established &&
	    !endpoint->control.ended)
		report(endpoint, TRACE_CONNECT_ERR, status);
	end(endpoint, status);
}

void links_break_device(struct rpcrdma_engine *engine, const struct device *device)
{
	list_for_each(node, &engine->endpoints) {
		struct endpoint *endpoint = CONTAINER_OF(node, struct endpoint, control.node);

		if (endpoint->link->device == device)
			end(endpoint, fail(-ENODEV, "%s was removed", device->name));
	}
}

void links_break_listener(const struct rpcrdma_listener *listener)
{
	list_for_each(node, &listener->engine->endpoints) {
		struct endpoint *endpoint = CONTAINER_OF(node, struct endpoint, control.node);

		if (endpoint->control.listener == listener)
			end(endpoint, 0);
	}
}

static void adopt_link(struct endpoint *endpoint, const struct driver_ops *ops, struct link *link)
{
	endpoint->ops = ops;
	endpoint->link = link;
	link->owner = endpoint;
	list_append(&endpoint->control.engine->endpoints, &endpoint->control.node);
}

static int check_fabric(const struct link *link)
{
	if (link->fabric == FABRIC_UNSUPPORTED)
		return fail(-EPROTONOSUPPORT, "%s is neither InfiniBand nor RoCE",
			    link->device->name);
	return 0;
}

static int provide_pools(const struct endpoint *endpoint)
{
	int status;

	if (!endpoint->control.listener)
		return queue_provide_pool(endpoint->queue, POOL_CALLS);
	status = queue_provide_pool(endpoint->queue, POOL_ARGS);
	return status ? status : queue_provide_pool(endpoint->queue, POOL_RESULTS);
}

static int make_queue_pair(struct endpoint *endpoint)
{
	struct link *link = endpoint->link;
	struct queue_port *port;
	int status = provide_pools(endpoint);

	if (status == 0)
		status = port_provide(endpoint->queue, endpoint->ops, link->device, &port);
	if (status)
		return status;
	port->references++;
	port->link_count++;
	endpoint->port = port;
	endpoint->peer = link->peer;
	memcpy(endpoint->device_name, link->device->name, sizeof(endpoint->device_name));
	status = endpoint->ops->link_attach(link, port->port);
	return status ? status : endpoint_make_send_queue(endpoint);
}

/* Makes all that depends on the device, now that the route has chosen one. */
static int build(struct endpoint *endpoint)
{
	int status = report(endpoint, TRACE_FABRIC_ERR, check_fabric(endpoint->link));

	if (status == 0)
		status = report(endpoint, TRACE_PD_ERR,
				device_open(endpoint->control.engine, endpoint->ops,
					    endpoint->link->device));
	return status ? status : report(endpoint, TRACE_QP_ERR, make_queue_pair(endpoint));
}

static int establish(const struct endpoint *endpoint)
{
	const uint32_t inline_size = endpoint->control.engine->options.inline_size;
	uint8_t bytes[PRIVATE_DATA_SIZE];

	/* An incoming link has no keys of its own for the peer to invalidate wrongly. */
	private_data_encode(
		(struct private_data){inline_size, inline_size,
				      endpoint->control.listener || endpoint->link->has_windows},
		bytes);
	return endpoint->ops->link_establish(endpoint->link, bytes, sizeof(bytes));
}

static void start_connect(struct errand *errand)
{
	struct endpoint *endpoint = CONTAINER_OF(errand, struct endpoint, control.start);
	struct rpcrdma_engine *engine = endpoint->control.engine;
	const struct driver_ops *ops = engine->harness.drivers[endpoint->address.scheme];
	struct driver *driver;
	struct link *link;
	int status = control_driver(engine, endpoint->address.scheme, &driver);

	if (status == 0)
		status = ops->connect(driver, &endpoint->address, &link);
	if (status)
		link_broken(endpoint, status);
	else
		adopt_link(endpoint, ops, link);
}

void link_routed(struct endpoint *endpoint)
{
	int status;

	if (endpoint->control.ended)
		return;
	status = build(endpoint);
	if (status) {
		end(endpoint, status);
		return;
	}
	status = establish(endpoint);
	if (status)
		link_broken(endpoint, status);
}

void link_established(struct endpoint *endpoint)
{
	endpoint->control.established = true;
	if (!endpoint->control.ended)
		control_tell(endpoint->queue, &endpoint->control.up, endpoint_on_up, endpoint);
}

static void name_peer(struct endpoint *endpoint)
{
	const struct sockaddr *peer = (const struct sockaddr *)&endpoint->link->peer;

	if (peer->sa_family == AF_UNIX ||
	    getnameinfo(peer, sizeof(endpoint->link->peer), endpoint->peer_name,
			sizeof(endpoint->peer_name), NULL, 0, NI_NUMERICHOST))
		strcpy(endpoint->peer_name, "local"); /* NOLINT(*.strcpy): a short constant */
}

static int check_read_depth(const struct endpoint *endpoint)
{
	if (endpoint->link->read_depth == 0)
		return fail(-EPROTO, "%s allows no RDMA Reads, which Read chunks need",
			    endpoint->peer_name);
	return 0;
}

/* With no memory to remember it by, the link has to be refused here and now. */
static void refuse_at_once(struct rpcrdma_engine *engine, const struct driver_ops *ops,
			   struct link *link)
{
	control_report(engine, TRACE_ADMIT_ERR, 0, fail(-ENOMEM, "out of memory for a connection"));
	while (ops->link_stop(link) == -EAGAIN)
		usleep(1000);
	ops->link_destroy(link);
}

void link_requested(struct rpcrdma_listener *listener, const struct driver_ops *ops,
		    struct link *link)
{
	struct endpoint *endpoint = endpoint_alloc(listener->engine);
	int status;

	if (!endpoint) {
		refuse_at_once(listener->engine, ops, link);
		return;
	}
	listener->references++;
	endpoint->control.listener = listener;
	adopt_link(endpoint, ops, link);
	name_peer(endpoint);

	status = report(endpoint, TRACE_ADMIT_ERR, listener_admit(listener, endpoint));
	if (status == 0)
		status = report(endpoint, TRACE_INITDEPTH_ERR, check_read_depth(endpoint));
	if (status == 0)
		status = build(endpoint);
	if (status) {
		end(endpoint, status);
		return;
	}
	endpoint->control.known = true;
	control_tell(endpoint->queue, &endpoint->control.up, endpoint_on_up, endpoint);
}

static void accept_link(struct errand *errand)
{
	struct endpoint *endpoint = CONTAINER_OF(errand, struct endpoint, control.start);
	int status;

	if (endpoint->control.ended)
		return;
	status = report(endpoint, TRACE_ACCEPT_ERR, establish(endpoint));
	if (status)
		end(endpoint, status);
	else if (endpoint->link->needs_probes)
		control_tell(endpoint->queue, &endpoint->control.up, liveness_start, endpoint);
}

void link_ask_connect(struct endpoint *endpoint)
{
	endpoint->control.known = true;
	endpoint->queue->holds++;
	control_ask(endpoint->queue->engine, &endpoint->control.start, start_connect);
}

void link_ask_accept(struct endpoint *endpoint)
{
	control_ask(endpoint->queue->engine, &endpoint->control.start, accept_link);
}

void link_ask_stop(struct endpoint *endpoint)
{
	control_ask(endpoint->queue->engine, &endpoint->control.stop, stop);
}

void link_ask_destroy(struct endpoint *endpoint)
{
	control_ask(endpoint->queue->engine, &endpoint->control.destroy, destroy);
}
