/* SPDX-License-Identifier: BSD-3-Clause */
/* Registered memory, and the buffers that calls and replies are made of. */
#ifndef RPCRDMA_MEMORY_H
#define RPCRDMA_MEMORY_H

#include <rpcrdma/api.h>

enum {
	RPCRDMA_MAX_REGIONS = 256, /**< per engine, the queues' own pools included */
	RPCRDMA_MAX_BUFS = 288,	   /**< in one list */
	RPCRDMA_MAX_CHUNKS = 8,	   /**< data items that travel as chunks in one message */
};

enum rpcrdma_buf_kind {
	/** Encoded XDR. A run of these adds up to a multiple of four bytes. */
	RPCRDMA_XDR,
	/**
	 * The bytes of an opaque item that the program lets travel as a chunk (RFC 8166 3.4.2).
	 * Its length word ends the XDR before it. The library supplies the padding.
	 */
	RPCRDMA_DATA,
	/** More bytes of the data item before it: scatter-gather. */
	RPCRDMA_MORE,
};

/** A piece of a message. One that lies in a region can move by RDMA; any other is copied. */
struct rpcrdma_buf {
	void *addr;
	uint32_t len;
	enum rpcrdma_buf_kind kind;
	struct rpcrdma_region *region; /**< holds all of the buffer, or NULL */
};

/**
 * Allocates zeroed, page-aligned, registered memory on the calling thread's NUMA node, on hugepages
 * where there are any. Any thread; it blocks, so do it at start-up.
 */
RPCRDMA_API int rpcrdma_region_alloc(struct rpcrdma_engine *engine, size_t size,
				     struct rpcrdma_region **region);

/**
 * Registers the caller's own writable memory. Any thread; it blocks.
 *
 * If it is a shared mapping of a file, give that as @fd (it is duplicated) with the @fd_offset of
 * @addr; otherwise -1. An shm server can reach a client's memory in place only through a hugetlbfs
 * file or a memfd that allows sealing, which then gets F_SEAL_SHRINK. Other chunks are copied.
 */
RPCRDMA_API int rpcrdma_region_register(struct rpcrdma_engine *engine, void *addr, size_t size,
					int fd, uint64_t fd_offset, struct rpcrdma_region **region);

/** Undoes either of the above, once no call or reply uses the region. Any thread. */
RPCRDMA_API void rpcrdma_region_free(struct rpcrdma_engine *engine, struct rpcrdma_region *region);

RPCRDMA_API void *rpcrdma_region_addr(const struct rpcrdma_region *region);

/** The size of the pages behind allocated memory, or 0 for the caller's own. */
RPCRDMA_API size_t rpcrdma_region_page_size(const struct rpcrdma_region *region);

#endif
