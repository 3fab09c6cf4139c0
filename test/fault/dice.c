/* SPDX-License-Identifier: BSD-3-Clause */
#include "dice.h"

#include <stdlib.h>

static _Thread_local unsigned short state[3];

void dice_seed(uint32_t seed)
{
	/* Spread out, so that neighbouring seeds do not begin alike. */
	const uint64_t spread = (seed + UINT64_C(1)) * UINT64_C(0x9e3779b97f4a7c15);

	for (int i = 0; i < 3; i++)
		state[i] = (unsigned short)(spread >> 16 * (i + 1));
}

uint32_t roll(uint32_t count)
{
	return (uint32_t)((uint64_t)nrand48(state) * count >> 31);
}
