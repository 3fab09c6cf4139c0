/* SPDX-License-Identifier: BSD-3-Clause */
/* Each kind of chunk against Linux's nfsd. Its own trace says which kind it got. */
#include <fcntl.h>
#include <stdio.h>
#include <unistd.h>

#include "linux.h"
#include "pattern.h"

TestSuite(chunks, .init = connect_to_linux, .fini = leave_linux);

static const uint32_t sizes[] = {4096, 4097, 4098, 4099, 65537, 500001};

static void assert_file_holds(const char *path, const uint8_t *bytes, uint32_t count)
{
	const int fd = open(path, O_RDONLY);

	cr_assert_eq(read(fd, session.in, 2 * MEBIBYTE), count);
	cr_assert_eq(memcmp(session.in, bytes, count), 0);
	close(fd);
}

Test(chunks, small_calls_need_none)
{
	const struct nfs_handle file = new_file("inline");

	pattern_fill(session.out, 1001, 0);
	cr_assert_eq(do_write(&file, 0, 1001, FILE_SYNC).count, 1001);
	assert_file_holds(LINUX_EXPORT "/inline", session.out, 1001);
	cr_assert_not(linux_traced("*svcrdma_decode_?seg:*"));
}

Test(chunks, read_chunks_carry_writes)
{
	const struct nfs_handle file = new_file("read-chunk");

	for (size_t i = 0; i < sizeof(sizes) / sizeof(sizes[0]); i++) {
		pattern_fill(session.out, sizes[i], i << 30);
		cr_assert_eq(do_write(&file, 0, sizes[i], UNSTABLE).count, sizes[i]);
		assert_file_holds(LINUX_EXPORT "/read-chunk", session.out, sizes[i]);
	}
	cr_assert(linux_traced("*svcrdma_decode_rseg:* position=[1-9]* 500001@*"));
}

Test(chunks, write_chunks_carry_reads_however_short)
{
	const struct nfs_handle file = new_file("write-chunk");

	for (size_t i = 0; i < sizeof(sizes) / sizeof(sizes[0]); i++)
		round_trip(&file, 3, sizes[i], UNSTABLE);
	cr_assert(linux_traced("*svcrdma_encode_wseg:* 500001@*"));
	cr_assert_eq(do_read(&file, 500001, 65536).count, 3);
	cr_assert_eq(do_read(&file, MEBIBYTE, 65536).count, 0);
	assert_status(do_read(&session.root, 0, 65536).status, NFS3ERR_ISDIR);
}

Test(chunks, position_zero_carries_a_long_call)
{
	const struct nfs_handle file = new_file("position-zero");

	for (size_t i = 0; i < sizeof(sizes) / sizeof(sizes[0]); i++) {
		/* As plain XDR, the payload cannot leave the call. */
		const struct rpcrdma_buf data = {session.out, sizes[i], RPCRDMA_XDR,
						 session.region};
		struct nfs_transfer transfer;
		const struct rpcrdma_call call =
			nfs_prepare_write(&transfer, &file, data, UNSTABLE);

		transfer.args[1].len = rpcrdma_padded(sizes[i]);
		pattern_fill(session.out, sizes[i], i << 30);
		cr_assert_eq(do_transfer(call).count, sizes[i]);
		assert_file_holds(LINUX_EXPORT "/position-zero", session.out, sizes[i]);
	}
	cr_assert(linux_traced("*svcrdma_decode_rseg:* position=0 *"));
}

Test(chunks, a_reply_chunk_carries_a_listing)
{
	enum {
		FILES = 300
	};
	const READDIR3args args = {.dir = nfs_handle_xdr(&session.root), .count = 65536};
	READDIR3res results = {0};
	int found = 0;

	for (int i = 0; i < FILES; i++) {
		char path[64];

		snprintf(path, sizeof(path), LINUX_EXPORT "/listed-%d", i);
		close(creat(path, 0644));
	}
	CALL(NFSPROC3_READDIR, READDIR3args, &args, READDIR3res, &results);
	assert_status(results.status, NFS3_OK);
	for (const entry3 *entry = results.READDIR3res_u.ok.entries; entry; entry = entry->next)
		found += entry->name.filename3_len > 7 &&
			 memcmp(entry->name.filename3_val, "listed-", 7) == 0;
	xdr_free((xdrproc_t)xdr_READDIR3res, &results);
	cr_assert_eq(found, FILES);
	cr_assert(linux_traced("*svcrdma_post_reply_chunk:*"));
}

Test(chunks, send_with_invalidate_revokes_every_key)
{
	const struct nfs_handle file = new_file("invalidate");
	struct rpcrdma_counters counters;

	/* More than there are windows, so each is bound again after Linux has closed it. */
	for (int i = 0; i < 300; i++)
		round_trip(&file, 0, 8192, UNSTABLE);
	counters = session_stats().counters;
	cr_assert_eq(counters.binds, 600);
	cr_assert_eq(counters.remote_invalidations, 600);
}
