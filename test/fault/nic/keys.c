/* SPDX-License-Identifier: BSD-3-Clause */
/* The model NIC's local and remote keys. */
#include <stdlib.h>

#include "nic/parts.h"

struct nic_region {
	struct list node;
	struct rpcrdma_region range;
	uint32_t lkey;
};

/* Unique among all keys, with the window in its low bits. */
static uint32_t new_key(uint16_t window)
{
	static uint32_t keys_made;

	return ++keys_made * MAX_WINDOWS + window;
}

int nic_register(struct device *device, const struct rpcrdma_region *range,
		 struct registration *registration)
{
	struct nic_region *region = nic_fails(NIC_REGISTER) ? NULL : malloc(sizeof(*region));

	if (!region)
		return fail(-ENOMEM, "the model NIC cannot register memory");
	*region = (struct nic_region){.range = *range, .lkey = new_key(0)};
	list_append(&NIC_OF(device, device)->registrations, &region->node);
	*registration = (struct registration){region->lkey, region};
	nic.objects++;
	return 0;
}

void nic_deregister(struct device *device, struct registration *registration)
{
	struct nic_region *region = registration->handle;

	(void)device;
	list_remove(&region->node);
	free(region);
	nic.objects--;
}

void nic_check_local(const struct nic_link *link, const struct work *work)
{
	list_for_each(node, &NIC_OF(link->link.device, device)->registrations) {
		const struct nic_region *region = CONTAINER_OF(node, struct nic_region, node);

		if (region->lkey == work->lkey &&
		    region_holds(&region->range, work->addr, work->len))
			return;
	}
	require(false, "work of kind %u names memory that its local key does not cover", work->op);
}

void nic_set_window(struct nic_window *window, enum window_state state)
{
	nic.keys += (state == WINDOW_LIVE) - (window->state == WINDOW_LIVE);
	window->state = state;
}

int nic_expose(struct link *generic, const struct rpcrdma_region *region, struct work *bind)
{
	struct nic_window *window = &NIC_OF(generic, link)->windows[bind->window];

	require(bind->window < generic->window_count && window->state <= WINDOW_PREPARED,
		"window %u is not free to expose", bind->window);
	require(bind->len && region_holds(region, bind->addr, bind->len) &&
			(region->fd >= 0 || !generic->exposes_only_fds),
		"a chunk cannot be exposed where it lies");
	if (nic_fails(NIC_EXPOSE_LATER))
		return -EAGAIN;
	if (nic_fails(NIC_EXPOSE))
		return -ENOMEM;
	bind->rkey = new_key(bind->window);
	bind->remote = (uint64_t)bind->rkey << 32 | (uint64_t)(bind->addr - region->addr);
	window->bind = *bind;
	window->posted_before = NIC_OF(generic, link)->posted;
	nic_set_window(window, generic->has_windows ? WINDOW_PREPARED : WINDOW_LIVE);
	return 0;
}

int nic_revoke(struct link *generic, uint16_t index, uint32_t key)
{
	struct nic_link *link = NIC_OF(generic, link);
	struct nic_window *window = &link->windows[index];

	require(window->bind.rkey == key, "window %u was revoked by another's key", index);
	if (generic->has_windows && nic_fails(NIC_REVOKE_LATER))
		return -EAGAIN;
	/* Only a key that the peer may have learnt is a danger. */
	if (link->posted > window->posted_before && nic_fails(NIC_REVOKE))
		return -EIO;
	nic_set_window(window, generic->has_windows ? WINDOW_SPENT : WINDOW_FREE);
	return 0;
}

struct nic_window *nic_find_window(const struct nic_link *link, uint32_t key)
{
	struct nic_window *window = &link->windows[MIN(key % MAX_WINDOWS, link->link.window_count)];

	return window->state == WINDOW_LIVE && window->bind.rkey == key ? window : NULL;
}

static bool overlaps(const struct work *work, const void *addr, size_t len)
{
	return (uintptr_t)work->addr < (uintptr_t)addr + len &&
	       (uintptr_t)addr < (uintptr_t)work->addr + work->len;
}

static bool link_reaches(const struct nic_link *link, const void *addr, size_t len)
{
	for (uint32_t i = 0; i < link->link.window_count; i++)
		if (link->windows[i].state == WINDOW_LIVE &&
		    overlaps(&link->windows[i].bind, addr, len))
			return true;
	for (uint64_t i = link->carried_out; i < link->posted; i++) {
		const struct work *work = &link->entries[i % link->link.send_depth].work;

		if ((work->op != WORK_BIND || link->windows[work->window].state != WINDOW_SPENT) &&
		    overlaps(work, addr, len))
			return true;
	}
	return false;
}

bool nic_reaches(const void *addr, size_t len)
{
	list_for_each(node, &nic_links) {
		const struct nic_link *link = CONTAINER_OF(node, struct nic_link, node);

		if (link->port && !link->failed && link_reaches(link, addr, len))
			return true;
	}
	return false;
}
