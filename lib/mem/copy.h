/* SPDX-License-Identifier: BSD-3-Clause */
/* memcpy for the short runs that messages are made of, where the call costs more than the copy. */
#pragma once

#include <string.h>

#include "base/compiler.h"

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
		memcpy(to, from, len);
}
