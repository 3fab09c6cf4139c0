/* SPDX-License-Identifier: BSD-3-Clause */
/* The events that an engine knows, its host's included, and their description for trace files. */
#pragma once

#include "trace/events.h"
#include "trace/format.h"

enum {
	TRACE_HOST_EVENTS = 64,
	TRACE_SCHEMA_MAX = 19 * 1024,
};

struct trace_schema {
	uint32_t count;
	uint32_t length;
	char host_names[TRACE_HOST_EVENTS][TRACE_NAME_MAX];
	char text[TRACE_SCHEMA_MAX];
};

/* @schema starts zeroed. */
void trace_schema_init(struct trace_schema *schema);
const char *trace_schema_name(const struct trace_schema *schema, uint32_t event);
/* Returns the event's id, which is the earlier one if the same definition was given before. */
int trace_schema_define(struct trace_schema *schema, const char *name, const char *const fields[3]);
/* Sums those of @counts whose events match @globs. */
uint64_t trace_schema_sum(const _Atomic uint64_t counts[TRACE_EVENT_COUNT], const char *globs);
