/* SPDX-License-Identifier: BSD-3-Clause */
/* What was measured: by one lcore at one point, or summed over lcores or points. */
#pragma once

#include <rpcrdma/stats.h>

#include "common/histogram.h"

struct result {
	/* Without the warm-up. */
	uint64_t ticks;
	uint64_t ops;
	uint64_t bytes;
	uint64_t fewest_ops; /* of any one connection */
	uint64_t most_ops;
	struct rpcrdma_counters counters;
	struct histogram latency; /* in ticks */

	/* With it. */
	uint64_t total_calls;
	uint64_t errors;
	uint64_t reconnects;
};
