/* SPDX-License-Identifier: BSD-3-Clause */
/* One pass over a trace's events, in order of time. */
#pragma once

#include "source.h"

struct window {
	int64_t since_ns;
	int64_t until_ns;
};

#define WHOLE_TRACE ((struct window){TIME_MIN, TIME_MAX})

/* Events of one stream, valid until the next are asked for. */
struct run {
	const struct event *begin;
	const struct event *end;
};

struct merge {
	GPtrArray *streams;
	struct merge_entry *heap;
	size_t count;
	struct window window;
	bool started;
};

/* @only NULL: every source. */
void merge_open(struct merge *merge, const struct trace_input *input, const struct timebase *only,
		struct window window);
/* False at the end. */
bool merge_next(struct merge *merge, struct run *run);
void merge_close(struct merge *merge);
