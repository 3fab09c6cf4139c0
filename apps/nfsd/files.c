/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * The cache of open files, and making them durable.
 *
 * The kernel reports a failed writeback once to each descriptor, and may forget it when the last
 * one closes. So a file has one fsync at a time, whose result goes to every job that it covers, and
 * a written file is synced before it closes.
 */
#include "files.h"

#include <errno.h>
#include <fcntl.h>
#include <sched.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <unistd.h>

#include "convert.h"

/* How many files a core keeps open before its sweeps stop waiting for the timer. */
enum {
	FEW_FILES = 512, /* even if descriptors are short */
	MANY_FILES = 4 * FILE_BUCKETS,
};

static void resume_all(struct job_list *list, int rc)
{
	struct job *job = STAILQ_FIRST(list);

	STAILQ_INIT(list); /* a job may join it again */
	while (job) {
		struct job *next = STAILQ_NEXT(job, link);

		if (rc < 0)
			file_release(job);
		job->resume(job, rc);
		job = next;
	}
}

/* On the worker thread. The last close of a deleted file frees its blocks. */
static void close_file(struct task *task)
{
	struct open_file *file = container_of(task, struct open_file, task);

	if (file->fd >= 0)
		close(file->fd);
	free(file);
}

static void evict(struct open_file *file)
{
	LIST_REMOVE(file, link);
	file->files->count--;
	worker_submit(&file->files->share->worker, &file->task, close_file);
}

/* A new descriptor is the lowest free one, so @fd tells how many the whole process has. */
static bool crowded(const struct files *files, int fd)
{
	struct rlimit limit;

	if (files->count <= FEW_FILES)
		return false;
	if (files->count > MANY_FILES || fd == -EMFILE || fd == -ENFILE)
		return true;
	return fd >= 0 && getrlimit(RLIMIT_NOFILE, &limit) == 0 && (rlim_t)fd >= limit.rlim_cur / 2;
}

/* Back on the core. A failure is not cached: the next call tries again. */
static void opened(void *arg)
{
	struct open_file *file = arg;

	if (crowded(file->files, file->fd))
		files_sweep(file->files); /* which spares this file, since it has users */
	file->opened = true;
	resume_all(&file->waiting, file->fd < 0 ? file->fd : 0);
	if (file->fd < 0)
		evict(file);
}

/* On the worker thread. */
static void open_file(struct task *task)
{
	struct open_file *file = container_of(task, struct open_file, task);
	struct store *store = &file->files->share->store;
	struct object object;
	int rc = store_find(store, &file->id, &object);

	if (rc == 0 && S_ISDIR(object.stat.stx_mode))
		rc = -EISDIR;
	file->fd = rc < 0 ? rc : store_open_object(store, &object, file->access);
	/* No disk is behind tmpfs, but unless told so io_uring hands each read to a thread. */
	if (file->fd >= 0 && file->access == O_RDONLY && store->in_memory)
		fcntl(file->fd, F_SETFL, O_NONBLOCK);
	while (rpcrdma_queue_post(file->files->queue, opened, file) == -EAGAIN)
		sched_yield();
}

static void start_timer(struct files *files);

static void timer_expired(struct disk_op *op, int result)
{
	struct files *files = container_of(op, struct files, timer);

	(void)result;
	files->timer_running = false;
	files_sweep(files);
	start_timer(files);
}

/* The ring keeps the time, so a core with no open files sleeps for good. */
static void start_timer(struct files *files)
{
	static struct __kernel_timespec second = {.tv_sec = 1};

	if (files->timer_running || files->count == 0)
		return;
	files->timer_running = true;
	io_uring_prep_timeout(disk_start(files->disk, &files->timer, timer_expired), &second, 0, 0);
}

static struct open_file *find_or_open(struct files *files, const struct file_id *id, int access)
{
	struct file_list *bucket = &files->buckets[id->inode % FILE_BUCKETS];
	const unsigned int epoch = store_epoch(&files->share->store, id);
	struct open_file *file;

	for (file = LIST_FIRST(bucket); file; file = LIST_NEXT(file, link))
		if (same_file(&file->id, id) && file->access == access && file->epoch == epoch &&
		    file->state == 0)
			return file;

	file = malloc(sizeof(*file));
	if (!file)
		return NULL;
	*file = (struct open_file){
		.files = files,
		.id = *id,
		.epoch = epoch,
		.access = access,
		.waiting = STAILQ_HEAD_INITIALIZER(file->waiting),
		.covered = STAILQ_HEAD_INITIALIZER(file->covered),
	};
	LIST_INSERT_HEAD(bucket, file, link);
	files->count++;
	start_timer(files);
	worker_submit(&files->share->worker, &file->task, open_file);
	return file;
}

static void wait_for(struct open_file *file, struct job *job, job_fn *resume)
{
	job->resume = resume;
	STAILQ_INSERT_TAIL(&file->waiting, job, link);
}

void file_acquire(struct files *files, struct job *job, int access, job_fn *resume)
{
	struct open_file *file = find_or_open(files, &job->transfer.id, access);

	job->file = file;
	if (!file) {
		resume(job, -ENOMEM);
		return;
	}
	file->users++;
	file->used = true;
	if (file->opened)
		resume(job, 0);
	else
		wait_for(file, job, resume);
}

void file_release(struct job *job)
{
	if (job->file)
		job->file->users--;
	job->file = NULL;
}

static void start_sync(struct open_file *file);

static void synced(struct disk_op *op, int result)
{
	struct open_file *file = container_of(op, struct open_file, sync);

	if (result < 0) {
		file->files->share->verifier++;
		/* The lost pages may as well be those of the jobs that came since. */
		STAILQ_CONCAT(&file->covered, &file->waiting);
	}
	file->syncing = false;
	resume_all(&file->covered, result);
	if (!STAILQ_EMPTY(&file->waiting))
		start_sync(file);
}

static void start_sync(struct open_file *file)
{
	if (file->syncing)
		return;
	file->syncing = true;
	file->dirty = false;
	STAILQ_CONCAT(&file->covered, &file->waiting);
	io_uring_prep_fsync(disk_start(file->files->disk, &file->sync, synced), file->fd, 0);
}

void file_sync(struct job *job, job_fn *resume)
{
	wait_for(job->file, job, resume);
	start_sync(job->file);
}

/* An open file's attributes are in memory. One look at them serves a whole batch of replies. */
int file_refresh(struct open_file *file)
{
	struct statx stat;
	fattr3 attributes;
	XDR out;

	if (file->batch == file->files->disk->batch || file->state < 0)
		return file->state;
	file->batch = file->files->disk->batch;
	if (statx(file->fd, "", AT_EMPTY_PATH | AT_STATX_DONT_SYNC, STATX_BASIC_STATS, &stat) != 0)
		return file->state = -errno;
	if (stat.stx_nlink == 0)
		return file->state = -ESTALE;
	file->size = stat.stx_size;
	attributes = to_attributes(&file->files->share->store, &stat);
	xdrmem_create(&out, (char *)file->attributes, sizeof(file->attributes), XDR_ENCODE);
	xdr_fattr3(&out, &attributes);
	return 0;
}

static void sweep_file(struct open_file *file)
{
	if (file->users > 0 || file->syncing)
		return;
	if (file->used)
		file->used = false;
	else if (!file->dirty || file_refresh(file) == -ESTALE)
		evict(file);
	else if (io_uring_sq_space_left(&file->files->disk->ring) > JOB_COUNT + 1)
		start_sync(file); /* which leaves an entry for every job, and for the timer */
}

void files_sweep(struct files *files)
{
	for (int bucket = 0; bucket < FILE_BUCKETS; bucket++) {
		struct open_file *next;

		for (struct open_file *file = LIST_FIRST(&files->buckets[bucket]); file;
		     file = next) {
			next = LIST_NEXT(file, link);
			sweep_file(file);
		}
	}
}
