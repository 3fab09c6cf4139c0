/* SPDX-License-Identifier: BSD-3-Clause */
/* ONC RPC call and reply headers (RFC 5531 9). */
#pragma once

#include <rpcrdma/auth.h>

#include "wire/transport.h"

enum {
	RPC_VERSION = 2,
	RPC_CALL_SIZE = 40,  /* with empty credential and verifier */
	RPC_REPLY_SIZE = 24, /* a success, with an empty verifier */
	RPC_CALL_MAX = RPC_CALL_SIZE + 2 * RPCRDMA_MAX_AUTH,
	RPC_REPLY_MAX = RPC_REPLY_SIZE + RPCRDMA_MAX_AUTH + 8,
};

enum rpc_direction {
	RPC_CALL = 0,
	RPC_REPLY = 1,
};

/* accept_stat under its own numbers, then the two reasons for denial. */
enum rpc_outcome {
	RPC_SUCCESS,
	RPC_PROG_UNAVAIL,
	RPC_PROG_MISMATCH,
	RPC_PROC_UNAVAIL,
	RPC_GARBAGE_ARGS,
	RPC_SYSTEM_ERR,
	RPC_MISMATCH,
	RPC_AUTH_ERROR,
	RPC_MALFORMED, /* never on the wire */
};

struct rpc_reply {
	enum rpc_outcome outcome;
	uint32_t low; /* of a mismatch; or the auth_stat */
	uint32_t high;
	struct rpcrdma_opaque_auth verifier;
};

static ALWAYS_INLINE uint8_t *rpc_put_auth(uint8_t *at, const struct rpcrdma_opaque_auth *auth)
{
	return rpcrdma_put_opaque(rpcrdma_put_u32(at, auth->flavor), auth->body, auth->len);
}

/* @auth NULL is AUTH_NONE. */
static ALWAYS_INLINE uint8_t *rpc_put_call(uint8_t *at, uint32_t xid, uint32_t program,
					   uint32_t version, uint32_t procedure,
					   const struct rpcrdma_auth *auth)
{
	at = rpcrdma_put_u32(at, xid);
	at = rpcrdma_put_u64(at, (uint64_t)RPC_CALL << 32 | RPC_VERSION);
	at = rpcrdma_put_u32(at, program);
	at = rpcrdma_put_u32(at, version);
	at = rpcrdma_put_u32(at, procedure);
	if (auth)
		return rpc_put_auth(rpc_put_auth(at, &auth->credential), &auth->verifier);
	memset(at, 0, 16);
	return at + 16;
}

static inline uint32_t rpc_call_size(const struct rpcrdma_auth *auth)
{
	if (!auth)
		return RPC_CALL_SIZE;
	return (uint32_t)(RPC_CALL_SIZE + rpcrdma_padded(auth->credential.len) +
			  rpcrdma_padded(auth->verifier.len));
}

/* Does it start with this xid and direction? The reader must hold eight bytes. */
static ALWAYS_INLINE bool rpc_starts(const uint8_t *at, uint32_t xid, enum rpc_direction direction)
{
	return rpcrdma_load_u32(at) == xid && word_is(at + 4, direction);
}

/* A call's credential and verifier. */
bool rpc_get_auth_pair(struct rpcrdma_reader *reader, struct rpcrdma_auth *auth);

/* Are both there, and empty AUTH_NONE? */
static ALWAYS_INLINE bool rpc_has_no_auth(const struct rpcrdma_reader *reader)
{
	return rpcrdma_remaining(reader) >= 16 && all_zero(reader->next);
}

/* The reply header of nearly every call: success, with an empty AUTH_NONE verifier. */
static ALWAYS_INLINE uint8_t *rpc_put_success(uint8_t *at, uint32_t xid)
{
	at = rpcrdma_put_u32(rpcrdma_put_u32(at, xid), RPC_REPLY);
	memset(at, 0, 16);
	return at + 16;
}

static ALWAYS_INLINE bool rpc_is_success(const uint8_t *at, uint32_t xid)
{
	return rpc_starts(at, xid, RPC_REPLY) && all_zero(at + 8);
}

/* Writes at most RPC_REPLY_MAX bytes, and returns their end. */
uint8_t *rpc_put_reply(uint8_t *at, uint32_t xid, const struct rpc_reply *reply);

/* Leaves @reader at the results. Anything but a reply to @xid is RPC_MALFORMED. */
struct rpc_reply rpc_get_reply(struct rpcrdma_reader *reader, uint32_t xid);

/* The status that the caller sees. */
int rpc_outcome_status(enum rpc_outcome outcome);
