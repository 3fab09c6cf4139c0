/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * The two commonest forms of call, written with no plan: all inline, and inline but for one
 * registered buffer each way. They are what call_marshal() would make. They change nothing unless
 * they succeed, and leave every other form, every wait and every error to it.
 */
#pragma once

#include "client/client.h"

/* AUTH_NONE or AUTH_SYS: these fit in a small call, and bring no long verifier back. */
static ALWAYS_INLINE bool has_small_auth(const struct rpcrdma_call *pub)
{
	const struct rpcrdma_auth *auth = pub->auth;

	return likely(!auth) ||
	       (auth->credential.flavor <= RPCRDMA_AUTH_SYS &&
		auth->credential.len <= RPCRDMA_MAX_AUTH && auth->verifier.len == 0);
}

/* Whether the reply is sure to come inline, and is best that way. */
static ALWAYS_INLINE bool expects_small_reply(const struct requester *requester, struct call *call)
{
	const struct rpcrdma_call *pub = public_call(call);
	const struct rpcrdma_buf *sink = pub->sinks;
	uint64_t len = pub->results_max;

	if (pub->sink_count == 0)
		return len <= requester->small_reply;
	if (sink->kind != RPCRDMA_DATA || call->wants_write_chunks || !is_in_its_region(sink))
		return false;
	len += sink->len;
	for (uint32_t i = 1; unlikely(i < pub->sink_count); i++) {
		if (sink[i].kind != RPCRDMA_MORE || !is_in_its_region(&sink[i]) ||
		    i == RPCRDMA_MAX_BUFS)
			return false;
		len += sink[i].len;
	}
	return len <= requester->small_reply;
}

static ALWAYS_INLINE bool send_small(struct requester *requester, struct call *call)
{
	const struct rpcrdma_call *pub = public_call(call);
	struct endpoint *endpoint = requester->endpoint;
	uint8_t *start;
	uint8_t *at;

	/* A look at the last buffer saves opening a pack for a call that is plainly too long. */
	if (unlikely(!expects_small_reply(requester, call)) ||
	    (!endpoint->pack && pub->arg_count &&
	     pub->args[pub->arg_count - 1].len > requester->small_call))
		return false;
	start = pack_reserve(endpoint);
	if (unlikely(!start))
		return false;
	at = call_put_rpc_header(transport_put_plain(start, pub->xid, requester->credits), pub);
	at = gather(pub->args, pub->arg_count, at, start + requester->small_call);
	if (unlikely(!at)) {
		pack_cancel(endpoint);
		return false;
	}
	pack_commit(endpoint, start, (uint32_t)(at - start));
	call_note_sent(requester, call, endpoint->pack_cid, (uint32_t)(at - start));
	return true;
}

bool call_send_simple(struct requester *requester, struct call *call);

static ALWAYS_INLINE bool send_by_short_cut(const struct rpcrdma_client *client, struct call *call)
{
	struct requester *requester = client->usable;

	if (unlikely(!requester || requester->in_flight >= requester->allowed ||
		     !has_small_auth(public_call(call))))
		return false;
	return likely(send_small(requester, call)) || call_send_simple(requester, call);
}
