/* SPDX-License-Identifier: BSD-3-Clause */
/* The trace file, as docs/tracing.md describes it. */
#pragma once

#include <stdint.h>

enum {
	TRACE_MAX_EVENTS = 256,
};

struct trace_record {
	uint64_t ticks;
	uint32_t tag; /* the event in the low byte, above it the connection or 0 */
	uint32_t cid;
	uint32_t xid;
	uint32_t a;
	uint32_t b;
	uint32_t c;
};

_Static_assert(sizeof(struct trace_record) == 32, "two records to a cache line");
