/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * Ports: a completion queue, its channel and a shared receive queue.
 *
 * A queue pair that fails flushes every request it holds, signalled or not, and all of a port's
 * links may fail at once. So that the CQ cannot overflow, it has an entry for each Receive and for
 * each entry of each send queue.
 */
#include <fcntl.h>
#include <stdlib.h>

#include "verbs/verbs.h"

enum {
	INITIAL_SEND_ENTRIES = 4095,
	/* A link takes at most this fraction of the room that is left, so that later links get
	 * shallower send queues rather than a refusal. */
	SHARES = 128,
	MIN_SEND_DEPTH = 16,
};

static int create_queues(struct verbs_port *port)
{
	const struct verbs_device *device = port->device;
	struct ibv_context *context = device->context;
	const uint32_t fixed = device->driver->variant->fixed_send_entries;
	const uint32_t receives = port->config.receive_count;
	const int entries = (int)(receives + (fixed ? fixed : INITIAL_SEND_ENTRIES));
	const int vector = (int)(port->config.queue_id % (uint32_t)context->num_comp_vectors);
	struct ibv_srq_init_attr srq = {.attr = {.max_wr = receives, .max_sge = 1}};

	port->channel = ibv_create_comp_channel(context);
	if (!port->channel || fcntl(port->channel->fd, F_SETFL, O_NONBLOCK))
		return verbs_cannot_create(device, "a completion channel");
	port->cq = ibv_create_cq(context, MIN(entries, device->limits.max_cqe), NULL, port->channel,
				 vector);
	if (!port->cq)
		return verbs_cannot_create(device, "a completion queue");
	port->srq = ibv_create_srq(device->pd, &srq);
	if (!port->srq)
		return verbs_cannot_create(device, "a shared receive queue");
	return 0;
}

static void free_port(struct verbs_port *port)
{
	if (port->srq)
		ibv_destroy_srq(port->srq);
	if (port->cq)
		ibv_destroy_cq(port->cq);
	if (port->channel)
		ibv_destroy_comp_channel(port->channel);
	free(port);
}

int verbs_port_create(struct device *base, const struct port_config *config, struct port **created)
{
	struct verbs_device *device = to_verbs_device(base);
	const struct verbs_variant *variant = device->driver->variant;
	struct verbs_port *port = calloc(1, variant->port_size);
	int status;

	if (!port)
		return fail(-ENOMEM, "no memory for a queue on %s", base->name);
	port->device = device;
	port->config = *config;
	port->qp_pd = device->pd;
	/* Soft-RoCE hands out the kernel's flag, whose bit has another name in libibverbs. */
	port->invalidated_flag =
		IBV_WC_WITH_INV | (verbs_is_soft_roce(&device->limits) ? IBV_WC_IP_CSUM_OK : 0);
	port->entries_promised = config->receive_count;
	status = create_queues(port);
	if (!status && variant->port_init)
		status = variant->port_init(port);
	if (status) {
		free_port(port);
		return status;
	}
	port->base.wake_fd = port->channel->fd;
	*created = &port->base;
	return 0;
}

void verbs_port_destroy(struct port *base)
{
	struct verbs_port *port = to_verbs_port(base);
	const struct verbs_variant *variant = port->device->driver->variant;

	if (variant->port_fini)
		variant->port_fini(port);
	free_port(port);
}

int verbs_port_reserve(struct verbs_port *port, uint32_t wanted)
{
	const struct verbs_device *device = port->device;
	const bool fixed = device->driver->variant->fixed_send_entries;
	const uint32_t limit = (uint32_t)(fixed ? port->cq->cqe : device->limits.max_cqe);
	const uint32_t room = limit - port->entries_promised;
	const uint32_t depth = MAX(MIN(wanted, room / SHARES), MIN_SEND_DEPTH);
	const uint32_t needed = port->entries_promised + depth;

	if (depth > room)
		return fail(-ENOSPC,
			    "a completion queue of %s, with %u entries, has no room for another "
			    "connection: spread the connections over more queues",
			    device->base.name, limit);
	/* The library keeps a resize apart from the poller. Doubling makes it rare. */
	if (needed > (uint32_t)port->cq->cqe) {
		errno = ibv_resize_cq(port->cq, (int)MIN(2 * needed, limit));
		if (errno)
			return verbs_cannot_create(device, "a larger completion queue");
	}
	port->entries_promised = needed;
	return (int)depth;
}

uint32_t verbs_port_take_events(struct verbs_port *port)
{
	struct ibv_cq *cq;
	void *context;
	uint32_t count = 0;

	while (!ibv_get_cq_event(port->channel, &cq, &context))
		count++;
	if (count)
		ibv_ack_cq_events(port->cq, count);
	return count;
}

static struct verbs_link **bucket_of(const struct verbs_link *link)
{
	return &link->port->links[link->qp_num % VERBS_LINK_BUCKETS];
}

int verbs_link_join(struct link *base)
{
	struct verbs_link *link = to_verbs_link(base);
	struct verbs_link **bucket = bucket_of(link);

	link->next_in_bucket = *bucket;
	*bucket = link;
	return 0;
}

void verbs_link_leave(struct link *base)
{
	struct verbs_link *link = to_verbs_link(base);
	struct verbs_link **next = bucket_of(link);

	while (*next != link)
		next = &(*next)->next_in_bucket;
	*next = link->next_in_bucket;
}
