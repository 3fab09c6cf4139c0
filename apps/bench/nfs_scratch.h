/* SPDX-License-Identifier: BSD-3-Clause */
/* The file that an NFS load works on. Its name is random, and it is never one that was there. */
#pragma once

#include "nfs_mount.h"

struct scratch {
	struct nfs_export target;
	struct nfs_handle root;
	struct nfs_handle file;
	uint32_t max_read;
	uint32_t max_write;
	char name[sizeof("rpcrdma-bench-0123456789abcdef.tmp")];
};

/* Each of these says why it returns false. */

/* Mounts scratch->target and creates the file. */
bool scratch_create(struct scratch *scratch, struct rpcrdma_client *client);

/* Makes the file's first @size bytes those of the pattern. */
bool scratch_fill(const struct scratch *scratch, struct rpcrdma_client *client, uint64_t size);

/* Whether a READ or WRITE that got an answer moved all of its @count bytes. */
bool scratch_check(const struct scratch *scratch, struct rpcrdma_call *call, uint32_t count);

/* Removes the file and unmounts. */
void scratch_remove(const struct scratch *scratch, struct rpcrdma_client *client);
