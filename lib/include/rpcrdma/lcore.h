/* SPDX-License-Identifier: BSD-3-Clause */
/* The optional layer that starts DPDK's EAL and runs one queue on each pinned lcore. */
#ifndef RPCRDMA_LCORE_H
#define RPCRDMA_LCORE_H

#include <rpcrdma/api.h>

#endif
