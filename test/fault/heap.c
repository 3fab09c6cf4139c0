/* SPDX-License-Identifier: BSD-3-Clause */
#include "heap.h"

#include <errno.h>
#include <glob.h>
#include <stdatomic.h>
#include <sys/mman.h>
#include <unistd.h>

#include "dice.h"
#include "require.h"

_Atomic uint32_t heap_odds;
_Atomic uint32_t heap_countdown;
_Atomic bool heap_prefaults;

static _Atomic int64_t allocations;
static _Atomic int64_t mapped_pages;

static bool runs_out(void)
{
	uint32_t left = heap_countdown;

	while (left && !atomic_compare_exchange_weak(&heap_countdown, &left, left - 1))
		continue;
	if (left != 1 && !one_in(heap_odds))
		return false;
	errno = ENOMEM;
	return true;
}

static void *counted(void *memory)
{
	allocations += memory != NULL;
	return memory;
}

static int64_t pages(size_t len)
{
	return (int64_t)howmany(len, (size_t)getpagesize());
}

#define WRAP(type, name, ...)            \
	type __real_##name(__VA_ARGS__); \
	__attribute__((used)) type __wrap_##name(__VA_ARGS__)

WRAP(void *, malloc, size_t size)
{
	return runs_out() ? NULL : counted(__real_malloc(size));
}

WRAP(void *, calloc, size_t count, size_t size)
{
	return runs_out() ? NULL : counted(__real_calloc(count, size));
}

WRAP(void *, aligned_alloc, size_t alignment, size_t size)
{
	return runs_out() ? NULL : counted(__real_aligned_alloc(alignment, size));
}

WRAP(char *, strdup, const char *text)
{
	return runs_out() ? NULL : counted(__real_strdup(text));
}

WRAP(void, free, void *memory)
{
	allocations -= memory != NULL;
	__real_free(memory);
}

WRAP(void *, mmap64, void *addr, size_t len, int access, int flags, int fd, off_t offset)
{
	const int all_flags = flags | (heap_prefaults ? MAP_POPULATE : 0);
	void *mapping =
		runs_out() ? MAP_FAILED : __real_mmap64(addr, len, access, all_flags, fd, offset);

	mapped_pages += mapping == MAP_FAILED ? 0 : pages(len);
	return mapping;
}

WRAP(int, munmap, void *addr, size_t len)
{
	mapped_pages -= pages(len);
	return __real_munmap(addr, len);
}

struct footprint footprint(void)
{
	struct footprint now = {allocations, mapped_pages, 0};
	glob_t descriptors;

	require_ok(glob("/proc/self/fd/*", GLOB_NOSORT, NULL, &descriptors));
	now.descriptors = (uint32_t)descriptors.gl_pathc;
	globfree(&descriptors);
	return now;
}

bool footprint_is(struct footprint baseline)
{
	const struct footprint now = footprint();

	return now.allocations == baseline.allocations &&
	       now.mapped_pages == baseline.mapped_pages && now.descriptors == baseline.descriptors;
}
