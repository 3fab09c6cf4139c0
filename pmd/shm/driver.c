/* SPDX-License-Identifier: BSD-3-Clause */
/* The shm driver's table, and the parts of it that only open and close things. */
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <sys/timerfd.h>
#include <unistd.h>

#include "shm/shm.h"

static struct shm_driver *own(struct driver *driver)
{
	return CONTAINER_OF(driver, struct shm_driver, driver);
}

static void shm_close(struct driver *generic)
{
	struct shm_driver *driver = own(generic);

	close_fds((int[]){driver->timer.fd, driver->news.fd});
	if (generic->event_fd >= 0)
		close(generic->event_fd);
	free(driver);
}

static int shm_open_driver(const struct driver_config *config, struct driver **opened)
{
	struct shm_driver *driver = malloc(sizeof(*driver));
	int status;

	if (!driver)
		return fail(-ENOMEM, "out of memory for the shm driver");
	*driver = (struct shm_driver){
		.driver = {&shm_driver, epoll_create1(EPOLL_CLOEXEC)},
		.config = *config,
		.device = {.name = "shm", .max_receives = 65536, .default_receives = 32768},
		.timer = {SOURCE_TIMER,
			  timerfd_create(CLOCK_MONOTONIC, TFD_CLOEXEC | TFD_NONBLOCK)},
		.news = {SOURCE_NEWS, eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK)},
	};
	list_init(&driver->acceptors);
	list_init(&driver->links);
	list_init(&driver->handshaking);
	list_init(&driver->routed);
	if (driver->driver.event_fd < 0 || driver->timer.fd < 0 || driver->news.fd < 0)
		status = fail(negative_errno(), "cannot open the shm driver: %m; see ulimit -n");
	else
		status = source_watch(driver, &driver->timer, EPOLLIN);
	if (status == 0)
		status = source_watch(driver, &driver->news, EPOLLIN);
	if (status)
		shm_close(&driver->driver);
	else
		*opened = &driver->driver;
	return status;
}

static void shm_unlisten(struct acceptor *generic)
{
	struct shm_acceptor *acceptor = CONTAINER_OF(generic, struct shm_acceptor, acceptor);

	list_for_each(node, &acceptor->driver->handshaking) {
		struct shm_link *link = CONTAINER_OF(node, struct shm_link, wait_node);

		if (link->acceptor == acceptor)
			shm_link_destroy(&link->link);
	}
	list_unlink(&acceptor->node);
	/* By hand, since a forked child may keep the socket open. */
	epoll_ctl(acceptor->driver->driver.event_fd, EPOLL_CTL_DEL, acceptor->socket.fd, NULL);
	close(acceptor->socket.fd);
	free(acceptor);
}

static int shm_listen(struct driver *driver, const struct address *address,
		      struct acceptor **opened)
{
	const int fd = socket_open(address->name, true);
	struct shm_acceptor *acceptor;
	int status;

	if (fd < 0)
		return fd;
	acceptor = malloc(sizeof(*acceptor));
	if (!acceptor) {
		close(fd);
		return fail(-ENOMEM, "out of memory for a listener");
	}
	*acceptor = (struct shm_acceptor){.driver = own(driver), .socket = {SOURCE_ACCEPTOR, fd}};
	list_append(&own(driver)->acceptors, &acceptor->node);
	status = source_watch(own(driver), &acceptor->socket, EPOLLIN);
	if (status)
		shm_unlisten(&acceptor->acceptor);
	else
		*opened = &acceptor->acceptor;
	return status;
}

static int shm_connect(struct driver *driver, const struct address *address, struct link **opened)
{
	const int fd = socket_open(address->name, false);
	struct shm_link *link;

	if (fd < 0)
		return fd;
	link = link_create(own(driver), fd, false);
	if (!link)
		return fail(-ENOMEM, "out of memory for a connection");
	memcpy(link->name, address->name, SHM_NAME_MAX);
	list_append(&own(driver)->routed, &link->wait_node);
	eventfd_write(own(driver)->news.fd, 1);
	*opened = &link->link;
	return 0;
}

/* There is no protection domain, and a process can reach all its own memory. */
static int shm_device_open(struct device *device)
{
	(void)device;
	return 0;
}

static void shm_device_close(struct device *device)
{
	(void)device;
}

static int shm_region_register(struct device *device, const struct rpcrdma_region *region,
			       struct registration *registration)
{
	(void)region;
	*registration = (struct registration){.handle = device};
	return 0;
}

static void shm_region_deregister(struct device *device, struct registration *registration)
{
	(void)device;
	registration->handle = NULL;
}

const struct driver_ops shm_driver = {
	.name = "shm",
	.poll = shm_poll,
	.post = shm_post,
	.end_posts = shm_end_posts,
	.post_receives = shm_post_receives,
	.expose = shm_expose,
	.revoke = shm_revoke,
	.arm = shm_arm,
	.disarm = shm_disarm,
	.link_join = shm_link_join,
	.link_leave = shm_link_leave,
	.open = shm_open_driver,
	.close = shm_close,
	.next_event = shm_next_event,
	.listen = shm_listen,
	.unlisten = shm_unlisten,
	.connect = shm_connect,
	.device_open = shm_device_open,
	.device_close = shm_device_close,
	.region_register = shm_region_register,
	.region_deregister = shm_region_deregister,
	.port_create = shm_port_create,
	.port_destroy = shm_port_destroy,
	.link_attach = shm_link_attach,
	.link_establish = shm_link_establish,
	.link_stop = shm_link_stop,
	.link_destroy = shm_link_destroy,
};
