/* SPDX-License-Identifier: BSD-3-Clause */
/* Events as lines of text or of JSON. */
#pragma once

#include "source.h"

enum {
	PRINT_MAX = 32 * 1024, /* bytes in one event's line */
	TIME_TEXT_MAX = 40,
};

struct printer {
	bool json;
	bool hosts;	    /* there is more than one to tell apart */
	GPtrArray *writers; /* GString by source: who wrote it */
	int64_t second;
	bool second_is_wall;
	size_t second_length;
	char second_text[TIME_TEXT_MAX];
};

void printer_init(struct printer *printer, const struct trace_input *input, bool json);
void printer_clear(struct printer *printer);

/* These return the end of what they wrote, which has no newline and no terminator. */
char *print_event(struct printer *printer, char *out, const struct event *event);
char *print_time(struct printer *printer, char *out, const struct source *source, int64_t ns);

/* Such as "ETIMEDOUT", for -ETIMEDOUT. */
const char *status_name(int32_t status);
