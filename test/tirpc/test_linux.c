/* SPDX-License-Identifier: BSD-3-Clause */
/* Our CLIENT against Linux's nfsd, in a guest that exports /srv/export over RDMA. */
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include <criterion/criterion.h>

#include <rpcrdma/tirpc.h>

#include "nfs.h"

enum {
	OP_GETFH = 10,
	OP_LOOKUP = 15,
	OP_PUTROOTFH = 24,
	FILE_SYNC = 2,
	NFS3ERR_ACCES = 13,
	LARGE = 256 * 1024 - 1,
};

static CLIENT *client;

static void use_version(uint32_t version)
{
	cr_assert(clnt_control(client, CLSET_VERS, &version));
}

static void connect_to_nfsd(void)
{
	char url[128];

	snprintf(url, sizeof(url), "rdma://%s", getenv("ADDR"));
	client = rpcrdma_clnt_create(url, NFS_PROGRAM, NFS_V3, NULL);
	cr_assert(client, "%s", rpcrdma_last_error());
	cr_assert(clnt_control(client, CLSET_TIMEOUT, &(struct timeval){.tv_sec = 120}));
}

static void disconnect(void)
{
	clnt_destroy(client);
}

TestSuite(nfsd, .init = connect_to_nfsd, .fini = disconnect);

Test(nfsd, answers_null_and_names_its_versions)
{
	struct rpc_err error;

	cr_assert(nothing_3(NULL, client), "%s", clnt_sperror(client, "NULL"));
	use_version(9);
	cr_assert_null(nothing_3(NULL, client));
	clnt_geterr(client, &error);
	cr_assert_eq(error.re_status, RPC_PROGVERSMISMATCH);
	cr_assert_eq(error.re_vers.high, NFS_V4);
}

/* Linux's file handles are the same in every version, and this needs no MOUNT. */
static find_results *find(char *name)
{
	find_args args = {.op_count = 3, OP_PUTROOTFH, OP_LOOKUP, name, OP_GETFH};
	find_results *found;

	use_version(NFS_V4);
	found = find_4(&args, client);
	cr_assert(found && found->status == 0, "%s", clnt_sperror(client, "COMPOUND"));
	use_version(NFS_V3);
	return found;
}

static u_int write_as(uid_t uid, write_args *args)
{
	const u_int *status;

	auth_destroy(client->cl_auth);
	client->cl_auth = authunix_create("guest", uid, uid, 0, NULL);
	status = write_3(args, client);
	cr_assert(status, "%s", clnt_sperror(client, "WRITE"));
	return *status;
}

/* A position-zero Read chunk one way, and a Reply chunk the other. */
Test(nfsd, takes_a_long_call_from_the_right_user_and_gives_a_long_reply)
{
	static char sent[LARGE], stored[LARGE + 1];
	const int fd = open("/srv/export/file", O_RDWR | O_CREAT, 0600);
	write_args args = {.range.count = LARGE, .stable = FILE_SYNC, .data = {LARGE, sent}};
	find_results *found;
	read_results *got;

	cr_assert(fd >= 0 && fchown(fd, 1234, 1234) == 0);
	for (size_t i = 0; i < LARGE; i++)
		sent[i] = (char)(i % 251);
	client->cl_auth = authunix_create_default();
	found = find("file");
	args.range.file = found->file;

	cr_assert_eq(write_as(4321, &args), NFS3ERR_ACCES);
	cr_assert_eq(write_as(1234, &args), 0);
	cr_assert_eq(read(fd, stored, sizeof(stored)), LARGE);
	cr_assert_arr_eq(stored, sent, LARGE);

	got = read_3(&args.range, client);
	cr_assert(got && got->status == 0, "%s", clnt_sperror(client, "READ"));
	cr_assert_eq(got->data.data_len, LARGE);
	cr_assert_arr_eq(got->data.data_val, sent, LARGE);
	clnt_freeres(client, (xdrproc_t)xdr_read_results, got);
	clnt_freeres(client, (xdrproc_t)xdr_find_results, found);
	auth_destroy(client->cl_auth);
	close(fd);
}
