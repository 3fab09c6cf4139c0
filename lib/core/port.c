/* SPDX-License-Identifier: BSD-3-Clause */
#include "core/port.h"

#include <stdlib.h>
#include <sys/epoll.h>

/* An odd number of cache lines apart, buffers spread over all of the cache's sets. */
static uint32_t odd_lines(size_t size)
{
	return (uint32_t)align_up(size, CACHE_LINE) | CACHE_LINE;
}

struct message *port_make_message(struct queue_port *port)
{
	const size_t index = port->messages_made;
	struct message *message;

	if (index == port->count)
		return NULL;
	port->messages_made++;
	port->messages_in_use++;
	message = (void *)(port->contexts.addr + index * odd_lines(sizeof(*message)));
	message->bytes = port->receive_base + (port->count + index) * port->stride;
	return message;
}

bool port_keep_promises(struct queue_port *port)
{
	const uint32_t keep_free = port_unpromised(port);
	uint32_t *indexes = port->free_receives + keep_free;
	uint32_t due;
	uint32_t posted;

	/* Half the spares may be missing, so that Receives are posted in batches. */
	if (port->free_receive_count < keep_free + SPARE_RECEIVES / 2)
		return true;
	due = port->free_receive_count - keep_free;
	posted = port->ops->post_receives(port->port, indexes, due);
	for (uint32_t i = 0; i < posted; i++)
		port->holders[indexes[i]] = RECEIVE_POSTED;
	port->free_receive_count -= posted;
	if (likely(posted == due))
		return true;

	for (uint32_t i = posted; i < due; i++)
		indexes[i - posted] = indexes[i];
	trace_rare(&port->queue->trace, TRACE_POST_RECV_ERR, 0, 0, 0, due - posted, 0, 0);
	return due - posted <= SPARE_RECEIVES;
}

void port_put(struct queue_port *port)
{
	if (atomic_fetch_sub(&port->references, 1) > 1)
		return;
	region_release(&port->buffers);
	region_release(&port->contexts);
	free(port->free_receives);
	free(port->holders);
	free(port);
}

static int make_buffers(struct queue_port *port, const struct rpcrdma_engine *engine)
{
	const struct device *device = port->device;
	const uint32_t wanted = engine->options.receive_buffers;
	const int node = port->queue->numa_node;
	int status;

	port->count = MIN(wanted ? wanted : device->default_receives, device->max_receives);
	if (port->count < 4 * SPARE_RECEIVES)
		return fail(-ENOTSUP, "%s takes only %u Receives; %d are needed", device->name,
			    port->count, 4 * SPARE_RECEIVES);
	port->stride = odd_lines(engine->options.inline_size + MESSAGE_SLACK);

	/* Without DMA, most buffers are never touched, and should not hold hugepages. */
	status = arena_map(&port->buffers, 2 * (size_t)port->count * port->stride,
			   device->pins_memory ? engine_huge(engine) : 0, node);
	if (status == 0)
		status =
			arena_map(&port->contexts,
				  (size_t)port->count * odd_lines(sizeof(struct message)), 0, node);
	if (status)
		return status;
	port->receive_base = port->buffers.addr;
	port->holders = calloc(port->count, sizeof(*port->holders));
	port->free_receives = calloc(port->count, sizeof(*port->free_receives));
	if (!port->holders || !port->free_receives)
		return fail(-ENOMEM, "out of memory for %u Receive buffers", port->count);
	for (uint32_t i = port->count; i-- > 0;)
		port->free_receives[port->free_receive_count++] = i;
	return 0;
}

static int open_driver_port(struct queue_port *port)
{
	struct registration *registration = &port->buffers.devices[port->device_index];
	int status = port->ops->region_register(port->device, &port->buffers, registration);

	if (status)
		return status;
	port->lkey = registration->lkey;
	status = port->ops->port_create(
		port->device,
		&(struct port_config){
			.queue_id = port->queue->id,
			.receive_count = port->count,
			.receive_size = port->queue->engine->options.inline_size,
			.receive_stride = port->stride,
			.receive_base = port->receive_base,
			.lkey = port->lkey,
		},
		&port->port);
	if (status == 0) {
		status = rpcrdma_queue_watch(port->queue, port->port->wake_fd);
		if (status)
			port->ops->port_destroy(port->port);
	}
	if (status)
		port->ops->region_deregister(port->device, registration);
	return status;
}

static void close_port(struct queue_port *port)
{
	epoll_ctl(port->queue->epoll_fd, EPOLL_CTL_DEL, port->port->wake_fd, NULL);
	port->ops->port_destroy(port->port);
	port->ops->region_deregister(port->device, &port->buffers.devices[port->device_index]);
	port->queue->engine->devices[port->device_index].port_count--;
	list_unlink(&port->node);
	port_put(port);
}

static void start_polling(void *subject)
{
	struct queue_port *port = subject;

	port->next = port->queue->ports;
	port->queue->ports = port;
	port->queue->holds--;
}

int port_provide(struct rpcrdma_queue *queue, const struct driver_ops *ops, struct device *device,
		 struct queue_port **provided)
{
	struct rpcrdma_engine *engine = queue->engine;
	struct queue_port *port;
	int status;

	list_for_each(node, &engine->ports) {
		*provided = CONTAINER_OF(node, struct queue_port, node);
		if ((*provided)->queue == queue && (*provided)->device == device)
			return 0;
	}
	port = malloc(sizeof(*port));
	if (!port)
		return fail(-ENOMEM, "out of memory for a port");
	*port = (struct queue_port){
		.ops = ops,
		.queue = queue,
		.device = device,
		.device_index = device->index,
		.references = 1,
	};
	status = make_buffers(port, engine);
	if (status == 0)
		status = open_driver_port(port);
	if (status) {
		port_put(port);
		return status;
	}
	engine->devices[device->index].port_count++;
	list_append(&engine->ports, &port->node);
	queue->holds++;
	control_tell(queue, &port->added, start_polling, port);
	*provided = port;
	return 0;
}

static void destroy_withdrawn(struct errand *errand)
{
	struct queue_port *port = CONTAINER_OF(errand, struct queue_port, destroy);

	port->queue->holds--;
	close_port(port);
}

static void stop_polling(void *subject)
{
	struct queue_port *port = subject;
	struct queue_port **place = &port->queue->ports;

	while (*place != port)
		place = &(*place)->next;
	*place = port->next;
	if (port->armed)
		port->ops->disarm(port->port);
	control_ask(port->queue->engine, &port->destroy, destroy_withdrawn);
}

void ports_withdraw_unused(struct rpcrdma_engine *engine, const struct device *device)
{
	list_for_each(node, &engine->ports) {
		struct queue_port *port = CONTAINER_OF(node, struct queue_port, node);

		if (port->device != device || port->link_count || port->withdrawn)
			continue;
		port->withdrawn = true;
		port->queue->holds++;
		control_tell(port->queue, &port->removed, stop_polling, port);
	}
}

void ports_destroy(struct rpcrdma_queue *queue)
{
	for (struct queue_port *port = queue->ports, *next; port; port = next) {
		next = port->next;
		close_port(port);
	}
	control_nudge(queue->engine); /* a lost device may now have no port left */
}
