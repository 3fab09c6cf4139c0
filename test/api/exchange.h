/* SPDX-License-Identifier: BSD-3-Clause */
/* One call and reply of any shape between the two nodes, with every byte checked at both ends. */
#pragma once

#include "support/service.h"

enum {
	MAX_ITEMS = RPCRDMA_MAX_CHUNKS + 2,
};

/* XDR of @head bytes, then data items with their length words, then XDR of @tail bytes. */
struct shape {
	uint32_t head;
	uint32_t item_count;
	uint32_t items[MAX_ITEMS];
	uint32_t tail;
	uint32_t pieces; /* that each item is scattered over; 0 for one */
	uint32_t slack;	 /* results only: room in each sink beyond its item */
};

/* Where a node keeps its buffers. By default that is its own region. */
struct area {
	uint8_t *addr;
	struct rpcrdma_region *region;
};

struct exchange {
	struct shape args;
	struct shape results;
	struct area caller;
	struct area callee;
	const struct rpcrdma_auth *auth;
};

/* What the two ends counted for it. */
struct traffic {
	uint64_t read;
	uint64_t written;
	uint64_t segments;
	uint64_t caller_copies;
	uint64_t callee_copies;
};

#define EXCHANGE(from, ...) exchange(from, (struct exchange){__VA_ARGS__})
#define ITEM(len) .item_count = 1, .items = {len}
#define UNREGISTERED(node) ((struct area){(node).memory, NULL})

struct traffic exchange(struct rpcrdma_client *from, struct exchange plan);
