/* SPDX-License-Identifier: BSD-3-Clause */
/* Calls from server to client on the client's connection (RFC 8167). They travel inline only. */
#ifndef RPCRDMA_BACKCHANNEL_H
#define RPCRDMA_BACKCHANNEL_H

#include <rpcrdma/client.h>
#include <rpcrdma/server.h>

/**
 * Makes a client answer reverse calls to @programs (copied), up to @credits at a time, on its
 * present and later connections. Do it once, before telling the server that it may call.
 */
RPCRDMA_API int rpcrdma_backchannel_serve(struct rpcrdma_client *client,
					  const struct rpcrdma_program *programs, uint32_t count,
					  uint32_t credits);

/**
 * On the queue's thread: opens a client that calls back over the connection of @request. Only the
 * peer can reconnect, so once that connection is lost, calls fail and the client is to be closed.
 * Returns -ENOTCONN if it is gone, and -EEXIST if it has a client already, or a closed one whose
 * replies are still due.
 */
RPCRDMA_API int rpcrdma_backchannel_open(const struct rpcrdma_request *request,
					 const struct rpcrdma_client_options *options,
					 struct rpcrdma_client **client);

#endif
