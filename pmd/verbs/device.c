/* SPDX-License-Identifier: BSD-3-Clause */
/* Devices: found through a link's route, opened with one protection domain, and let go. */
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <unistd.h>

#include "verbs/verbs.h"

enum {
	DEFAULT_RECEIVES = 4096,
	TYPE_2_WINDOWS = IBV_DEVICE_MEM_WINDOW_TYPE_2A | IBV_DEVICE_MEM_WINDOW_TYPE_2B,
};

int verbs_cannot_create(const struct verbs_device *device, const char *what)
{
	const int status = negative_errno();
	struct rlimit locked;

	if ((status == -ENOMEM || status == -EPERM) && !getrlimit(RLIMIT_MEMLOCK, &locked) &&
	    locked.rlim_cur != RLIM_INFINITY)
		return fail(status,
			    "%s cannot create %s: %s; this process may lock only %ju KiB, so raise "
			    "'ulimit -l' (LimitMEMLOCK= under systemd)",
			    device->base.name, what, strerror(-status),
			    (uintmax_t)locked.rlim_cur / KIB);
	return fail(status, "%s cannot create %s: %s", device->base.name, what, strerror(-status));
}

static int describe(struct verbs_device *device, struct ibv_context *shared)
{
	const struct ibv_device_attr *limits = &device->limits;
	const int error = ibv_query_device(shared, &device->limits);

	snprintf(device->base.name, sizeof(device->base.name), "%s",
		 ibv_get_device_name(shared->device));
	if (error)
		return fail(-error, "cannot query %s: %s", device->base.name, strerror(error));
	device->handle = shared->device;
	device->has_windows =
		!device->driver->config.no_windows && (limits->device_cap_flags & TYPE_2_WINDOWS);
	/* Receives may take half of the completion queue; the rest is for the links. */
	device->base.max_receives = (uint32_t)MIN(limits->max_srq_wr, limits->max_cqe / 2);
	device->base.default_receives = MIN(device->base.max_receives, DEFAULT_RECEIVES);
	device->base.pins_memory = true;
	return 0;
}

static struct verbs_device *find_device(struct list *list, const struct ibv_device *handle)
{
	list_for_each(node, list) {
		struct verbs_device *device = CONTAINER_OF(node, struct verbs_device, node);

		if (device->handle == handle && !device->lost)
			return device;
	}
	return NULL;
}

int verbs_device_get(struct verbs_link *link)
{
	const struct rdma_cm_id *cm = link->id.cm;
	struct verbs_device *device = find_device(&link->driver->devices, cm->verbs->device);

	if (!device) {
		int status;

		device = calloc(1, sizeof(*device));
		if (!device)
			return fail(-ENOMEM, "no memory for an RDMA device");
		device->driver = link->driver;
		status = describe(device, cm->verbs);
		if (status) {
			free(device);
			return status;
		}
		list_append(&link->driver->devices, &device->node);
	}
	device->address = cm->route.addr.src_storage;
	device->references++;
	link->base.device = &device->base;
	return 0;
}

void verbs_device_put(struct verbs_device *device)
{
	if (--device->references)
		return;
	list_remove(&device->node);
	free(device);
}

/*
 * The removal of a Soft-RoCE device waits until every process has closed it, and until then it
 * cannot be added again. librdmacm closes its own context only on finding some other device, so
 * with a single device each would wait for the other. Close the files under that dead context.
 */
void verbs_release_removed(struct ibv_context *shared)
{
	struct ibv_device_attr limits;
	int null_fd;

	if (ibv_query_device(shared, &limits) || !verbs_is_soft_roce(&limits))
		return;
	null_fd = open("/dev/null", O_RDONLY | O_CLOEXEC);
	if (null_fd < 0)
		return;
	dup3(null_fd, shared->async_fd, O_CLOEXEC);
	dup3(null_fd, shared->cmd_fd, O_CLOEXEC);
	close(null_fd);
}

static int post_sentinel(struct verbs_device *device)
{
	const int status = verbs_id_create(device->driver, &device->sentinel, ID_OF_DEVICE);

	if (status)
		return status;
	if (verbs_bind_any_port(device->sentinel.cm, device->address))
		return verbs_cannot_create(device, "an rdma_cm binding");
	return 0;
}

static int open_context(struct verbs_device *device)
{
	const struct verbs_variant *variant = device->driver->variant;
	int status;

	if (!device->limits.max_srq)
		return fail(-EOPNOTSUPP, "%s has no shared receive queues", device->base.name);
	device->context = ibv_open_device(device->handle);
	if (!device->context)
		return verbs_cannot_create(device, "a context");
	status = variant->check_device ? variant->check_device(device->context) : 0;
	if (status)
		return status;
	device->pd = ibv_alloc_pd(device->context);
	if (!device->pd)
		return verbs_cannot_create(device, "a protection domain");
	status = verbs_watch(device->driver, device->context->async_fd);
	return status ? status : post_sentinel(device);
}

int verbs_device_open(struct device *base)
{
	struct verbs_device *device = to_verbs_device(base);
	int status;

	if (device->lost)
		return fail(-ENODEV, "the RDMA device %s is gone", base->name);
	device->references++;
	status = open_context(device);
	if (status)
		verbs_device_close(base);
	return status;
}

void verbs_device_close(struct device *base)
{
	struct verbs_device *device = to_verbs_device(base);

	verbs_id_destroy(&device->sentinel);
	if (device->pd)
		ibv_dealloc_pd(device->pd);
	if (device->context) {
		verbs_unwatch(device->driver, device->context->async_fd);
		ibv_close_device(device->context);
	}
	device->pd = NULL;
	device->context = NULL;
	verbs_device_put(device);
}
