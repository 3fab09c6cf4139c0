/* SPDX-License-Identifier: BSD-3-Clause */
/* What every public header needs. */
#ifndef RPCRDMA_API_H
#define RPCRDMA_API_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
#define RPCRDMA_API extern "C" __attribute__((visibility("default")))
#else
#define RPCRDMA_API __attribute__((visibility("default")))
#endif

struct rpcrdma_client;
struct rpcrdma_engine;
struct rpcrdma_listener;
struct rpcrdma_queue;
struct rpcrdma_region;

/** The cause and remedy of this thread's latest failure. Valid until its next library call. */
RPCRDMA_API const char *rpcrdma_last_error(void);

#endif
