/* SPDX-License-Identifier: BSD-3-Clause */
/* memcpy for the lengths at which the C library's is slow: the very short and the very long. */
#pragma once

#include <string.h>

#include "base/compiler.h"

enum {
	/*
	 * Past a core's second cache, glibc on AMD reads each line before it overwrites it. That is
	 * four times slower where another core has the line, as it has after reading a reply.
	 */
	COPY_RUN = 256 * KIB,
};

static NOINLINE __attribute__((unused)) void copy_in_runs(uint8_t *to, const uint8_t *from,
							  size_t len)
{
	for (size_t done = 0; done < len; done += COPY_RUN)
		memcpy(to + done, from + done, MIN(len - done, COPY_RUN));
}

static ALWAYS_INLINE void copy_bulk(uint8_t *to, const uint8_t *from, size_t len)
{
	if (unlikely(len > COPY_RUN))
		copy_in_runs(to, from, len);
	else
		memcpy(to, from, len);
}

/* Copies the first and the last @half bytes, which may overlap. */
static ALWAYS_INLINE void copy_ends(uint8_t *to, const uint8_t *from, size_t len, size_t half)
{
	memcpy(to, from, half);
	memcpy(to + len - half, from + len - half, half);
}

static ALWAYS_INLINE void copy_bytes(uint8_t *to, const uint8_t *from, size_t len)
{
	if (len - 4 <= 4)
		copy_ends(to, from, len, 4);
	else if (len - 32 <= 32)
		copy_ends(to, from, len, 32);
	else if (len)
		copy_bulk(to, from, len);
}
