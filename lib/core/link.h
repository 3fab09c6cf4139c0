/* SPDX-License-Identifier: BSD-3-Clause */
/* An endpoint's life as the control thread sees it. endpoint.c has the queue's side. */
#pragma once

#include "core/endpoint.h"

/* From the queue's thread. */
void link_ask_connect(struct endpoint *endpoint);
void link_ask_accept(struct endpoint *endpoint);
void link_ask_stop(struct endpoint *endpoint);
void link_ask_destroy(struct endpoint *endpoint);

/* With the engine's lock: the driver's events. */
void link_requested(struct rpcrdma_listener *listener, const struct driver_ops *ops,
		    struct link *link);
void link_routed(struct endpoint *endpoint);
void link_established(struct endpoint *endpoint);
void link_broken(struct endpoint *endpoint, int status);

/* With the engine's lock. */
void links_break_device(struct rpcrdma_engine *engine, const struct device *device);
void links_break_listener(const struct rpcrdma_listener *listener);
void links_retry_stops(struct rpcrdma_engine *engine);
