/* SPDX-License-Identifier: BSD-3-Clause */
/* Files that are cut short, damaged, empty, foreign or too new. */
#include <fcntl.h>
#include <unistd.h>

#include "support.h"

enum {
	CALLS = 50,
};

static struct trace_header header;

/* The file t holds a connection and CALLS calls, one after another. */
static void write_trace(void)
{
	struct writer writer;

	enter_scratch();
	writer_open(&writer, "d", 128);
	RECORD(&writer, 1, CONNECTED, 1, 0, 0, 0);
	for (uint32_t xid = 1; xid <= CALLS; xid++) {
		RECORD(&writer, 10 * xid, CALL_POST, 1, xid, xid, PROGRAM, PROCEDURE);
		RECORD(&writer, 10 * xid + 5, CALL_REPLY, 1, 0, xid, 0);
	}
	header = *writer.header;
	writer_close(&writer);
	assert_prints("", "cp d/* t");
}

TestSuite(damage, .init = write_trace, .fini = leave_scratch, .timeout = 120);

static off_t record_at(uint32_t index)
{
	return (off_t)(header.rings[TRACE_RING_DATA].offset + index * sizeof(struct trace_record));
}

static void overwrite(off_t offset, const void *bytes, size_t length)
{
	const int fd = open("t", O_WRONLY | O_CLOEXEC);

	cr_assert(fd >= 0 && pwrite(fd, bytes, length, offset) == (ssize_t)length && !close(fd));
}

/* Asserts how many events @sources give, and that the cause is named with a failing status. */
static void assert_saves(const char *sources, int events, const char *cause)
{
	const struct outcome *outcome = shell("$TRACE show %s | wc -l", sources);

	cr_assert_eq(outcome->status, 1, "%s", cause);
	cr_assert_eq(strtol(outcome->out, NULL, 10), events, "%s: %s", cause, outcome->out);
	assert_contains(outcome->err, cause);
}

static void assert_nothing_stuck(void)
{
	assert_prints("0", "{ $TRACE stats --json t || true; } | jq .open_calls.count");
}

Test(damage, truncated)
{
	cr_assert(!truncate("t", record_at(21) + 7));
	assert_saves("t", 1 + 21, "truncated: it has");
	assert_nothing_stuck();
	cr_assert(!truncate("t", header.schema_offset + 100));
	assert_saves("t", 0, "truncated: it has");
	cr_assert(!truncate("t", 100));
	assert_saves("t", 0, "truncated inside its header");
	cr_assert(!truncate("t", 3));
	assert_saves("t", 0, "truncated inside its header");
}

Test(damage, records_that_never_reached_the_disk)
{
	static const struct trace_record zeroes[8];

	overwrite(record_at(11), zeroes, sizeof(zeroes));
	assert_saves("t", 1 + 2 * CALLS - 8, "skipped 8 records");
	assert_nothing_stuck();
}

Test(damage, one_wild_time_or_event_costs_one_record)
{
	const uint64_t tomorrow = UINT64_C(86400000000000);

	overwrite(record_at(11), &tomorrow, sizeof(tomorrow));
	overwrite(record_at(31) + (off_t)offsetof(struct trace_record, tag), "\xff\xff\xff\xff", 4);
	assert_saves("t", 1 + 2 * CALLS - 2, "skipped 2 records");
	assert_nothing_stuck();
}

Test(damage, a_bad_schema_line_costs_only_its_event)
{
	assert_prints("", "sed -i 's/ call_reply cid:/ call_reply c\"d:/' t");
	assert_saves("t", 1 + CALLS, "1 lines of its schema are unreadable");
}

Test(damage, a_bad_ring_header_costs_only_its_ring)
{
	overwrite(offsetof(struct trace_header, rings[TRACE_RING_DATA].capacity), "\x03", 1);
	assert_saves("t", 1, "does not locate the ring of data events");
}

Test(damage, a_bad_clock_rate)
{
	overwrite(offsetof(struct trace_header, ticks_per_second), &(uint64_t){0}, 8);
	assert_saves("t", 1 + 2 * CALLS, "clock rate is impossible");
}

Test(damage, other_versions_are_named_and_the_other_files_still_read)
{
	overwrite(offsetof(struct trace_header, version), &(uint32_t){2}, 4);
	assert_saves("t d", 1 + 2 * CALLS, "format version 2 is newer");
	overwrite(offsetof(struct trace_header, version), &(uint32_t){1 << 24}, 4);
	assert_saves("t", 0, "other byte order");
}

Test(damage, files_that_are_no_traces)
{
	assert_prints(
		"",
		": >empty; head -c 999 /dev/zero >blank; echo hello >text; gzip -k t; mkdir none");
	assert_saves("empty", 0, "empty: the file is empty");
	assert_saves("blank", 0, "its header is blank");
	assert_saves("text", 0, "neither an rpcrdma trace file nor ftrace text");
	assert_saves("t.gz", 0, "gzip");
	assert_saves("missing", 0, "missing: No such file");
	assert_saves("none", 0, "no traces in none");
	assert_saves("/dev/null", 0, "not a file");
	/* A regular file that opens, and fails every read. */
	assert_saves("/sys/class/net/lo/speed d", 1 + 2 * CALLS,
		     "cannot read it: Invalid argument");
	assert_prints("101", "cp text d/notes.txt; $TRACE show d | wc -l");
	assert_prints("101", "$TRACE show <(zcat t.gz) | wc -l");
}

Test(damage, names_in_a_file_stay_text)
{
	overwrite(offsetof(struct trace_header, program), "a\"\\\033[2J\n\xff", 10);
	assert_prints("a\"\\?[2J??", "$TRACE show --json t | jq -r .process | uniq");
	assert_prints("0", "$TRACE stats t | tr -d '[:print:]\\n' | wc -c");
}
