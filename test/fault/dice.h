/* SPDX-License-Identifier: BSD-3-Clause */
/* Seeded choices. Each thread has its own sequence. */
#pragma once

#include <stdbool.h>

#include "base/compiler.h"

void dice_seed(uint32_t seed);
/* From 0 to @count - 1. */
uint32_t roll(uint32_t count);

/* Never, if @odds is 0. */
static inline bool one_in(uint32_t odds)
{
	return odds && roll(odds) == 0;
}

#define PICK(...) \
	((const uint32_t[]){__VA_ARGS__})[roll(ARRAY_SIZE(((const uint32_t[]){__VA_ARGS__})))]
