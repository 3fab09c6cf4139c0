/* SPDX-License-Identifier: BSD-3-Clause */
/* A range of memory that devices may reach, and hugepage arenas to back one. */
#pragma once

#include <rpcrdma/memory.h>

enum {
	MAX_DEVICES = 8, /* open at once in one engine */
};

/* A region's standing with one device. Never for remote access: that is granted per call. */
struct registration {
	uint32_t lkey;
	void *handle; /* the driver's; NULL while unregistered */
};

struct rpcrdma_region {
	uint8_t *addr;
	size_t size;
	int fd;		    /* lets another process map it, or -1 */
	uint32_t slot;	    /* below RPCRDMA_MAX_REGIONS, and reused */
	uint64_t serial;    /* tells a slot's users apart; never 0 once it has a slot */
	uint64_t fd_offset; /* of @addr */
	size_t page_size;   /* 0 for memory that is not ours to unmap */
	struct registration devices[MAX_DEVICES];
};

enum arena_flags {
	ARENA_HUGE = 1 << 0,   /* take reserved hugepages if there are enough */
	ARENA_SHARED = 1 << 1, /* give it an fd */
};

enum {
	ANY_NODE = -1,
};

/* Fills in @region with at least @size bytes of zeroes, resident once touched. */
int arena_map(struct rpcrdma_region *region, size_t size, unsigned int flags, int numa_node);

/* Closes the region's fd, and unmaps it if it is an arena. */
void region_release(struct rpcrdma_region *region);

/* A memfd of @size bytes that cannot shrink under those who map it, or a negative errno value. */
int sealed_memfd(const char *name, size_t size, unsigned int memfd_flags);

/* May another process map @fd with no fear of SIGBUS from its being cut short? */
bool fd_is_shareable(int fd);

int current_numa_node(void);

static inline bool region_holds(const struct rpcrdma_region *region, const void *addr, uint32_t len)
{
	const uint64_t start = (uintptr_t)region->addr;
	const uint64_t first = (uintptr_t)addr;

	return first >= start && first - start + len <= region->size;
}
