/* SPDX-License-Identifier: BSD-3-Clause */
/* Any bytes as an RPC reply header and as a call's credential: what decodes, encodes alike. */
#include <stdlib.h>

#include "input.h"
#include "wire/rpc.h"

static void try_reply(struct rpcrdma_reader reader)
{
	const uint8_t *start = reader.next;
	const struct rpc_reply reply = rpc_get_reply(&reader, 1);
	uint8_t bytes[RPC_REPLY_MAX];
	struct rpcrdma_reader written = {bytes, bytes, false};
	struct rpc_reply again;

	check((rpc_outcome_status(reply.outcome) == 0) == (reply.outcome == RPC_SUCCESS));
	if (reply.outcome == RPC_MALFORMED)
		return;
	written.end = rpc_put_reply(bytes, 1, &reply);
	check(written.end - bytes == reader.next - start);
	again = rpc_get_reply(&written, 1);
	check(again.outcome == reply.outcome && again.low == reply.low && again.high == reply.high);
	check(again.verifier.flavor == reply.verifier.flavor &&
	      again.verifier.len == reply.verifier.len);
}

static void try_credential(struct rpcrdma_reader reader)
{
	uint8_t body[RPCRDMA_MAX_AUTH];
	struct rpcrdma_auth_sys sys;
	struct rpcrdma_auth_sys again;
	struct rpcrdma_auth auth;

	if (!rpc_get_auth_pair(&reader, &auth))
		return;
	check(auth.credential.len <= RPCRDMA_MAX_AUTH && auth.verifier.len <= RPCRDMA_MAX_AUTH);
	touch(auth.credential.body, auth.credential.len);
	touch(auth.verifier.body, auth.verifier.len);
	if (rpcrdma_auth_sys_decode(&auth, &sys))
		return;
	check(rpcrdma_auth_sys_encode(&sys, body, &auth) == 0);
	check(rpcrdma_auth_sys_decode(&auth, &again) == 0);
	check(again.uid == sys.uid && again.gid == sys.gid && again.group_count == sys.group_count);
	check(strcmp(again.machine, sys.machine) == 0);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	uint8_t *message;
	uint32_t len;

	input_start(data, size);
	message = take_tight_message(&len);
	try_reply((struct rpcrdma_reader){message, message + len, false});
	try_credential((struct rpcrdma_reader){message, message + len, false});
	free(message);
	return 0;
}
