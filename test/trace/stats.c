/* SPDX-License-Identifier: BSD-3-Clause */
/* The stats command, on traces whose every duration is known. */
#include <errno.h>

#include "support.h"

#define STAGES ".slowest | map([.side, .stage, .stages_ns])"

SCRATCH_SUITE(stats);

Test(stats, a_client_call_is_split_into_its_stages)
{
	struct writer writer;

	writer_open(&writer, "d", 128);
	RECORD(&writer, 10, CALL_WAIT, 0, 0, 1, PROGRAM, PROCEDURE, STALL_CONNECTION);
	RECORD(&writer, 12, CALL_WAIT, 1, 0, 1, PROGRAM, PROCEDURE, STALL_CREDIT);
	RECORD(&writer, 17, CALL_POST, 1, 0, 1, PROGRAM, PROCEDURE);
	RECORD(&writer, 20, CALL_RESEND, 1, 0, 1, 1);
	RECORD(&writer, 21, CALL_POST, 2, 0, 1, PROGRAM, PROCEDURE);
	RECORD(&writer, 31, CALL_REPLY, 2, 0, 1, 0, 0, 1 << 16);
	RECORD(&writer, 35, CALL_DONE, 2, 0, 1, 0);
	writer_close(&writer);
	assert_stats("d", STAGES,
		     "[[\"client\",\"wire\",{\"wait\":8000,\"wire\":13000,\"invalidate\":4000}]]");
	assert_stats("d", ".stalls.client | map_values([.count, .total_ns, .max_ns])",
		     "{\"connection\":[2,3000,2000],\"credit\":[1,5000,5000]}");
	assert_stats("d",
		     "[.calls.client, .procedures[0].procedure, (.slowest[0].timeline | length)]",
		     "[1,\"400000.1.7\",7]");
}

static void serve_with_chunks(struct writer *server)
{
	RECORD(server, 101, REQUEST_WAIT, 9, 0, 1, 0, 0, STALL_BUFFER);
	RECORD(server, 102, REQUEST_PULL, 9, 0, 1, 0);
	RECORD(server, 102, POST_READ, 9, 0xffff, 1, 0);
	RECORD(server, 102, DOORBELL, 9, 0xffff, 0, 1, 1);
	RECORD(server, 104, WC_SEND, 9, 0xffff, 0, 0);
	RECORD(server, 104, REQUEST, 9, 0, 1, PROGRAM, PROCEDURE);
	RECORD(server, 134, REQUEST_WAIT, 9, 0, 1, 0, 0, STALL_SEND_QUEUE);
	RECORD(server, 138, REPLY_PUSH, 9, 0, 1, 0);
	RECORD(server, 138, POST_WRITE, 9, 0, 1, 0);
	RECORD(server, 138, REPLY_POST, 9, 1, 1, 0);
	RECORD(server, 138, DOORBELL, 9, 1, 0, 2, 1);
	RECORD(server, 143, WC_SEND, 9, 1, 0, 0);
}

static void call_once(struct writer *client)
{
	RECORD(client, 100, CALL_POST, 1, 0, 1, PROGRAM, PROCEDURE);
	RECORD(client, 100, DOORBELL, 1, 0, 0, 1, 0);
	RECORD(client, 145, CALL_REPLY, 1, 0, 1, 0);
}

static void write_both_ends(void)
{
	struct writer client;
	struct writer server;

	writer_open(&client, "d", 128);
	writer_open(&server, "d", 128);
	call_once(&client);
	serve_with_chunks(&server);
	writer_close(&client);
	writer_close(&server);
}

Test(stats, both_ends_of_a_call_are_joined)
{
	write_both_ends();
	assert_stats("d", STAGES,
		     "[[\"client\",\"server\",{\"wire\":8000,\"server\":37000}],"
		     "[\"server\",\"handler\",{\"wait\":1000,\"pull\":2000,\"handler\":30000,"
		     "\"reply_wait\":4000,\"push\":5000}]]");
	assert_stats("d",
		     "[.calls.joined, (.slowest[0].timeline | length), .work_requests.open, "
		     ".work_requests.latency_ns.max]",
		     "[1,15,0,5000]");
	assert_contains(shell("$TRACE stats d")->out, "took 42 us, longest in stage handler");
}

Test(stats, a_push_lasts_until_its_completion_only_if_it_asked_for_one)
{
	struct writer writer;

	writer_open(&writer, "d", 128);
	for (uint32_t xid = 1; xid <= 3; xid++) {
		RECORD(&writer, 10, REQUEST, 1, 0, xid, PROGRAM, PROCEDURE);
		RECORD(&writer, 10, REPLY_PUSH, 1, 0, xid, 0);
		RECORD(&writer, 10, REPLY_POST, 1, xid, xid, 0);
		if (xid == 1)
			RECORD(&writer, 10, DOORBELL, 1, 1, 0, 1, 0);
	}
	RECORD(&writer, 11, DOORBELL, 1, 2, 0, 1, 0); /* the device takes half of the burst */
	RECORD(&writer, 12, DOORBELL, 1, 3, 0, 1, 1);
	RECORD(&writer, 15, WC_SEND, 1, 3, 0, 0);
	writer_close(&writer);
	assert_stats("d", ".slowest | sort_by(.xid) | map(.stages_ns.push)", "[0,5000,5000]");
}

Test(stats, perfetto_has_a_span_for_each_end_and_an_arrow_between)
{
	write_both_ends();
	assert_prints("[[\"400000.1.7\",1,42,\"0x00000001\",null,true],[\"400000.1.7\",0,45,"
		      "\"0x00000001\",true,"
		      "null]]\n"
		      "[[\"wait\",1],[\"pull\",2],[\"handler\",4],[\"reply_wait\",34],[\"push\",38]"
		      ",[\"wire\",0]]",
		      "$TRACE export --format perfetto --output p.json d && jq -c '.traceEvents | "
		      "map(select(.ph == \"X\")) | "
		      "(map(select(.args) | [.name, .ts, .dur, .bind_id, .flow_out, .flow_in]), "
		      " map(select(.args | not) | [.name, .ts]))' p.json");
	assert_prints("600", "stat -c %%a p.json");
	assert_contains(shell("set -- d/*; $TRACE export --format perfetto --output $1 d")->err,
			"is one of the traces");
}

/* Call n is posted at n us and takes n us, so they overlap and end in order. */
static void write_ramp(uint32_t calls)
{
	struct writer writer;

	writer_open(&writer, "d", 4096);
	for (uint32_t us = 1; us <= 2 * calls; us++) {
		if (us <= calls)
			RECORD(&writer, us, CALL_POST, 1, us, us, PROGRAM, PROCEDURE);
		if (us % 2 == 0)
			RECORD(&writer, us, CALL_REPLY, 1, 0, us / 2, 0);
	}
	writer_close(&writer);
}

Test(stats, percentiles_are_within_one_percent)
{
	write_ramp(1000);
	assert_stats("d",
		     ".procedures[0].latency_ns | [.count, .max, (.histogram | map(.count) | add), "
		     "([.p50 / 500, .p90 / 900, .p99 / 990, .p999 / 999] | all(. >= 1000 and . < "
		     "1010))]",
		     "[1000,1000000,1000,true]");
	assert_stats("--top 3 d", ".slowest | map(.xid)", "[1000,999,998]");
	assert_stats("--top 0 d", ".slowest", "[]");
	assert_stats("--until 1000.0001 d", "[.calls.client, .open_calls.count]", "[50,50]");
}

Test(stats, perfetto_times_survive_being_rounded_down)
{
	struct writer writer;

	writer_open(&writer, "d", 4096);
	for (uint32_t ns = 0; ns < 2000; ns++) {
		writer.trace.now = 1000 + ns;
		trace_write(&writer.trace, &writer.trace.rare, TRACE_LISTEN, 0, 0, 0, 0, 0, 0);
	}
	writer_close(&writer);
	assert_prints("true",
		      "$TRACE export --format perfetto --output p.json d && "
		      "jq '[.traceEvents[].ts | values * 1000 | floor] == [range(2000)]' p.json");
}

Test(stats, spans_on_one_perfetto_track_never_overlap)
{
	write_ramp(200);
	assert_prints(
		"[200,true]",
		"$TRACE export --format perfetto --output p.json d && jq -c '.traceEvents | "
		"map(select(.args.xid)) | [length, (group_by(.tid) | all(sort_by(.ts) | "
		"[.[:-1], .[1:]] | transpose | all(.[0].ts + .[0].dur <= .[1].ts)))]' p.json");
}

Test(stats, one_xid_in_two_places_is_two_calls)
{
	struct writer writers[2];

	for (uint32_t i = 0; i < 2; i++) {
		writer_open(&writers[i], "d", 128);
		RECORD(&writers[i], 10 + i, CALL_POST, 1, 0, 5, PROGRAM, PROCEDURE);
		RECORD(&writers[i], 20 + 10 * i, CALL_REPLY, 1, 0, 5, 0);
	}
	RECORD(&writers[0], 50, REQUEST, 1, 0, 6, PROGRAM, PROCEDURE);
	RECORD(&writers[0], 51, REQUEST, 2, 0, 6, PROGRAM, PROCEDURE);
	RECORD(&writers[0], 53, REPLY_POST, 2, 0, 6, 0);
	RECORD(&writers[0], 54, REPLY_POST, 1, 0, 6, 0);
	writer_close(&writers[0]);
	writer_close(&writers[1]);
	assert_stats("d", ".slowest | map(.duration_ns)", "[19000,10000,4000,2000]");
}

Test(stats, errors_and_failed_calls_are_counted_by_kind)
{
	struct writer writer;

	writer_open(&writer, "d", 128);
	RECORD(&writer, 1, CALL_POST, 1, 0, 1, PROGRAM, PROCEDURE);
	RECORD(&writer, 2, DEADLINE_ERR, 1, 0, 1, 0);
	RECORD(&writer, 2, CALL_DONE, 1, 0, 1, (uint32_t)-ETIMEDOUT);
	RECORD(&writer, 3, CHUNK_ERR, 2, 0, 2, 0);
	RECORD(&writer, 3, REPLY_POST, 2, 0, 2, (uint32_t)-EMSGSIZE);
	RECORD(&writer, 4, REQUEST, 2, 0, 3, PROGRAM, PROCEDURE);
	RECORD(&writer, 5, REQUEST_DROP, 2, 0, 3, 0);
	RECORD(&writer, 9000, SLOW_PASS, 0, 0, 0, 8000, 40);
	writer_close(&writer);
	assert_stats("d",
		     "[.errors, .failed_calls, (.procedures | map(.dropped) | add), "
		     ".slow_passes.max_ns]",
		     "[{\"chunk_err\":1,\"deadline_err\":1},"
		     "{\"client\":{\"ETIMEDOUT\":1},\"server\":{\"EMSGSIZE\":1}},1,8000000]");
	assert_stats("d", ".sources[0] | [.events, .timestamps, .resolution_ns]", "[8,6,1]");
}

Test(stats, only_work_that_is_owed_something_is_open)
{
	struct writer writer;

	writer_open(&writer, "d", 128);
	for (uint32_t conn = 1; conn <= 4; conn++)
		RECORD(&writer, 1, REPLY_POST, conn, conn, 0, 0);
	RECORD(&writer, 1, REPLY_POST, 2, 2, 0, 0);  /* in the same work request */
	RECORD(&writer, 1, DOORBELL, 1, 1, 0, 1, 0); /* unsignalled */
	RECORD(&writer, 1, DOORBELL, 2, 2, 0, 1, 1);
	RECORD(&writer, 1, DOORBELL, 3, 3, 0, 1, 1);
	RECORD(&writer, 1, DISCONNECT, 3, 0, 0, 0);
	writer_close(&writer);
	assert_stats("d", ".work_requests | [.posts] + (.open_list | map([.conn, .awaits]) | sort)",
		     "[4,[2,\"completion\"],[4,\"doorbell\"]]");
}

Test(stats, a_call_whose_start_was_overwritten_is_not_stuck)
{
	struct writer writer;

	writer_open(&writer, "d", 128);
	for (uint32_t xid = 1; xid <= 100; xid++)
		RECORD(&writer, xid, CALL_POST, 1, xid, xid, PROGRAM, PROCEDURE);
	for (uint32_t xid = 1; xid < 100; xid++)
		RECORD(&writer, 100 + xid, CALL_REPLY, 1, 0, xid, 0);
	writer_close(&writer);
	assert_stats("d",
		     "[.sources[0].overwritten, .calls.begun_earlier, .calls.client, "
		     "(.open_calls.oldest | map([.xid, .stage, .duration_ns]))]",
		     "[72,72,27,[[100,\"wire\",99000]]]");
}

Test(stats, a_call_whose_end_is_switched_off_is_not_stuck)
{
	struct writer writer;

	writer_open(&writer, "d", 128);
	cr_assert(!trace_set_select(writer.set, "-call_reply,-doorbell"));
	call_once(&writer);
	writer_close(&writer);
	assert_stats("d", "[.open_calls.count, .open_calls.end_unknown, .work_requests.open]",
		     "[0,1,0]");
}

Test(stats, a_peer_cannot_make_it_keep_a_table_for_every_procedure)
{
	struct writer writer;

	writer_open(&writer, "d", 4096);
	for (uint32_t program = 1; program <= 1000; program++) {
		RECORD(&writer, program, REQUEST, 1, 0, 1, program, PROCEDURE);
		RECORD(&writer, program, REPLY_POST, 1, program, 1, 0);
	}
	writer_close(&writer);
	assert_stats("d", "[(.procedures | length), .calls.server]", "[257,1000]");
}

/* The client's file is the larger, so its clock is the one that is kept. */
static void open_two_hosts(struct writer *client, struct writer *server)
{
	writer_open(client, "d", 1024);
	writer_open(server, "d", 1024);
	server->header->boot_id[0] ^= 1;
	RECORD(client, 1, CONNECTED, 1, 0, 0, 0);
}

/* The server's clock is 5 s ahead, and gains @ppm. Each way takes 10 us, and the handler 30. */
static void write_two_hosts(uint32_t ppm, uint32_t early_xid)
{
	struct writer client;
	struct writer server;

	open_two_hosts(&client, &server);
	for (uint32_t xid = 1; xid <= 100; xid++) {
		const uint64_t us = (uint64_t)xid * 1000000;
		const uint64_t server_us = us + 5000000 + xid * ppm - (xid == early_xid ? 900 : 0);

		RECORD(&client, us, CALL_POST, 1, xid, xid, PROGRAM, PROCEDURE);
		RECORD(&server, server_us + 10, REQUEST, 1, 0, xid, PROGRAM, PROCEDURE);
		RECORD(&server, server_us + 40, REPLY_POST, 1, xid, xid, 0);
		RECORD(&client, us + 50, CALL_REPLY, 1, 0, xid, 0);
	}
	writer_close(&client);
	writer_close(&server);
}

Test(stats, another_hosts_clock_is_set_by_matched_calls)
{
	write_two_hosts(0, 0);
	assert_stats("d", "[.calls.joined, (.clocks[0] | .matched_calls, .offset_ns, .error_ns)]",
		     "[100,100,-5000000000,10000]");
}

Test(stats, and_so_is_one_that_drifts)
{
	write_two_hosts(20, 0);
	assert_stats("d", "[.calls.joined, (.clocks[0].drift_ppm | round)]", "[100,-20]");
	assert_prints("100 call_post request reply_post call_reply",
		      "$TRACE show --json --events '-connected' d | jq -r .event | xargs -n 4 | "
		      "uniq -c | xargs");
}

Test(stats, one_call_that_disagrees_moves_no_clock)
{
	write_two_hosts(0, 50);
	assert_stats("d", ".clocks[0] | [.offset_ns, .drift_ppm]", "[-5000000000,0]");
}

Test(stats, nor_do_requests_that_were_stamped_before_they_were_sent)
{
	struct writer client;
	struct writer server;

	open_two_hosts(&client, &server);
	for (uint32_t xid = 1; xid <= 20; xid++) {
		const uint64_t us = (uint64_t)xid * 1000;

		RECORD(&client, us, CALL_POST, 1, xid, xid, PROGRAM, PROCEDURE);
		RECORD(&server, xid % 4 ? us - 12 : us + 10, REQUEST, 1, 0, xid, PROGRAM,
		       PROCEDURE);
		RECORD(&server, us + 40, REPLY_POST, 1, xid, xid, 0);
		RECORD(&client, us + 50, CALL_REPLY, 1, 0, xid, 0);
	}
	writer_close(&client);
	writer_close(&server);
	assert_stats("d", ".clocks[0] | [.matched_calls, .offset_ns]", "[5,0]");
}
