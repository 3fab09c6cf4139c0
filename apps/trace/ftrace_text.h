/* SPDX-License-Identifier: BSD-3-Clause */
/* Cutting ftrace text into lines of "TASK-PID [CPU] FLAGS SECONDS: EVENT: FIELDS", and those up. */
#pragma once

#include "source.h"

enum {
	LINES_CHUNK_BYTES = 64 * 1024,
};

/* Starts zeroed, but for @source. */
struct lines {
	const struct source *source;
	uint64_t offset; /* of the next chunk */
	char *next;
	char *end;
	char chunk[LINES_CHUNK_BYTES + 1];
};

/* Printable ASCII, without spaces around it. */
struct line {
	char *text;
	char *end; /* at its terminator */
};

struct parsed_line {
	struct kernel_line detail;
	const char *name; /* not yet checked by is_event_name() */
	size_t name_length;
	uint64_t ns;
	uint32_t resolution_ns; /* NS_PER_S if there was no fraction */
};

/* Reads the next chunk, after which earlier lines are gone. False at the end of the file. */
bool lines_load(struct lines *lines);

/* The chunk's next line. Its text is NULL if there is none. */
struct line lines_take(struct lines *lines);

/* False if @line is no event. Otherwise it is cut up, and @parsed points into it. */
bool parse_line(struct line line, struct parsed_line *parsed);

bool is_event_name(const char *name);
