/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * The exported directory, and the one way from a client's names and handles to its files.
 *
 * Only regular files directly inside it exist here. Everything may wait for the disk, so it all
 * runs on the worker thread. Functions return 0 or a negative errno value.
 */
#pragma once

#include <dirent.h>
#include <limits.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/stat.h>

#include "nfs3.h"

/* A file handle. It comes from the file system alone, so it outlasts the server and any rename. */
struct file_id {
	uint64_t inode;
	uint64_t birth; /* tells apart the files that have had this inode number */
};

/* A file, or the directory itself under the name ".". */
struct object {
	struct file_id id;
	struct statx stat;
	char name[NAME_MAX + 1];
};

enum {
	REMOVAL_COUNTERS = 1024
};

struct store {
	int fd;
	DIR *listing;
	bool read_only;
	bool in_memory; /* on tmpfs */
	struct file_id root;
	void *names; /* tsearch(3) tree from inode numbers to names: only hints */
	struct statx_timestamp scanned; /* the directory's ctime when @names was complete, or 0 */
	atomic_uint removals[REMOVAL_COUNTERS];
	struct file_id deleted[REMOVAL_COUNTERS]; /* the latest of each counter: no scan finds it */
};

static inline bool same_file(const struct file_id *a, const struct file_id *b)
{
	return a->inode == b->inode && a->birth == b->birth;
}

/* Any other entry is best left alone: it may be the mount point of something slow or broken. */
static inline bool may_be_file(const struct dirent *entry)
{
	return entry->d_type == DT_REG || entry->d_type == DT_UNKNOWN;
}

/* Any thread. Changes when a client removes this file, and now and then when it removes another. */
static inline unsigned int store_epoch(const struct store *store, const struct file_id *id)
{
	return store->removals[id->inode % REMOVAL_COUNTERS];
}

/* Any thread. Returns -EBADF for what cannot be a handle of ours. */
int file_id_decode(const void *handle, uint32_t len, struct file_id *id);

/* Returns -EOPNOTSUPP on a file system that cannot tell a new file from a deleted one. */
int store_open(struct store *store, const char *path, bool read_only);
void store_close(struct store *store);

/* Checks a client's name, and makes a C string of it. */
int store_check_name(const filename3 *name, char checked[NAME_MAX + 1]);

/* Finds the file with a checked @name. */
int store_lookup(struct store *store, const char *name, struct object *object);

/* Finds the object with @id, or returns -ESTALE. */
int store_find(struct store *store, const struct file_id *id, struct object *object);

/* The same, from a client's handle. */
int store_resolve(struct store *store, const nfs_fh3 *handle, struct object *object);

/* The same, for a handle that has to be the directory's. */
int store_resolve_dir(struct store *store, const nfs_fh3 *handle, struct object *dir);

/* Returns a descriptor of @object for @access, which is O_RDONLY or O_WRONLY. */
int store_open_object(const struct store *store, const struct object *object, int access);

/* Tells the store that @object has lost its name. */
void store_forget(struct store *store, const struct object *object);
