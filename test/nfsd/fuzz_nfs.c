/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * Fuzzes the NFS procedures on a real directory. Every reply must be sound XDR, and neither a file
 * outside the directory nor the symlink to it may be touched.
 *
 * An input is a run of calls: procedure, XID, a choice of handle and a length in words, a byte
 * each, and then those words. No fuzzer could guess a handle, so the chosen one is put before them.
 */
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/param.h>
#include <unistd.h>

#include "fuzz_library.h"
#include "procedures.h"

enum {
	HEADER_SIZE = 4,
	HANDLE_SIZE = BYTES_PER_XDR_UNIT + sizeof(struct file_id),
	HANDLES = 4, /* the directory, two files, and the symlink's target */
};

static char top[] = "/dev/shm/rpcrdma-fuzz-nfs-XXXXXX";
static char path[sizeof(top) + sizeof("/export")];
static struct share share;
static struct core core;
static struct file_id handles[HANDLES];
static struct object secret;

static const struct {
	xdrproc_t decode;
	uint32_t size; /* on success, of results that are written by hand */
} shapes[NFSPROC3_COMMIT + 1] = {
	[NFSPROC3_GETATTR] = {.decode = (xdrproc_t)xdr_GETATTR3res},
	[NFSPROC3_SETATTR] = {.decode = (xdrproc_t)xdr_SETATTR3res},
	[NFSPROC3_LOOKUP] = {.decode = (xdrproc_t)xdr_LOOKUP3res},
	[NFSPROC3_ACCESS] = {.decode = (xdrproc_t)xdr_ACCESS3res},
	[NFSPROC3_READ] = {.size = 104},
	[NFSPROC3_WRITE] = {.size = 112},
	[NFSPROC3_CREATE] = {.decode = (xdrproc_t)xdr_CREATE3res},
	[NFSPROC3_REMOVE] = {.decode = (xdrproc_t)xdr_REMOVE3res},
	[NFSPROC3_RENAME] = {.decode = (xdrproc_t)xdr_RENAME3res},
	[NFSPROC3_READDIR] = {.decode = (xdrproc_t)xdr_READDIR3res},
	[NFSPROC3_READDIRPLUS] = {.decode = (xdrproc_t)xdr_READDIRPLUS3res},
	[NFSPROC3_FSSTAT] = {.decode = (xdrproc_t)xdr_FSSTAT3res},
	[NFSPROC3_FSINFO] = {.decode = (xdrproc_t)xdr_FSINFO3res},
	[NFSPROC3_PATHCONF] = {.decode = (xdrproc_t)xdr_PATHCONF3res},
	[NFSPROC3_COMMIT] = {.size = 104},
};

static void inspect(uint32_t procedure, const struct rpcrdma_buf *results, uint32_t count)
{
	uint64_t decoded[64] = {0}; /* room for any of the result types */
	XDR in;

	if (count == 2)
		require(results[1].len == rpcrdma_load_u32((uint8_t *)results->addr + 100) &&
			results[1].len <= MAX_IO);
	if (!shapes[procedure].decode) {
		require(rpcrdma_load_u32(results->addr) != NFS3_OK ||
			results->len == shapes[procedure].size);
		return;
	}
	xdrmem_create(&in, results->addr, results->len, XDR_DECODE);
	require(shapes[procedure].decode(&in, decoded) && xdr_getpos(&in) == results->len);
	xdr_free(shapes[procedure].decode, decoded);
}

static struct object make_file(const char *name)
{
	const int fd = openat(share.store.fd, name, O_WRONLY | O_CREAT, 0644);
	struct object file;

	require(fd >= 0 && write(fd, "some bytes", 10) == 10 && close(fd) == 0);
	require(store_lookup(&share.store, name, &file) == 0);
	return file;
}

static void empty_export(void)
{
	const struct dirent *entry;

	rewinddir(share.store.listing);
	while ((entry = readdir(share.store.listing)))
		unlinkat(share.store.fd, entry->d_name, 0);
}

static void clean_up(void)
{
	core_close(&core);
	empty_export();
	require(unlinkat(share.store.fd, "../s", 0) == 0);
	share_close(&share);
	require(rmdir(path) == 0 && rmdir(top) == 0);
}

static void set_up(void)
{
	require(mkdtemp(top));
	snprintf(path, sizeof(path), "%s/export", top);
	require(mkdir(path, 0755) == 0 && share_open(&share, path, false) == 0);
	require(core_open(&core, &share, NULL, NULL) && atexit(clean_up) == 0);
	secret = make_file("../s");
	store_forget(&share.store, &secret); /* no client could have given that name */
	handles[0] = share.store.root;
	handles[3] = secret.id;
}

static uint8_t *put_handle(uint8_t *at, const struct file_id *id)
{
	return rpcrdma_put_opaque(at, id, sizeof(*id));
}

/* A choice past the last handle leaves the words as they are. RENAME has two handles. */
static size_t build_arguments(const uint8_t *header, size_t len, uint8_t *args)
{
	const uint8_t *words = header + HEADER_SIZE;
	const uint32_t choice = header[2] % (HANDLES + 1);
	struct rpcrdma_reader rest = {words, words + len, false};
	uint8_t *at = args;

	if (choice < HANDLES)
		at = put_handle(at, &handles[choice]);
	if (choice < HANDLES && header[0] == NFSPROC3_RENAME) {
		rpcrdma_get_opaque(&rest, &(uint32_t){0});
		at = put_handle(mempcpy(at, words, (size_t)(rest.next - words)), &handles[0]);
	}
	return (size_t)((uint8_t *)mempcpy(at, rest.next, rpcrdma_remaining(&rest)) - args);
}

static void call(const uint8_t *header, size_t len)
{
	uint8_t built[2 * HANDLE_SIZE + UINT8_MAX * BYTES_PER_XDR_UNIT];
	const size_t size = build_arguments(header, len, built);
	uint8_t *args = malloc(MAX(size, 1));

	require(args);
	memcpy(args, built, size);

	struct rpcrdma_request request = {
		.procedure = header[0],
		.xid = header[1],
		.args = {args, args + size, false},
	};

	run_request(&core, &request, inspect);
	free(args);
}

static void require_nothing_else_changed(void)
{
	struct stat now;

	require(fchmod(share.store.fd, 0755) == 0);
	require(fstatat(share.store.fd, "l", &now, AT_SYMLINK_NOFOLLOW) == 0 &&
		S_ISLNK(now.st_mode));
	require(fstatat(share.store.fd, "l", &now, 0) == 0);
	require(now.st_ctim.tv_nsec == secret.stat.stx_ctime.tv_nsec);
	require(now.st_atim.tv_nsec == secret.stat.stx_atime.tv_nsec);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	if (!core.share)
		set_up();
	empty_export();
	handles[1] = make_file("a").id;
	handles[2] = make_file("b").id;
	require(symlinkat("../s", share.store.fd, "l") == 0);

	while (size >= HEADER_SIZE) {
		const size_t len = MIN(data[3], (size - HEADER_SIZE) / 4) * 4;

		call(data, len);
		data += HEADER_SIZE + len;
		size -= HEADER_SIZE + len;
	}
	worker_wait(&share.worker);
	replay_clear(&share.replays);
	require_nothing_else_changed();
	return 0;
}
