/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * librpcrdma: ONC RPC over RDMA (RFC 8166, 8167, 8797) on polled queues.
 *
 * Functions that can fail return a negative errno value; rpcrdma_last_error() then names the cause.
 */
#ifndef RPCRDMA_RPCRDMA_H
#define RPCRDMA_RPCRDMA_H

#include <rpcrdma/auth.h>
#include <rpcrdma/backchannel.h>
#include <rpcrdma/client.h>
#include <rpcrdma/engine.h>
#include <rpcrdma/lcore.h>
#include <rpcrdma/memory.h>
#include <rpcrdma/queue.h>
#include <rpcrdma/server.h>
#include <rpcrdma/stats.h>
#include <rpcrdma/telemetry.h>
#include <rpcrdma/trace.h>
#include <rpcrdma/xdr.h>

#endif
