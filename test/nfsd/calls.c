/* SPDX-License-Identifier: BSD-3-Clause */
/* Blocking NFS calls for tests, against our server or Linux's. */
#include "calls.h"

#include <time.h>

#include "pattern.h"

struct session session;

void session_reconnect(const char *url)
{
	const struct rpcrdma_client_options options = {.size = sizeof(options),
						       .timeout_ms = PATIENCE_MS};

	if (session.client)
		rpcrdma_client_close(session.client);
	cr_assert_eq(rpcrdma_client_open(session.queue, url, &options, &session.client), 0, "%s",
		     rpcrdma_last_error());
}

void session_open(const char *url)
{
	cr_assert_eq(rpcrdma_engine_create(NULL, &session.engine), 0, "%s", rpcrdma_last_error());
	cr_assert_eq(rpcrdma_queue_create(session.engine, &session.queue), 0);
	cr_assert_eq(rpcrdma_region_alloc(session.engine, 4 * MEBIBYTE, &session.region), 0);
	session.out = rpcrdma_region_addr(session.region);
	session.in = session.out + 2 * MEBIBYTE;
	session_reconnect(url);
}

void session_close(void)
{
	if (session.engine)
		rpcrdma_engine_destroy(session.engine);
	session = (struct session){0};
}

struct rpcrdma_queue_stats session_stats(void)
{
	struct rpcrdma_queue_stats stats = {.size = sizeof(stats)};

	rpcrdma_queue_stats(session.queue, &stats);
	return stats;
}

void session_drain(const unsigned int *count)
{
	const time_t deadline = time(NULL) + PATIENCE_MS / 1000;

	while (*count > 0 && time(NULL) < deadline)
		if (rpcrdma_queue_poll(session.queue) == 0)
			rpcrdma_queue_idle(session.queue, 100);
	cr_assert_eq(*count, 0);
}

static void keep_handle(struct nfs_handle *kept, const nfs_fh3 *handle)
{
	if (kept)
		*kept = nfs_handle_copy(handle->nfs_fh3_val, handle->nfs_fh3_len);
}

nfsstat3 do_lookup(const char *name, struct nfs_handle *file)
{
	const diropargs3 where = nfs_where(&session.root, name);
	LOOKUP3res results = {0};

	CALL(NFSPROC3_LOOKUP, diropargs3, &where, LOOKUP3res, &results);
	if (results.status == NFS3_OK)
		keep_handle(file, &results.LOOKUP3res_u.ok.object);
	xdr_free((xdrproc_t)xdr_LOOKUP3res, &results);
	return results.status;
}

nfsstat3 do_create(const char *name, createhow3 how, struct nfs_handle *file)
{
	const CREATE3args args = {nfs_where(&session.root, name), how};
	CREATE3res results = {0};

	CALL(NFSPROC3_CREATE, CREATE3args, &args, CREATE3res, &results);
	if (results.status == NFS3_OK)
		keep_handle(file, &results.CREATE3res_u.ok.object.post_op_fh3_u.handle);
	xdr_free((xdrproc_t)xdr_CREATE3res, &results);
	return results.status;
}

struct nfs_handle new_file(const char *name)
{
	struct nfs_handle file;

	assert_status(
		do_create(name, (createhow3){GUARDED, {.attributes.mode = {TRUE, {0644}}}}, &file),
		NFS3_OK);
	return file;
}

nfsstat3 do_remove(const char *name)
{
	const diropargs3 where = nfs_where(&session.root, name);
	REMOVE3res results = {0};

	CALL(NFSPROC3_REMOVE, diropargs3, &where, REMOVE3res, &results);
	return results.status;
}

nfsstat3 do_rename(const char *from, const char *to)
{
	const RENAME3args args = {nfs_where(&session.root, from), nfs_where(&session.root, to)};
	RENAME3res results = {0};

	CALL(NFSPROC3_RENAME, RENAME3args, &args, RENAME3res, &results);
	return results.status;
}

nfsstat3 do_getattr(const struct nfs_handle *object, fattr3 *attributes)
{
	const nfs_fh3 handle = nfs_handle_xdr(object);
	GETATTR3res results = {0};

	CALL(NFSPROC3_GETATTR, nfs_fh3, &handle, GETATTR3res, &results);
	if (attributes)
		*attributes = results.GETATTR3res_u.attributes;
	return results.status;
}

nfsstat3 do_setattr(const struct nfs_handle *object, sattr3 attributes)
{
	const SETATTR3args args = {.object = nfs_handle_xdr(object), .attributes = attributes};
	SETATTR3res results = {0};

	CALL(NFSPROC3_SETATTR, SETATTR3args, &args, SETATTR3res, &results);
	return results.status;
}

uint32_t granted_access(const struct nfs_handle *object)
{
	const ACCESS3args args = {nfs_handle_xdr(object), UINT32_MAX};
	ACCESS3res results = {0};

	CALL(NFSPROC3_ACCESS, ACCESS3args, &args, ACCESS3res, &results);
	assert_status(results.status, NFS3_OK);
	return results.ACCESS3res_u.ok.access;
}

int raw_call(nfsproc3 procedure, const void *args, size_t len, struct rpcrdma_reader *results)
{
	static uint8_t received[1024];
	struct rpcrdma_call call = nfs_new_call(procedure, RPCRDMA_IDEMPOTENT);
	int status;

	call.args = &(struct rpcrdma_buf){.addr = (void *)args, .len = (uint32_t)len};
	call.arg_count = len > 0;
	status = rpcrdma_call_sync(session.client, &call, received, sizeof(received));
	*results = call.results;
	return status;
}

nfsstat3 do_commit(const struct nfs_handle *file, uint64_t *verifier)
{
	uint8_t args[NFS3_FHSIZE + 16];
	const uint8_t *end = rpcrdma_put_u32(
		rpcrdma_put_u64(rpcrdma_put_opaque(args, file->bytes, file->len), 0), 0);
	struct rpcrdma_reader results;
	nfsstat3 status;

	cr_assert_eq(raw_call(NFSPROC3_COMMIT, args, end - args, &results), 0);
	status = rpcrdma_get_u32(&results);
	if (status == NFS3_OK && verifier)
		*verifier = rpcrdma_load_u64(results.end - sizeof(*verifier));
	return status;
}

struct nfs_outcome do_transfer(struct rpcrdma_call call)
{
	uint8_t results[NFS_TRANSFER_RESULTS];
	const int status = rpcrdma_call_sync(session.client, &call, results, sizeof(results));
	struct nfs_outcome outcome;

	cr_assert_eq(status, 0, "%s", rpcrdma_call_strerror(status));
	outcome = nfs_decode_transfer(&call);
	cr_assert_not(call.results.failed);
	cr_assert_eq(rpcrdma_remaining(&call.results), 0);
	return outcome;
}

struct nfs_outcome do_read(const struct nfs_handle *file, uint64_t offset, uint32_t count)
{
	const struct rpcrdma_buf data = {session.in, count, RPCRDMA_DATA, session.region};
	struct nfs_transfer transfer;
	const struct rpcrdma_call call = nfs_prepare_read(&transfer, file, data);

	nfs_aim(&transfer, offset);
	return do_transfer(call);
}

struct nfs_outcome do_write(const struct nfs_handle *file, uint64_t offset, uint32_t count,
			    stable_how stable)
{
	const struct rpcrdma_buf data = {session.out, count, RPCRDMA_DATA, session.region};
	struct nfs_transfer transfer;
	const struct rpcrdma_call call = nfs_prepare_write(&transfer, file, data, stable);

	nfs_aim(&transfer, offset);
	return do_transfer(call);
}

void round_trip(const struct nfs_handle *file, uint64_t offset, uint32_t count, stable_how stable)
{
	static uint64_t trips;
	struct nfs_outcome outcome;

	pattern_fill(session.out, count, pattern_scatter(trips++) >> 1);
	outcome = do_write(file, offset, count, stable);
	assert_status(outcome.status, NFS3_OK);
	cr_assert_eq(outcome.count, count);
	cr_assert_geq(outcome.committed, stable);
	outcome = do_read(file, offset, count);
	assert_status(outcome.status, NFS3_OK);
	cr_assert_eq(outcome.count, count);
	cr_assert_eq(memcmp(session.in, session.out, count), 0, "%u bytes at %lu", count, offset);
}
