/* SPDX-License-Identifier: BSD-3-Clause */
/* The table of procedures, and the steps that they share: decode, replay or run, reply. */
#include "metadata.h"

#include "procedures.h"

/* What a failure carries after its status, counted in absent attributes of one word each. */
enum failure_words {
	NOTHING = 0,
	POST_OP = 1,
	WCC = 2,
	POST_OP_AND_WCC = 3,
	TWO_WCC = 4,
};

struct procedure {
	enum failure_words failure;
	procedure_fn *run; /* NULL: not supported, or served by data.c */
	xdrproc_t decode;
	bool modifies; /* refused if read-only, and answered from the replay cache if resent */
};

static const struct procedure procedures[] = {
	[NFSPROC3_GETATTR] = {NOTHING, nfs_getattr, (xdrproc_t)xdr_nfs_fh3, false},
	[NFSPROC3_SETATTR] = {WCC, nfs_setattr, (xdrproc_t)xdr_SETATTR3args, true},
	[NFSPROC3_LOOKUP] = {POST_OP, nfs_lookup, (xdrproc_t)xdr_diropargs3, false},
	[NFSPROC3_ACCESS] = {POST_OP, nfs_access, (xdrproc_t)xdr_ACCESS3args, false},
	[NFSPROC3_READLINK] = {.failure = POST_OP},
	[NFSPROC3_READ] = {.failure = POST_OP},
	[NFSPROC3_WRITE] = {.failure = WCC},
	[NFSPROC3_CREATE] = {WCC, nfs_create, (xdrproc_t)xdr_CREATE3args, true},
	[NFSPROC3_MKDIR] = {.failure = WCC},
	[NFSPROC3_SYMLINK] = {.failure = WCC},
	[NFSPROC3_MKNOD] = {.failure = WCC},
	[NFSPROC3_REMOVE] = {WCC, nfs_remove, (xdrproc_t)xdr_diropargs3, true},
	[NFSPROC3_RMDIR] = {.failure = WCC},
	[NFSPROC3_RENAME] = {TWO_WCC, nfs_rename, (xdrproc_t)xdr_RENAME3args, true},
	[NFSPROC3_LINK] = {.failure = POST_OP_AND_WCC},
	[NFSPROC3_READDIR] = {POST_OP, nfs_readdir, (xdrproc_t)xdr_READDIR3args, false},
	[NFSPROC3_READDIRPLUS] = {POST_OP, nfs_readdirplus, (xdrproc_t)xdr_READDIRPLUS3args, false},
	[NFSPROC3_FSSTAT] = {POST_OP, nfs_fsstat, (xdrproc_t)xdr_nfs_fh3, false},
	[NFSPROC3_FSINFO] = {POST_OP, nfs_fsinfo, (xdrproc_t)xdr_nfs_fh3, false},
	[NFSPROC3_PATHCONF] = {POST_OP, nfs_pathconf, (xdrproc_t)xdr_nfs_fh3, false},
	[NFSPROC3_COMMIT] = {.failure = WCC},
};

static struct rpcrdma_buf encode_failure(uint32_t procedure, int rc, uint8_t *room)
{
	uint8_t *at = rpcrdma_put_u32(room, to_status(rc));

	for (uint32_t word = 0; word < procedures[procedure].failure; word++)
		at = rpcrdma_put_u32(at, FALSE);
	return (struct rpcrdma_buf){.addr = room, .len = (uint32_t)(at - room)};
}

void reply_failure(struct rpcrdma_request *request, int rc)
{
	uint8_t room[(1 + TWO_WCC) * BYTES_PER_XDR_UNIT];
	const struct rpcrdma_buf results = encode_failure(request->procedure, rc, room);

	rpcrdma_reply(request, &results, 1);
}

static struct rpcrdma_buf run(struct store *store, uint32_t number, const union arguments *args,
			      uint8_t room[MAX_RESULTS])
{
	const struct procedure *procedure = &procedures[number];
	XDR out;
	int rc;

	xdrmem_create(&out, (char *)room, MAX_RESULTS, XDR_ENCODE);
	xdr_nfsstat3(&out, &(nfsstat3){NFS3_OK});
	rc = procedure->modifies && store->read_only ? -EROFS : procedure->run(store, args, &out);
	if (rc < 0)
		return encode_failure(number, rc, room);
	return (struct rpcrdma_buf){.addr = room, .len = xdr_getpos(&out)};
}

static void answer(struct store *store, struct replay_cache *replays,
		   struct rpcrdma_request *request, const union arguments *args, uint32_t args_len)
{
	const bool once = procedures[request->procedure].modifies;
	const struct rpcrdma_buf *first = once ? replay_find(replays, request, args_len) : NULL;
	_Alignas(uint32_t) uint8_t room[MAX_RESULTS];
	const struct rpcrdma_buf results =
		first ? *first : run(store, request->procedure, args, room);

	if (once && !first)
		replay_keep(replays, request, args_len, &results);
	rpcrdma_reply(request, &results, 1);
}

void metadata_serve(struct store *store, struct replay_cache *replays,
		    struct rpcrdma_request *request)
{
	const struct procedure *procedure = &procedures[request->procedure];
	union arguments args;
	XDR in;

	if (!procedure->run) {
		reply_failure(request, -EOPNOTSUPP);
		return;
	}
	memset(&args, 0, sizeof(args));
	xdrmem_create(&in, (char *)request->args.next, (u_int)rpcrdma_remaining(&request->args),
		      XDR_DECODE);
	if (procedure->decode(&in, &args))
		answer(store, replays, request, &args, xdr_getpos(&in));
	else
		rpcrdma_refuse(request, RPCRDMA_GARBAGE_ARGS);
	xdr_free(procedure->decode, &args);
}
