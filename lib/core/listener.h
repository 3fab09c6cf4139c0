/* SPDX-License-Identifier: BSD-3-Clause */
/* Listening, through the loss and return of a device, and choosing a queue for each newcomer. */
#pragma once

#include <rpcrdma/server.h>

#include "core/endpoint.h"

/* The start of one allocation, whose rest is the layer above's. */
struct rpcrdma_listener {
	struct rpcrdma_engine *engine;
	/* On the chosen queue's thread: gives the endpoint its responder. */
	int (*adopt)(struct rpcrdma_listener *listener, struct endpoint *endpoint);
	bool (*admit)(const struct sockaddr *peer, void *context);
	void *context;
	uint32_t *queue_ids; /* none: any queue */
	uint32_t queue_count;
	_Atomic uint32_t references; /* the caller's, and each endpoint's */
	char url[URL_MAX];

	/* Guarded by the engine's lock. */
	struct list node;
	struct address address;
	struct acceptor *acceptor; /* NULL while its device is away */
	uint64_t retry_at;
};

/* @listener is zeroed but for @adopt. On failure it is freed. */
int listener_start(struct rpcrdma_listener *listener, struct rpcrdma_engine *engine,
		   const char *url, const struct rpcrdma_listen_options *options);
void listener_put(struct rpcrdma_listener *listener);

/* The rest need the engine's lock. */

/* Gives an incoming endpoint its queue, or refuses it. */
int listener_admit(const struct rpcrdma_listener *listener, struct endpoint *endpoint);
void listener_lost(struct rpcrdma_listener *listener);
/* Returns the milliseconds until it should be called again, or -1. */
int listeners_retry(struct rpcrdma_engine *engine);
