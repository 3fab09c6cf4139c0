/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * Hosts on the model NIC, in one thread and on a virtual clock. A queue or control thread that has
 * gone to sleep runs again only if its descriptor is readable or its timeout is over, so a lost
 * wake-up shows as a hang.
 */
#pragma once

#include "load/host.h"
#include "nic/nic.h"

enum {
	WORLD_HOSTS = 3,
	FOREVER_MS = 1000000, /* a deadline that only a hang reaches */
};

extern struct host hosts[WORLD_HOSTS];
extern uint64_t world_ms;

/* Resets the NIC and the clock, and prepares the hosts for world_start(). */
void world_reset(uint32_t max_message);
int world_start(struct host *host);
/* Stops every host, and checks that the NIC has nothing left. */
void world_end(void);

/* NULL until the host has listened or connected. */
struct driver *world_driver(const struct host *host);
struct host *world_host(const struct rpcrdma_queue *queue);
/* The thread of @queue has called the library, and so will poll. */
void world_wake(const struct rpcrdma_queue *queue);

/* One step of one thread, if it is awake. Each returns whether it was. */
bool world_poll(struct host *host, uint32_t queue);
bool world_control(struct host *host);
void world_pass_time(uint64_t ms);

/*
 * One step of everything. Completions come only once nothing else can happen, and time passes only
 * once they have. False if all would sleep until after @until_ms.
 */
bool world_step(uint64_t until_ms);
void world_run_for(uint64_t ms);

#define world_run_until(condition)                                               \
	for (const uint64_t until_ms = world_ms + FOREVER_MS / 2; !(condition);) \
	require(world_step(until_ms), "nothing is left to happen, but still not: %s", #condition)
