/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * The procedures that run on the worker thread.
 *
 * Each gets decoded arguments. It returns 0 once it has encoded the results that follow NFS3_OK, or
 * a negative errno value, and then metadata.c answers. A change is on disk before it returns.
 */
#pragma once

#include <errno.h>

#include "convert.h"

enum {
	MAX_IO = 1 << 20,	/* bytes in a READ or WRITE */
	MAX_RESULTS = 64 << 10, /* bytes in any other reply */
};

union arguments {
	nfs_fh3 object;
	diropargs3 where;
	SETATTR3args setattr;
	ACCESS3args access;
	CREATE3args create;
	RENAME3args rename;
	READDIR3args readdir;
	READDIRPLUS3args readdirplus;
};

typedef int procedure_fn(struct store *store, const union arguments *args, XDR *results);

/* attributes.c */
procedure_fn nfs_getattr, nfs_setattr, nfs_access, nfs_fsstat, nfs_fsinfo, nfs_pathconf;

/* Sets what @wanted asks for on the open file @fd, durably. */
int apply_attributes(int fd, const sattr3 *wanted);

/* The same, on a file that is not open yet. */
int change_attributes(const struct store *store, const struct object *object, const sattr3 *wanted);

/* names.c */
procedure_fn nfs_lookup, nfs_create, nfs_remove, nfs_rename;

/* listing.c */
procedure_fn nfs_readdir, nfs_readdirplus;

/* A procedure's return value, from an XDR routine's. */
static inline int encoded(bool_t fitted)
{
	return fitted ? 0 : -EMSGSIZE;
}
