/* SPDX-License-Identifier: BSD-3-Clause */
/* Procedures about one object's attributes, or the file system's. */
#include <fcntl.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include "procedures.h"

enum {
	PAGE = 4096,
	NANOSECONDS_PER_SECOND = 1000000000,
};

int nfs_getattr(struct store *store, const union arguments *args, XDR *results)
{
	struct object object;
	const int rc = store_resolve(store, &args->object, &object);

	if (rc < 0)
		return rc;

	fattr3 attributes = to_attributes(store, &object.stat);

	return encoded(xdr_fattr3(results, &attributes));
}

static struct timespec to_timespec(const set_time *wanted)
{
	const nfstime3 *time = &wanted->set_time_u.time;

	if (wanted->how != SET_TO_CLIENT_TIME)
		return (struct timespec){.tv_nsec = wanted->how == DONT_CHANGE ? UTIME_OMIT
									       : UTIME_NOW};
	/* -1 earns EINVAL, where some large values would mean UTIME_NOW or UTIME_OMIT. */
	return (struct timespec){
		.tv_sec = time->seconds,
		.tv_nsec = time->nseconds < NANOSECONDS_PER_SECOND ? (long)time->nseconds : -1,
	};
}

static uint32_t to_owner(const set_uint32 *wanted)
{
	return wanted->set ? wanted->set_uint32_u.value : (uint32_t)-1;
}

int apply_attributes(int fd, const sattr3 *wanted)
{
	const struct timespec times[] = {to_timespec(&wanted->atime), to_timespec(&wanted->mtime)};
	const uint64_t size = wanted->size.set_uint64_u.value;

	if (wanted->size.set && size > INT64_MAX)
		return -EFBIG;
	if ((wanted->uid.set || wanted->gid.set) &&
	    fchown(fd, to_owner(&wanted->uid), to_owner(&wanted->gid)) != 0)
		return -errno;
	/* No client gets to make a set-user-ID program on the server. */
	if (wanted->mode.set && fchmod(fd, wanted->mode.set_uint32_u.value & ACCESSPERMS) != 0)
		return -errno;
	if (wanted->size.set && ftruncate(fd, (off_t)size) != 0)
		return -errno;
	return futimens(fd, times) == 0 && fsync(fd) == 0 ? 0 : -errno;
}

int change_attributes(const struct store *store, const struct object *object, const sattr3 *wanted)
{
	const int fd = store_open_object(store, object, wanted->size.set ? O_WRONLY : O_RDONLY);
	int rc;

	if (fd < 0)
		return fd;
	rc = apply_attributes(fd, wanted);
	close(fd);
	return rc;
}

static bool guard_holds(const sattrguard3 *guard, const struct statx *stat)
{
	const nfstime3 *ctime = &guard->sattrguard3_u.ctime;

	return !guard->check || (ctime->seconds == (uint32_t)stat->stx_ctime.tv_sec &&
				 ctime->nseconds == stat->stx_ctime.tv_nsec);
}

int nfs_setattr(struct store *store, const union arguments *args, XDR *results)
{
	struct object object;
	int rc = store_resolve(store, &args->setattr.object, &object);

	if (rc < 0)
		return rc;
	if (!guard_holds(&args->setattr.guard, &object.stat))
		return -ECANCELED;
	rc = change_attributes(store, &object, &args->setattr.attributes);
	if (rc < 0)
		return rc;

	wcc_data change = to_change(store, &object);

	return encoded(xdr_wcc_data(results, &change));
}

static bool may(const struct store *store, const struct object *object, int mode)
{
	return faccessat(store->fd, object->name, mode, AT_EACCESS | AT_SYMLINK_NOFOLLOW) == 0;
}

/* Every client has the rights of the server's own user. */
static uint32_t rights(const struct store *store, const struct object *object)
{
	const bool is_dir = S_ISDIR(object->stat.stx_mode);
	uint32_t granted = 0;

	if (may(store, object, R_OK))
		granted |= ACCESS3_READ;
	if (may(store, object, X_OK))
		granted |= is_dir ? ACCESS3_LOOKUP : ACCESS3_EXECUTE;
	if (!store->read_only && may(store, object, W_OK))
		granted |= ACCESS3_MODIFY | ACCESS3_EXTEND | (is_dir ? ACCESS3_DELETE : 0);
	return granted;
}

int nfs_access(struct store *store, const union arguments *args, XDR *results)
{
	struct object object;
	const int rc = store_resolve(store, &args->access.object, &object);

	if (rc < 0)
		return rc;

	ACCESS3resok ok = {
		.attributes = to_post_op(store, &object.stat),
		.access = args->access.access & rights(store, &object),
	};

	return encoded(xdr_ACCESS3resok(results, &ok));
}

int nfs_fsstat(struct store *store, const union arguments *args, XDR *results)
{
	struct object object;
	struct statvfs space;
	const int rc = store_resolve(store, &args->object, &object);

	if (rc < 0)
		return rc;
	if (fstatvfs(store->fd, &space) != 0)
		return -errno;

	FSSTAT3resok ok = {
		.attributes = to_post_op(store, &object.stat),
		.tbytes = space.f_blocks * space.f_frsize,
		.fbytes = space.f_bfree * space.f_frsize,
		.abytes = space.f_bavail * space.f_frsize,
		.tfiles = space.f_files,
		.ffiles = space.f_ffree,
		.afiles = space.f_favail,
	};

	return encoded(xdr_FSSTAT3resok(results, &ok));
}

int nfs_fsinfo(struct store *store, const union arguments *args, XDR *results)
{
	struct object object;
	const int rc = store_resolve(store, &args->object, &object);

	if (rc < 0)
		return rc;

	FSINFO3resok ok = {
		.attributes = to_post_op(store, &object.stat),
		.rtmax = MAX_IO,
		.rtpref = MAX_IO,
		.rtmult = PAGE,
		.wtmax = MAX_IO,
		.wtpref = MAX_IO,
		.wtmult = PAGE,
		.dtpref = MAX_RESULTS,
		.maxfilesize = INT64_MAX,
		.time_delta = {.nseconds = 1},
		.properties = FSF3_HOMOGENEOUS | FSF3_CANSETTIME,
	};

	return encoded(xdr_FSINFO3resok(results, &ok));
}

int nfs_pathconf(struct store *store, const union arguments *args, XDR *results)
{
	struct object object;
	const int rc = store_resolve(store, &args->object, &object);

	if (rc < 0)
		return rc;

	PATHCONF3resok ok = {
		.attributes = to_post_op(store, &object.stat),
		.linkmax = 1,
		.name_max = NAME_MAX,
		.no_trunc = TRUE,
		.chown_restricted = TRUE,
		.case_preserving = TRUE,
	};

	return encoded(xdr_PATHCONF3resok(results, &ok));
}
