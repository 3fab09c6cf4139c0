/* SPDX-License-Identifier: BSD-3-Clause */
/* Open devices, and the regions registered with each. All of these need the engine's lock. */
#pragma once

#include "core/engine.h"

/* Opens @device unless it is open, and registers every region with it. */
int device_open(struct rpcrdma_engine *engine, const struct driver_ops *ops, struct device *device);

/* Breaks its links. Its ports and the device itself follow in devices_reap(). */
void device_lost(struct rpcrdma_engine *engine, struct device *device);
void devices_reap(struct rpcrdma_engine *engine);
void devices_close(struct rpcrdma_engine *engine);

/* Gives a copy of @region a slot, and registers it with every open device. On failure it releases
 * @region. */
int region_add(struct rpcrdma_engine *engine, struct rpcrdma_region *region,
	       struct rpcrdma_region **added);
void region_remove(struct rpcrdma_engine *engine, struct rpcrdma_region *region);
