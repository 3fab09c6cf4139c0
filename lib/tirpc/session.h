/* SPDX-License-Identifier: BSD-3-Clause */
/* What a CLIENT and an SVCXPRT both stand on: an engine, its one queue and a buffer for XDR. */
#pragma once

#include <rpcrdma/auth.h>
#include <rpcrdma/memory.h>
#include <rpcrdma/queue.h>
#include <rpcrdma/tirpc.h>
#include <rpcrdma/xdr.h>

struct session {
	struct rpcrdma_engine *engine;
	struct rpcrdma_queue *queue;
	struct rpcrdma_region *region;
	char *buffer;	   /* all of @region */
	uint32_t capacity; /* the most bytes of arguments or results in one message */
	uint32_t idle_us;
};

/* Close the session on failure too. */
int session_open(struct session *session, const struct rpcrdma_engine_options *options);
void session_close(struct session *session);

/*
 * Only a reply returns a call's credit, so a call that its dispatcher leaves unanswered gets
 * SYSTEM_ERR. This verifier tells our CLIENT to behave as if nothing had come.
 */
extern const struct rpcrdma_opaque_auth unanswered_verifier;

static inline void decoder_create(XDR *xdr, const struct rpcrdma_reader *reader)
{
	xdrmem_create(xdr, (char *)reader->next, (u_int)rpcrdma_remaining(reader), XDR_DECODE);
}

static inline bool_t free_decoded(xdrproc_t routine, void *object)
{
	XDR xdr = {.x_op = XDR_FREE};

	return routine(&xdr, object);
}

static inline struct rpcrdma_opaque_auth auth_from_tirpc(const struct opaque_auth *auth)
{
	return (struct rpcrdma_opaque_auth){.flavor = (uint32_t)auth->oa_flavor,
					    .len = auth->oa_length,
					    .body = (const uint8_t *)auth->oa_base};
}
