/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * READDIR and READDIRPLUS. A cookie is the file system's own directory offset, so a listing keeps
 * no state here and goes on across a restart. Entries are encoded as they are read.
 */
#include <string.h>
#include <sys/param.h>

#include "procedures.h"

enum {
	TRAILER_SIZE = 2 * BYTES_PER_XDR_UNIT, /* the end of the list, and eof */
};

struct listing {
	const nfs_fh3 *dir;
	uint64_t cookie;
	uint32_t max_bytes;
	bool plus;
};

/* An entry comes with the word that says whether another follows; so far, none does. */
static bool put_entry(struct store *store, const struct listing *listing, struct object *file,
		      uint64_t cookie, XDR *results)
{
	const filename3 name = {(u_int)strlen(file->name), file->name};

	if (!listing->plus)
		return xdr_entry3(results, &(entry3){file->id.inode, name, cookie, NULL});

	entryplus3 entry = {
		.fileid = file->id.inode,
		.name = name,
		.cookie = cookie,
		.attributes = to_post_op(store, &file->stat),
		.object = {TRUE, {to_handle(&file->id)}},
	};

	return xdr_entryplus3(results, &entry);
}

/* Finds the file behind @entry, or as much of it as the listing shows. */
static int describe(struct store *store, const struct listing *listing, const struct dirent *entry,
		    struct object *file)
{
	if (!may_be_file(entry))
		return -ENOENT;
	if (listing->plus || entry->d_type != DT_REG)
		return store_lookup(store, entry->d_name, file);
	file->id.inode = entry->d_ino;
	return store_check_name(&(filename3){(u_int)strlen(entry->d_name), (char *)entry->d_name},
				file->name);
}

/* Returns 1 at the end of the directory, and 0 if the results are full first. */
static int put_entries(struct store *store, const struct listing *listing, u_int limit,
		       XDR *results)
{
	const struct dirent *entry;

	while (errno = 0, (entry = readdir(store->listing))) {
		const u_int start = xdr_getpos(results);
		struct object file;
		const int rc = describe(store, listing, entry, &file);

		if (rc == -ENOENT)
			continue;
		if (rc < 0)
			return rc;
		if (!xdr_bool(results, &(bool_t){TRUE}) ||
		    !put_entry(store, listing, &file, (uint64_t)entry->d_off, results) ||
		    xdr_getpos(results) + BYTES_PER_XDR_UNIT > limit) {
			xdr_setpos(results, start);
			return 0;
		}
		xdr_setpos(results, xdr_getpos(results) - BYTES_PER_XDR_UNIT);
	}
	return errno ? -errno : 1;
}

static int list(struct store *store, const struct listing *listing, XDR *results)
{
	const u_int start = xdr_getpos(results);
	const u_int limit = start + MIN(listing->max_bytes, MAX_RESULTS - start);
	struct object dir;
	int rc = store_resolve_dir(store, listing->dir, &dir);

	if (rc < 0)
		return rc;
	if (listing->cookie > INT64_MAX)
		return -ESPIPE;

	post_op_attr attributes = to_post_op(store, &dir.stat);

	/* Offsets stay good while the directory changes, so the cookie verifier is always 0. */
	xdr_post_op_attr(results, &attributes);
	xdr_uint64_t(results, &(uint64_t){0});

	const u_int first = xdr_getpos(results);

	seekdir(store->listing, (long)listing->cookie);
	rc = put_entries(store, listing, limit, results);
	if (rc < 0)
		return rc;
	if (first + TRAILER_SIZE > limit || (rc == 0 && xdr_getpos(results) == first))
		return -EMSGSIZE;
	return encoded(xdr_bool(results, &(bool_t){FALSE}) && xdr_bool(results, &rc));
}

int nfs_readdir(struct store *store, const union arguments *args, XDR *results)
{
	const READDIR3args *asked = &args->readdir;

	return list(store, &(struct listing){&asked->dir, asked->cookie, asked->count, false},
		    results);
}

/* dircount is only a hint; maxcount is what the client has room for. */
int nfs_readdirplus(struct store *store, const union arguments *args, XDR *results)
{
	const READDIRPLUS3args *asked = &args->readdirplus;

	return list(store, &(struct listing){&asked->dir, asked->cookie, asked->maxcount, true},
		    results);
}
