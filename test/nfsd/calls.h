/* SPDX-License-Identifier: BSD-3-Clause */
/* A test's one NFS client. Each call asserts that it was answered, and returns the NFS status. */
#pragma once

#include <criterion/criterion.h>

#include "nfs_mount.h"

enum {
	MEBIBYTE = 1 << 20,
	PATIENCE_MS = 120000,
};

struct session {
	struct rpcrdma_engine *engine;
	struct rpcrdma_queue *queue;
	struct rpcrdma_client *client;
	struct rpcrdma_region *region;
	uint8_t *out; /* 2 MiB of @region */
	uint8_t *in;  /* 2 MiB more */
	struct nfs_handle root;
};

extern struct session session;

/* Starts the engine, and connects. */
void session_open(const char *url);
void session_close(void);

/* Replaces the client with a new one, on a new connection. */
void session_reconnect(const char *url);

struct rpcrdma_queue_stats session_stats(void);

/* Polls until @count is 0. */
void session_drain(const unsigned int *count);

/* The caller frees @results, where they hold pointers. */
#define CALL(procedure, args_type, args, results_type, results)                                \
	cr_assert_eq(nfs_call(session.client, nfs_new_call(procedure, RPCRDMA_IDEMPOTENT),     \
			      (xdrproc_t)xdr_##args_type, args, (xdrproc_t)xdr_##results_type, \
			      results),                                                        \
		     0)

#define assert_status(actual, expected)                                                 \
	do {                                                                            \
		const uint32_t status_ = (actual);                                      \
		cr_assert_eq(status_, expected, "%s gave %u, not %s", #actual, status_, \
			     #expected);                                                \
	} while (0)

/* Names are in the root. @file may be NULL. */
nfsstat3 do_lookup(const char *name, struct nfs_handle *file);
nfsstat3 do_create(const char *name, createhow3 how, struct nfs_handle *file);
nfsstat3 do_remove(const char *name);
nfsstat3 do_rename(const char *from, const char *to);
nfsstat3 do_getattr(const struct nfs_handle *object, fattr3 *attributes);
nfsstat3 do_setattr(const struct nfs_handle *object, sattr3 attributes);
nfsstat3 do_commit(const struct nfs_handle *file, uint64_t *verifier);
uint32_t granted_access(const struct nfs_handle *object);

/* Into session.in, and from session.out. */
struct nfs_outcome do_read(const struct nfs_handle *file, uint64_t offset, uint32_t count);
struct nfs_outcome do_write(const struct nfs_handle *file, uint64_t offset, uint32_t count,
			    stable_how stable);

/* Makes @call, which is a READ or WRITE. */
struct nfs_outcome do_transfer(struct rpcrdma_call call);

/* Asserts that it can be created. */
struct nfs_handle new_file(const char *name);

/* Writes @count bytes that differ from call to call, and asserts that they read back. */
void round_trip(const struct nfs_handle *file, uint64_t offset, uint32_t count, stable_how stable);

/* Makes a call with arguments and results as they are on the wire; returns the call's status. */
int raw_call(nfsproc3 procedure, const void *args, size_t len, struct rpcrdma_reader *results);
