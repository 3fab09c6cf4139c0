/* SPDX-License-Identifier: BSD-3-Clause */
/* Traces written to order by the real recorder, and running rpcrdma-trace on them. */
#pragma once

#include <criterion/criterion.h>
#include <glib.h>
#include <stdio.h>

#include "trace/trace.h"

enum {
	PROGRAM = 400000,
	PROCEDURE = 1 << 16 | 7, /* version 1 */
};

/* Each test runs in an empty directory of its own. */
void enter_scratch(void);
void leave_scratch(void);
#define SCRATCH_SUITE(name) \
	TestSuite(name, .init = enter_scratch, .fini = leave_scratch, .timeout = 120)

/* A queue's recorder whose ticks are nanoseconds, and whose time of day starts at 1000 s. */
struct writer {
	struct trace_set *set;
	struct trace trace;
	struct trace_header *header;
	const char *path;
};

void writer_open(struct writer *writer, const char *directory, uint32_t records);
void writer_close(struct writer *writer);

/* The words after @xid are a, b and c. */
#define RECORD(writer, us, event, conn, cid, xid, ...) \
	record(writer, us, TRACE_##event, (const uint32_t[6]){conn, cid, xid, __VA_ARGS__})
void record(struct writer *writer, uint64_t us, enum trace_event event, const uint32_t words[6]);

/* What a command gave. It lasts until the next one. */
struct outcome {
	int status;
	char *out;
	char *err;
};

/* Runs a shell command, in which $TRACE is the decoder and $FIXTURES the fixtures' folder. */
G_GNUC_PRINTF(1, 2) const struct outcome *shell(const char *format, ...);

/* Asserts that the next line of @output has @part in it. */
void expect_line(FILE *output, const char *part);

/* Asserts that the command succeeds, and prints @expected and a newline. */
#define assert_prints(expected, ...)                                    \
	do {                                                            \
		const struct outcome *outcome_ = shell(__VA_ARGS__);    \
		cr_assert_eq(outcome_->status, 0, "%s", outcome_->err); \
		cr_assert_str_eq(g_strchomp(outcome_->out), expected);  \
	} while (0)

/* Asserts what jq makes of the stats of @sources. */
#define assert_stats(sources, query, expected) \
	assert_prints(expected, "$TRACE stats --json %s | jq -c '%s'", sources, query)

#define assert_contains(text, part) cr_assert(strstr(text, part), "no \"%s\" in: %s", part, text)
