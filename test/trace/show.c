/* SPDX-License-Identifier: BSD-3-Clause */
/* The show command, on closed and on live rings. */
#include <errno.h>
#include <pthread.h>

#include "support.h"

#define FIELDS " | cut -d' ' -f4-"
#define NAMES " --json d | jq -r .event | xargs"

SCRATCH_SUITE(show);

static void write_two_calls(void)
{
	struct writer writer;

	writer_open(&writer, "d", 128);
	RECORD(&writer, 1, CALL_WAIT, 0, 0, 0xa, PROGRAM, PROCEDURE, STALL_CREDIT);
	RECORD(&writer, 2, CALL_POST, 5, 17, 0xa, PROGRAM, PROCEDURE, 64);
	RECORD(&writer, 2, DOORBELL, 5, 17, 0, 1, 0);
	RECORD(&writer, 3, CALL_POST, 5, 18, 0xb, PROGRAM, PROCEDURE, 64);
	RECORD(&writer, 3, DOORBELL, 5, 18, 0, 1, 1);
	RECORD(&writer, 4, WC_SEND, 6, 18, 0, 0, 0, 1);
	RECORD(&writer, 5, WC_SEND, 5, 18, 0, 0, 0, 2);
	RECORD(&writer, 6, WC_ERR, 6, 19, 0, 12, 0x81);
	RECORD(&writer, 7, CALL_DONE, 5, 0, 0xa, (uint32_t)-ETIMEDOUT);
	writer_close(&writer);
}

Test(show, speaks_as_linux_does)
{
	write_two_calls();
	assert_prints("1970-01-01T00:16:40.000001000Z [003]",
		      "$TRACE show d | cut -d' ' -f1,3 | sed -n 1p");
	assert_prints("call_wait: cq.id=1 xid=0x0000000a program=400000 version=1 procedure=7 "
		      "cause=credit\n"
		      "wc_send: conn=5 cq.id=1 cid=18 status=SUCCESS (0/0x0) retired=2\n"
		      "wc_err: conn=6 cq.id=1 cid=19 status=RETRY_EXC_ERR (12/0x81)\n"
		      "call_done: conn=5 cq.id=1 xid=0x0000000a status=-110 (ETIMEDOUT)",
		      "$TRACE show d" FIELDS " | sed -n '1p;7,9p'");
	assert_prints("[1000000007000,3,\"call_done\",5,1,10,-110]",
		      "$TRACE show --json d | tail -1 | "
		      "jq -c '[.time_ns, .core, .event, .conn, .cq_id, .xid, .status]'");
}

Test(show, an_xid_brings_its_doorbell_and_completion)
{
	write_two_calls();
	assert_prints(
		"[\"call_wait\",0,null] [\"call_post\",5,17] [\"doorbell\",5,17] "
		"[\"wc_send\",5,18] [\"call_done\",5,null]",
		"$TRACE show --xid 0xA --json d | jq -c '[.event, .conn, .cid]' | paste -sd' '");
}

Test(show, filters)
{
	write_two_calls();
	assert_prints("call_post call_post wc_err call_done",
		      "$TRACE show --events '*_err,call_*,-call_wait'" NAMES);
	assert_prints("call_post doorbell", "$TRACE show --cid 17" NAMES);
	assert_prints("wc_send wc_err", "$TRACE show --conn 6 --core 3 --cq 1" NAMES);
	assert_prints("", "$TRACE show --core 2" NAMES);
	assert_prints("", "$TRACE show --cq 2" NAMES);
	assert_prints("", "$TRACE show --pid 0" NAMES);
	assert_prints(
		"wc_send wc_err",
		"$TRACE show --since 1970-01-01T01:16:40.000005+01:00 --until 1000.000006" NAMES);
	assert_prints("wc_send wc_err",
		      "$TRACE show --since 1970-01-01T00:16:40,000005Z --until 1000,000006" NAMES);
}

Test(show, bad_usage_is_named)
{
	static const char *const cases[][2] = {
		{"", "give a command"},
		{"shwo", "unknown command 'shwo'"},
		{"show --jsno", "unknown option '--jsno'"},
		{"show --xid", "--xid needs a value"},
		{"show --xid ab12", "with 0x"},
		{"show --since noon", "bad value 'noon'"},
		{"show --since 2 --until 1", "later than"},
		{"stats --xid 1", "stats does not take --xid"},
		{"export --format ctf", "--output"},
		{"export --format ctf --output -", "--output DIR"},
		{"select", "globs"},
	};

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		const struct outcome *outcome = shell("$TRACE %s", cases[i][0]);

		cr_assert_eq(outcome->status, 2, "%s", cases[i][0]);
		assert_contains(outcome->err, cases[i][1]);
	}
}

Test(show, a_failed_write_is_an_error)
{
	write_two_calls();
	assert_contains(shell("$TRACE show d >/dev/full || echo failed >&2")->err,
			"No space left on device\nfailed");
}

/* The files disagree about the time of day, and only their ticks tell the true order. */
Test(show, processes_of_one_boot_merge_by_their_ticks)
{
	struct writer writers[5];
	GRand *random = g_rand_new_with_seed(1);

	for (size_t i = 0; i < ARRAY_SIZE(writers); i++) {
		writer_open(&writers[i], "d", 4096);
		writers[i].header->epoch_ns += (int64_t)i * 70000;
	}
	for (uint32_t xid = 1; xid <= 4000; xid++)
		RECORD(&writers[g_rand_int(random) % ARRAY_SIZE(writers)], xid, CALL_RESEND, 1, 0,
		       xid, 0);
	assert_prints("", "$TRACE show --json d d/* | jq .xid | cmp - <(seq 4000)");
	for (size_t i = 0; i < ARRAY_SIZE(writers); i++)
		writer_close(&writers[i]);
	g_rand_free(random);
}

Test(show, a_flood_overwrites_neither_rare_events_nor_the_count)
{
	struct writer writer;

	writer_open(&writer, "d", 128);
	RECORD(&writer, 1, QP_ERR, 1, 0, 0, 0);
	for (uint32_t xid = 1; xid <= 1000; xid++)
		RECORD(&writer, 1 + xid, CALL_RESEND, 1, 0, xid, 0);
	writer_close(&writer);
	assert_prints("", "$TRACE show --json d | jq .xid | cmp - <(echo null; seq 874 1000)");
	assert_contains(shell("$TRACE show d")->err, "873 earlier records were overwritten");
}

struct flood {
	struct writer writer;
	atomic_bool stop;
};

static void *run_flood(void *context)
{
	struct flood *flood = context;

	for (uint32_t n = 1; !flood->stop; n++) {
		flood->writer.trace.now++;
		trace_data(&flood->writer.trace, TRACE_CHUNK_READ, 1, n, n, n, n, n);
		/* Or it might lap every copy, and leave nothing to check. */
		if (n % 16384 == 0)
			g_usleep(50);
	}
	return NULL;
}

/* Each record holds one number five times, and the next record holds the next. */
Test(show, a_live_ring_gives_no_torn_record)
{
	static const char check[] =
		"all(.[]; .cid == .xid and .cid == .length and .cid == .handle and .cid == "
		".position)"
		" and (map(.cid) | . == [range(.[0]; .[0] + length)])";
	struct flood flood = {0};
	pthread_t thread;

	writer_open(&flood.writer, "d", 1024);
	flood.writer.trace.now = 1;
	cr_assert(!pthread_create(&thread, NULL, run_flood, &flood));
	for (int round = 0; round < 20; round++)
		assert_prints(
			"true",
			"until $TRACE show --json d >out; [ -s out ]; do :; done; jq -s '%s' out",
			check);
	flood.stop = true;
	pthread_join(thread, NULL);
	writer_close(&flood.writer);
}

Test(show, follow_takes_in_new_records_events_and_files_until_the_writers_go)
{
	struct writer first;
	struct writer second;
	FILE *output;
	int event;

	writer_open(&first, "d", 128);
	RECORD(&first, 1, LISTEN, 0, 0, 0, 1);
	output = popen("exec $TRACE show --follow d", "re"); /* NOLINT(cert-env33-c): fixed text */
	cr_assert(output);
	expect_line(output, "port=1");
	event = trace_set_define(first.set, "later", NULL);
	record(&first, 2, (enum trace_event)event, (const uint32_t[6]){0});
	expect_line(output, "later:");
	writer_open(&second, "d", 128);
	RECORD(&second, 3, LISTEN, 0, 0, 0, 2);
	expect_line(output, "port=2");
	writer_close(&first);
	RECORD(&second, 4, LISTEN, 0, 0, 0, 3);
	writer_close(&second);
	expect_line(output, "port=3");
	cr_assert_eq(fgetc(output), EOF);
	cr_assert_eq(pclose(output), 0);
}
