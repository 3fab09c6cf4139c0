/* SPDX-License-Identifier: BSD-3-Clause */
/* The MOUNT protocol, version 3 (RFC 1813, appendix I). It turns a path into the first handle. */

const MOUNT3_PROGRAM = 100005;
const MOUNT3_VERSION = 3;
const MOUNT3_PORT = 20048; /* IANA's; Linux's mountd takes any, and tells rpcbind */

const MNTPATHLEN = 1024;
const MNTNAMLEN = 255;
const FHSIZE3 = 64;

enum mountproc3 {
	MOUNTPROC3_NULL = 0,
	MOUNTPROC3_MNT = 1,
	MOUNTPROC3_DUMP = 2,
	MOUNTPROC3_UMNT = 3,
	MOUNTPROC3_UMNTALL = 4,
	MOUNTPROC3_EXPORT = 5
};

enum mountstat3 {
	MNT3_OK = 0,
	MNT3ERR_PERM = 1,
	MNT3ERR_NOENT = 2,
	MNT3ERR_IO = 5,
	MNT3ERR_ACCES = 13,
	MNT3ERR_NOTDIR = 20,
	MNT3ERR_INVAL = 22,
	MNT3ERR_NAMETOOLONG = 63,
	MNT3ERR_NOTSUPP = 10004,
	MNT3ERR_SERVERFAULT = 10006
};

#ifdef RPC_HDR
%/* xdr_void() as an xdrproc_t. */
%#define xdr_nothing ((xdrproc_t)(void (*)(void))xdr_void)
#endif

typedef string dirpath<MNTPATHLEN>;

struct mountres3_ok {
	opaque handle<FHSIZE3>;
	uint32_t flavors<64>;
};

union mountres3 switch (mountstat3 status) {
case MNT3_OK:
	mountres3_ok ok;
default:
	void;
};

struct groupnode {
	string name<MNTNAMLEN>;
	groupnode *next;
};

struct exportnode {
	dirpath dir;
	groupnode *groups;
	exportnode *next;
};

typedef exportnode *exports;
