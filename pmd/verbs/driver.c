/* SPDX-License-Identifier: BSD-3-Clause */
/* The driver object: one rdma_cm channel, and one descriptor for all control events. */
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/timerfd.h>
#include <unistd.h>

#include "verbs/verbs.h"

int verbs_watch(const struct verbs_driver *driver, int fd)
{
	struct epoll_event readable = {.events = EPOLLIN};

	if (fcntl(fd, F_SETFL, O_NONBLOCK) ||
	    epoll_ctl(driver->base.event_fd, EPOLL_CTL_ADD, fd, &readable))
		return fail(negative_errno(), "cannot wait for RDMA events: %s", strerror(errno));
	return 0;
}

void verbs_unwatch(const struct verbs_driver *driver, int fd)
{
	epoll_ctl(driver->base.event_fd, EPOLL_CTL_DEL, fd, NULL);
}

int verbs_id_create(const struct verbs_driver *driver, struct verbs_id *id,
		    enum verbs_id_owner owner)
{
	id->owner = owner;
	if (rdma_create_id(driver->channel, &id->cm, id, RDMA_PS_TCP))
		return fail(negative_errno(), "cannot create an rdma_cm identifier: %s",
			    strerror(errno));
	return 0;
}

void verbs_id_destroy(struct verbs_id *id)
{
	if (id->cm)
		rdma_destroy_id(id->cm);
	id->cm = NULL;
}

static int open_channel(struct verbs_driver *driver)
{
	driver->channel = rdma_create_event_channel();
	if (driver->channel)
		return verbs_watch(driver, driver->channel->fd);
	if (errno == ENODEV)
		return fail(-ENODEV, "this host has no RDMA device: use an shm:// address, or add "
				     "Soft-RoCE with 'rdma link add rxe0 type rxe netdev IFACE'");
	return fail(negative_errno(),
		    "cannot open /dev/infiniband/rdma_cm: %s; it needs the rdma_ucm module, and "
		    "permission to read and write",
		    strerror(errno));
}

static int open_descriptors(struct verbs_driver *driver)
{
	int status;

	driver->base.event_fd = epoll_create1(EPOLL_CLOEXEC);
	driver->timer_fd = timerfd_create(CLOCK_MONOTONIC, TFD_CLOEXEC);
	if (driver->base.event_fd < 0 || driver->timer_fd < 0)
		return fail(negative_errno(), "cannot start the RDMA driver: %s", strerror(errno));
	status = verbs_watch(driver, driver->timer_fd);
	return status ? status : open_channel(driver);
}

int verbs_open(const struct driver_config *config, const struct verbs_variant *variant,
	       struct driver **opened)
{
	struct verbs_driver *driver = calloc(1, sizeof(*driver));
	int status;

	if (!driver)
		return fail(-ENOMEM, "no memory for the RDMA driver");
	driver->base.ops = variant->ops;
	driver->variant = variant;
	driver->config = *config;
	list_init(&driver->devices);
	list_init(&driver->handshakes);
	status = open_descriptors(driver);
	if (status) {
		verbs_close(&driver->base);
		return status;
	}
	*opened = &driver->base;
	return 0;
}

void verbs_close(struct driver *base)
{
	struct verbs_driver *driver = to_verbs_driver(base);

	if (driver->channel)
		rdma_destroy_event_channel(driver->channel);
	if (driver->timer_fd >= 0)
		close(driver->timer_fd);
	if (base->event_fd >= 0)
		close(base->event_fd);
	free(driver);
}
