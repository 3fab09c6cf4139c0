/* SPDX-License-Identifier: BSD-3-Clause */
/* NFSv3 calls on the library's client. */
#include "nfs_client.h"

#include <errno.h>
#include <pthread.h>
#include <unistd.h>

enum {
	MAX_ARGS = 4096,
	MAX_RESULTS = 512,	 /* of a procedure that returns no list */
	MAX_LISTING = 128 << 10, /* of the two that do */
};

static struct rpcrdma_auth credential;

static void encode_credential(void)
{
	static uint8_t body[RPCRDMA_MAX_AUTH];
	struct rpcrdma_auth_sys user = {.uid = geteuid(), .gid = getegid()};

	gethostname(user.machine, sizeof(user.machine) - 1);
	rpcrdma_auth_sys_encode(&user, body, &credential);
}

struct rpcrdma_call nfs_new_call(nfsproc3 procedure, uint32_t flags)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;

	pthread_once(&once, encode_credential);
	return (struct rpcrdma_call){
		.program = NFS3_PROGRAM,
		.version = NFS3_VERSION,
		.procedure = procedure,
		.flags = flags,
		.auth = &credential,
	};
}

struct nfs_handle nfs_handle_copy(const char *bytes, uint32_t len)
{
	struct nfs_handle handle = {.len = len};

	if (len > 0)
		memcpy(handle.bytes, bytes, len);
	return handle;
}

int nfs_call(struct rpcrdma_client *client, struct rpcrdma_call call, xdrproc_t encode,
	     const void *args, xdrproc_t decode, void *results)
{
	const bool lists =
		call.procedure == NFSPROC3_READDIR || call.procedure == NFSPROC3_READDIRPLUS;
	_Alignas(uint32_t) char sent[MAX_ARGS];
	_Alignas(uint32_t) char received[MAX_LISTING];
	XDR xdr;
	int status;

	xdrmem_create(&xdr, sent, sizeof(sent), XDR_ENCODE);
	if (!encode(&xdr, args))
		return -EMSGSIZE;
	call.args = &(struct rpcrdma_buf){.addr = sent, .len = xdr_getpos(&xdr)};
	call.arg_count = 1;
	status = rpcrdma_call_sync(client, &call, received, lists ? MAX_LISTING : MAX_RESULTS);
	if (status < 0)
		return status;
	xdrmem_create(&xdr, (char *)call.results.next, (u_int)rpcrdma_remaining(&call.results),
		      XDR_DECODE);
	return decode(&xdr, results) ? 0 : -EBADMSG;
}

/* Encodes what the arguments of both begin with, and returns where the rest goes. */
static uint8_t *put_range(struct nfs_transfer *transfer, const struct nfs_handle *file,
			  uint32_t count)
{
	transfer->offset = rpcrdma_put_opaque(transfer->words, file->bytes, file->len);
	return rpcrdma_put_u32(rpcrdma_put_u64(transfer->offset, 0), count);
}

static struct rpcrdma_call transfer_call(struct nfs_transfer *transfer, nfsproc3 procedure,
					 const uint8_t *end)
{
	struct rpcrdma_call call = nfs_new_call(procedure, RPCRDMA_IDEMPOTENT);

	transfer->args[0] = (struct rpcrdma_buf){
		.addr = transfer->words,
		.len = (uint32_t)(end - transfer->words),
	};
	call.args = transfer->args;
	call.arg_count = 1;
	call.results_max = NFS_TRANSFER_RESULTS;
	return call;
}

struct rpcrdma_call nfs_prepare_read(struct nfs_transfer *transfer, const struct nfs_handle *file,
				     struct rpcrdma_buf data)
{
	struct rpcrdma_call call =
		transfer_call(transfer, NFSPROC3_READ, put_range(transfer, file, data.len));

	transfer->sink = data;
	call.sinks = &transfer->sink;
	call.sink_count = 1;
	return call;
}

struct rpcrdma_call nfs_prepare_write(struct nfs_transfer *transfer, const struct nfs_handle *file,
				      struct rpcrdma_buf data, stable_how stable)
{
	uint8_t *at = rpcrdma_put_u32(put_range(transfer, file, data.len), stable);
	struct rpcrdma_call call =
		transfer_call(transfer, NFSPROC3_WRITE, rpcrdma_put_u32(at, data.len));

	transfer->args[call.arg_count++] = data;
	return call;
}

static void skip_optional(struct rpcrdma_reader *results, uint32_t size)
{
	if (rpcrdma_get_u32(results))
		rpcrdma_get_bytes(results, size);
}

struct nfs_outcome nfs_decode_transfer(struct rpcrdma_call *call)
{
	struct rpcrdma_reader *results = &call->results;
	struct nfs_outcome outcome = {.status = rpcrdma_get_u32(results)};

	if (call->procedure == NFSPROC3_WRITE)
		skip_optional(results, NFS3_WCC_ATTR_SIZE);
	skip_optional(results, NFS3_FATTR_SIZE);
	if (outcome.status != NFS3_OK)
		return outcome;
	outcome.count = rpcrdma_get_u32(results);
	if (call->procedure == NFSPROC3_WRITE) {
		outcome.committed = rpcrdma_get_u32(results);
		outcome.verifier = rpcrdma_get_u64(results);
	} else {
		outcome.eof = rpcrdma_get_u32(results);
		if (rpcrdma_call_take_data(call) != outcome.count)
			results->failed = true;
	}
	return outcome;
}

const char *nfs_strerror(uint32_t status)
{
	switch (status) {
	case NFS3ERR_NAMETOOLONG:
		return strerror(ENAMETOOLONG);
	case NFS3ERR_DQUOT:
		return strerror(EDQUOT);
	case NFS3ERR_STALE:
	case NFS3ERR_BADHANDLE:
		return strerror(ESTALE);
	case NFS3ERR_NOTSUPP:
		return strerror(EOPNOTSUPP);
	case NFS3ERR_JUKEBOX:
		return strerror(EAGAIN);
	default:
		/* The low numbers are those of Unix. */
		return strerror(status <= NFS3ERR_MLINK ? (int)status : EREMOTEIO);
	}
}
