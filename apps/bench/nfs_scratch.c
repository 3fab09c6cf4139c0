/* SPDX-License-Identifier: BSD-3-Clause */
/* Creating, filling and removing the scratch file, with blocking calls. */
#include "nfs_scratch.h"

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/param.h>

#include "common/app.h"
#include "pattern.h"

enum {
	MAX_FILL = 1 << 20, /* in one WRITE */
};

static bool succeeded(const struct scratch *scratch, const char *verb, int status, nfsstat3 answer)
{
	return (status == 0 && answer == NFS3_OK) ||
	       complain(false, "cannot %s %s/%s: %s", verb, scratch->target.path, scratch->name,
			status ? rpcrdma_call_strerror(status) : nfs_strerror(answer));
}

static bool learn_limits(struct scratch *scratch, struct rpcrdma_client *client)
{
	const nfs_fh3 root = nfs_handle_xdr(&scratch->root);
	FSINFO3res results = {0};
	const int status =
		nfs_call(client, nfs_new_call(NFSPROC3_FSINFO, RPCRDMA_IDEMPOTENT),
			 (xdrproc_t)xdr_nfs_fh3, &root, (xdrproc_t)xdr_FSINFO3res, &results);

	scratch->max_read = results.FSINFO3res_u.ok.rtmax;
	scratch->max_write = results.FSINFO3res_u.ok.wtmax;
	return succeeded(scratch, "prepare", status, results.status);
}

/* CREATE need not return a handle, so this asks for it. */
static bool look_up(struct scratch *scratch, struct rpcrdma_client *client)
{
	const diropargs3 where = nfs_where(&scratch->root, scratch->name);
	LOOKUP3res results = {0};
	const nfs_fh3 *file = &results.LOOKUP3res_u.ok.object;
	const int status =
		nfs_call(client, nfs_new_call(NFSPROC3_LOOKUP, RPCRDMA_IDEMPOTENT),
			 (xdrproc_t)xdr_diropargs3, &where, (xdrproc_t)xdr_LOOKUP3res, &results);
	const bool found = succeeded(scratch, "look up", status, results.status);

	if (found)
		scratch->file = nfs_handle_copy(file->nfs_fh3_val, file->nfs_fh3_len);
	xdr_free((xdrproc_t)xdr_LOOKUP3res, &results);
	return found;
}

static bool create(const struct scratch *scratch, struct rpcrdma_client *client)
{
	const CREATE3args args = {
		.where = nfs_where(&scratch->root, scratch->name),
		.how = {GUARDED, {.attributes.mode = {TRUE, {0600}}}},
	};
	nfsstat3 answer = NFS3_OK;
	const int status =
		nfs_call(client, nfs_new_call(NFSPROC3_CREATE, 0), (xdrproc_t)xdr_CREATE3args,
			 &args, (xdrproc_t)xdr_nfsstat3, &answer);

	return succeeded(scratch, "create", status, answer);
}

bool scratch_create(struct scratch *scratch, struct rpcrdma_client *client)
{
	snprintf(scratch->name, sizeof(scratch->name),
		 "rpcrdma-bench-%08" PRIx32 "%08" PRIx32 ".tmp", arc4random(), arc4random());
	if (!nfs_mount(&scratch->target, &scratch->root))
		return false;
	if (!learn_limits(scratch, client) || !create(scratch, client)) {
		nfs_unmount(&scratch->target);
		return false;
	}
	if (look_up(scratch, client))
		return true;
	scratch_remove(scratch, client);
	return false;
}

bool scratch_check(const struct scratch *scratch, struct rpcrdma_call *call, uint32_t count)
{
	const char *verb = call->procedure == NFSPROC3_READ ? "read" : "write";
	const struct nfs_outcome outcome = nfs_decode_transfer(call);

	if (!succeeded(scratch, verb, call->results.failed ? -EBADMSG : 0, outcome.status))
		return false;
	return outcome.count == count || complain(false, "data mismatch: a %s of %u bytes moved %u",
						  verb, count, outcome.count);
}

bool scratch_fill(const struct scratch *scratch, struct rpcrdma_client *client, uint64_t size)
{
	const uint32_t step = MAX(MIN(scratch->max_write, MAX_FILL), 1);
	uint8_t *bytes = must_have(malloc(step));
	bool ok = true;

	for (uint64_t offset = 0; ok && offset < size && !app_signalled(); offset += step) {
		const uint32_t count = (uint32_t)MIN(step, size - offset);
		struct nfs_transfer transfer;
		/* Stable, so that no writeback runs during the measurement. */
		struct rpcrdma_call call = nfs_prepare_write(
			&transfer, &scratch->file,
			(struct rpcrdma_buf){bytes, count, RPCRDMA_DATA, NULL}, FILE_SYNC);
		uint8_t results[NFS_TRANSFER_RESULTS];

		pattern_fill(bytes, count, offset);
		nfs_aim(&transfer, offset);
		ok = succeeded(scratch, "write",
			       rpcrdma_call_sync(client, &call, results, sizeof(results)),
			       NFS3_OK) &&
		     scratch_check(scratch, &call, count);
	}
	free(bytes);
	return ok;
}

void scratch_remove(const struct scratch *scratch, struct rpcrdma_client *client)
{
	const diropargs3 where = nfs_where(&scratch->root, scratch->name);
	nfsstat3 answer = NFS3_OK;
	const int status =
		nfs_call(client, nfs_new_call(NFSPROC3_REMOVE, RPCRDMA_IDEMPOTENT),
			 (xdrproc_t)xdr_diropargs3, &where, (xdrproc_t)xdr_nfsstat3, &answer);

	succeeded(scratch, "remove", status, answer == NFS3ERR_NOENT ? NFS3_OK : answer);
	nfs_unmount(&scratch->target);
}
