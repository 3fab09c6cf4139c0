/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * Names and handles.
 *
 * open_by_handle_at(2) needs a privilege and reaches the whole file system, so a handle leads to
 * its file through a name instead. Other programs may change the directory at any time: a
 * remembered name is checked on every use, and a miss reads the directory again.
 */
#include "store.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/magic.h>
#include <search.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/vfs.h>
#include <time.h>
#include <unistd.h>

enum {
	COARSEST_TIMESTAMP_S = 2
};

struct hint {
	uint64_t inode; /* first, so that a bare number serves as a key */
	char name[];
};

static int compare_inodes(const void *left, const void *right)
{
	const uint64_t *a = left;
	const uint64_t *b = right;

	return (*a > *b) - (*a < *b);
}

static struct hint *find_hint(const struct store *store, uint64_t inode)
{
	struct hint **node = tfind(&inode, &store->names, compare_inodes);

	return node ? *node : NULL;
}

static void drop_hint(struct store *store, uint64_t inode)
{
	struct hint *hint = find_hint(store, inode);

	tdelete(&inode, &store->names, compare_inodes);
	free(hint);
}

static int remember(struct store *store, uint64_t inode, const char *name)
{
	const size_t size = strlen(name) + 1;
	struct hint *hint = find_hint(store, inode);

	if (hint && strcmp(hint->name, name) == 0)
		return 0;
	drop_hint(store, inode);
	hint = malloc(sizeof(*hint) + size);
	if (!hint)
		return -ENOMEM;
	hint->inode = inode;
	memcpy(hint->name, name, size);
	if (tsearch(hint, &store->names, compare_inodes))
		return 0;
	free(hint);
	return -ENOMEM;
}

void store_forget(struct store *store, const struct object *object)
{
	drop_hint(store, object->id.inode);
	store->removals[object->id.inode % REMOVAL_COUNTERS]++;
	if (object->stat.stx_nlink == 1)
		store->deleted[object->id.inode % REMOVAL_COUNTERS] = object->id;
}

/*
 * Inode numbers are reused at once, and birth times are coarse, so the kernel's own handle is mixed
 * in for its generation number. An overlay has no such handles, and goes by the time alone.
 */
static int identify(int at, const char *name, struct object *object)
{
	union {
		struct file_handle head;
		uint8_t room[sizeof(struct file_handle) + MAX_HANDLE_SZ];
	} kernel = {.head.handle_bytes = MAX_HANDLE_SZ};
	struct statx *stat = &object->stat;
	uint64_t birth = 0;
	int mount_id;

	if (statx(at, name, AT_EMPTY_PATH | AT_SYMLINK_NOFOLLOW | AT_NO_AUTOMOUNT,
		  STATX_BASIC_STATS | STATX_BTIME, stat) != 0)
		return -errno;
	if (stat->stx_mask & STATX_BTIME)
		birth = (uint64_t)stat->stx_btime.tv_sec << 32 | stat->stx_btime.tv_nsec;
	if (name_to_handle_at(at, name, &kernel.head, &mount_id, AT_EMPTY_PATH) == 0) {
		for (uint32_t i = 0; i < kernel.head.handle_bytes; i++)
			birth = (birth ^ kernel.head.f_handle[i]) * 0x100000001b3; /* FNV-1a */
	} else if (errno != EOPNOTSUPP || !(stat->stx_mask & STATX_BTIME)) {
		return -errno;
	}
	object->id = (struct file_id){.inode = stat->stx_ino, .birth = birth};
	return 0;
}

static int examine(const struct store *store, const char *name, struct object *object)
{
	snprintf(object->name, sizeof(object->name), "%s", name);
	return identify(store->fd, name, object);
}

int store_open(struct store *store, const char *path, bool read_only)
{
	struct statfs about;
	struct object root;
	int rc;

	*store = (struct store){.listing = opendir(path), .read_only = read_only};
	if (!store->listing)
		return -errno;
	store->fd = dirfd(store->listing);
	store->in_memory = fstatfs(store->fd, &about) == 0 && about.f_type == TMPFS_MAGIC;
	rc = examine(store, ".", &root);
	if (rc < 0)
		closedir(store->listing);
	else
		store->root = root.id;
	return rc;
}

void store_close(struct store *store)
{
	tdestroy(store->names, free);
	closedir(store->listing);
}

int store_check_name(const filename3 *name, char checked[NAME_MAX + 1])
{
	const size_t len = name->filename3_len;

	if (len > NAME_MAX)
		return -ENAMETOOLONG;
	if (len == 0)
		return -EACCES;
	memcpy(checked, name->filename3_val, len);
	checked[len] = '\0';
	if (strcspn(checked, "/") != len || strcmp(checked, ".") == 0 || strcmp(checked, "..") == 0)
		return -EACCES;
	return 0;
}

int store_lookup(struct store *store, const char *name, struct object *object)
{
	const int rc = examine(store, name, object);

	if (rc < 0)
		return rc == -EOPNOTSUPP ? -ENOENT : rc; /* another file system is mounted there */
	return S_ISREG(object->stat.stx_mode) ? remember(store, object->id.inode, name) : -ENOENT;
}

/* Remembers every name, unless that was done since the directory last changed. */
static int scan(struct store *store)
{
	const struct dirent *entry;
	struct object dir;
	int rc = examine(store, ".", &dir);

	if (rc < 0 || (dir.stat.stx_ctime.tv_sec == store->scanned.tv_sec &&
		       dir.stat.stx_ctime.tv_nsec == store->scanned.tv_nsec))
		return rc;

	/* A change within the timestamp's own tick would go unseen, so trust only an old one. */
	const bool settled = dir.stat.stx_ctime.tv_sec < time(NULL) - COARSEST_TIMESTAMP_S;

	tdestroy(store->names, free);
	store->names = NULL;
	store->scanned = (struct statx_timestamp){0};
	rewinddir(store->listing);
	while (rc == 0 && (errno = 0, entry = readdir(store->listing)))
		if (may_be_file(entry))
			rc = remember(store, entry->d_ino, entry->d_name);
	if (rc == 0)
		rc = -errno;
	if (rc == 0 && settled)
		store->scanned = dir.stat.stx_ctime;
	return rc;
}

static int follow_hint(struct store *store, const struct file_id *id, struct object *object)
{
	const struct hint *hint = find_hint(store, id->inode);
	const int rc = hint ? examine(store, hint->name, object) : -ENOENT;

	if (rc < 0)
		return rc == -ENOENT ? -ESTALE : rc;
	return S_ISREG(object->stat.stx_mode) && same_file(&object->id, id) ? 0 : -ESTALE;
}

int store_find(struct store *store, const struct file_id *id, struct object *object)
{
	int rc;

	if (same_file(id, &store->root))
		return examine(store, ".", object);
	rc = follow_hint(store, id, object);
	if (rc != -ESTALE || same_file(id, &store->deleted[id->inode % REMOVAL_COUNTERS]))
		return rc;
	rc = scan(store);
	return rc < 0 ? rc : follow_hint(store, id, object);
}

int file_id_decode(const void *handle, uint32_t len, struct file_id *id)
{
	if (len != sizeof(*id))
		return -EBADF;
	memcpy(id, handle, sizeof(*id));
	return 0;
}

int store_resolve(struct store *store, const nfs_fh3 *handle, struct object *object)
{
	struct file_id id;
	const int rc = file_id_decode(handle->nfs_fh3_val, handle->nfs_fh3_len, &id);

	return rc < 0 ? rc : store_find(store, &id, object);
}

int store_resolve_dir(struct store *store, const nfs_fh3 *handle, struct object *dir)
{
	const int rc = store_resolve(store, handle, dir);

	return rc == 0 && !S_ISDIR(dir->stat.stx_mode) ? -ENOTDIR : rc;
}

/*
 * NFS has no open, so a client goes on writing to a file that it created read-only. Servers let the
 * owner do that (RFC 1813 4.4); without privileges, that takes a moment's change of mode.
 */
static int reopen(const char *path, mode_t mode, int access)
{
	const mode_t needed = access == O_RDONLY ? S_IRUSR : S_IWUSR;
	int fd = open(path, access | O_CLOEXEC);

	if (fd >= 0 || errno != EACCES)
		return fd < 0 ? -errno : fd;
	if (chmod(path, mode | needed) != 0)
		return -EACCES;
	fd = open(path, access | O_CLOEXEC);
	if (fd < 0)
		fd = -errno;
	chmod(path, mode);
	return fd;
}

/*
 * The name may have come to mean a symlink, a FIFO or a device since it was examined. So pin
 * whatever it means without opening that, and open the pinned object once it is known.
 */
int store_open_object(const struct store *store, const struct object *object, int access)
{
	char path[sizeof("/proc/self/fd/2147483647")];
	struct object pinned;
	int pin;
	int rc;

	/* Written by root, such a file would keep its bits, and run a client's code. */
	if (access != O_RDONLY && S_ISREG(object->stat.stx_mode) &&
	    object->stat.stx_mode & (S_ISUID | S_ISGID))
		return -EACCES;
	pin = openat(store->fd, object->name, O_PATH | O_NOFOLLOW | O_CLOEXEC);
	if (pin < 0)
		return errno == ENOENT ? -ESTALE : -errno;
	snprintf(path, sizeof(path), "/proc/self/fd/%d", pin);
	rc = identify(pin, "", &pinned);
	if (rc == 0)
		rc = same_file(&pinned.id, &object->id)
			     ? reopen(path, pinned.stat.stx_mode & ALLPERMS, access)
			     : -ESTALE;
	close(pin);
	return rc;
}
