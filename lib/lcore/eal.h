/* SPDX-License-Identifier: BSD-3-Clause */
/* The little of DPDK's EAL that lcores need. */
#pragma once

#include <rpcrdma/api.h>

/*
 * Starts EAL unless the process has already, and leaves the caller's affinity as it was. Queues
 * work without EAL, so a failure is only logged.
 */
void eal_start(const struct rpcrdma_engine *engine);

/* Gives the calling thread an lcore id, if EAL has started, and takes it back. */
int eal_enter(void);
void eal_leave(void);
