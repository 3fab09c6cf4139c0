/* SPDX-License-Identifier: BSD-3-Clause */
/* The CTF export, as babeltrace2 reads it. */
#include "support.h"

#define READ_BACK "babeltrace2 --clock-seconds --no-delta ctf | jq -RcS -f $FIXTURES/../ctf.jq"

SCRATCH_SUITE(ctf);

Test(ctf, babeltrace2_finds_every_event_with_the_same_fields)
{
	struct writer writers[2];
	uint32_t events;

	for (size_t i = 0; i < 2; i++) {
		writer_open(&writers[i], "d", 128);
		events = (uint32_t)trace_set_define(writers[i].set, "struct",
						    (const char *[3]){"enum", "a"}) +
			 1;
	}
	for (uint32_t event = 0; event < events; event++) {
		record(&writers[0], 1 + event, event, (const uint32_t[6]){1, 2, 3, 4, 0x50006, 1});
		record(&writers[1], 1 + event, event,
		       (const uint32_t[6]){0xffffff, UINT32_MAX, UINT32_MAX, UINT32_MAX, UINT32_MAX,
					   4});
	}
	writer_close(&writers[0]);
	writer_close(&writers[1]);
	assert_prints("",
		      "$TRACE export --format ctf --output ctf d && " READ_BACK " >read && "
		      "[ $(wc -l <read) = %u ] && $TRACE show --json d | jq -cS 'del(.time_ns)' | "
		      "diff - read >&2",
		      2 * events);
}

Test(ctf, and_those_of_linux)
{
	assert_prints("",
		      "set -- $FIXTURES/linux-6.12-*; mkdir ctf; $TRACE export --format ctf "
		      "--output ctf $@ && "
		      "keep='[.event, .process, .pid, .core, .xid // 0, .text]' && " READ_BACK
		      " | jq -c \"$keep\" >read && "
		      "[ -s read ] && $TRACE show --json $@ | jq -c \"$keep\" | diff - read >&2");
}

Test(ctf, packets_lose_no_event_between_them)
{
	static const uint32_t counts[] = {0, 1023, 1024, 1025, 3000};
	struct writer writer;

	writer_open(&writer, "d", 4096);
	for (uint32_t us = 1; us <= 3000; us++)
		RECORD(&writer, us, DOORBELL, 1, us, 0, 1);
	writer_close(&writer);
	for (size_t i = 0; i < ARRAY_SIZE(counts); i++)
		assert_prints("",
			      "rm -rf ctf; $TRACE export --format ctf --output ctf --until "
			      "1000.%06u d && "
			      "babeltrace2 ctf >read && diff <(seq %u) <(sed -E 's/.* cid = "
			      "([0-9]+).*/\\1/' read)",
			      counts[i], counts[i]);
}

Test(ctf, a_directory_in_use_is_left_alone)
{
	const struct outcome *outcome = shell("mkdir ctf; echo mine >ctf/metadata; "
					      "$TRACE export --format ctf --output ctf "
					      "$FIXTURES/linux-6.1-client.txt || cat ctf/*");

	assert_contains(outcome->err, "new or empty directory");
	cr_assert_str_eq(outcome->out, "mine\n");
}
