/* SPDX-License-Identifier: BSD-3-Clause */
/* What the polling cores share. */
#pragma once

#include "replay.h"
#include "store.h"
#include "worker.h"

struct share {
	struct worker worker;
	struct store store;	     /* the worker's, but for what store.h allows any thread */
	struct replay_cache replays; /* the worker's */
	/* Changes whenever unstable writes may have been lost, which makes clients resend them. */
	_Atomic uint64_t verifier;
};

/* Opens the directory and starts the worker. Returns 0 or a negative errno value. */
int share_open(struct share *share, const char *path, bool read_only);

/* Once no core uses it. */
void share_close(struct share *share);
