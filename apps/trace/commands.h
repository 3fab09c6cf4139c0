/* SPDX-License-Identifier: BSD-3-Clause */
/* What rpcrdma-trace can do. Failures to write are left in the stream's error flag. */
#pragma once

#include <stdio.h>

#include "merge.h"

#define ANY_NUMBER UINT64_MAX

/* The numbers are ANY_NUMBER where they do not filter. */
struct show_options {
	struct window window;
	bool json;
	const char *events;
	uint64_t xid;
	uint64_t cid;
	uint64_t cq;
	uint64_t conn;
	uint64_t core;
	uint64_t pid;
};

#define SHOW_EVERYTHING                                                                      \
	((struct show_options){WHOLE_TRACE, false, NULL, ANY_NUMBER, ANY_NUMBER, ANY_NUMBER, \
			       ANY_NUMBER, ANY_NUMBER, ANY_NUMBER})

struct stats_options {
	struct window window;
	bool json;
	uint32_t top; /* how many slow and open calls to list */
};

void show(struct trace_input *input, const struct show_options *options, FILE *out);
/* Shows what @paths gain, until none of their writers is left. */
void show_live(struct trace_input *input, char *const *paths, const struct show_options *options,
	       FILE *out);

void stats(struct trace_input *input, const struct stats_options *options, FILE *out);

/* False if it failed, having said why. */
bool export_ctf(struct trace_input *input, struct window window, const char *directory);
void export_perfetto(struct trace_input *input, struct window window, FILE *out);
