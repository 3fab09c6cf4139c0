/* SPDX-License-Identifier: BSD-3-Clause */
/* READ, WRITE and COMMIT. */
#include <fcntl.h>
#include <sys/resource.h>
#include <sys/stat.h>

#include "server.h"

TestSuite(data, .init = serve, .fini = leave_export);
TestSuite(tmpfs, .init = serve_tmpfs, .fini = leave_export);

static void check_every_size(void)
{
	/* Either side of the inline thresholds, and of each size of buffer. */
	static const uint32_t edges[] = {3,    3900,	 4096,	    4960,
					 8192, 16 << 10, 128 << 10, MEBIBYTE - 3};
	const struct nfs_handle file = new_file("volume");
	const int fd = open("volume", O_RDONLY);

	for (size_t i = 0; i < sizeof(edges) / sizeof(edges[0]); i++) {
		for (uint32_t count = edges[i] - 3; count <= edges[i] + 3; count++) {
			const uint64_t offset = (i % 2 ? 5ULL << 30 : 0) + count % 4099;

			round_trip(&file, offset, count, count % 3);
			cr_assert_eq(pread(fd, session.in, count, (off_t)offset), count);
			cr_assert_eq(memcmp(session.in, session.out, count), 0);
		}
	}
	close(fd);
	cr_assert_eq(session_stats().errors, 0);
}

Test(data, every_size_reaches_the_file_and_comes_back)
{
	check_every_size();
}

Test(tmpfs, every_size_reaches_the_file_and_comes_back)
{
	check_every_size();
}

static void assert_read(const struct nfs_handle *file, uint64_t offset, uint32_t asked,
			uint32_t count, bool eof)
{
	const struct nfs_outcome outcome = do_read(file, offset, asked);

	assert_status(outcome.status, NFS3_OK);
	cr_assert(outcome.count == count && outcome.eof == eof, "%u at %lu gave %u, eof %d", asked,
		  offset, outcome.count, outcome.eof);
}

Test(data, eof_is_exact)
{
	const struct nfs_handle file = new_file("volume");

	assert_read(&file, 0, 10, 0, true);
	write_text("volume", "0123456789");
	assert_read(&file, 0, 9, 9, false);
	assert_read(&file, 0, 10, 10, true);
	assert_read(&file, 7, MEBIBYTE, 3, true);
	assert_read(&file, INT64_MAX - 1, 10, 0, true);
	assert_read(&file, UINT64_MAX, 10, 0, true);
}

struct race {
	unsigned int pending;
	struct nfs_outcome read;
};

static void note_outcome(struct rpcrdma_call *call, int status)
{
	struct race *race = call->context;

	cr_assert_eq(status, 0);
	if (call->procedure == NFSPROC3_READ)
		race->read = nfs_decode_transfer(call);
	race->pending--;
}

/* Linux gives its caller EIO for a READ that has neither data nor eof. */
Test(data, a_read_at_the_end_of_a_growing_file_has_data_or_eof)
{
	const struct nfs_handle file = new_file("volume");
	const struct rpcrdma_buf in = {session.in, 8, RPCRDMA_DATA, NULL};
	const struct rpcrdma_buf out = {session.out, 8, RPCRDMA_DATA, NULL};

	for (uint64_t end = 0; end < 8000; end += 8) {
		struct nfs_transfer transfers[2];
		struct rpcrdma_call calls[] = {
			nfs_prepare_read(&transfers[0], &file, in),
			nfs_prepare_write(&transfers[1], &file, out, UNSTABLE)};
		struct race race = {.pending = 2};

		for (int i = 0; i < 2; i++) {
			nfs_aim(&transfers[i], end);
			calls[i].done = note_outcome;
			calls[i].context = &race;
			cr_assert_eq(rpcrdma_call_submit(session.client, &calls[i]), 0);
		}
		session_drain(&race.pending);
		assert_status(race.read.status, NFS3_OK);
		cr_assert(race.read.count > 0 || race.read.eof, "at %lu", end);
	}
}

Test(data, more_than_the_limit_is_cut_short)
{
	const struct nfs_handle file = new_file("volume");

	cr_assert_eq(do_write(&file, 0, MEBIBYTE + 5, UNSTABLE).count, MEBIBYTE);
	cr_assert_eq(do_write(&file, MEBIBYTE, 5, UNSTABLE).count, 5);
	assert_read(&file, 0, 2 * MEBIBYTE, MEBIBYTE, false);
}

Test(data, a_short_read_shows_nothing_of_an_earlier_one)
{
	static const uint32_t sizes[] = {100, 16 << 10, 128 << 10, MEBIBYTE};
	const struct nfs_handle other = new_file("other");
	const struct nfs_handle mine = new_file("mine");

	memset(session.out, 0xee, MEBIBYTE);
	cr_assert_eq(do_write(&other, 0, MEBIBYTE, UNSTABLE).count, MEBIBYTE);
	write_text("mine", "short");
	for (size_t i = 0; i < sizeof(sizes) / sizeof(sizes[0]); i++) {
		assert_read(&other, 0, sizes[i], sizes[i], sizes[i] == MEBIBYTE);
		session_reconnect(server.url);
		memset(session.in, 0, MEBIBYTE);
		assert_read(&mine, 0, sizes[i], 5, true);
		cr_assert_arr_eq(session.in, "short", 5);
		cr_assert_null(memchr(session.in, 0xee, MEBIBYTE));
	}
}

Test(data, bad_transfers_are_refused)
{
	const struct nfs_handle file = new_file("volume");
	struct nfs_transfer transfer;
	const struct rpcrdma_call lying = nfs_prepare_write(
		&transfer, &file, (struct rpcrdma_buf){session.out, 8, RPCRDMA_DATA, NULL},
		UNSTABLE);

	rpcrdma_put_u32(transfer.offset + 8, 4096); /* a count beyond the data */
	assert_status(do_transfer(lying).status, NFS3ERR_INVAL);
	assert_status(do_write(&file, UINT64_MAX, 1, UNSTABLE).status, NFS3ERR_FBIG);
	assert_status(do_write(&file, INT64_MAX, 1, UNSTABLE).status, NFS3ERR_FBIG);
	assert_status(do_read(&session.root, 0, 1).status, NFS3ERR_ISDIR);
	assert_status(do_write(&session.root, 0, 1, UNSTABLE).status, NFS3ERR_ISDIR);
	assert_text("volume", "");
}

static void check_short_write(void)
{
	const struct nfs_handle file = new_file("volume");

	cr_assert_eq(prlimit(server.process.pid, RLIMIT_FSIZE,
			     &(struct rlimit){1ULL << 32, 1ULL << 32}, NULL),
		     0);
	cr_assert_eq(do_write(&file, (1ULL << 32) - 100, 8192, FILE_SYNC).count, 100);
	assert_status(do_write(&file, 1ULL << 32, 8192, FILE_SYNC).status, NFS3ERR_FBIG);
}

Test(data, a_write_that_the_disk_cuts_short_says_so)
{
	check_short_write();
}

Test(tmpfs, a_write_that_the_disk_cuts_short_says_so)
{
	check_short_write();
}

Test(data, a_file_created_read_only_can_be_filled)
{
	struct nfs_handle file;
	struct stat after;

	assert_status(do_create("image", (createhow3){GUARDED, {.attributes.mode = {TRUE, {0444}}}},
				&file),
		      NFS3_OK);
	round_trip(&file, 0, 5000, FILE_SYNC);
	cr_assert(stat("image", &after) == 0 && after.st_mode == (S_IFREG | 0444));
}

Test(data, more_files_than_descriptors)
{
	cr_assert_eq(prlimit(server.process.pid, RLIMIT_NOFILE, &(struct rlimit){1024, 1024}, NULL),
		     0);
	for (int i = 0; i < 1200; i++) {
		struct nfs_handle file;
		char name[16];

		snprintf(name, sizeof(name), "%d", i);
		write_text(name, "");
		assert_status(do_lookup(name, &file), NFS3_OK);
		round_trip(&file, 0, 100, UNSTABLE);
	}
}

static bool server_holds_a_deleted_volume(void)
{
	bool found = false;

	for (int fd = 0; fd < 256; fd++) {
		char path[64];
		char target[PATH_MAX] = "";

		snprintf(path, sizeof(path), "/proc/%d/fd/%d", server.process.pid, fd);
		if (readlink(path, target, sizeof(target) - 1) > 0)
			found |= strstr(target, "/volume (deleted)") != NULL;
	}
	return found;
}

Test(data, a_removed_file_gives_its_space_back)
{
	const struct nfs_handle file = new_file("volume");

	round_trip(&file, 0, MEBIBYTE, UNSTABLE);
	assert_status(do_remove("volume"), NFS3_OK);
	eventually(!server_holds_a_deleted_volume());
}
