/* SPDX-License-Identifier: BSD-3-Clause */
/* Making and mapping one trace file. */
#pragma once

#include "base/list.h"
#include "trace/schema.h"

struct trace_file {
	struct list node; /* in its set */
	struct trace_set *set;
	struct trace *trace;
	struct trace_header *header;
	size_t size;
	char *path;
};

struct trace_file_options {
	const char *directory;
	const struct trace_schema *schema;
	uint64_t engine_id;
	uint32_t queue_id;
	uint32_t records[TRACE_RING_COUNT];
};

/* Sets the file's header, size and path. All its events are off. */
int trace_file_create(struct trace_file *file, const struct trace_file_options *options);
void trace_file_close(const struct trace_file *file, bool remove);

/* Appends what @schema has gained. */
void trace_file_describe(const struct trace_file *file, const struct trace_schema *schema);

/* Ties the ticks to the wall clock anew. */
void trace_file_anchor(const struct trace_file *file);
