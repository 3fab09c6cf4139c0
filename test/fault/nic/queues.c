/* SPDX-License-Identifier: BSD-3-Clause */
/* The model NIC's shared receive queues and completion queues. */
#include <stdlib.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include "nic/parts.h"

int nic_port_create(struct device *device, const struct port_config *config, struct port **created)
{
	const size_t size =
		sizeof(struct nic_port) + config->receive_count * sizeof(struct nic_completion);
	struct nic_port *port = nic_fails(NIC_PORT_CREATE) ? NULL : calloc(1, size);

	(void)device;
	if (!port)
		return fail(-ENOMEM, "the model NIC has no completion queue");
	port->port.wake_fd = eventfd(0, EFD_NONBLOCK);
	port->config = *config;
	list_init(&port->posted);
	list_init(&port->completed);
	for (uint32_t i = 0; i < config->receive_count; i++)
		list_init(&port->receives[i].node);
	nic.objects++;
	*created = &port->port;
	return 0;
}

void nic_port_destroy(struct port *port)
{
	list_for_each(node, &nic_links)
		require(CONTAINER_OF(node, struct nic_link, node)->port != NIC_OF(port, port),
			"a port was destroyed before its link");
	close(port->wake_fd);
	free(NIC_OF(port, port));
	nic.objects--;
}

uint32_t nic_post_receives(struct port *generic, const uint32_t *indexes, uint32_t count)
{
	struct nic_port *port = NIC_OF(generic, port);

	if (nic_fails(NIC_POST_SOME_RECEIVES))
		count = roll(count);
	for (uint32_t i = 0; i < count; i++) {
		require(indexes[i] < port->config.receive_count &&
				!list_linked(&port->receives[indexes[i]].node),
			"Receive %u was posted twice", indexes[i]);
		list_append(&port->posted, &port->receives[indexes[i]].node);
	}
	port->posted_count += count;
	return count;
}

void nic_report(struct nic_link *link, struct nic_completion *slot, struct completion completion)
{
	struct nic_port *port = link->port;

	slot->link = link;
	slot->completion = completion;
	list_append(&port->completed, &slot->node);
	if (port->armed)
		eventfd_write(port->port.wake_fd, 1);
	port->armed = false;
}

uint32_t nic_poll(struct port *generic, struct completion *completions, uint32_t max)
{
	struct nic_port *port = NIC_OF(generic, port);
	uint32_t count = 0;

	if (nic_fails(NIC_POLL_SOME))
		max = 1 + roll(max);
	while (count < max && !list_empty(&port->completed)) {
		const struct nic_completion *next =
			CONTAINER_OF(list_pop(&port->completed), struct nic_completion, node);
		struct completion *completion = &completions[count++];

		*completion = next->completion;
		if (!next->retires) {
			completion->link = next->link->joined ? &next->link->link : NULL;
			continue;
		}
		next->link->retired = next->retires;
		if (count < max && nic_fails(NIC_REPEAT_COMPLETION))
			completions[count++] = *completion;
	}
	return count;
}

int nic_arm(struct port *port)
{
	NIC_OF(port, port)->armed = true;
	return -1;
}

void nic_disarm(struct port *port)
{
	eventfd_t wakes;

	if (!NIC_OF(port, port)->armed)
		eventfd_read(port->wake_fd, &wakes);
	NIC_OF(port, port)->armed = false;
}
