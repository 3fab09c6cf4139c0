/* SPDX-License-Identifier: BSD-3-Clause */
/* Serving every procedure but NULL, READ, WRITE and COMMIT. */
#pragma once

#include "replay.h"
#include "store.h"

/* On the worker thread: runs @request, and finishes it. */
void metadata_serve(struct store *store, struct replay_cache *replays,
		    struct rpcrdma_request *request);

/* Any thread: finishes a request for any procedure with the error @rc, and no attributes. */
void reply_failure(struct rpcrdma_request *request, int rc);
