/* SPDX-License-Identifier: BSD-3-Clause */
/* What the scripted tests on the model NIC share: a server, a client and a bystander. */
#pragma once

#include <criterion/criterion.h>

#include "dice.h"
#include "load/traffic.h"
#include "require.h"
#include "world.h"

static struct host *const server = &hosts[0];
static struct host *const client = &hosts[1];
static struct host *const bystander = &hosts[2];

enum {
	SCENE_MAX_MESSAGE = 64 * KIB,
	CHUNK_LEN = 10000, /* too long to go inline */
};

/* After world_reset() and any changes to the options. */
void scene_start(void);
/* Closes nothing: waits until all hosts hold nothing, and ends the world. */
void scene_end(void);

/* Starts to connect @host to @to. Calls have no deadline to speak of. */
struct rpcrdma_client *scene_open(struct host *host, const struct host *to,
				  struct rpcrdma_client_options options);
/* Returns once a call has been answered. */
struct rpcrdma_client *scene_connect(struct host *host, struct rpcrdma_client_options options);
void scene_close(const struct host *host, struct rpcrdma_client *connected);

struct job *scene_submit(struct host *host, struct rpcrdma_client *connected, struct plan plan,
			 struct scatter scatter);
int scene_call(struct host *host, struct rpcrdma_client *connected, struct plan plan);
/* Runs @traffic until it has finished @count more calls. */
void scene_run(struct traffic *traffic, uint64_t count);
/* Lets the calls of @traffic finish, and closes its client. */
void scene_drain(struct traffic *traffic);
void scene_answer_all(struct host *host);

void cut_all_links(void);
uint64_t events(const struct host *host, const char *glob);

#define OPTIONS(...) ((struct rpcrdma_client_options){.size = 0, __VA_ARGS__})
