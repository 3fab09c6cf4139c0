/* SPDX-License-Identifier: BSD-3-Clause */
/* What keeps clients in the directory, strangers out, and a read-only export unchanged. */
#include <arpa/inet.h>
#include <errno.h>
#include <stdlib.h>
#include <sys/stat.h>

#include "allow.h"
#include "server.h"

TestSuite(limits, .init = enter_export, .fini = leave_export);

static const createhow3 truncating = {UNCHECKED, {.attributes.size.set = TRUE}};

Test(limits, no_name_leaves_the_directory)
{
	char absolute[PATH_MAX];
	const char *const names[] = {
		"", ".", "..", "../secret", "../new", "./volume", "volume/", "sub/file", absolute,
	};

	serve_with(NULL);
	cr_assert(realpath("../secret", absolute) && mkdir("sub", 0755) == 0);
	write_text("sub/file", "");
	write_text("volume", "");
	for (size_t i = 0; i < sizeof(names) / sizeof(names[0]); i++) {
		assert_status(do_lookup(names[i], NULL), NFS3ERR_ACCES);
		assert_status(do_create(names[i], truncating, NULL), NFS3ERR_ACCES);
		assert_status(do_remove(names[i]), NFS3ERR_ACCES);
		assert_status(do_rename(names[i], "stolen"), NFS3ERR_ACCES);
		assert_status(do_rename("volume", names[i]), NFS3ERR_ACCES);
	}
	cr_assert_eq(count_entries(), 2);
}

Test(limits, a_name_is_taken_whole_or_not_at_all)
{
	char name[NAME_MAX + 2] = "";
	diropargs3 where;
	nfsstat3 status;

	serve_with(NULL);
	write_text("volume", "");
	where = (diropargs3){nfs_handle_xdr(&session.root), {8, "volume\0x"}};
	CALL(NFSPROC3_REMOVE, diropargs3, &where, nfsstat3, &status);
	assert_status(status, NFS3ERR_ACCES);

	memset(name, 'n', NAME_MAX);
	new_file(name);
	name[NAME_MAX] = 'n';
	assert_status(do_remove(name), NFS3ERR_NAMETOOLONG);
	new_file("... \n\x1b[2J\xff");
	cr_assert_eq(count_entries(), 3);
}

Test(limits, only_regular_files_exist)
{
	static const char *const names[] = {"link", "dangling", "inner", "fifo", "socket", "sub"};
	READDIR3res listing = {0};

	serve_with(NULL);
	write_text("volume", "");
	cr_assert(symlink("../secret", "link") == 0 && symlink("../new", "dangling") == 0 &&
		  symlink("volume", "inner") == 0 && mkfifo("fifo", 0666) == 0 &&
		  mknod("socket", S_IFSOCK | 0666, 0) == 0 && mkdir("sub", 0755) == 0);
	for (size_t i = 0; i < sizeof(names) / sizeof(names[0]); i++) {
		assert_status(do_lookup(names[i], NULL), NFS3ERR_NOENT);
		assert_status(do_remove(names[i]), NFS3ERR_NOENT);
		assert_status(do_rename(names[i], "moved"), NFS3ERR_NOENT);
		assert_status(do_rename("volume", names[i]), NFS3ERR_EXIST);
		assert_status(do_create(names[i], truncating, NULL), NFS3ERR_EXIST);
	}
	cr_assert(count_entries() == 7 && access("../new", F_OK) != 0);

	const READDIR3args args = {.dir = nfs_handle_xdr(&session.root), .count = 4096};

	CALL(NFSPROC3_READDIR, READDIR3args, &args, READDIR3res, &listing);

	const entry3 *only = listing.READDIR3res_u.ok.entries;

	cr_assert(only && !only->next && only->name.filename3_len == strlen("volume"));
	xdr_free((xdrproc_t)xdr_READDIR3res, &listing);
}

Test(limits, a_file_swapped_for_something_else_is_not_followed)
{
	serve_with(NULL);

	const struct nfs_handle files[] = {new_file("link"), new_file("fifo")};

	cr_assert(rename("link", "../moved") == 0 && symlink("../moved", "link") == 0);
	cr_assert(unlink("fifo") == 0 && mkfifo("fifo", 0666) == 0);
	for (int i = 0; i < 2; i++) {
		assert_status(do_read(&files[i], 0, 100).status, NFS3ERR_STALE);
		assert_status(do_write(&files[i], 0, 100, UNSTABLE).status, NFS3ERR_STALE);
	}
}

Test(limits, a_set_user_id_program_cannot_be_rewritten)
{
	serve_with(NULL);

	const struct nfs_handle file = new_file("program");

	cr_assert_eq(chmod("program", 04755), 0);
	assert_status(do_write(&file, 0, 100, UNSTABLE).status, NFS3ERR_ACCES);
}

Test(limits, read_only_refuses_every_change)
{
	struct nfs_handle file;

	write_text("volume", "original");
	serve_with(WORDS("--read-only"));
	assert_status(do_lookup("volume", &file), NFS3_OK);
	cr_assert_eq(do_read(&file, 0, 100).count, 8);
	cr_assert_eq(granted_access(&file), ACCESS3_READ);
	assert_status(do_write(&file, 0, 8, FILE_SYNC).status, NFS3ERR_ROFS);
	assert_status(do_commit(&file, NULL), NFS3ERR_ROFS);
	assert_status(do_setattr(&file, (sattr3){.size.set = TRUE}), NFS3ERR_ROFS);
	assert_status(do_create("new", truncating, NULL), NFS3ERR_ROFS);
	assert_status(do_rename("volume", "new"), NFS3ERR_ROFS);
	assert_status(do_remove("volume"), NFS3ERR_ROFS);
	assert_text("volume", "original");
	cr_assert_eq(count_entries(), 1);
}

Test(limits, a_host_that_is_not_allowed_gets_neither_service)
{
	server_start(WORDS("--allow", "192.0.2.0/24", "--allow", "::/0"));
	cr_assert_not(server_mount(server.path, &session.root));
	session_open(server.url);
	cr_assert_lt(rpcrdma_client_wait(session.client, PATIENCE_MS), 0);
	session_close();
	server_stop(SIGINT);

	serve_with(WORDS("--allow", "192.0.2.0/24", "--allow", "127.0.0.0/8"));
	assert_status(do_getattr(&session.root, NULL), NFS3_OK);
}

Test(limits, mount_knows_one_directory)
{
	char path[PATH_MAX + 8];
	struct nfs_handle root;

	serve_with(NULL);
	cr_assert(server_mount("/", &root));
	cr_assert_arr_eq(root.bytes, session.root.bytes, root.len);
	snprintf(path, sizeof(path), "%s/", server.path);
	cr_assert(server_mount(path, &root));
	snprintf(path, sizeof(path), "%s/..", server.path);
	cr_assert_not(server_mount(path, &root));
	cr_assert_not(server_mount("/tmp", &root));
}

Test(limits, half_a_mount_call_holds_nobody_up)
{
	const int fd = socket(AF_INET, SOCK_STREAM, 0);
	struct sockaddr_in address = {AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};

	server_start(NULL);
	address.sin_port = htons(strtoul(server.mount_port, NULL, 10));
	cr_assert_eq(connect(fd, (struct sockaddr *)&address, sizeof(address)), 0);
	cr_assert_eq(write(fd, "\x80\0\0\x40xid", 7), 7);
	cr_assert(server_mount("/", &session.root) && server_mount("/", &session.root));
	close(fd);
}

Test(limits, a_credential_that_would_go_unchecked_is_refused)
{
	const struct rpcrdma_auth gss = {.credential.flavor = RPCSEC_GSS};
	struct rpcrdma_call call = nfs_new_call(NFSPROC3_NULL, 0);

	serve_with(NULL);
	call.auth = &gss;
	cr_assert_eq(rpcrdma_call_sync(session.client, &call, NULL, 0), -EACCES);
}

static bool admits(const char *cidr, const char *host)
{
	struct allow_list list = {0};
	struct sockaddr_in ipv4 = {.sin_family = AF_INET};
	struct sockaddr_in6 ipv6 = {.sin6_family = AF_INET6};

	cr_assert(allow_add(&list, cidr));
	if (inet_pton(AF_INET, host, &ipv4.sin_addr) == 1)
		return allow_admits(&list, (struct sockaddr *)&ipv4);
	cr_assert_eq(inet_pton(AF_INET6, host, &ipv6.sin6_addr), 1);
	return allow_admits(&list, (struct sockaddr *)&ipv6);
}

Test(networks, end_at_the_right_bit)
{
	cr_assert(admits("192.0.2.7", "192.0.2.7") && !admits("192.0.2.7", "192.0.2.6"));
	cr_assert(admits("192.0.2.9/25", "192.0.2.127") && !admits("192.0.2.9/25", "192.0.2.128"));
	cr_assert(admits("0.0.0.0/0", "203.0.113.1") && !admits("0.0.0.0/0", "2001:db8::1"));
	cr_assert(admits("192.0.2.0/24", "::ffff:192.0.2.1") && !admits("::/0", "192.0.2.1"));
	cr_assert(admits("2001:db8::/33", "2001:db8:7fff::1") &&
		  !admits("2001:db8::/33", "2001:db8:8000::1"));
}

Test(networks, nothing_else_parses)
{
	static const char *const bad[] = {
		"",
		"*",
		"/0",
		"192.0.2",
		"192.0.2.0/",
		"192.0.2.0/33",
		"192.0.2.0/-0",
		"::/129",
		"192.0.2.0/24x",
		"192.0.2.0/4294967296",
		"host.example",
	};
	struct allow_list list = {0};

	for (size_t i = 0; i < sizeof(bad) / sizeof(bad[0]); i++)
		cr_assert_not(allow_add(&list, bad[i]), "%s", bad[i]);
}
