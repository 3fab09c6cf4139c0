/* SPDX-License-Identifier: BSD-3-Clause */
/* The recorder: where its files go, who can read them, and which events it keeps. */
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/error.h"
#include "support.h"
#include "trace/directory.h"

#define EVENT_NAMES "$TRACE show --json d | jq -r .event | xargs"

SCRATCH_SUITE(recorder);

/* Leaves what an engine of @records would, if it were killed. */
static void crash(uint32_t records)
{
	const pid_t child = fork();
	struct trace_set *set;
	struct trace trace;
	int status;

	if (!child) {
		if (trace_set_create(NULL, NULL, records, &set) || trace_open(set, 1, &trace))
			_exit(1);
		trace_rare(&trace, TRACE_LISTEN, 0, 0, 0, records, 0, 0);
		raise(SIGKILL);
	}
	cr_assert(waitpid(child, &status, 0) == child && WIFSIGNALED(status));
}

static void start_and_stop(void)
{
	struct trace_set *set;

	cr_assert(!trace_set_create(NULL, NULL, 128, &set));
	trace_set_destroy(set);
}

Test(recorder, temporary_files_are_private_and_go_at_close)
{
	struct trace_set *set;
	struct trace trace;

	umask(0);
	cr_assert(!trace_set_create(NULL, NULL, 128, &set) && !trace_open(set, 1, &trace));
	assert_prints("d700 d700 f600", "find . -mindepth 1 -printf '%%y%%m\\n' | xargs");
	trace_close(&trace);
	trace_set_destroy(set);
	assert_prints("", "find . -mindepth 2");
}

Test(recorder, files_in_a_given_directory_are_private_and_stay)
{
	struct writer writer;

	umask(0);
	writer_open(&writer, "new/er", 128);
	writer_close(&writer);
	assert_prints("d700 d700 f600", "find new -printf '%%y%%m\\n' | xargs");
}

Test(recorder, only_the_latest_crashes_are_kept)
{
	struct trace_set *running;
	struct trace trace;

	cr_assert(!trace_set_create(NULL, NULL, 128, &running) && !trace_open(running, 1, &trace));
	for (uint32_t i = 0; i < 12; i++)
		crash(i < 4 ? 128 : 256);
	start_and_stop();
	assert_prints("8 256", "$TRACE show --json | jq .port | uniq -c | xargs");
	assert_stats("", "[.sources[].state] | group_by(.) | map([.[0], length])",
		     "[[\"live\",1],[\"not closed\",8]]");
	trace_close(&trace);
	trace_set_destroy(running);
}

Test(recorder, crashes_are_bounded_in_bytes_but_the_latest_stays)
{
	crash(128);
	crash(1 << 20);
	start_and_stop();
	assert_prints("1048576", "$TRACE show --json | jq .port");
}

Test(recorder, a_runtime_directory_that_others_could_reach_is_not_used)
{
	static const char *const traps[] = {"mkdir -m 755", "mkdir -m 700 real; ln -s real",
					    "touch"};
	char path[PATH_MAX];

	cr_assert(!trace_runtime_directory(path));
	cr_assert(g_str_has_prefix(path, getenv("XDG_RUNTIME_DIR")));
	for (size_t i = 0; i < ARRAY_SIZE(traps); i++) {
		assert_prints("", "rm -r rpcrdma-trace-*; %s rpcrdma-trace-%u", traps[i],
			      geteuid());
		cr_assert(!trace_runtime_directory(path));
		cr_assert_not(g_str_has_prefix(path, getenv("XDG_RUNTIME_DIR")), "%s", traps[i]);
	}
	unsetenv("XDG_RUNTIME_DIR");
	start_and_stop();
}

Test(recorder, a_file_that_cannot_have_its_blocks_is_refused_at_open)
{
	struct trace_set *set;
	struct trace trace;

	cr_assert(!setrlimit(RLIMIT_FSIZE, &(struct rlimit){MIB, MIB}));
	cr_assert(!trace_set_create("d", NULL, 65536, &set));
	cr_assert_eq(trace_open(set, 1, &trace), -EFBIG);
	assert_contains(rpcrdma_last_error(), "fewer trace records");
	assert_prints("", "ls d");
	trace_set_destroy(set);
}

Test(recorder, bad_settings_are_named)
{
	struct trace_set *set;

	cr_assert_eq(trace_set_create("d", NULL, 1000, &set), -EINVAL);
	assert_contains(rpcrdma_last_error(), "power of two");
	cr_assert_eq(trace_set_create("d", "call_*;reply_*", 128, &set), -EINVAL);
	assert_contains(rpcrdma_last_error(), "call_*;reply_*");
	cr_assert_eq(trace_set_create("/dev/null/d", NULL, 128, &set), -ENOTDIR);
	assert_contains(rpcrdma_last_error(), "/dev/null/d");
}

static void record_three(struct trace *trace)
{
	trace->now += 1000;
	trace_data(trace, TRACE_CALL_POST, 1, 0, 0, 0, 0, 0);
	trace_data(trace, TRACE_DOORBELL, 1, 0, 0, 0, 0, 0);
	trace_rare(trace, TRACE_QP_ERR, 1, 0, 0, 0, 0, 0);
}

Test(recorder, globs_choose_events_at_start_and_later)
{
	struct trace_set *set;
	struct trace trace;

	cr_assert(!trace_set_create("d", "*_ERR", 128, &set) && !trace_open(set, 1, &trace));
	record_three(&trace);
	cr_assert(!trace_set_select(set, "call_*, -qp_err"));
	record_three(&trace);
	assert_prints("", "$TRACE select '-*,doorbell' d");
	record_three(&trace);
	assert_prints("qp_err call_post doorbell", EVENT_NAMES);
	assert_contains(shell("$TRACE select dorbell d")->err, "no event matches");
	trace_close(&trace);
	cr_assert_eq(trace_set_count(set, "*_err"), 3, "recorded or not");
	cr_assert_eq(trace_set_count(set, "pd_err"), 0);
	trace_set_destroy(set);
	assert_contains(shell("$TRACE select '*' d")->err, "running program");
}

Test(recorder, host_events_reach_files_opened_before_and_after)
{
	static const char *const fields[3] = {"block", NULL, "bytes"};
	struct trace traces[2];
	struct trace_set *set;
	int event;

	cr_assert(!trace_set_create("d", "-off_*", 128, &set) && !trace_open(set, 1, &traces[0]));
	event = trace_set_define(set, "disk_read", fields);
	cr_assert_eq(trace_set_define(set, "disk_read", fields), event);
	cr_assert_eq(trace_set_define(set, "off_too", NULL), event + 1);
	cr_assert(!trace_open(set, 2, &traces[1]));
	for (uint32_t i = 0; i < 2; i++) {
		trace_data(&traces[i], (uint32_t)event, 0, 0, 0xab, 5 + i, 0, 512);
		trace_data(&traces[i], (uint32_t)event + 1, 0, 0, 0, 0, 0, 0);
		trace_close(&traces[i]);
	}
	assert_prints("disk_read: cq.id=1 xid=0x000000ab block=5 bytes=512\n"
		      "disk_read: cq.id=2 xid=0x000000ab block=6 bytes=512",
		      "$TRACE show d | cut -d' ' -f4-");
	trace_set_destroy(set);
}

Test(recorder, a_new_host_event_heeds_every_earlier_selection)
{
	static const char *const lists[] = {"-*",    "disk_*", "-disk_write", "doorbell",
					    "net_*", "-net_*", "net_*"};
	static const char *const names[] = {"disk_read", "disk_write", "net_read", "other"};
	struct writer writer;

	writer_open(&writer, "d", 128);
	for (size_t i = 0; i < ARRAY_SIZE(lists); i++)
		cr_assert(!trace_set_select(writer.set, lists[i]));
	for (size_t i = 0; i < ARRAY_SIZE(names); i++)
		record(&writer, 1, trace_set_define(writer.set, names[i], NULL),
		       (const uint32_t[6]){0});
	writer_close(&writer);
	assert_prints("disk_read net_read", EVENT_NAMES);
}

Test(recorder, host_events_that_would_confuse_a_reader_are_refused)
{
	static const char *const longest[3] = {"a234567890123456789012345678901",
					       "b234567890123456789012345678901",
					       "c234567890123456789012345678901"};
	struct trace_set *set;
	char name[TRACE_NAME_MAX];

	cr_assert(!trace_set_create("d", NULL, 128, &set));
	cr_assert_eq(trace_set_define(set, "two words", NULL), -EINVAL);
	cr_assert_eq(trace_set_define(set, "", NULL), -EINVAL);
	cr_assert_eq(trace_set_define(set, "x", (const char *[3]){"xid"}), -EINVAL);
	cr_assert_eq(trace_set_define(set, "x", (const char *[3]){"n", "n"}), -EINVAL);
	cr_assert_eq(trace_set_define(set, "call_post", NULL), -EEXIST);
	for (int i = 0; i < 64; i++) {
		snprintf(name, sizeof(name), "e%030d", i);
		cr_assert_geq(trace_set_define(set, name, longest), TRACE_EVENT_COUNT);
	}
	cr_assert_eq(trace_set_define(set, name, NULL), -EEXIST);
	cr_assert_eq(trace_set_define(set, "one_more", NULL), -ENOSPC);
	trace_set_destroy(set);
}
