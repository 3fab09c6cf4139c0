/* SPDX-License-Identifier: BSD-3-Clause */
/* Hosts on the real shm driver, with real control threads, and peers in other processes. */
#pragma once

#include <sys/types.h>

#include "dice.h"
#include "heap.h"
#include "load/traffic.h"
#include "require.h"

enum {
	STAGE_MAX_MESSAGE = 256 * KIB,
	STAGE_MAX_LEN = 60000, /* of an item: some are long enough for a claim of their own */
	STAGE_LONG_MS = 600000,
};

/* While set, geteuid() gives another user's id, so that every peer seems a stranger. */
extern _Atomic bool pretend_other_user;

/* Somewhere that nobody else listens. Different for each @number. */
const char *stage_url(unsigned int number);

void stage_init(struct host *host, const char *url);
void stage_start(struct host *host, const char *url);
/* Calls have no deadline to speak of, and idempotent ones are sent as often as it takes. */
struct rpcrdma_client *stage_open(const struct host *host, const char *url);
void stage_poll(struct host *host, int max_ms);
struct job *stage_submit(struct host *host, struct rpcrdma_client *client, struct plan plan);
int stage_call(struct host *host, struct rpcrdma_client *client, struct plan plan);

/* Waits until the host, whose clients are closed, has destroyed its last connection. */
void stage_await_vacancy(struct host *host);
/* Connects a host to itself once, for the pools and the port that it then keeps. */
struct footprint stage_warm_up(struct host *host);

/* Runs @traffic and its host until it has finished @count more calls. */
void stage_run(struct traffic *traffic, uint64_t count);
/* Lets the calls of @traffic finish, and closes its client. */
void stage_drain(struct traffic *traffic);

uint64_t stage_now_ms(void);
void stage_step(struct host *host, uint64_t start_ms, const char *what);

/* Polls @host, and answers what it has deferred, until @condition holds. */
#define stage_until(host, condition)                                  \
	for (const uint64_t start_ms = stage_now_ms(); !(condition);) \
	stage_step(host, start_ms, #condition)

/* Starts $RPCRDMA_ACTOR, and waits until it is ready. */
pid_t actor_start(const char *role, const char *url);
/* Returns once it has stopped. */
void actor_freeze(pid_t actor);
void actor_resume(pid_t actor);
bool actor_has_frozen(pid_t actor);
/* It must not have ended by itself, as it does when one of its checks fails. */
void actor_kill(pid_t actor);
