/* SPDX-License-Identifier: BSD-3-Clause */
/* Linux's ftrace text: recordings of its client and server, and lines written for one case. */
#include "support.h"

#define CLIENT "$FIXTURES/linux-6.12-client.txt"
#define SERVER "$FIXTURES/linux-6.12-server.txt"
#define SUMMARY "[.calls, .work_requests.posts, (.procedures | map([.procedure, .latency_ns.max]))]"

SCRATCH_SUITE(ftrace);

Test(ftrace, every_call_of_both_kernels_is_paired_and_joined)
{
	static const char *const kernels[] = {"6.1", "6.12"};

	for (size_t i = 0; i < ARRAY_SIZE(kernels); i++) {
		assert_prints(
			"true",
			"set -- $FIXTURES/linux-%s-*; $TRACE stats --json $@ | "
			"jq --argjson n $(grep -c xprtrdma_reply: $1) '$n > 2 and "
			".calls == {client: $n, server: $n, joined: $n, begun_earlier: 0} and "
			".open_calls.count == 0 and .work_requests.open == 0'",
			kernels[i]);
		assert_prints(
			"[[\"nfsv3 READ\",\"push\"],[\"nfsv3 WRITE\",\"pull\"]]",
			"$TRACE stats --json $FIXTURES/linux-%s-server.txt | jq -c '.procedures | "
			"map([.procedure, (.stages_ns | keys - [\"wait\", \"handler\"])[]] | "
			"select(length > 1))'",
			kernels[i]);
	}
}

Test(ftrace, a_clock_far_off_gives_the_same_timeline)
{
	assert_prints("", "sed -E 's/ ([0-9]+\\.[0-9]{6}): / 7000\\1: /' " SERVER " >moved.txt; "
			  "order() { $TRACE show --json " CLIENT " $1 | jq -r .event; }; "
			  "! cmp -s " SERVER " moved.txt && order " SERVER
			  " >a && order moved.txt >b && [ -s a ] && cmp a b");
}

Test(ftrace, the_sunrpc_events_only_add_names)
{
	assert_prints("true",
		      "grep -hE ' (xprtrdma|svcrdma)_' " CLIENT " >c; grep -E ' svcrdma_' " SERVER
		      " >s; "
		      "$TRACE stats --json c s | jq '.calls.joined == .calls.client and "
		      ".calls.client > 2 and all(.procedures[]; .procedure == \"unknown\")'");
}

Test(ftrace, as_editors_and_other_tools_save_it)
{
	static const char *const edits[] = {
		"sed 's/$/\\r/'",
		"sed '1s/^/\\xef\\xbb\\xbf/'",
		"sed '/^#/d; s/^ *//; G'",
		"tr '\\n' '\\r'",
		"unexpand -a",
		/* trace-cmd */
		"sed -E 's/\\] [^ ]{5} /] /; s/(_[a-z]+:) /\\1     /; 1s/.*/cpus=2/'",
		"sed -E 's/ \\[0/ (    123) [0/'", /* record-tgid */
		"sed -E 's/^ *nfsd-/ a-b [1] c-/'",
	};

	for (size_t i = 0; i < ARRAY_SIZE(edits); i++)
		assert_prints("",
			      "%s <" SERVER " >edited && $TRACE stats --json edited >one && "
			      "cmp <(jq '" SUMMARY "' one) <($TRACE stats --json " SERVER
			      " | jq '" SUMMARY "')",
			      edits[i]);
}

static void write_lines(const char *text)
{
	cr_assert(g_file_set_contents("t", text, -1, NULL));
}

Test(ftrace, what_is_stuck_and_what_is_not)
{
	write_lines("dd-7 [001] ..... 1.000000: xprtrdma_marshal: task:00000001@00000002 "
		    "xid=0x000000a1\n"
		    "dd-7 [001] ..... 1.000001: xprtrdma_post_send: task:00000001@00000002 cq.id=1 "
		    "cid=4 (2 SGEs) \n"
		    "dd-7 [001] ..... 1.000002: xprtrdma_marshal: task:00000002@00000002 "
		    "xid=0x000000a2\n"
		    "dd-7 [001] ..... 1.000003: xprtrdma_post_send: task:00000002@00000002 cq.id=3 "
		    "cid=5 (2 SGEs) signaled\n"
		    "k-9 [000] ..... 1.000004: xprtrdma_reply: task:00000002@00000002 "
		    "xid=0x000000a2 credits=1\n"
		    "k-9 [000] ..... 3.000001: xprtrdma_wc_receive: cq.id=2 cid=1 "
		    "status=LOC_LEN_ERR (1/0x0)\n");
	assert_stats("t",
		     "[(.open_calls.oldest | map([.xid, .stage, .duration_ns])), "
		     "(.work_requests.open_list | map([.cq_id, .cid])), .errors]",
		     "[[[161,\"wire\",2000000000]],[[3,5]],{\"xprtrdma_wc_receive\":1}]");
	assert_prints(
		"1.000003000 dd-7 [001] xprtrdma_post_send: task:00000002@00000002 cq.id=3 cid=5 "
		"(2 SGEs) signaled [xid=0x000000a2]",
		"$TRACE show --cq 3 --core 1 t");
	assert_prints("", "sed -i '5i CPU:0 [LOST 12 EVENTS]' t");
	assert_stats("t", "[.open_calls.count, .open_calls.end_unknown, .sources[0].overwritten]",
		     "[0,1,12]");
}

Test(ftrace, any_bytes_stay_text_in_json)
{
	cr_assert(g_file_set_contents("a\"\\\x01", "\"x\\\x1b-7 [1234] 1.5: my_err: \\\"\xff\\\n",
				      -1, NULL));
	assert_prints(
		"a\"\\? \"x\\? 1234 \\\"?\\",
		"$TRACE show --json a* | jq -r '[.host, .process, .core, .text] | join(\" \")'");
	assert_prints("a\"\\?\nevents\n\\\"?\\", "$TRACE export --format perfetto --output p a* && "
						 "jq -r '.traceEvents[].args | .name // .text' p");
}

Test(ftrace, a_dash_is_standard_input_or_output)
{
	assert_prints("", "$TRACE show " CLIENT " >a && [ -s a ] && cat " CLIENT
			  " | $TRACE show - | cmp - a");
	assert_prints("", "$TRACE export --format perfetto --output p " CLIENT " && "
			  "$TRACE export --format perfetto --output - " CLIENT " | cmp - p");
}

Test(ftrace, unusable_text_is_named)
{
	write_lines("# tracer: nop\n#\n");
	assert_contains(shell("$TRACE show t")->err, "without events");
	write_lines("dd-7 [001] ..... 123456789: xprtrdma_reply: xid=0x1\n");
	assert_contains(shell("$TRACE show t")->err, "trace_clock");
	assert_contains(shell("iconv -t utf-16 " CLIENT " >t; $TRACE show t")->err, "UTF-16");
	assert_contains(shell("sed '20s/.*/noise/' " CLIENT " >t; $TRACE show t")->err,
			"skipped 1 lines");
	assert_contains(shell("head -c -9 " CLIENT " >t; $TRACE show t")->err, "perhaps truncated");
	assert_contains(shell("$TRACE show " CLIENT " $FIXTURES/linux-6.1-server.txt")->err,
			"shares no call");
}
