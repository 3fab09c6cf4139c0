/* SPDX-License-Identifier: BSD-3-Clause */
/* The page pool, against a model with a flag for each page. */
#include "mem/pool.h"

#include "support/node.h"

enum {
	MAX_PAGES = 300,
	BUFFERS = 24,
};

static bool taken[MAX_PAGES];

/* The first page of the lowest run that fits, or -1. */
static int lowest_fit(uint32_t pages, uint32_t count)
{
	for (uint32_t page = 0, run = 0; page < pages; page++) {
		run = taken[page] ? 0 : run + 1;
		if (run == count)
			return (int)(page + 1 - count);
	}
	return -1;
}

static void give(struct pool *pool, struct pool_buffer *buffer)
{
	if (!buffer->addr)
		return;
	memset(taken + (buffer->addr - pool->region->addr) / POOL_PAGE, false, buffer->pages);
	pool_give(pool, buffer);
	cr_assert_null(buffer->addr);
}

static void take(struct pool *pool, struct pool_buffer *buffer, size_t bytes)
{
	const uint32_t count = (uint32_t)((bytes - 1) / POOL_PAGE + 1);
	const int first = lowest_fit((uint32_t)(pool->region->size / POOL_PAGE), count);

	cr_assert_eq(pool_take(pool, bytes, buffer), first >= 0);
	if (first < 0)
		return;
	cr_assert(buffer->addr == pool->region->addr + first * POOL_PAGE && buffer->pages == count);
	memset(taken + first, true, count);
}

Test(pool, gives_the_lowest_run_that_fits_and_fails_only_if_none_does)
{
	static uint8_t memory[MAX_PAGES * POOL_PAGE];

	for (uint32_t pages = 1; pages <= MAX_PAGES; pages++) {
		struct rpcrdma_region region = {.addr = memory, .size = (size_t)pages * POOL_PAGE};
		struct pool_buffer buffers[BUFFERS] = {0};
		struct pool pool;

		seed_random(pages);
		assert_ok(pool_init(&pool, &region));
		for (int round = 0; round < 1000; round++) {
			struct pool_buffer *buffer = &buffers[random_below(BUFFERS)];

			if (buffer->addr)
				give(&pool, buffer);
			else
				take(&pool, buffer, 1 + random_below(POOL_PAGE << random_below(9)));
		}
		for (size_t i = 0; i < BUFFERS; i++)
			give(&pool, &buffers[i]);
		take(&pool, buffers, region.size + 1);
		take(&pool, buffers, region.size);
		give(&pool, buffers);
		pool_release(&pool);
	}
}
