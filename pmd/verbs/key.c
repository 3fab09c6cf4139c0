/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * Keys. A region is registered once, for local access. The peer reaches a part of it through a
 * type 2 window, or on a device without windows through a registration made for the one call.
 */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "verbs/verbs.h"

enum {
	SPARE_WINDOWS = 16,
};

static int cannot_register(const struct verbs_device *device, size_t size)
{
	char what[64];

	if (errno == EFAULT)
		return fail(-EFAULT,
			    "%s cannot register memory that is read-only, unmapped or a shared "
			    "mapping of a disk file",
			    device->base.name);
	snprintf(what, sizeof(what), "a registration of %zu KiB", howmany(size, KIB));
	return verbs_cannot_create(device, what);
}

int verbs_region_register(struct device *base, const struct rpcrdma_region *region,
			  struct registration *registration)
{
	const struct verbs_device *device = to_verbs_device(base);
	const unsigned int access =
		IBV_ACCESS_LOCAL_WRITE | (device->has_windows ? IBV_ACCESS_MW_BIND : 0U);
	struct ibv_mr *mr = ibv_reg_mr(device->pd, region->addr, region->size, access);

	if (!mr)
		return cannot_register(device, region->size);
	*registration = (struct registration){.lkey = mr->lkey, .handle = mr};
	return 0;
}

void verbs_region_deregister(struct device *device, struct registration *registration)
{
	(void)device;
	ibv_dereg_mr(registration->handle);
	*registration = (struct registration){0};
}

int verbs_windows_create(struct verbs_link *link)
{
	const struct verbs_device *device = link->port->device;
	/* Enough for each call to have one chunk each way. */
	const uint32_t count = MIN(2 * link->driver->config.credits + SPARE_WINDOWS, MAX_WINDOWS);

	link->windows = calloc(count, sizeof(*link->windows));
	if (!link->windows)
		return fail(-ENOMEM, "no memory for a connection's keys");
	link->base.window_count = count;
	for (uint32_t i = 0; i < count && device->has_windows; i++) {
		link->windows[i].mw = ibv_alloc_mw(device->pd, IBV_MW_TYPE_2);
		if (!link->windows[i].mw)
			return verbs_cannot_create(device, "a memory window");
	}
	return 0;
}

void verbs_windows_destroy(struct verbs_link *link)
{
	for (uint32_t i = 0; i < link->base.window_count; i++)
		verbs_revoke(&link->base, (uint16_t)i, 0);
	free(link->windows);
	link->windows = NULL;
	link->base.window_count = 0;
}

static NOINLINE int register_for_call(struct verbs_link *link, struct work *bind)
{
	const struct verbs_device *device = link->port->device;
	const unsigned int access = verbs_remote_access(bind) |
				    (bind->flags & WORK_REMOTE_WRITE ? IBV_ACCESS_LOCAL_WRITE : 0U);
	struct ibv_mr *mr = ibv_reg_mr(device->pd, bind->addr, bind->len, access);

	if (!mr) {
		/* Each registration counts against the locked-memory limit until its call ends. */
		if (errno == ENOMEM && link->registrations)
			return -EAGAIN;
		return cannot_register(device, bind->len);
	}
	link->registrations++;
	link->windows[bind->window].mr = mr;
	bind->rkey = mr->rkey;
	return 0;
}

int verbs_expose(struct link *base, const struct rpcrdma_region *region, struct work *bind)
{
	struct verbs_link *link = to_verbs_link(base);
	struct verbs_window *window = &link->windows[bind->window];
	const struct registration *registration = &region->devices[base->device->index];

	bind->remote = (uintptr_t)bind->addr;
	if (unlikely(!base->has_windows))
		return register_for_call(link, bind);
	if (unlikely(!window->mw))
		return fail(-EKEYREVOKED, "window %u was revoked", bind->window);
	window->mr = registration->handle;
	bind->lkey = registration->lkey;
	bind->rkey = ibv_inc_rkey(window->mw->rkey);
	return 0;
}

/*
 * A window is freed rather than invalidated. The peer's Send With Invalidate may be on its way,
 * and Soft-RoCE does not survive a second invalidation.
 */
int verbs_revoke(struct link *base, uint16_t index, uint32_t key)
{
	struct verbs_link *link = to_verbs_link(base);
	struct verbs_window *window = &link->windows[index];
	int error = 0;

	(void)key;
	if (window->mw)
		error = ibv_dealloc_mw(window->mw);
	else if (window->mr)
		error = ibv_dereg_mr(window->mr);
	/* EIO: the device is gone, and its keys with it. */
	if (error && error != EIO)
		return fail(-error, "%s cannot revoke a key: %s", base->device->name,
			    strerror(error));
	if (!base->has_windows && window->mr)
		link->registrations--;
	*window = (struct verbs_window){0};
	return 0;
}
