/* SPDX-License-Identifier: BSD-3-Clause */
/* Starts and stops the engine behind one libtirpc handle. */
#include "session.h"

#include <sys/param.h>

enum {
	/* An RPC header with the longest credential and verifier. */
	HEADER_MAX = 40 + 2 * RPCRDMA_MAX_AUTH,
};

const struct rpcrdma_opaque_auth unanswered_verifier = {
	.flavor = RPCRDMA_AUTH_NONE, .len = 8, .body = (const uint8_t *)"no reply"};

int session_open(struct session *session, const struct rpcrdma_engine_options *options)
{
	/* Only to be read: the engine judges the caller's own struct, whatever its size. */
	struct rpcrdma_engine_options known = {0};
	uint32_t max_message;
	int status = rpcrdma_engine_create(options, &session->engine);

	if (status)
		return status;
	if (options)
		memcpy(&known, options, MIN(options->size, sizeof(known)));
	max_message = known.max_message ? known.max_message : RPCRDMA_DEFAULT_MAX_MESSAGE;
	session->capacity = (max_message - HEADER_MAX) & ~3U;
	session->idle_us = known.idle_us ? known.idle_us : RPCRDMA_DEFAULT_IDLE_US;
	if (known.busy_poll)
		session->idle_us = UINT32_MAX;

	status = rpcrdma_queue_create(session->engine, &session->queue);
	if (!status)
		status = rpcrdma_region_alloc(session->engine, max_message, &session->region);
	if (!status)
		session->buffer = rpcrdma_region_addr(session->region);
	return status;
}

void session_close(struct session *session)
{
	/* libtirpc's destructors cannot fail, so an engine that a frozen peer holds is leaked. */
	if (session->engine)
		(void)rpcrdma_engine_destroy(session->engine);
}
