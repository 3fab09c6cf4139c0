/* SPDX-License-Identifier: BSD-3-Clause */
/* ONC RPC credentials and verifiers (RFC 5531). Every flavour is carried; none is checked. */
#ifndef RPCRDMA_AUTH_H
#define RPCRDMA_AUTH_H

#include <rpcrdma/api.h>

enum {
	RPCRDMA_AUTH_NONE = 0,
	RPCRDMA_AUTH_SYS = 1,
};

enum {
	RPCRDMA_MAX_AUTH = 400,
	RPCRDMA_MAX_GROUPS = 16,
};

struct rpcrdma_opaque_auth {
	uint32_t flavor;
	uint32_t len; /**< at most RPCRDMA_MAX_AUTH */
	const uint8_t *body;
};

struct rpcrdma_auth {
	struct rpcrdma_opaque_auth credential;
	struct rpcrdma_opaque_auth verifier;
};

struct rpcrdma_auth_sys {
	uint32_t stamp;
	uint32_t uid;
	uint32_t gid;
	uint32_t group_count;
	uint32_t groups[RPCRDMA_MAX_GROUPS];
	char machine[256];
};

/** Encodes @sys into @body, and points @auth at it with an empty verifier. */
RPCRDMA_API int rpcrdma_auth_sys_encode(const struct rpcrdma_auth_sys *sys,
					uint8_t body[RPCRDMA_MAX_AUTH], struct rpcrdma_auth *auth);

/** Returns -EINVAL unless @auth holds a sound AUTH_SYS credential. */
RPCRDMA_API int rpcrdma_auth_sys_decode(const struct rpcrdma_auth *auth,
					struct rpcrdma_auth_sys *sys);

#endif
