/* SPDX-License-Identifier: BSD-3-Clause */
/* A steady load of random plans on one client. */
#pragma once

#include "load/host.h"

struct traffic {
	/* The owner's to set. */
	struct host *host;
	struct rpcrdma_client *client;
	uint32_t depth;
	uint32_t max_len;
	uint32_t flags;	     /* that every plan has */
	uint32_t hasty_odds; /* of a deadline of a few milliseconds */

	uint32_t in_flight;
	uint64_t finished;
	uint64_t lost;	 /* calls not safe to repeat, whose outcome is unknown */
	uint64_t failed; /* in any other way that their plan did not ask for */
};

/* Submits calls until @depth are in flight, and returns whether there were any. */
bool traffic_top_up(struct traffic *traffic);
