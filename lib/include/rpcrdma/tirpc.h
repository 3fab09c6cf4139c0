/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * libtirpc's CLIENT and SVCXPRT over RPC-over-RDMA, for programs made with rpcgen.
 *
 * This is a library of its own: pkg-config rpcrdma-tirpc. Each handle has its own engine, made from
 * @options, which may be NULL. Create handles after any fork(2), in the process that uses them.
 */
#ifndef RPCRDMA_TIRPC_H
#define RPCRDMA_TIRPC_H

#include <rpc/rpc.h>

#include <rpcrdma/engine.h>

/** Further requests of clnt_control(3). Each takes a pointer to a uint32_t. */
enum {
	/**
	 * The most bytes of results that a call may get; by default, nearly max_message. A value
	 * that fits inline spares each call its Reply chunk.
	 */
	RPCRDMA_CLSET_RESULTS_MAX = 0x52440001,
	RPCRDMA_CLGET_RESULTS_MAX,
};

/**
 * Takes the place of clnt_create(3): connects to shm://NAME or rdma://HOST[:PORT]. Threads may
 * share the handle, and take turns. On failure it returns NULL and sets rpc_createerr, and
 * rpcrdma_last_error() names the cause.
 */
RPCRDMA_API CLIENT *rpcrdma_clnt_create(const char *url, rpcprog_t program, rpcvers_t version,
					const struct rpcrdma_engine_options *options);

/**
 * Takes the place of svc_create(3), or goes beside it: listens on @url and registers @dispatch, for
 * svc_run(3) to call. Add other programs with svc_register(3) and a protocol of 0. On failure it
 * returns NULL and sets errno: EEXIST if the version has another dispatcher. If @url or @options
 * are to blame, rpcrdma_last_error() names the cause.
 */
RPCRDMA_API SVCXPRT *rpcrdma_svc_create(void (*dispatch)(struct svc_req *, SVCXPRT *),
					rpcprog_t program, rpcvers_t version, const char *url,
					const struct rpcrdma_engine_options *options);

/** The address that a transport from rpcrdma_svc_create() listens on, with its port. */
RPCRDMA_API const char *rpcrdma_svc_url(const SVCXPRT *tirpc);

#endif
