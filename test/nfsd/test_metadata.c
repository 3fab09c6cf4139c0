/* SPDX-License-Identifier: BSD-3-Clause */
/* Each procedure off the data path, checked against what the directory then holds. */
#include <errno.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <sys/statvfs.h>

#include "server.h"

TestSuite(metadata, .init = serve, .fini = leave_export);

static struct stat stat_of(const char *name)
{
	struct stat found;

	cr_assert_eq(lstat(name, &found), 0, "%s", name);
	return found;
}

Test(metadata, lookup_and_getattr_describe_a_file)
{
	struct nfs_handle file;
	fattr3 got;

	write_text("volume", "12345");
	chmod("volume", 0640);
	const struct stat real = stat_of("volume");

	assert_status(do_lookup("absent", NULL), NFS3ERR_NOENT);
	assert_status(do_lookup("volume", &file), NFS3_OK);
	assert_status(do_getattr(&file, &got), NFS3_OK);
	cr_assert(got.type == NF3REG && got.mode == 0640 && got.nlink == 1 && got.size == 5);
	cr_assert(got.uid == real.st_uid && got.gid == real.st_gid && got.fileid == real.st_ino);
	cr_assert(got.mtime.seconds == real.st_mtim.tv_sec &&
		  got.mtime.nseconds == real.st_mtim.tv_nsec);
	assert_status(do_getattr(&session.root, &got), NFS3_OK);
	cr_assert_eq(got.type, NF3DIR);

	session.root = file;
	assert_status(do_lookup("volume", NULL), NFS3ERR_NOTDIR);
}

Test(metadata, setattr_changes_only_what_it_names)
{
	const struct nfs_handle file = new_file("volume");
	const set_time old = {SET_TO_CLIENT_TIME, {{1000000, 500}}};

	assert_status(do_setattr(&file, (sattr3){.size = {TRUE, {5ULL << 30}}, .mtime = old}),
		      NFS3_OK);
	assert_status(
		do_setattr(&file, (sattr3){.mode = {TRUE, {06750}}, .gid = {TRUE, {getegid()}}}),
		NFS3_OK);
	cr_assert_eq(stat_of("volume").st_size, 5LL << 30);
	cr_assert_eq(stat_of("volume").st_mtim.tv_sec, 1000000);
	cr_assert_eq(stat_of("volume").st_mode, S_IFREG | 0750, "set-user-ID must not stick");

	assert_status(do_setattr(&file, (sattr3){.mtime.how = SET_TO_SERVER_TIME}), NFS3_OK);
	cr_assert_gt(stat_of("volume").st_mtim.tv_sec, 1000000);
	assert_status(do_setattr(&file, (sattr3){.size = {TRUE, {UINT64_MAX}}}), NFS3ERR_FBIG);
	assert_status(do_setattr(&file, (sattr3){.atime = {SET_TO_CLIENT_TIME, {{1, UTIME_NOW}}}}),
		      NFS3ERR_INVAL);
	assert_status(do_setattr(&session.root, (sattr3){.size.set = TRUE}), NFS3ERR_ISDIR);
}

Test(metadata, setattr_obeys_its_guard)
{
	const struct nfs_handle file = new_file("volume");
	SETATTR3args args = {nfs_handle_xdr(&file), {.size = {TRUE, {7}}}, {.check = TRUE}};
	SETATTR3res results = {0};
	fattr3 before;

	CALL(NFSPROC3_SETATTR, SETATTR3args, &args, SETATTR3res, &results);
	assert_status(results.status, NFS3ERR_NOT_SYNC);
	assert_status(do_getattr(&file, &before), NFS3_OK);
	args.guard.sattrguard3_u.ctime = before.ctime;
	CALL(NFSPROC3_SETATTR, SETATTR3args, &args, SETATTR3res, &results);
	assert_status(results.status, NFS3_OK);
	cr_assert_eq(results.object.before.pre_op_attr_u.attributes.size, 0);
	cr_assert_eq(results.object.after.post_op_attr_u.attributes.size, 7);
}

Test(metadata, access_follows_the_mode)
{
	const uint32_t change = ACCESS3_MODIFY | ACCESS3_EXTEND;
	const struct nfs_handle file = new_file("volume");

	cr_assert_eq(granted_access(&file), ACCESS3_READ | change);
	chmod("volume", 0500);
	cr_assert_eq(granted_access(&file), ACCESS3_READ | ACCESS3_EXECUTE);
	cr_assert_eq(granted_access(&session.root),
		     ACCESS3_READ | ACCESS3_LOOKUP | ACCESS3_DELETE | change);
}

Test(metadata, create_has_three_modes)
{
	const createhow3 exclusive = {EXCLUSIVE, {.verifier = 0xfedcba9876543210}};
	struct nfs_handle first;
	struct nfs_handle again;

	write_text("old", "kept");
	assert_status(do_create("old", (createhow3){.mode = GUARDED}, NULL), NFS3ERR_EXIST);
	assert_status(do_create("old", exclusive, NULL), NFS3ERR_EXIST);
	assert_status(do_create("old", (createhow3){.mode = UNCHECKED}, NULL), NFS3_OK);
	assert_text("old", "kept");
	assert_status(
		do_create("old", (createhow3){UNCHECKED, {.attributes.size.set = TRUE}}, NULL),
		NFS3_OK);
	assert_text("old", "");

	assert_status(do_create("new", exclusive, &first), NFS3_OK);
	assert_status(do_create("new", exclusive, &again), NFS3_OK);
	cr_assert_arr_eq(first.bytes, again.bytes, first.len);
	assert_status(do_create("new", (createhow3){EXCLUSIVE, {.verifier = 1}}, NULL),
		      NFS3ERR_EXIST);
}

Test(metadata, a_failed_create_leaves_nothing)
{
	const createhow3 huge = {GUARDED, {.attributes.size = {TRUE, {UINT64_MAX}}}};

	assert_status(do_create("volume", huge, NULL), NFS3ERR_FBIG);
	cr_assert_eq(count_entries(), 0);
}

Test(metadata, remove_and_rename)
{
	write_text("a", "first");
	write_text("b", "second");
	assert_status(do_rename("a", "c"), NFS3_OK);
	assert_status(do_rename("a", "c"), NFS3ERR_NOENT);
	assert_status(do_rename("c", "c"), NFS3_OK);
	assert_status(do_rename("c", "b"), NFS3_OK);
	assert_text("b", "first");
	assert_status(do_remove("b"), NFS3_OK);
	assert_status(do_remove("b"), NFS3ERR_NOENT);
	cr_assert_eq(count_entries(), 0);
}

enum {
	ENTRIES = 2000
};

static void make_entries(void)
{
	for (int i = 0; i < ENTRIES; i++) {
		char name[NAME_MAX + 1];

		snprintf(name, sizeof(name), "%0*d", i % NAME_MAX + 1, i);
		write_text(name, "");
	}
}

static void tick_off(bool seen[ENTRIES], const filename3 *name, uint64_t fileid)
{
	char *text = strndup(name->filename3_val, name->filename3_len);
	const unsigned long number = strtoul(text, NULL, 10);

	cr_assert(number < ENTRIES && !seen[number], "%s", text);
	cr_assert_eq(fileid, stat_of(text).st_ino);
	seen[number] = true;
	free(text);
}

Test(metadata, readdir_lists_each_file_once_across_a_restart)
{
	READDIR3args args = {.dir = nfs_handle_xdr(&session.root), .count = 3000};
	bool seen[ENTRIES] = {0};
	bool eof = false;

	make_entries();
	for (int page = 0; !eof; page++) {
		READDIR3res results = {0};
		READDIR3resok *ok = &results.READDIR3res_u.ok;

		CALL(NFSPROC3_READDIR, READDIR3args, &args, READDIR3res, &results);
		assert_status(results.status, NFS3_OK);
		cr_assert_leq(xdr_sizeof((xdrproc_t)xdr_READDIR3resok, ok), args.count);
		for (const entry3 *entry = ok->entries; entry; entry = entry->next) {
			tick_off(seen, &entry->name, entry->fileid);
			args.cookie = entry->cookie;
		}
		eof = ok->eof;
		xdr_free((xdrproc_t)xdr_READDIR3res, &results);
		if (page == 10) {
			server_stop(SIGTERM);
			server_start(NULL);
		}
	}
	cr_assert_null(memchr(seen, false, sizeof(seen)));
}

Test(metadata, readdirplus_gives_handles_that_work)
{
	READDIRPLUS3args args = {.dir = nfs_handle_xdr(&session.root), .maxcount = UINT32_MAX};
	bool seen[ENTRIES] = {0};
	bool eof = false;

	make_entries();
	while (!eof) {
		READDIRPLUS3res results = {0};
		const READDIRPLUS3resok *ok = &results.READDIRPLUS3res_u.ok;

		CALL(NFSPROC3_READDIRPLUS, READDIRPLUS3args, &args, READDIRPLUS3res, &results);
		assert_status(results.status, NFS3_OK);
		for (const entryplus3 *entry = ok->entries; entry; entry = entry->next) {
			tick_off(seen, &entry->name,
				 entry->attributes.post_op_attr_u.attributes.fileid);
			args.cookie = entry->cookie;
		}

		if (!ok->entries)
			break;

		const nfs_fh3 *first = &ok->entries->object.post_op_fh3_u.handle;
		const struct nfs_handle file =
			nfs_handle_copy(first->nfs_fh3_val, first->nfs_fh3_len);
		fattr3 attributes;

		assert_status(do_getattr(&file, &attributes), NFS3_OK);
		cr_assert_eq(attributes.fileid, ok->entries->fileid);
		eof = ok->eof;
		xdr_free((xdrproc_t)xdr_READDIRPLUS3res, &results);
	}
	cr_assert_null(memchr(seen, false, sizeof(seen)));
}

Test(metadata, readdir_fits_its_count_to_the_byte)
{
	/* Attributes 88, verifier 8, one entry 28, the list's end and eof 8. */
	READDIR3args args = {.dir = nfs_handle_xdr(&session.root), .count = 131};
	nfsstat3 status;

	write_text("name", "");
	CALL(NFSPROC3_READDIR, READDIR3args, &args, nfsstat3, &status);
	assert_status(status, NFS3ERR_TOOSMALL);
	args.count++;
	CALL(NFSPROC3_READDIR, READDIR3args, &args, nfsstat3, &status);
	assert_status(status, NFS3_OK);
	args.cookie = UINT64_MAX;
	CALL(NFSPROC3_READDIR, READDIR3args, &args, nfsstat3, &status);
	assert_status(status, NFS3ERR_BAD_COOKIE);
}

Test(metadata, the_file_system_is_described)
{
	const nfs_fh3 root = nfs_handle_xdr(&session.root);
	FSSTAT3res space = {0};
	FSINFO3res info = {0};
	PATHCONF3res names = {0};
	struct statvfs real;

	CALL(NFSPROC3_FSSTAT, nfs_fh3, &root, FSSTAT3res, &space);
	CALL(NFSPROC3_FSINFO, nfs_fh3, &root, FSINFO3res, &info);
	CALL(NFSPROC3_PATHCONF, nfs_fh3, &root, PATHCONF3res, &names);
	cr_assert_eq(statvfs(".", &real), 0);
	cr_assert_eq(space.FSSTAT3res_u.ok.tbytes, real.f_blocks * real.f_frsize);
	cr_assert(info.FSINFO3res_u.ok.rtmax == MEBIBYTE && info.FSINFO3res_u.ok.wtmax == MEBIBYTE);
	cr_assert_eq(names.PATHCONF3res_u.ok.name_max, NAME_MAX);
}

Test(metadata, the_rest_is_not_supported)
{
	/* With the words that RFC 1813 puts after a failure's status. */
	static const struct {
		nfsproc3 procedure;
		size_t words;
	} others[] = {
		{NFSPROC3_READLINK, 1}, {NFSPROC3_MKDIR, 2}, {NFSPROC3_SYMLINK, 2},
		{NFSPROC3_MKNOD, 2},	{NFSPROC3_RMDIR, 2}, {NFSPROC3_LINK, 3},
	};
	struct rpcrdma_reader results;

	for (size_t i = 0; i < sizeof(others) / sizeof(others[0]); i++) {
		cr_assert_eq(raw_call(others[i].procedure, NULL, 0, &results), 0);
		assert_status(rpcrdma_get_u32(&results), NFS3ERR_NOTSUPP);
		cr_assert_eq(rpcrdma_remaining(&results), 4 * others[i].words);
	}
	cr_assert_eq(raw_call(NFSPROC3_NULL, NULL, 0, &results), 0);
	cr_assert_eq(raw_call(NFSPROC3_COMMIT + 1, NULL, 0, &results), -EOPNOTSUPP);
}

Test(metadata, cut_off_arguments_are_garbage)
{
	static const nfsproc3 procedures[] = {
		NFSPROC3_SETATTR, NFSPROC3_LOOKUP, NFSPROC3_ACCESS,	 NFSPROC3_READ,
		NFSPROC3_WRITE,	  NFSPROC3_CREATE, NFSPROC3_REMOVE,	 NFSPROC3_RENAME,
		NFSPROC3_READDIR, NFSPROC3_COMMIT, NFSPROC3_READDIRPLUS,
	};
	uint8_t args[4 + NFS3_FHSIZE];
	const uint8_t *end = rpcrdma_put_opaque(args, session.root.bytes, session.root.len);
	struct rpcrdma_reader results;

	for (size_t i = 0; i < sizeof(procedures) / sizeof(procedures[0]); i++)
		for (const uint8_t *cut = args; cut <= end; cut += 4)
			cr_assert_eq(raw_call(procedures[i], args, cut - args, &results), -EINVAL);
}
