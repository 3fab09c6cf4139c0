/* SPDX-License-Identifier: BSD-3-Clause */
/* Counts and fails the allocations of all that is linked into a test, through ld's --wrap. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

extern _Atomic uint32_t heap_odds;	/* one in so many fails; 0: none */
extern _Atomic uint32_t heap_countdown; /* the Nth from now fails, and leaves this 0 */

/* Only differences between two of these have a meaning. */ /* While set, new mappings are resident
							       from the start. */
extern _Atomic bool heap_prefaults;

struct footprint {
	int64_t allocations;
	int64_t mapped_pages;
	uint32_t descriptors;
};

struct footprint footprint(void);
bool footprint_is(struct footprint baseline);
