/* SPDX-License-Identifier: BSD-3-Clause */
#include "base/clock.h"

#include <pthread.h>

#include <rpcrdma/queue.h>

enum {
	CALIBRATION_NS = 2000000,
	SAMPLE_TRIES = 16,
};

struct sample {
	uint64_t ticks;
	uint64_t ns;
};

static uint64_t measured_hz;

/* The tightest of several tries, since any one may be interrupted. */
static struct sample sample_clocks(void)
{
	struct sample best = {0};
	uint64_t best_width = UINT64_MAX;

	for (int i = 0; i < SAMPLE_TRIES; i++) {
		const uint64_t before = clock_ticks();
		const uint64_t ns = clock_ns(CLOCK_MONOTONIC_RAW);
		const uint64_t width = clock_ticks() - before;

		if (width < best_width) {
			best_width = width;
			best = (struct sample){before + width / 2, ns};
		}
	}
	return best;
}

static void calibrate(void)
{
	const struct sample start = sample_clocks();
	struct sample end;

	do {
		nanosleep(&(struct timespec){.tv_nsec = CALIBRATION_NS}, NULL);
		end = sample_clocks();
	} while (end.ns - start.ns < CALIBRATION_NS);
	measured_hz =
		(uint64_t)((double)(end.ticks - start.ticks) * 1e9 / (double)(end.ns - start.ns));
}

uint64_t clock_hz(void)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;

	pthread_once(&once, calibrate);
	return measured_hz;
}

uint64_t rpcrdma_ticks(void)
{
	return clock_ticks();
}

uint64_t rpcrdma_ticks_per_second(void)
{
	return clock_hz();
}
