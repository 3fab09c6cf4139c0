/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * The NFS workload. The scratch file is cut into blocks of the call's size, and the slots take
 * turns along it, so together they sweep it in order and no two write the same block.
 */
#include "nfs.h"

#include <inttypes.h>
#include <sys/param.h>

#include "endpoint.h"
#include "nfs_scratch.h"
#include "pattern.h"
#include "workload.h"

enum op {
	OP_NULL,
	OP_READ,
	OP_WRITE,
};

struct nfs_load {
	struct scratch scratch;
	uint64_t file_size;
	bool sync;
	bool has_file;
};

struct nfs_slot {
	struct slot slot;
	const struct nfs_load *load;
	struct nfs_transfer transfer;
	uint64_t blocks;   /* that the slots share */
	uint64_t block;	   /* of the present call */
	uint64_t position; /* in the pattern, of what that block should hold */

	/* To check a WRITE. */
	struct nfs_transfer read_back;
	struct rpcrdma_call read_call;
	struct rpcrdma_call write_call;
	rpcrdma_done_fn *done;
	bool written;
};

#define OPTION(member) FIELD(struct nfs_load, member)

static const struct setting settings[] = {
	{"export", "PATH", "the server's directory to keep a scratch file in", SETTING_TEXT,
	 OPTION(scratch.target.path)},
	{"mount-port", "N", "TCP port of MOUNT (what rpcbind says, or else 20048)", SETTING_NUMBER,
	 OPTION(scratch.target.mount_port), .min = 1, .max = UINT16_MAX},
	{"file-size", "SIZE", "of the scratch file; more if the calls in flight need it (64m)",
	 SETTING_SIZE, OPTION(file_size), .min = 1, .max = 1ULL << 50},
	{"sync", NULL, "make each write durable (FILE_SYNC), not UNSTABLE", SETTING_SWITCH,
	 OPTION(sync)},
	{0},
};

static struct nfs_slot *nfs_slot(struct slot *slot)
{
	return (struct nfs_slot *)slot;
}

static uint64_t offset_of(const struct nfs_slot *nfs)
{
	return nfs->block * nfs->slot.point->size;
}

static void advance(struct slot *slot)
{
	struct nfs_slot *nfs = nfs_slot(slot);

	nfs->block += slot->total;
	if (nfs->block >= nfs->blocks)
		nfs->block %= nfs->blocks;
	nfs->position = offset_of(nfs);
	nfs_aim(&nfs->transfer, offset_of(nfs));
}

static bool check_null(struct slot *slot)
{
	return !slot->call.results.failed;
}

static bool check_transfer(struct slot *slot)
{
	return scratch_check(&nfs_slot(slot)->load->scratch, &slot->call, slot->point->size);
}

static bool check_read(struct slot *slot)
{
	const struct nfs_slot *nfs = nfs_slot(slot);
	const uint32_t size = slot->point->size;
	size_t in_order;

	if (!check_transfer(slot))
		return false;
	if (slot->point->touch)
		touch_bytes(slot->in, size);
	if (!slot->point->verify)
		return true;
	in_order = pattern_mismatch(slot->in, size, nfs->position);
	return in_order == size ||
	       complain(false, "data mismatch: a wrong byte at offset %" PRIu64 " of the file",
			offset_of(nfs) + in_order);
}

/* Spoils the sink, which may hold the right bytes from this block's last read. */
static void advance_checked_read(struct slot *slot)
{
	advance(slot);
	memset(slot->in, 0, slot->point->size);
}

/* Turns the slot's call into another without losing what the load generator put in it. */
static void switch_call(struct slot *slot, const struct rpcrdma_call *to, rpcrdma_done_fn *done)
{
	void *context = slot->call.context;

	slot->call = *to;
	slot->call.done = done;
	slot->call.context = context;
}

/* A server cannot check what it is sent, so a checked write ends by reading its bytes back. */
static void read_back(struct rpcrdma_call *call, int status)
{
	struct nfs_slot *nfs = (struct nfs_slot *)call;

	nfs->written = status == 0 && check_transfer(&nfs->slot);
	if (nfs->written) {
		switch_call(&nfs->slot, &nfs->read_call, nfs->done);
		nfs_aim(&nfs->read_back, offset_of(nfs));
		status = rpcrdma_call_submit(nfs->slot.client, call);
	}
	if (status != 0 || !nfs->written)
		nfs->done(call, status);
}

static void advance_checked_write(struct slot *slot)
{
	struct nfs_slot *nfs = nfs_slot(slot);

	advance(slot);
	nfs->position = pattern_scatter(rpcrdma_ticks() ^ pattern_scatter(nfs->block)) >> 1;
	pattern_fill(slot->out, slot->point->size, nfs->position);
	if (!nfs->done)
		nfs->done = slot->call.done;
	switch_call(slot, &nfs->write_call, read_back);
}

static bool check_read_back(struct slot *slot)
{
	return nfs_slot(slot)->written && check_read(slot);
}

static struct rpcrdma_buf payload(const struct slot *slot, uint8_t *bytes)
{
	return (struct rpcrdma_buf){bytes, slot->point->size, RPCRDMA_DATA, slot->region};
}

static void prepare_read(struct nfs_slot *nfs)
{
	struct slot *slot = &nfs->slot;

	slot->call =
		nfs_prepare_read(&nfs->transfer, &nfs->load->scratch.file, payload(slot, slot->in));
	slot->renew = slot->point->verify ? advance_checked_read : advance;
	slot->check = check_read;
}

static void prepare_write(struct nfs_slot *nfs)
{
	const struct nfs_handle *file = &nfs->load->scratch.file;
	struct slot *slot = &nfs->slot;

	nfs->blocks = MAX(nfs->blocks / slot->total, 1) * slot->total;
	nfs->write_call = nfs_prepare_write(&nfs->transfer, file, payload(slot, slot->out),
					    nfs->load->sync ? FILE_SYNC : UNSTABLE);
	nfs->read_call = nfs_prepare_read(&nfs->read_back, file, payload(slot, slot->in));
	/* Not zeroes, which a server may keep as holes. */
	pattern_fill(slot->out, slot->point->size, pattern_scatter(slot->number) >> 1);
	slot->call = nfs->write_call;
	slot->renew = slot->point->verify ? advance_checked_write : advance;
	slot->check = slot->point->verify ? check_read_back : check_transfer;
}

static void prepare(void *context, struct slot *slot)
{
	struct nfs_slot *nfs = nfs_slot(slot);

	nfs->load = context;
	nfs->blocks = nfs->load->file_size / MAX(slot->point->size, 1);
	nfs->block = slot->number;
	if (slot->point->op == OP_READ) {
		prepare_read(nfs);
	} else if (slot->point->op == OP_WRITE) {
		prepare_write(nfs);
	} else {
		slot->call = nfs_new_call(NFSPROC3_NULL, RPCRDMA_IDEMPOTENT);
		slot->check = check_null;
	}
}

static int ready_file(struct nfs_load *load, struct rpcrdma_client *client,
		      const struct point *points, size_t point_count)
{
	const struct scratch *scratch = &load->scratch;
	const bool reading = points->op == OP_READ;
	uint32_t limit = reading ? scratch->max_read : scratch->max_write;

	if (points->verify)
		limit = MIN(limit, scratch->max_read);
	for (size_t i = 0; i < point_count; i++) {
		if (points[i].size > limit)
			return complain(EXIT_USAGE, "the server takes a --size of %s at most",
					format_quantity(SETTING_SIZE, limit).text);
		load->file_size = MAX(load->file_size, points[i].size);
	}
	return !reading || scratch_fill(scratch, client, load->file_size) ? EXIT_OK : EXIT_FAILED;
}

static int open_load(void *context, struct rpcrdma_client *client, const char *url,
		     const struct point *points, size_t point_count)
{
	struct nfs_load *load = context;
	int status;

	if (points->op == OP_NULL)
		return EXIT_OK;
	if (!load->scratch.target.path)
		return complain(EXIT_USAGE,
				"give --export PATH, a directory that the server exports");
	load->scratch.target.url = url;
	if (!scratch_create(&load->scratch, client))
		return EXIT_FAILED;
	status = ready_file(load, client, points, point_count);
	load->has_file = status == EXIT_OK;
	if (!load->has_file)
		scratch_remove(&load->scratch, client);
	return status;
}

static void close_load(void *context, struct rpcrdma_client *client)
{
	const struct nfs_load *load = context;

	if (load->has_file)
		scratch_remove(&load->scratch, client);
}

int nfs_main(int argc, char **argv)
{
	static const char *const ops[] = {"null", "read", "write", NULL};
	struct nfs_load load = {.file_size = 64 << 20};
	const struct workload workload = {
		.usage = "rpcrdma-bench nfs URL --export PATH [OPTION]...\n"
			 "Loads an NFSv3 server, using a scratch file that it creates and removes.",
		.ops = ops,
		.sizeless_ops = 1 << OP_NULL,
		.options = {.section = "nfs", .settings = settings, .values = &load},
		.slot_size = sizeof(struct nfs_slot),
		.inline_size = NFS_INLINE_SIZE,
		.context = &load,
		.open = open_load,
		.close = close_load,
		.prepare = prepare,
	};

	return workload_main(&workload, argc, argv);
}
