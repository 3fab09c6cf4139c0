/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * The replay cache: a call that cannot safely run twice gets its first answer when it is resent.
 *
 * A resend comes on a new connection, so calls are told apart by host, XID, procedure and
 * arguments. Each host has its own history, which a busy neighbour cannot push out. The worker runs
 * calls one at a time, so a resend never finds its original still in progress.
 */
#pragma once

#include <rpcrdma/server.h>

enum {
	REPLAY_HOSTS = 1024,
	REPLAY_DEPTH = 2048, /* per host */
};

struct replay_cache {
	struct history *histories[REPLAY_HOSTS]; /* the latest used comes first */
};

/* Returns the results once given to @request, whose arguments take @args_len bytes, or NULL. */
const struct rpcrdma_buf *replay_find(struct replay_cache *cache,
				      const struct rpcrdma_request *request, uint32_t args_len);

/* Keeps a copy of @results, memory permitting. */
void replay_keep(struct replay_cache *cache, const struct rpcrdma_request *request,
		 uint32_t args_len, const struct rpcrdma_buf *results);

void replay_clear(struct replay_cache *cache);
