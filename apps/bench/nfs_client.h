/* SPDX-License-Identifier: BSD-3-Clause */
/* Making NFSv3 calls: blocking ones through rpcgen's routines, and READ and WRITE by hand. */
#pragma once

#include <rpcrdma/rpcrdma.h>

#include "nfs3.h"

/* The most that a READ or WRITE returns, but for the data. */
enum {
	NFS_TRANSFER_RESULTS = NFS3_FATTR_SIZE + NFS3_WCC_ATTR_SIZE + 7 * BYTES_PER_XDR_UNIT
};

struct nfs_handle {
	uint32_t len;
	char bytes[NFS3_FHSIZE];
};

/* A READ or WRITE, and the buffers that its call points into. */
struct nfs_transfer {
	struct rpcrdma_buf args[2];
	struct rpcrdma_buf sink;
	uint8_t *offset; /* in @words */
	uint8_t words[NFS3_FHSIZE + 6 * BYTES_PER_XDR_UNIT];
};

struct nfs_outcome {
	nfsstat3 status;
	uint32_t count;	    /* bytes moved */
	bool eof;	    /* of a READ */
	uint32_t committed; /* of a WRITE: enum stable_how */
	uint64_t verifier;  /* of a WRITE */
};

static inline nfs_fh3 nfs_handle_xdr(const struct nfs_handle *handle)
{
	return (nfs_fh3){handle->len, (char *)handle->bytes};
}

/* @bytes were decoded as a handle, which bounds @len. */
struct nfs_handle nfs_handle_copy(const char *bytes, uint32_t len);

static inline diropargs3 nfs_where(const struct nfs_handle *dir, const char *name)
{
	return (diropargs3){nfs_handle_xdr(dir), {(u_int)strlen(name), (char *)name}};
}

/* A call without arguments yet, in the name of this process's user. */
struct rpcrdma_call nfs_new_call(nfsproc3 procedure, uint32_t flags);

/*
 * Waits for a call, and returns its status, or -EBADMSG if its results do not decode. @results
 * start zeroed, and the caller frees them with xdr_free().
 */
int nfs_call(struct rpcrdma_client *client, struct rpcrdma_call call, xdrproc_t encode,
	     const void *args, xdrproc_t decode, void *results);

/* @data is an RPCRDMA_DATA buffer. The offset starts at 0. */
struct rpcrdma_call nfs_prepare_read(struct nfs_transfer *transfer, const struct nfs_handle *file,
				     struct rpcrdma_buf data);
struct rpcrdma_call nfs_prepare_write(struct nfs_transfer *transfer, const struct nfs_handle *file,
				      struct rpcrdma_buf data, stable_how stable);

static inline void nfs_aim(const struct nfs_transfer *transfer, uint64_t offset)
{
	rpcrdma_put_u64(transfer->offset, offset);
}

/* Decodes the results of either. Sets call->results.failed if they are malformed. */
struct nfs_outcome nfs_decode_transfer(struct rpcrdma_call *call);

/* Words for an NFS or MOUNT status. */
const char *nfs_strerror(uint32_t status);
