/* SPDX-License-Identifier: BSD-3-Clause */
/* Runs of pages from one arena, for one thread. The lowest fit is taken, to stay in cache. */
#pragma once

#include "mem/region.h"

enum {
	POOL_PAGE = 4096,
};

struct pool {
	struct rpcrdma_region *region; /* not the pool's to free */
	uint64_t *taken;	       /* a bit per page */
	uint32_t pages;
	uint32_t free_pages;
	uint32_t lowest_free; /* nothing below is free */
	uint32_t unmarked; /* pages of the only run, which starts the pool and is not in @taken */
};

struct pool_buffer {
	uint8_t *addr; /* NULL: none */
	uint32_t pages;
};

int pool_init(struct pool *pool, struct rpcrdma_region *region);
void pool_release(struct pool *pool);

/* @bytes is not 0. The buffer holds whatever its last user left. */
bool pool_take(struct pool *pool, size_t bytes, struct pool_buffer *buffer);
void pool_give(struct pool *pool, struct pool_buffer *buffer);

static inline size_t pool_pages(size_t bytes)
{
	return (bytes + POOL_PAGE - 1) / POOL_PAGE;
}
