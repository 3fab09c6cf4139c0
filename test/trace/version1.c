/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * Every build must read the version 1 fixture, so never record it again. It holds a bench server
 * whose ring has wrapped, its two clients, a client that found no server, and a server that was
 * killed in a handler. events.jsonl in it is what version 0.1.0 made of them.
 */
#include "support.h"

SCRATCH_SUITE(version1);

Test(version1, gives_the_same_events_and_findings)
{
	assert_prints("[254,true]",
		      "tar xf $FIXTURES/version-1.tar.xz && $TRACE show --json version-1 | "
		      "jq -sc --slurpfile old version-1/events.jsonl "
		      "'[length, ([., $old] | transpose | all(.[0] + .[1] == .[0]))]'");
	assert_stats("version-1",
		     "[.calls.client, .calls.server, .calls.joined, (.sources | map(.overwritten) "
		     "| add), .errors]",
		     "[24,25,23,11,{\"connect_err\":2}]");
	assert_stats("version-1",
		     "[.slowest[0], .open_calls.oldest[]] | map([.procedure, .stage, (.duration_ns "
		     "/ 1e6 | floor)])",
		     "[[\"400000.1.1\",\"handler\",203],[\"400000.1.2\",\"handler\",203],[\"400000."
		     "1.3\",\"handler\",0]]");
}
