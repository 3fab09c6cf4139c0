/* SPDX-License-Identifier: BSD-3-Clause */
/* The model NIC's table, its events, and the removal and return of its device. */
#include <stdlib.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include "nic/parts.h"

struct nic nic;

void nic_reset(void)
{
	require(nic.objects == 0, "%u of the driver's objects were never destroyed", nic.objects);
	nic = (struct nic){.model = {
				   .client_send_depth = 256,
				   .server_send_depth = 256,
				   .signal_interval = 16,
				   .max_transfer = KIB * MIB,
				   .chunk_worthwhile = UINT32_MAX,
				   .window_count = 256,
				   .read_depth = 16,
				   .fabric = FABRIC_INFINIBAND,
				   .needs_probes = true,
				   .flushes = true,
			   }};
}

bool nic_fails(enum nic_fault fault)
{
	if (nic.countdown[fault])
		return --nic.countdown[fault] == 0;
	return one_in(nic.odds[fault]);
}

void nic_announce(struct nic_driver *driver, struct nic_event *slot, struct driver_event event)
{
	if (list_empty(&driver->events))
		eventfd_write(driver->driver.event_fd, 1);
	slot->event = event;
	list_append(&driver->events, &slot->node);
}

void nic_retract(const struct nic_driver *driver, struct nic_event *slot)
{
	eventfd_t count;

	if (!list_linked(&slot->node))
		return;
	list_remove(&slot->node);
	if (list_empty(&driver->events))
		eventfd_read(driver->driver.event_fd, &count);
}

static bool next_event(struct driver *generic, struct driver_event *event)
{
	struct nic_driver *driver = NIC_OF(generic, driver);
	struct nic_event *first;

	if (list_empty(&driver->events))
		return false;
	first = CONTAINER_OF(driver->events.next, struct nic_event, node);
	*event = first->event;
	nic_retract(driver, first);
	if (event->status)
		error_format("the model NIC ended the link");
	return true;
}

static bool plug_in(struct nic_driver *driver)
{
	struct nic_device *device = malloc(sizeof(*device));

	if (!device)
		return false;
	*device = (struct nic_device){
		.device = {.name = "model0", .max_receives = 4096, .default_receives = 256},
		.earlier = driver->device,
	};
	list_init(&device->registrations);
	list_init(&device->loss.node);
	driver->device = device;
	return true;
}

void nic_remove_device(struct driver *generic)
{
	struct nic_driver *driver = NIC_OF(generic, driver);
	struct nic_device *device = driver->device;

	if (device->removed)
		return;
	device->removed = true;
	nic_lose_acceptors(driver);
	nic_announce(driver, &device->loss,
		     (struct driver_event){.kind = EVENT_DEVICE_LOST, .device = &device->device});
	list_for_each(node, &nic_links) {
		struct nic_link *link = CONTAINER_OF(node, struct nic_link, node);

		link->failed |= link->link.device == &device->device;
	}
}

void nic_restore_device(struct driver *generic)
{
	struct nic_driver *driver = NIC_OF(generic, driver);

	if (driver->device->removed)
		plug_in(driver);
}

static int open_driver(const struct driver_config *config, struct driver **opened)
{
	struct nic_driver *driver = nic_fails(NIC_OPEN) ? NULL : calloc(1, sizeof(*driver));

	if (!driver || !plug_in(driver)) {
		free(driver);
		return fail(-ENOMEM, "the model NIC cannot open");
	}
	driver->driver = (struct driver){&nic_driver, eventfd(0, EFD_NONBLOCK)};
	driver->config = *config;
	list_init(&driver->events);
	nic.objects++;
	*opened = &driver->driver;
	return 0;
}

static void close_driver(struct driver *generic)
{
	struct nic_driver *driver = NIC_OF(generic, driver);

	for (struct nic_device *device = driver->device, *earlier; device; device = earlier) {
		earlier = device->earlier;
		free(device);
	}
	close(generic->event_fd);
	free(driver);
	nic.objects--;
}

static int open_device(struct device *device)
{
	if (NIC_OF(device, device)->removed || nic_fails(NIC_DEVICE_OPEN))
		return fail(-ENOMEM, "the model NIC has no protection domain");
	nic.objects++;
	return 0;
}

static void close_device(struct device *device)
{
	require(list_empty(&NIC_OF(device, device)->registrations),
		"a device was closed with memory registered");
	nic.objects--;
}

const struct driver_ops nic_driver = {
	.name = "model",
	.open = open_driver,
	.close = close_driver,
	.next_event = next_event,
	.device_open = open_device,
	.device_close = close_device,

	.listen = nic_listen,
	.unlisten = nic_unlisten,
	.connect = nic_connect,
	.link_attach = nic_attach,
	.link_establish = nic_establish,
	.link_join = nic_join,
	.link_leave = nic_leave,
	.link_stop = nic_stop,
	.link_destroy = nic_destroy,

	.region_register = nic_register,
	.region_deregister = nic_deregister,
	.expose = nic_expose,
	.revoke = nic_revoke,

	.port_create = nic_port_create,
	.port_destroy = nic_port_destroy,
	.poll = nic_poll,
	.post_receives = nic_post_receives,
	.arm = nic_arm,
	.disarm = nic_disarm,
	.post = nic_post,
};
