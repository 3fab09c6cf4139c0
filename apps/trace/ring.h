/* SPDX-License-Identifier: BSD-3-Clause */
/* Reading the engine's trace files. */
#pragma once

#include "source.h"

/* The records [first, head) of one ring. */
struct ring {
	uint64_t offset;
	uint64_t capacity; /* 0 if the ring cannot be found */
	uint64_t slots;	   /* fewer in a file that was cut short */
	uint64_t first;
	uint64_t head;
	struct trace_record *copy; /* of a live ring, from record @copy_first on */
	uint64_t copy_first;
};

struct ring_file {
	struct source source;
	struct trace_header header;	   /* as it was at first */
	const struct trace_header *mapped; /* if the file was live */
	uint32_t schema_read;
	struct event_type *types[TRACE_MAX_EVENTS];
	struct ring rings[TRACE_RING_COUNT];
};

/* Takes over @found's path and descriptor, unless it returns NULL after saying why. */
struct source *ring_open(struct trace_input *input, const struct source *found);

/* Moves on to the records that a live file has gained; with any other, to none. */
void ring_advance(struct trace_input *input, struct source *source);

/* Switches events in a live file. Returns how many @globs name, or a negative errno value. */
int ring_select(const struct source *source, const char *globs);

void ring_open_streams(struct source *source, GPtrArray *streams);
