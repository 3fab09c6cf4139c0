/* SPDX-License-Identifier: BSD-3-Clause */
/* What rpcrdma-nfsd and rpcrdma-bench nfs both assume of an NFS server's address. */
#pragma once

#include <netdb.h>
#include <stdbool.h>

/* The default inline threshold: 4 KiB of data and its headers then need no chunk. */
enum {
	NFS_INLINE_SIZE = 5 << 10
};

/* Where the MOUNT service is. */
struct endpoint {
	bool shm;
	char host[NI_MAXHOST]; /* without brackets; the loopback address for shm */
};

/* @url need not be valid: the library checks that. */
struct endpoint endpoint_of(const char *url);
