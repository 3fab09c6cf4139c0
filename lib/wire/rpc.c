/* SPDX-License-Identifier: BSD-3-Clause */
#include "wire/rpc.h"

#include <errno.h>

enum {
	MSG_ACCEPTED = 0,
	MSG_DENIED = 1,
};

static bool get_auth(struct rpcrdma_reader *reader, struct rpcrdma_opaque_auth *auth)
{
	auth->flavor = rpcrdma_get_u32(reader);
	auth->body = rpcrdma_get_opaque(reader, &auth->len);
	return !reader->failed && auth->len <= RPCRDMA_MAX_AUTH;
}

bool rpc_get_auth_pair(struct rpcrdma_reader *reader, struct rpcrdma_auth *auth)
{
	return get_auth(reader, &auth->credential) && get_auth(reader, &auth->verifier);
}

static bool has_range(enum rpc_outcome outcome)
{
	return outcome == RPC_PROG_MISMATCH || outcome == RPC_MISMATCH;
}

uint8_t *rpc_put_reply(uint8_t *at, uint32_t xid, const struct rpc_reply *reply)
{
	at = rpcrdma_put_u32(rpcrdma_put_u32(at, xid), RPC_REPLY);
	if (reply->outcome >= RPC_MISMATCH) {
		at = rpcrdma_put_u32(at, MSG_DENIED);
		at = rpcrdma_put_u32(at, reply->outcome - RPC_MISMATCH);
	} else {
		at = rpc_put_auth(rpcrdma_put_u32(at, MSG_ACCEPTED), &reply->verifier);
		at = rpcrdma_put_u32(at, reply->outcome);
	}
	if (has_range(reply->outcome))
		return rpcrdma_put_u32(rpcrdma_put_u32(at, reply->low), reply->high);
	return reply->outcome == RPC_AUTH_ERROR ? rpcrdma_put_u32(at, reply->low) : at;
}

static enum rpc_outcome get_outcome(struct rpcrdma_reader *reader,
				    struct rpcrdma_opaque_auth *verifier)
{
	const uint32_t reply_stat = rpcrdma_get_u32(reader);
	uint32_t stat;

	if (reply_stat == MSG_DENIED) {
		stat = rpcrdma_get_u32(reader);
		return stat <= RPC_AUTH_ERROR - RPC_MISMATCH ? RPC_MISMATCH + stat : RPC_MALFORMED;
	}
	if (reply_stat != MSG_ACCEPTED || !get_auth(reader, verifier))
		return RPC_MALFORMED;
	stat = rpcrdma_get_u32(reader);
	return stat <= RPC_SYSTEM_ERR ? stat : RPC_MALFORMED;
}

struct rpc_reply rpc_get_reply(struct rpcrdma_reader *reader, uint32_t xid)
{
	const struct rpc_reply malformed = {.outcome = RPC_MALFORMED};
	const uint8_t *start = rpcrdma_get_bytes(reader, 8);
	struct rpc_reply reply = {0};

	if (!start || !rpc_starts(start, xid, RPC_REPLY))
		return malformed;
	reply.outcome = get_outcome(reader, &reply.verifier);
	if (has_range(reply.outcome) || reply.outcome == RPC_AUTH_ERROR)
		reply.low = rpcrdma_get_u32(reader);
	if (has_range(reply.outcome))
		reply.high = rpcrdma_get_u32(reader);
	return reader->failed || reply.outcome == RPC_MALFORMED ? malformed : reply;
}

int rpc_outcome_status(enum rpc_outcome outcome)
{
	static const int statuses[] = {
		[RPC_SUCCESS] = 0,
		[RPC_PROG_UNAVAIL] = -ENOPROTOOPT,
		[RPC_PROG_MISMATCH] = -EPROTONOSUPPORT,
		[RPC_PROC_UNAVAIL] = -EOPNOTSUPP,
		[RPC_GARBAGE_ARGS] = -EINVAL,
		[RPC_SYSTEM_ERR] = -EREMOTEIO,
		[RPC_MISMATCH] = -EPROTO,
		[RPC_AUTH_ERROR] = -EACCES,
		[RPC_MALFORMED] = -EBADMSG,
	};

	return statuses[outcome];
}
