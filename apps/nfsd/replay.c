/* SPDX-License-Identifier: BSD-3-Clause */
/* A ring of answers for each host. Only results are kept: a resend brings its own chunks. */
#include "replay.h"

#include <stdlib.h>

#include "allow.h"

struct answer {
	uint32_t procedure;
	uint32_t args_len;
	struct rpcrdma_buf results;
	uint8_t bytes[]; /* the arguments, then the results */
};

struct history {
	struct in6_addr host;
	uint32_t oldest;
	uint32_t xids[REPLAY_DEPTH]; /* apart, to be searched quickly */
	struct answer *answers[REPLAY_DEPTH];
};

static void free_history(struct history *history)
{
	for (uint32_t i = 0; history && i < REPLAY_DEPTH; i++)
		free(history->answers[i]);
	free(history);
}

/* Finds or starts the history of @request's host, in place of the one longest unused. */
static struct history *history_of(struct replay_cache *cache, const struct rpcrdma_request *request)
{
	const struct in6_addr host = peer_host(rpcrdma_request_peer(request));
	struct history **slot = cache->histories;
	struct history *history;

	while (*slot && !IN6_ARE_ADDR_EQUAL(&(*slot)->host, &host) &&
	       slot < &cache->histories[REPLAY_HOSTS - 1])
		slot++;
	history = *slot;
	if (!history || !IN6_ARE_ADDR_EQUAL(&history->host, &host)) {
		history = calloc(1, sizeof(*history));
		if (!history)
			return NULL;
		history->host = host;
		free_history(*slot);
	}
	for (; slot > cache->histories; slot--)
		slot[0] = slot[-1];
	*slot = history;
	return history;
}

const struct rpcrdma_buf *replay_find(struct replay_cache *cache,
				      const struct rpcrdma_request *request, uint32_t args_len)
{
	const struct history *history = history_of(cache, request);

	for (uint32_t i = 0; history && i < REPLAY_DEPTH; i++) {
		const struct answer *answer = history->answers[i];

		if (history->xids[i] == request->xid && answer &&
		    answer->procedure == request->procedure && answer->args_len == args_len &&
		    memcmp(answer->bytes, request->args.next, args_len) == 0)
			return &answer->results;
	}
	return NULL;
}

void replay_keep(struct replay_cache *cache, const struct rpcrdma_request *request,
		 uint32_t args_len, const struct rpcrdma_buf *results)
{
	struct history *history = history_of(cache, request);
	struct answer *answer = history ? malloc(sizeof(*answer) + args_len + results->len) : NULL;

	if (!answer)
		return;
	*answer = (struct answer){
		.procedure = request->procedure,
		.args_len = args_len,
		.results = {.addr = answer->bytes + args_len, .len = results->len},
	};
	memcpy(answer->bytes, request->args.next, args_len);
	memcpy(answer->results.addr, results->addr, results->len);

	free(history->answers[history->oldest]);
	history->answers[history->oldest] = answer;
	history->xids[history->oldest] = request->xid;
	history->oldest = (history->oldest + 1) % REPLAY_DEPTH;
}

void replay_clear(struct replay_cache *cache)
{
	for (uint32_t i = 0; i < REPLAY_HOSTS; i++) {
		free_history(cache->histories[i]);
		cache->histories[i] = NULL;
	}
}
