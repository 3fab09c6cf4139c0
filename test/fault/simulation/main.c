/* SPDX-License-Identifier: BSD-3-Clause */
/* Runs a range of seeds, or tells the story of one. */
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "simulation/simulation.h"

enum {
	REPLAY_INTERVAL = 50, /* seeds */
};

static char advice[64];
static size_t advice_len;

static void advise(int signal_number)
{
	(void)!write(STDERR_FILENO, advice, advice_len);
	signal(signal_number, SIG_DFL);
	raise(signal_number);
}

static int run_range(uint32_t first, uint32_t count)
{
	uint64_t succeeded = 0;
	uint64_t failed = 0;

	signal(SIGABRT, advise);
	signal(SIGSEGV, advise);
	signal(SIGTERM, advise);
	for (uint32_t seed = first; seed - first < count; seed++) {
		uint64_t digest;

		advice_len = (size_t)snprintf(advice, sizeof(advice), "replay with: simulate %u\n",
					      seed);
		simulate(seed, false, NULL);
		succeeded += simulation.succeeded;
		failed += simulation.failed;
		digest = simulation.digest;
		if (seed % REPLAY_INTERVAL == 0)
			simulate(seed, false, NULL);
		require(simulation.digest == digest, "the seed did not run the same way twice");
	}
	printf("%u seeds: %ju calls succeeded, and %ju failed as they may\n", count,
	       (uintmax_t)succeeded, (uintmax_t)failed);
	return 0;
}

int main(int argc, char **argv)
{
	char *end = NULL;
	const uint32_t first = argc > 1 ? (uint32_t)strtoul(argv[1], &end, 10) : 0;
	const bool is_range = end && *end == '+';
	const uint32_t count = is_range ? (uint32_t)strtoul(end + 1, &end, 10) : 1;

	if (!end || *end || end == argv[1] || argc > (is_range ? 2 : 3) || !count) {
		fputs("usage: simulate FIRST+COUNT\n       simulate SEED [TRACE_DIR]\n", stderr);
		return 2;
	}
	if (is_range)
		return run_range(first, count);
	simulate(first, true, argv[2]);
	return 0;
}
