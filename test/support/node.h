/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * Engines under test. A node is an engine with one queue and some registered memory. Nodes meet at
 * rdma://$RPCRDMA_TEST_HOST if that is set, and over shm otherwise. The test's thread polls them
 * all whenever it waits.
 */
#pragma once

#include <pthread.h>

#include <rpcrdma/rpcrdma.h>

#include "../driver/fixture.h"

enum {
	/* Smaller than the engine's defaults, since an emulated NIC takes long to pin memory. */
	NODE_MAX_MESSAGE = 256 * KIB,
	NODE_RECEIVES = 256,
	NODE_MEMORY = 2 * NODE_MAX_MESSAGE,
	LONG_MS = 600000, /* a deadline that no test reaches */
};

struct node {
	struct rpcrdma_engine *engine;
	struct rpcrdma_queue *queue;
	struct rpcrdma_listener *listener;
	struct rpcrdma_region *region;
	uint8_t *memory; /* the region's: twice max_message */
	char url[URL_MAX];
	uint64_t errors_expected;
	bool errors_vary; /* the test cannot say which `*_err` events it causes */
	pthread_t thread;
	_Atomic bool threaded;
	struct node *next;
};

#define ENGINE_OPTIONS(...)                                                              \
	(&(struct rpcrdma_engine_options){.size = sizeof(struct rpcrdma_engine_options), \
					  __VA_ARGS__})
#define CLIENT_OPTIONS(...)                                                              \
	(&(struct rpcrdma_client_options){.size = sizeof(struct rpcrdma_client_options), \
					  __VA_ARGS__})

/* Polls every node and scripted peer until @condition holds. */
#define wait_until(condition)                                     \
	for (const uint64_t deadline = patience(); !(condition);) \
	step(deadline, #condition)

/* The same, but polls only @queue. */
#define pump_queue_until(queue, condition)                                                   \
	for (const uint64_t deadline = patience(); rpcrdma_queue_poll(queue), !(condition);) \
	keep_waiting(deadline, #condition)

/* The call fails with @status, and the message says @words. */
#define assert_fails(call, status, words) check_failure(#call, (call), status, words)

void step(uint64_t deadline, const char *what);
/* Long enough for anything that is going to happen by mistake to have a fair chance. */
void wait_a_while(void);
void check_failure(const char *call, int status, int expected, const char *words);

bool on_shm(void);
/* Chooses how often to repeat something: an emulated NIC is about a hundred times slower. */
uint32_t scaled(uint32_t for_shm, uint32_t for_nic);
/* Somewhere new to listen. */
const char *fresh_url(void);

void seed_random(uint32_t seed);
uint32_t random_below(uint32_t limit);
bool is_all(const uint8_t *bytes, size_t len, uint8_t value);

/* @options may be NULL. Sizes left zero get the NODE_ values. */
void node_start(struct node *node, const struct rpcrdma_engine_options *options);
/* Takes over an engine made some other way. */
void node_adopt(struct node *node, struct rpcrdma_engine *engine, size_t memory_size);
/* Destroys the engine as it is. */
void node_stop(struct node *node);
/* Checks that all pools and keys come back with no unexpected error; then stops all. */
void finish(void);

/* Listens at node->url, which is a fresh one unless the node has listened before. */
void node_listen(struct node *node, const struct rpcrdma_program *programs, uint32_t count);
void node_listen_with(struct node *node, struct rpcrdma_listen_options options);
void node_unlisten(struct node *node);
/* Returns once all its connections are up. */
struct rpcrdma_client *node_connect(struct node *node, const char *url,
				    const struct rpcrdma_client_options *options);

/* Between these two a thread of its own polls the node, and sleeps when it is idle. */
void node_detach(struct node *node);
void node_rejoin(struct node *node);

struct rpcrdma_queue_stats queue_stats(const struct rpcrdma_queue *queue);
/* Of the node's latest connection. */
struct rpcrdma_connection_stats node_connection(const struct node *node);
uint32_t node_keys(const struct node *node);
/* Waits until there have been @count events named @event, and excuses them from finish(). */
void expect_errors(struct node *node, const char *event, uint64_t count);
