/* SPDX-License-Identifier: BSD-3-Clause */
#include "mem/copy.h"

NOINLINE void copy_in_runs(uint8_t *to, const uint8_t *from, size_t len)
{
	for (size_t done = 0; done < len; done += COPY_RUN)
		memcpy(to + done, from + done, MIN(len - done, COPY_RUN));
}
