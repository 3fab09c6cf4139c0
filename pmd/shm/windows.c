/* SPDX-License-Identifier: BSD-3-Clause */
/* A client's windows, and its regions as the server maps them. */
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "shm/shm.h"

enum {
	/* More than a socket holds, yet a bound on what a chatty peer can cost. */
	MAX_NOTES = 4 * RPCRDMA_MAX_REGIONS,
};

static NOINLINE int share_region(struct shm_link *link, const struct rpcrdma_region *region)
{
	const struct note note = {NOTE_REGION, region->slot, region->serial, region->fd_offset,
				  region->size};
	const int status = socket_send(link->socket.fd, &note, sizeof(note), &region->fd, 1);

	if (status == 0)
		link->mappings[region->slot].serial = (uint32_t)region->serial;
	/* If the server has gone, that is no fault of this call's: the link is about to break. */
	if (status == -EPIPE || status == -ECONNRESET || status == -ETOOMANYREFS)
		return -EAGAIN;
	return status;
}

int shm_expose(struct link *generic, const struct rpcrdma_region *region, struct work *bind)
{
	struct shm_link *link = shm_link(generic);
	struct binding *binding = &link->bindings[bind->window];
	const uint64_t generation = binding->generation + 1;

	if (unlikely(link->mappings[region->slot].serial != (uint32_t)region->serial)) {
		const int status = share_region(link, region);

		if (status)
			return status;
	}
	bind->rkey = (uint32_t)generation << WINDOW_BITS | bind->window;
	bind->remote = (uint64_t)(bind->addr - region->addr);
	*binding = (struct binding){
		.generation = generation,
		.offset = bind->remote,
		.len = bind->len,
		.region_serial = (uint32_t)region->serial,
		.key = bind->rkey,
		.region_slot = (uint16_t)region->slot,
		.access = bind->flags & (WORK_REMOTE_READ | WORK_REMOTE_WRITE),
	};
	return 0;
}

void window_mark_revoked(struct shm_link *link, uint16_t window)
{
	link->bindings[window].access = 0;
	atomic_store_explicit(&link->head->revoked[window], link->bindings[window].generation,
			      memory_order_relaxed);
}

uint64_t window_conflict(const struct shm_link *link)
{
	const struct binding *claimed;
	uint64_t claim;

	/* Orders the marks before the load. Pairs with claim() in post.c. */
	atomic_thread_fence(memory_order_seq_cst);
	claim = atomic_load(&link->head->claim);
	claimed = &link->bindings[claim % MAX_WINDOWS];
	if (claim & CLAIM_ANY_KEY || (claimed->key == (uint32_t)claim && !claimed->access))
		return claim;
	return 0;
}

int shm_revoke(struct link *generic, uint16_t window, uint32_t key)
{
	struct shm_link *link = shm_link(generic);
	uint64_t claim;

	window_mark_revoked(link, window);
	claim = window_conflict(link);
	return claim & CLAIM_ANY_KEY || (claim && (uint32_t)claim == key) ? -EAGAIN : 0;
}

static void unmap_region(struct mapping *mapping)
{
	if (mapping->addr)
		munmap(mapping->addr - mapping->lead, mapping->mapped);
	*mapping = (struct mapping){0};
}

void link_unmap_regions(struct shm_link *link)
{
	for (uint32_t slot = 0; slot < link->slots_mapped; slot++)
		unmap_region(&link->mappings[slot]);
}

static bool map_region(struct shm_link *link, const struct note *note, int fd)
{
	struct mapping *mapping = &link->mappings[note->slot];
	struct stat file;
	uint64_t lead;
	size_t mapped;
	uint8_t *addr;

	link->slots_mapped = MAX(link->slots_mapped, note->slot + 1);
	unmap_region(mapping);
	if (!fd_is_shareable(fd) || fstat(fd, &file) || note->offset > (uint64_t)file.st_size ||
	    note->size > (uint64_t)file.st_size - note->offset)
		return false;
	/* On hugetlbfs the block size is the page size, to which mappings must keep. */
	lead = note->offset % (uint64_t)MAX(file.st_blksize, getpagesize());
	mapped = roundup(lead + note->size, (uint64_t)MAX(file.st_blksize, getpagesize()));
	addr = mmap(NULL, mapped, PROT_READ | PROT_WRITE, MAP_SHARED, fd,
		    (off_t)(note->offset - lead));
	if (addr == MAP_FAILED)
		return false;
	*mapping = (struct mapping){addr + lead, note->size, mapped, (uint32_t)note->serial,
				    (uint32_t)lead};
	return true;
}

void link_read_notes(struct shm_link *link)
{
	for (int i = 0; i < MAX_NOTES; i++) {
		struct note note = {0};
		int fds[MAX_PASSED_FDS];
		const ssize_t len = socket_receive(link->socket.fd, &note, sizeof(note), fds);

		if (len > 0 && note.type != NOTE_WAKE &&
		    (!link->incoming || note.slot >= RPCRDMA_MAX_REGIONS ||
		     !map_region(link, &note, fds[0])))
			link_fault(link, FAULT_REGION);
		close_fds(fds);
		if (len <= 0)
			return;
	}
}
