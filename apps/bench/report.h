/* SPDX-License-Identifier: BSD-3-Clause */
/* A load's output: a table that grows by a row for each point, or one JSON object at the end. */
#pragma once

#include "load.h"
#include "result.h"

struct report {
	/* Set before report_begin(). */
	const struct load *load;
	const char *driver;
	size_t page_size;
	uint32_t cores;

	struct json_t *points;
	struct result total;
};

void report_begin(struct report *report);

/* Shows on a terminal how far point number @index has got. */
void report_progress(const struct report *report, size_t index, const struct point *point,
		     uint64_t calls);

void report_point(struct report *report, const struct point *point, const struct result *result);

/* Returns an enum exit_status: the output may have been lost. */
int report_end(struct report *report, uint64_t error_events);

/* Adds all but the time and the connections' shares, which depend on what is being summed. */
void result_add(struct result *sum, const struct result *part);
