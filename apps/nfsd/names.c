/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * Procedures about one name in the directory. A name held by anything but a regular file cannot be
 * looked up, removed, renamed or replaced.
 */
#include <fcntl.h>
#include <stdio.h>
#include <unistd.h>

#include "procedures.h"

/* A client's directory handle and name, both checked. */
struct place {
	struct object dir;
	char name[NAME_MAX + 1];
};

static int locate(struct store *store, const diropargs3 *where, struct place *place)
{
	const int rc = store_resolve_dir(store, &where->dir, &place->dir);

	return rc < 0 ? rc : store_check_name(&where->name, place->name);
}

static int locate_file(struct store *store, const diropargs3 *where, struct place *place,
		       struct object *file)
{
	const int rc = locate(store, where, place);

	return rc < 0 ? rc : store_lookup(store, place->name, file);
}

int nfs_lookup(struct store *store, const union arguments *args, XDR *results)
{
	struct place place;
	struct object file;
	const int rc = locate_file(store, &args->where, &place, &file);

	if (rc < 0)
		return rc;

	LOOKUP3resok ok = {
		.object = to_handle(&file.id),
		.attributes = to_post_op(store, &file.stat),
		.dir = to_post_op(store, &place.dir.stat),
	};

	return encoded(xdr_LOOKUP3resok(results, &ok));
}

/*
 * An exclusive create keeps its verifier in the file's times, so that a resend is recognised even
 * after a restart. The client sets the real attributes next. Not every file system has a 32nd bit.
 */
static sattr3 initial_attributes(const createhow3 *how)
{
	const uint64_t verifier = how->createhow3_u.verifier;

	if (how->mode != EXCLUSIVE)
		return how->createhow3_u.attributes;
	return (sattr3){
		.atime = {SET_TO_CLIENT_TIME,
			  {{.seconds = (uint32_t)(verifier >> 32) & INT32_MAX}}},
		.mtime = {SET_TO_CLIENT_TIME, {{.seconds = (uint32_t)verifier & INT32_MAX}}},
	};
}

static int create_new(const struct store *store, const char *name, const sattr3 *wanted)
{
	const int fd = openat(store->fd, name, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
	int rc;

	if (fd < 0)
		return -errno;
	rc = apply_attributes(fd, wanted);
	close(fd);
	if (rc < 0)
		unlinkat(store->fd, name, 0);
	return rc;
}

static int create_existing(struct store *store, const char *name, createmode3 mode,
			   const sattr3 *wanted)
{
	struct object file;

	if (mode == GUARDED || store_lookup(store, name, &file) < 0)
		return -EEXIST;
	if (mode == UNCHECKED)
		return wanted->size.set
			       ? change_attributes(store, &file, &(sattr3){.size = wanted->size})
			       : 0;
	if (file.stat.stx_atime.tv_sec != wanted->atime.set_time_u.time.seconds ||
	    file.stat.stx_mtime.tv_sec != wanted->mtime.set_time_u.time.seconds)
		return -EEXIST;
	return 0;
}

static int sync_dir(const struct store *store)
{
	return fsync(store->fd) == 0 ? 0 : -errno;
}

int nfs_create(struct store *store, const union arguments *args, XDR *results)
{
	const sattr3 wanted = initial_attributes(&args->create.how);
	struct place place;
	struct object file;
	int rc = locate(store, &args->create.where, &place);

	if (rc < 0)
		return rc;
	rc = create_new(store, place.name, &wanted);
	if (rc == -EEXIST)
		rc = create_existing(store, place.name, args->create.how.mode, &wanted);
	if (rc == 0)
		rc = sync_dir(store);
	if (rc == 0)
		rc = store_lookup(store, place.name, &file);
	if (rc < 0)
		return rc;

	CREATE3resok ok = {
		.object = {TRUE, {to_handle(&file.id)}},
		.attributes = to_post_op(store, &file.stat),
		.dir = to_change(store, &place.dir),
	};

	return encoded(xdr_CREATE3resok(results, &ok));
}

/* Makes a change to @dir durable, and reports it @times over. */
static int finish_change(struct store *store, const struct object *dir, int times, XDR *results)
{
	int rc = sync_dir(store);
	wcc_data change = to_change(store, dir);

	while (rc == 0 && times-- > 0)
		rc = encoded(xdr_wcc_data(results, &change));
	return rc;
}

int nfs_remove(struct store *store, const union arguments *args, XDR *results)
{
	struct place place;
	struct object file;
	const int rc = locate_file(store, &args->where, &place, &file);

	if (rc < 0)
		return rc;
	if (unlinkat(store->fd, place.name, 0) != 0)
		return -errno;
	store_forget(store, &file);
	return finish_change(store, &place.dir, 1, results);
}

int nfs_rename(struct store *store, const union arguments *args, XDR *results)
{
	struct place from;
	struct place to;
	struct object file;
	struct object replaced;
	int rc = locate_file(store, &args->rename.from, &from, &file);

	if (rc == 0)
		rc = locate(store, &args->rename.to, &to);
	if (rc < 0)
		return rc;

	const bool replaces = store_lookup(store, to.name, &replaced) == 0;

	if (!replaces && faccessat(store->fd, to.name, F_OK, AT_SYMLINK_NOFOLLOW) == 0)
		return -EEXIST;
	if (renameat(store->fd, from.name, store->fd, to.name) != 0)
		return -errno;
	/* Between two names of one file, a rename does nothing. */
	if (replaces && !same_file(&replaced.id, &file.id))
		store_forget(store, &replaced);
	store_lookup(store, to.name, &file); /* saves a scan when its handle is next used */
	return finish_change(store, &from.dir, 2, results); /* as source, and as target */
}
