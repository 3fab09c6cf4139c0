/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * The trace file, as docs/tracing.md describes it: a header, a schema in text, and two rings.
 *
 * Adding or changing events needs no new version, because readers go by the schema.
 */
#pragma once

#include <stdalign.h>
#include <stdint.h>

#define TRACE_MAGIC "RPCRDMAT"
#define TRACE_SUFFIX ".trace"

enum {
	TRACE_VERSION = 1,
	TRACE_MAX_EVENTS = 256,
	TRACE_NAME_MAX = 32, /* of an event or a field, with its terminator */
};

enum trace_ring_kind {
	TRACE_RING_DATA,
	TRACE_RING_RARE,
	TRACE_RING_COUNT,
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

/* Record n is in slot n % capacity. The slot at the head may be half written. */
struct trace_ring_header {
	alignas(64) _Atomic uint64_t head; /* records ever written */
	uint64_t offset;
	uint64_t capacity; /* a power of two */
};

/* In the writer's byte order. Its text fields are padded with zeroes. */
struct trace_header {
	char magic[8]; /* written last */
	uint32_t version;
	uint32_t schema_offset;
	_Atomic uint32_t schema_length; /* grows as the host defines events */
	_Atomic uint32_t closed;
	uint32_t pid;
	uint32_t queue_id;
	uint32_t cpu; /* where the writer last set the anchor */
	uint32_t reserved;
	uint64_t engine_id; /* with the pid, the same in all files of one engine */
	uint64_t ticks_per_second;
	/* The wall clock at tick 0. Renewed as the clocks drift; one word, so it cannot tear. */
	_Atomic int64_t epoch_ns;
	_Atomic uint64_t anchor_ticks; /* when that was last done */
	char boot_id[40];	       /* files with the same one share their ticks */
	char host[64];
	char program[16];
	struct trace_ring_header rings[TRACE_RING_COUNT];
	_Atomic uint8_t enabled[TRACE_MAX_EVENTS];
};

_Static_assert(sizeof(struct trace_record) == 32, "two records to a cache line");
_Static_assert(sizeof(struct trace_header) == 576, "the layout of version 1");
