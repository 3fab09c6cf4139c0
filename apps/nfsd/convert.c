/* SPDX-License-Identifier: BSD-3-Clause */
/* Errors and attributes, from Linux to NFS. */
#include "convert.h"

#include <errno.h>

nfsstat3 to_status(int rc)
{
	switch (-rc) {
	case 0:
		return NFS3_OK;
	case EPERM:
		return NFS3ERR_PERM;
	case ENOENT:
		return NFS3ERR_NOENT;
	case EACCES:
	case ETXTBSY:
		return NFS3ERR_ACCES;
	case EEXIST:
		return NFS3ERR_EXIST;
	case ENOTDIR:
		return NFS3ERR_NOTDIR;
	case EISDIR:
		return NFS3ERR_ISDIR;
	case EINVAL:
		return NFS3ERR_INVAL;
	case EFBIG:
		return NFS3ERR_FBIG;
	case ENOSPC:
		return NFS3ERR_NOSPC;
	case EROFS:
		return NFS3ERR_ROFS;
	case ENAMETOOLONG:
		return NFS3ERR_NAMETOOLONG;
	case EDQUOT:
		return NFS3ERR_DQUOT;
	case ESTALE:
		return NFS3ERR_STALE;
	case EOPNOTSUPP:
		return NFS3ERR_NOTSUPP;
	/* These four stand for NFS errors that have no errno value of their own. */
	case EBADF:
		return NFS3ERR_BADHANDLE;
	case ECANCELED:
		return NFS3ERR_NOT_SYNC;
	case ESPIPE:
		return NFS3ERR_BAD_COOKIE;
	case EMSGSIZE:
		return NFS3ERR_TOOSMALL;
	/* The client waits a little and tries again. */
	case EAGAIN:
	case EMFILE:
	case ENFILE:
	case ENOMEM:
		return NFS3ERR_JUKEBOX;
	default:
		return NFS3ERR_IO;
	}
}

static nfstime3 to_time(struct statx_timestamp time)
{
	return (nfstime3){.seconds = (uint32_t)time.tv_sec, .nseconds = time.tv_nsec};
}

fattr3 to_attributes(const struct store *store, const struct statx *stat)
{
	const bool is_dir = S_ISDIR(stat->stx_mode);

	return (fattr3){
		.type = is_dir ? NF3DIR : NF3REG,
		.mode = stat->stx_mode & ALLPERMS,
		.nlink = is_dir ? 2 : stat->stx_nlink, /* subdirectories are hidden */
		.uid = stat->stx_uid,
		.gid = stat->stx_gid,
		.size = stat->stx_size,
		.used = stat->stx_blocks * S_BLKSIZE,
		.fsid = store->root.birth ^ store->root.inode,
		.fileid = stat->stx_ino,
		.atime = to_time(stat->stx_atime),
		.mtime = to_time(stat->stx_mtime),
		.ctime = to_time(stat->stx_ctime),
	};
}

post_op_attr to_post_op(const struct store *store, const struct statx *stat)
{
	return (post_op_attr){TRUE, {to_attributes(store, stat)}};
}

nfs_fh3 to_handle(struct file_id *id)
{
	return (nfs_fh3){.nfs_fh3_len = sizeof(*id), .nfs_fh3_val = (char *)id};
}

wcc_data to_change(struct store *store, const struct object *before)
{
	const struct statx *stat = &before->stat;
	const wcc_attr old = {stat->stx_size, to_time(stat->stx_mtime), to_time(stat->stx_ctime)};
	wcc_data change = {.before = {TRUE, {old}}};
	struct object now;

	if (store_find(store, &before->id, &now) == 0)
		change.after = to_post_op(store, &now.stat);
	return change;
}
