/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * The part of NFS version 3 (RFC 1813) that a flat directory of regular files needs.
 *
 * Names are opaque rather than strings. The bytes on the wire are the same, and a NUL inside a name
 * cannot cut it short unseen. A result whose arms are alike is a plain struct.
 */

const NFS3_PROGRAM = 100003;
const NFS3_VERSION = 3;

const NFS3_FHSIZE = 64;
const NFS3_VERIFIER_SIZE = 8;
const NFS3_NAME_LIMIT = 1024; /* of the decoder; a server's own limit is lower */

enum nfsproc3 {
	NFSPROC3_NULL = 0,
	NFSPROC3_GETATTR = 1,
	NFSPROC3_SETATTR = 2,
	NFSPROC3_LOOKUP = 3,
	NFSPROC3_ACCESS = 4,
	NFSPROC3_READLINK = 5,
	NFSPROC3_READ = 6,
	NFSPROC3_WRITE = 7,
	NFSPROC3_CREATE = 8,
	NFSPROC3_MKDIR = 9,
	NFSPROC3_SYMLINK = 10,
	NFSPROC3_MKNOD = 11,
	NFSPROC3_REMOVE = 12,
	NFSPROC3_RMDIR = 13,
	NFSPROC3_RENAME = 14,
	NFSPROC3_LINK = 15,
	NFSPROC3_READDIR = 16,
	NFSPROC3_READDIRPLUS = 17,
	NFSPROC3_FSSTAT = 18,
	NFSPROC3_FSINFO = 19,
	NFSPROC3_PATHCONF = 20,
	NFSPROC3_COMMIT = 21
};

enum nfsstat3 {
	NFS3_OK = 0,
	NFS3ERR_PERM = 1,
	NFS3ERR_NOENT = 2,
	NFS3ERR_IO = 5,
	NFS3ERR_NXIO = 6,
	NFS3ERR_ACCES = 13,
	NFS3ERR_EXIST = 17,
	NFS3ERR_XDEV = 18,
	NFS3ERR_NODEV = 19,
	NFS3ERR_NOTDIR = 20,
	NFS3ERR_ISDIR = 21,
	NFS3ERR_INVAL = 22,
	NFS3ERR_FBIG = 27,
	NFS3ERR_NOSPC = 28,
	NFS3ERR_ROFS = 30,
	NFS3ERR_MLINK = 31,
	NFS3ERR_NAMETOOLONG = 63,
	NFS3ERR_NOTEMPTY = 66,
	NFS3ERR_DQUOT = 69,
	NFS3ERR_STALE = 70,
	NFS3ERR_REMOTE = 71,
	NFS3ERR_BADHANDLE = 10001,
	NFS3ERR_NOT_SYNC = 10002,
	NFS3ERR_BAD_COOKIE = 10003,
	NFS3ERR_NOTSUPP = 10004,
	NFS3ERR_TOOSMALL = 10005,
	NFS3ERR_SERVERFAULT = 10006,
	NFS3ERR_BADTYPE = 10007,
	NFS3ERR_JUKEBOX = 10008
};

/* Basic types (section 2.6) */

enum ftype3 {
	NF3REG = 1,
	NF3DIR = 2,
	NF3BLK = 3,
	NF3CHR = 4,
	NF3LNK = 5,
	NF3SOCK = 6,
	NF3FIFO = 7
};

typedef opaque filename3<NFS3_NAME_LIMIT>;
typedef opaque nfs_fh3<NFS3_FHSIZE>;

struct nfstime3 {
	uint32_t seconds;
	uint32_t nseconds;
};

struct fattr3 {
	ftype3 type;
	uint32_t mode;
	uint32_t nlink;
	uint32_t uid;
	uint32_t gid;
	uint64_t size;
	uint64_t used;
	uint64_t rdev;
	uint64_t fsid;
	uint64_t fileid;
	nfstime3 atime;
	nfstime3 mtime;
	nfstime3 ctime;
};

union post_op_attr switch (bool present) {
case TRUE:
	fattr3 attributes;
case FALSE:
	void;
};

struct wcc_attr {
	uint64_t size;
	nfstime3 mtime;
	nfstime3 ctime;
};

union pre_op_attr switch (bool present) {
case TRUE:
	wcc_attr attributes;
case FALSE:
	void;
};

struct wcc_data {
	pre_op_attr before;
	post_op_attr after;
};

union post_op_fh3 switch (bool present) {
case TRUE:
	nfs_fh3 handle;
case FALSE:
	void;
};

union set_uint32 switch (bool set) {
case TRUE:
	uint32_t value;
case FALSE:
	void;
};

union set_uint64 switch (bool set) {
case TRUE:
	uint64_t value;
case FALSE:
	void;
};

enum time_how {
	DONT_CHANGE = 0,
	SET_TO_SERVER_TIME = 1,
	SET_TO_CLIENT_TIME = 2
};

union set_time switch (time_how how) {
case SET_TO_CLIENT_TIME:
	nfstime3 time;
case SET_TO_SERVER_TIME:
	void;
case DONT_CHANGE:
	void;
};

struct sattr3 {
	set_uint32 mode;
	set_uint32 uid;
	set_uint32 gid;
	set_uint64 size;
	set_time atime;
	set_time mtime;
};

struct diropargs3 {
	nfs_fh3 dir;
	filename3 name;
};

/* GETATTR takes an nfs_fh3, as FSSTAT, FSINFO and PATHCONF do. */

union GETATTR3res switch (nfsstat3 status) {
case NFS3_OK:
	fattr3 attributes;
default:
	void;
};

/* SETATTR */

union sattrguard3 switch (bool check) {
case TRUE:
	nfstime3 ctime;
case FALSE:
	void;
};

struct SETATTR3args {
	nfs_fh3 object;
	sattr3 attributes;
	sattrguard3 guard;
};

struct SETATTR3res {
	nfsstat3 status;
	wcc_data object;
};

/* LOOKUP takes a diropargs3. */

struct LOOKUP3resok {
	nfs_fh3 object;
	post_op_attr attributes;
	post_op_attr dir;
};

union LOOKUP3res switch (nfsstat3 status) {
case NFS3_OK:
	LOOKUP3resok ok;
default:
	post_op_attr dir;
};

/* ACCESS */

const ACCESS3_READ = 0x01;
const ACCESS3_LOOKUP = 0x02;
const ACCESS3_MODIFY = 0x04;
const ACCESS3_EXTEND = 0x08;
const ACCESS3_DELETE = 0x10;
const ACCESS3_EXECUTE = 0x20;

struct ACCESS3args {
	nfs_fh3 object;
	uint32_t access;
};

struct ACCESS3resok {
	post_op_attr attributes;
	uint32_t access;
};

union ACCESS3res switch (nfsstat3 status) {
case NFS3_OK:
	ACCESS3resok ok;
default:
	post_op_attr attributes;
};

/* READ, WRITE and COMMIT are the hot path, and are written by hand. */

enum stable_how {
	UNSTABLE = 0,
	DATA_SYNC = 1,
	FILE_SYNC = 2
};

const NFS3_FATTR_SIZE = 84;
const NFS3_WCC_ATTR_SIZE = 24;

/* CREATE */

enum createmode3 {
	UNCHECKED = 0,
	GUARDED = 1,
	EXCLUSIVE = 2
};

union createhow3 switch (createmode3 mode) {
case UNCHECKED:
case GUARDED:
	sattr3 attributes;
case EXCLUSIVE:
	uint64_t verifier;
};

struct CREATE3args {
	diropargs3 where;
	createhow3 how;
};

struct CREATE3resok {
	post_op_fh3 object;
	post_op_attr attributes;
	wcc_data dir;
};

union CREATE3res switch (nfsstat3 status) {
case NFS3_OK:
	CREATE3resok ok;
default:
	wcc_data dir;
};

/* REMOVE takes a diropargs3. */

struct REMOVE3res {
	nfsstat3 status;
	wcc_data dir;
};

/* RENAME */

struct RENAME3args {
	diropargs3 from;
	diropargs3 to;
};

struct RENAME3res {
	nfsstat3 status;
	wcc_data from_dir;
	wcc_data to_dir;
};

/* READDIR */

struct READDIR3args {
	nfs_fh3 dir;
	uint64_t cookie;
	uint64_t verifier;
	uint32_t count;
};

struct entry3 {
	uint64_t fileid;
	filename3 name;
	uint64_t cookie;
	entry3 *next;
};

struct READDIR3resok {
	post_op_attr dir;
	uint64_t verifier;
	entry3 *entries;
	bool eof;
};

union READDIR3res switch (nfsstat3 status) {
case NFS3_OK:
	READDIR3resok ok;
default:
	post_op_attr dir;
};

/* READDIRPLUS */

struct READDIRPLUS3args {
	nfs_fh3 dir;
	uint64_t cookie;
	uint64_t verifier;
	uint32_t dircount;
	uint32_t maxcount;
};

struct entryplus3 {
	uint64_t fileid;
	filename3 name;
	uint64_t cookie;
	post_op_attr attributes;
	post_op_fh3 object;
	entryplus3 *next;
};

struct READDIRPLUS3resok {
	post_op_attr dir;
	uint64_t verifier;
	entryplus3 *entries;
	bool eof;
};

union READDIRPLUS3res switch (nfsstat3 status) {
case NFS3_OK:
	READDIRPLUS3resok ok;
default:
	post_op_attr dir;
};

/* FSSTAT */

struct FSSTAT3resok {
	post_op_attr attributes;
	uint64_t tbytes;
	uint64_t fbytes;
	uint64_t abytes;
	uint64_t tfiles;
	uint64_t ffiles;
	uint64_t afiles;
	uint32_t invarsec;
};

union FSSTAT3res switch (nfsstat3 status) {
case NFS3_OK:
	FSSTAT3resok ok;
default:
	post_op_attr attributes;
};

/* FSINFO */

const FSF3_HOMOGENEOUS = 0x08;
const FSF3_CANSETTIME = 0x10;

struct FSINFO3resok {
	post_op_attr attributes;
	uint32_t rtmax;
	uint32_t rtpref;
	uint32_t rtmult;
	uint32_t wtmax;
	uint32_t wtpref;
	uint32_t wtmult;
	uint32_t dtpref;
	uint64_t maxfilesize;
	nfstime3 time_delta;
	uint32_t properties;
};

union FSINFO3res switch (nfsstat3 status) {
case NFS3_OK:
	FSINFO3resok ok;
default:
	post_op_attr attributes;
};

/* PATHCONF */

struct PATHCONF3resok {
	post_op_attr attributes;
	uint32_t linkmax;
	uint32_t name_max;
	bool no_trunc;
	bool chown_restricted;
	bool case_insensitive;
	bool case_preserving;
};

union PATHCONF3res switch (nfsstat3 status) {
case NFS3_OK:
	PATHCONF3resok ok;
default:
	post_op_attr attributes;
};
