/* SPDX-License-Identifier: BSD-3-Clause */
/* Arenas, the bounds of a region, and the short copy. */
#include <sys/mman.h>
#include <unistd.h>

#include "mem/copy.h"
#include "support/node.h"

Test(arena, is_whole_pages_of_zeroes_whatever_pages_the_host_has)
{
	for (unsigned int flags = 0; flags <= (ARENA_HUGE | ARENA_SHARED); flags++) {
		struct rpcrdma_region region;

		assert_ok(arena_map(&region, 100001, flags, current_numa_node()));
		cr_assert(region.size >= 100001 && region.size % region.page_size == 0);
		cr_assert_eq((uintptr_t)region.addr % region.page_size, 0);
		cr_assert(flags & ARENA_HUGE || region.page_size == (size_t)getpagesize());
		cr_assert_eq(region.fd >= 0, !!(flags & ARENA_SHARED));
		cr_assert(is_all(region.addr, region.size, 0));
		region_release(&region);
	}
}

Test(arena, a_shared_one_cannot_shrink_and_gives_up_its_pages_when_released)
{
	struct rpcrdma_region region;
	uint8_t *view;

	assert_ok(arena_map(&region, 64 * KIB, ARENA_SHARED, ANY_NODE));
	view = mmap(NULL, 64 * KIB, PROT_READ, MAP_SHARED, region.fd, 0);
	fill(region.addr, 64 * KIB, 1);
	cr_assert(is_filled(view, 64 * KIB, 1));
	cr_assert_eq(ftruncate(region.fd, 0), -1);
	region_release(&region);
	cr_assert(is_all(view, 64 * KIB, 0));
	munmap(view, 64 * KIB);
}

Test(arena, impossible_sizes_are_refused)
{
	struct rpcrdma_region region;

	assert_fails(arena_map(&region, 0, 0, ANY_NODE), -EINVAL, "0 bytes");
	assert_fails(arena_map(&region, SIZE_MAX, ARENA_HUGE, ANY_NODE), -EINVAL, "bytes");
	assert_fails(arena_map(&region, (size_t)1 << 60, 0, ANY_NODE), -ENOMEM, "out of memory");
}

Test(region, holds_exactly_its_own_bytes)
{
	uint8_t bytes[30];
	const struct rpcrdma_region region = {.addr = bytes + 10, .size = 10};

	for (size_t start = 0; start < sizeof(bytes); start++) {
		for (size_t len = 0; len < sizeof(bytes); len++)
			cr_assert_eq(region_holds(&region, bytes + start, len),
				     start >= 10 && start + len <= 20);
		cr_assert_not(region_holds(&region, bytes + start, UINT32_MAX));
	}
}

Test(copy, moves_each_length_and_no_byte_more)
{
	for (uint32_t len = 0; len <= 300; len++) {
		uint8_t from[300];
		uint8_t to[400] = {0};

		fill(from, sizeof(from), len);
		copy_bytes(to + 41, from, len);
		cr_assert(is_all(to, 41, 0) && is_filled(to + 41, len, len) &&
			  is_all(to + 41 + len, sizeof(to) - 41 - len, 0));
	}
}

Test(copy, a_long_one_moves_every_run)
{
	static uint8_t from[2 * COPY_RUN + 1];
	static uint8_t to[sizeof(from) + 1];

	for (uint32_t len = 2 * COPY_RUN - 1; len <= sizeof(from); len++) {
		fill(from, sizeof(from), len);
		copy_bytes(to, from, len);
		cr_assert(is_filled(to, len, len) && is_all(to + len, sizeof(to) - len, 0));
	}
}
