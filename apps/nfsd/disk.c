/* SPDX-License-Identifier: BSD-3-Clause */
/* Submitting to an io_uring and reaping it. A pass with no disk work makes no system call. */
#include "disk.h"

enum {
	BATCH = 64
};

int disk_open(struct disk *disk)
{
	disk->batch = 0;
	return io_uring_queue_init(DISK_DEPTH, &disk->ring, 0);
}

void disk_close(struct disk *disk)
{
	io_uring_queue_exit(&disk->ring);
}

struct io_uring_sqe *disk_start(struct disk *disk, struct disk_op *op,
				void (*done)(struct disk_op *op, int result))
{
	struct io_uring_sqe *entry = io_uring_get_sqe(&disk->ring);

	op->done = done;
	io_uring_sqe_set_data(entry, op); /* io_uring_prep_*() leave it alone */
	return entry;
}

unsigned int disk_poll(struct disk *disk)
{
	struct io_uring_cqe *completions[BATCH];
	const unsigned int queued = io_uring_sq_ready(&disk->ring);
	unsigned int count;

	/* What the kernel cannot take now stays queued, and counts as work until it does. */
	if (queued > 0)
		io_uring_submit(&disk->ring);
	count = io_uring_peek_batch_cqe(&disk->ring, completions, BATCH);
	disk->batch++;
	for (unsigned int i = 0; i < count; i++) {
		struct disk_op *op = io_uring_cqe_get_data(completions[i]);

		op->done(op, completions[i]->res);
	}
	io_uring_cq_advance(&disk->ring, count);
	return queued + count;
}
