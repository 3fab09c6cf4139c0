/* SPDX-License-Identifier: BSD-3-Clause */
/* The load generator: runs a workload's points, one after another, on the same connections. */
#pragma once

#include "workload.h"

/* From @warmup_us on, zero selects the default that the comment ends with. */
struct load {
	const struct workload *workload;
	const char *url;
	const struct point *points; /* a depth is lowered where @memory would not hold it */
	size_t point_count;

	/* Each point ends at whichever of these comes first. At least one is set. */
	uint64_t time_us;
	uint64_t count;

	uint64_t warmup_us;   /* before each point; none */
	uint64_t rate;	      /* calls a second, over all connections; as many as possible */
	uint64_t timeout_us;  /* of each call; the library's */
	uint64_t memory;      /* for payload buffers; 256 MiB */
	uint32_t connections; /* one for each lcore */
	bool json;
};

/* Starts @app, runs and reports every point, and stops @app. Returns an enum exit_status. */
int load_run(struct app *app, const struct load *load);
