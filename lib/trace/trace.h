/* SPDX-License-Identifier: BSD-3-Clause */
/* Recording events. Each recorder has one writer at a time, and one mapped file. */
#pragma once

#include <stdatomic.h>
#include <stdbool.h>

#include "base/compiler.h"
#include "trace/events.h"
#include "trace/format.h"

/* One engine's recorders, with their directory, selection and host events. Thread-safe. */
struct trace_set;

struct trace_ring {
	struct trace_record *records;
	_Atomic uint64_t *head; /* in the file: records ever written */
	uint64_t mask;
};

struct trace {
	uint64_t now;			/* the owner keeps this current */
	const _Atomic uint8_t *enabled; /* in the file, by event */
	struct trace_ring data;
	struct trace_ring rare;
	_Atomic uint64_t counts[TRACE_EVENT_COUNT]; /* of rare events, recorded or not */
	struct trace_file *file;
};

enum {
	TRACE_CONTROL_ID = 0, /* the queue id of the control thread's recorder; queues start at 1 */
};

/* @dir NULL: temporary files. @globs NULL: all events. @records: a power of two. */
int trace_set_create(const char *dir, const char *globs, uint32_t records, struct trace_set **set);
void trace_set_destroy(struct trace_set *set);
int trace_set_select(struct trace_set *set, const char *globs);
int trace_set_define(struct trace_set *set, const char *name, const char *const fields[3]);
/* Sums the matching counts of the set's present and past recorders. */
uint64_t trace_set_count(struct trace_set *set, const char *glob);

/* @trace must not move until it is closed. Closing one that is zeroed does nothing. */
int trace_open(struct trace_set *set, uint32_t queue_id, struct trace *trace);
void trace_close(struct trace *trace);
uint64_t trace_count(const struct trace *trace, const char *glob);
/* Corrects the file's wall clock for drift, as each rare event does. Makes no system call. */
COLD void trace_anchor(const struct trace *trace);

static ALWAYS_INLINE void trace_write(const struct trace *trace, const struct trace_ring *ring,
				      uint32_t event, uint32_t connection, uint32_t cid,
				      uint32_t xid, uint32_t a, uint32_t b, uint32_t c)
{
	_Atomic uint64_t *const head = ring->head;
	uint64_t index;

	if (unlikely(!atomic_load_explicit(&trace->enabled[event], memory_order_relaxed)))
		return;
	index = atomic_load_explicit(head, memory_order_relaxed);
#ifndef __x86_64__
	/* A reader that sees the slot change must see the head that reached it. x86 ensures so. */
	atomic_thread_fence(memory_order_release);
#endif
	ring->records[index & ring->mask] =
		(struct trace_record){trace->now, connection << 8 | event, cid, xid, a, b, c};
	/* Pairs with the reader's acquire. The slot at the head is never read. */
	atomic_store_explicit(head, index + 1, memory_order_release);
}

/* Records an event of the DATA ring. */
static ALWAYS_INLINE void trace_data(const struct trace *trace, uint32_t event, uint32_t connection,
				     uint32_t cid, uint32_t xid, uint32_t a, uint32_t b, uint32_t c)
{
	trace_write(trace, &trace->data, event, connection, cid, xid, a, b, c);
}

/* Counts and records an event of the RARE ring. */
COLD void trace_rare(struct trace *trace, enum trace_event event, uint32_t connection, uint32_t cid,
		     uint32_t xid, uint32_t a, uint32_t b, uint32_t c);

/* The word behind TRACE_PROCEDURE's two halves. */
static inline uint32_t trace_procedure(uint32_t version, uint32_t procedure)
{
	return version << 16 | (procedure & UINT16_MAX);
}
