/* SPDX-License-Identifier: BSD-3-Clause */
/* A polling core's io_uring. Operations are gathered during a pass, and submitted at its end. */
#pragma once

#include <liburing.h>

enum {
	DISK_DEPTH = 1024
};

/* Lies in whatever waits for an operation. @result is the system call's, or a negative errno. */
struct disk_op {
	void (*done)(struct disk_op *op, int result);
};

struct disk {
	struct io_uring ring;
	uint64_t batch; /* counts the batches of completions */
};

/* On the thread that will use it. Returns 0 or a negative errno value. */
int disk_open(struct disk *disk);
void disk_close(struct disk *disk);

/* Returns an entry for io_uring_prep_*() to fill in. Never more than DISK_DEPTH in one pass. */
struct io_uring_sqe *disk_start(struct disk *disk, struct disk_op *op,
				void (*done)(struct disk_op *op, int result));

/* Submits and completes operations without waiting. Returns 0 if there was nothing to do. */
unsigned int disk_poll(struct disk *disk);
