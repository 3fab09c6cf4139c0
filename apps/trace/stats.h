/* SPDX-License-Identifier: BSD-3-Clause */
/* What the stats command gathers, on its way to becoming a report. */
#pragma once

#include <jansson.h>

#include "commands.h"
#include "common/histogram.h"
#include "tracker.h"

/* One procedure at one end. */
struct group {
	char *name;
	enum side side;
	bool kernel;
	uint64_t calls;
	uint64_t failed;
	uint64_t dropped;
	struct histogram total;
	struct histogram *stages[STAGE_COUNT];
};

/* Of one kind of stall, error or status. */
struct tally {
	const char *name; /* interned */
	uint64_t count;
	uint64_t total_ns;
	uint64_t max_ns;
};

struct slow_pass {
	const struct source *source;
	int64_t end_ns;
	uint64_t duration_ns;
};

struct source_totals {
	uint64_t events;
	uint64_t timestamps; /* distinct ones */
	int64_t first_ns;
	int64_t last_ns;
};

struct findings {
	const struct trace_input *input;
	const struct stats_options *options;
	struct tracker tracker;
	struct source_totals *sources;
	GPtrArray *groups;
	struct map group_index[SIDE_COUNT][2]; /* by procedure; ours, then Linux's */
	struct group *unnamed[SIDE_COUNT][2];
	GArray *slowest; /* struct call, the slowest first */
	int64_t slow_threshold_ns;
	struct map stalls[SIDE_COUNT];	 /* struct tally */
	struct map statuses[SIDE_COUNT]; /* struct tally */
	struct map errors;		 /* struct tally */
	struct histogram completion;
	uint64_t slow_passes;
	struct slow_pass slowest_pass;
};

/* Timelines are arrays of event objects for --json, and otherwise of lines. */
json_t *report_build(const struct findings *findings);
void report_print(const json_t *report, FILE *out);

/* Gives each of the @calls, objects with an "xid", its "timeline". */
void timelines_add(const struct findings *findings, const json_t *calls);

static inline int64_t call_duration(const struct call *call)
{
	return call->stage_ns - call->begin_ns;
}
