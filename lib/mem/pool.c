/* SPDX-License-Identifier: BSD-3-Clause */
#include "mem/pool.h"

#include <stdlib.h>

#include "base/error.h"

enum {
	WORD_BITS = 64,
};

int pool_init(struct pool *pool, struct rpcrdma_region *region)
{
	const uint32_t pages = (uint32_t)(region->size / POOL_PAGE);
	uint64_t *taken = calloc(pages / WORD_BITS + 1, sizeof(*taken));

	if (!taken)
		return fail(-ENOMEM, "out of memory for a pool");
	*pool = (struct pool){
		.region = region, .taken = taken, .pages = pages, .free_pages = pages};
	return 0;
}

void pool_release(struct pool *pool)
{
	free(pool->taken);
}

/* The first page from @page on that is taken, or free; @limit or more if none is below it. */
static ALWAYS_INLINE size_t find_page(const struct pool *pool, size_t page, size_t limit,
				      bool taken)
{
	while (page < limit) {
		const uint64_t word = pool->taken[page / WORD_BITS];
		const uint64_t matches = (taken ? word : ~word) >> page % WORD_BITS;

		if (matches)
			return page + (size_t)__builtin_ctzll(matches);
		page = (page | (WORD_BITS - 1)) + 1;
	}
	return page;
}

static ALWAYS_INLINE void flip_pages(struct pool *pool, size_t first, size_t count)
{
	const size_t last = first + count - 1;
	uint64_t mask = UINT64_MAX << first % WORD_BITS;

	for (size_t word = first / WORD_BITS; word < last / WORD_BITS; word++) {
		pool->taken[word] ^= mask;
		mask = UINT64_MAX;
	}
	pool->taken[last / WORD_BITS] ^= mask & UINT64_MAX >> (WORD_BITS - 1 - last % WORD_BITS);
}

bool pool_take(struct pool *pool, size_t bytes, struct pool_buffer *buffer)
{
	const size_t count = pool_pages(bytes);
	size_t first = pool->lowest_free;

	/* A caller with one long run at a time would spend its time marking it. */
	if (pool->free_pages == pool->pages && count <= pool->pages) {
		pool->unmarked = pool->lowest_free = (uint32_t)count;
		pool->free_pages -= (uint32_t)count;
		*buffer = (struct pool_buffer){pool->region->addr, (uint32_t)count};
		return true;
	}
	if (pool->unmarked) {
		flip_pages(pool, 0, pool->unmarked);
		pool->unmarked = 0;
	}
	while (first + count <= pool->pages) {
		const size_t obstacle = find_page(pool, first, first + count, true);

		if (obstacle >= first + count) {
			flip_pages(pool, first, count);
			pool->free_pages -= (uint32_t)count;
			if (first == pool->lowest_free)
				pool->lowest_free += (uint32_t)count;
			*buffer = (struct pool_buffer){pool->region->addr + first * POOL_PAGE,
						       (uint32_t)count};
			return true;
		}
		first = find_page(pool, obstacle, pool->pages, false);
		if (obstacle == pool->lowest_free)
			pool->lowest_free = (uint32_t)first;
	}
	return false;
}

void pool_give(struct pool *pool, struct pool_buffer *buffer)
{
	const uint32_t first = (uint32_t)((size_t)(buffer->addr - pool->region->addr) / POOL_PAGE);

	if (!pool->unmarked)
		flip_pages(pool, first, buffer->pages);
	pool->unmarked = 0;
	pool->free_pages += buffer->pages;
	pool->lowest_free = MIN(pool->lowest_free, first);
	buffer->addr = NULL;
}
