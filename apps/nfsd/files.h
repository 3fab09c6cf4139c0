/* SPDX-License-Identifier: BSD-3-Clause */
/* A polling core's open files. The worker opens and closes them, which can wait for the disk. */
#pragma once

#include "job.h"
#include "share.h"

enum {
	FILE_BUCKETS = 2048
};

struct open_file {
	LIST_ENTRY(open_file) link;
	struct files *files;
	struct file_id id;
	unsigned int epoch; /* the store's, from before it was opened */
	int access;	    /* O_RDONLY or O_WRONLY */
	int fd;		    /* or why it could not be opened; the worker's until @opened */
	uint32_t users;
	bool opened;
	bool used;  /* since the last sweep */
	bool dirty; /* written since the last fsync began */
	bool syncing;

	struct job_list waiting; /* for it to open, or for the next fsync */
	struct job_list covered; /* by the fsync in progress */
	struct disk_op sync;
	struct task task;

	/* As of the disk's completions numbered @batch. */
	uint64_t batch;
	uint64_t size;
	int state; /* 0, -ESTALE if deleted, or another negative errno value */
	_Alignas(uint32_t) uint8_t attributes[NFS3_FATTR_SIZE];
};

struct files {
	struct share *share;
	struct rpcrdma_queue *queue;
	struct disk *disk;
	uint32_t count;
	bool timer_running;
	struct disk_op timer;
	LIST_HEAD(file_list, open_file) buckets[FILE_BUCKETS];
};

/* Sets job->file to the file of job->transfer, then resumes. On an error it is left NULL. */
void file_acquire(struct files *files, struct job *job, int access, job_fn *resume);

void file_release(struct job *job);

/* Resumes once all that was written to job->file so far is durable. */
void file_sync(struct job *job, job_fn *resume);

/* From a disk completion: brings @size and @attributes up to date, and returns @state. */
int file_refresh(struct open_file *file);

/* Closes the files that have been idle since the last sweep. It runs by itself every second. */
void files_sweep(struct files *files);
