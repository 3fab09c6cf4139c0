/* SPDX-License-Identifier: BSD-3-Clause */
/* Compiler hints and small arithmetic. */
#pragma once

#include <stddef.h>
#include <stdint.h>
#include <sys/param.h>

#ifndef likely
#define likely(condition) __builtin_expect(!!(condition), 1)
#define unlikely(condition) __builtin_expect(!!(condition), 0)
#endif

#define ALWAYS_INLINE inline __attribute__((always_inline))
#define NOINLINE __attribute__((noinline))
#define FLATTEN __attribute__((flatten))
#define COLD __attribute__((cold, noinline))
#define PRINTF(format_at, args_at) __attribute__((format(printf, format_at, args_at)))

#define ARRAY_SIZE(array) (sizeof(array) / sizeof((array)[0]))
#define CONTAINER_OF(pointer, type, member) \
	((type *)(void *)((char *)(pointer)-offsetof(type, member)))

enum {
	CACHE_LINE = 64,
	KIB = 1024,
	MIB = 1024 * KIB,
};

static ALWAYS_INLINE void prefetch_bytes(const void *addr, size_t len)
{
	for (size_t done = 0; done < len; done += CACHE_LINE)
		__builtin_prefetch((const char *)addr + done);
}

/* @boundary is a power of two. */
static inline size_t align_up(size_t value, size_t boundary)
{
	return (value + boundary - 1) & ~(boundary - 1);
}
