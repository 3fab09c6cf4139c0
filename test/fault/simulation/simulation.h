/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * One seed chooses the devices, the options, which kinds of fault there are, and then every step of
 * every thread and link. Most seeds leave most faults out, so that each kind gets room to act.
 */
#pragma once

#include "dice.h"
#include "require.h"
#include "world.h"

enum {
	SIMULATED_HOSTS = 2,
	MAX_CALLERS = 12,
};

/* A client, forward or reverse. */
struct caller {
	struct rpcrdma_client *client; /* NULL once it is closed */
	struct host *host;
	struct rpcrdma_queue *queue;
	uint32_t number; /* tells the users of one slot apart */
	uint32_t connections;
	uint32_t max_sends;
	bool reverse;
	bool takes_calls;
};

/* What a seed has chosen, and what has come of it. */
struct simulation {
	bool verbose;
	uint32_t max_len;
	uint32_t burst;		 /* calls submitted at once, at most */
	uint32_t hasty_odds;	 /* of a short deadline */
	uint32_t drop_odds;	 /* of a request that gets no reply */
	uint32_t meddling_odds;	 /* of a callback that cancels or closes */
	uint32_t follow_up_odds; /* of a callback that submits */
	bool disturbed;		 /* a connection may have been lost */
	bool short_of_memory;
	bool calm; /* no more faults, and no more calls of callbacks' making */
	const struct host *stopping;

	struct caller callers[MAX_CALLERS];
	uint32_t callers_made;
	uint64_t digest; /* of how and when each call ended */
	uint32_t succeeded;
	uint32_t failed;
};

extern struct simulation simulation;

void narrate(const char *format, ...) PRINTF(1, 2);

/* callers.c. With a @queue, each keeps to the callers on it, as a callback must. */
void open_caller(void);
void open_reverse_caller(struct rpcrdma_request *request);
void close_caller(struct caller *caller);
struct caller *any_caller(const struct rpcrdma_queue *queue);
/* @patient: only a hang reaches its deadline. */
void submit_call(const struct caller *caller, bool patient);
void cancel_call(const struct rpcrdma_queue *queue);

/* seed.c */
void simulate(uint32_t seed, bool verbose, const char *trace_dir);
