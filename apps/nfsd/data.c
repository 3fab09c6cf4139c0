/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * The data path. Each step below ends by naming the next, and none waits:
 *
 *   READ    acquire the file, read into the job's buffer, reply from that buffer
 *   WRITE   acquire the file, write from where the data arrived, sync if asked to, reply
 *   COMMIT  acquire the file, sync, reply
 *
 * The request keeps its arguments alive until the reply, and the job keeps its buffer until the
 * library releases the request. So no payload is copied here.
 */
#include "data.h"

#include <fcntl.h>
#include <sys/param.h>
#include <unistd.h>

#include "core.h"
#include "metadata.h"
#include "procedures.h"

enum {
	RESULTS_ROOM = NFS3_FATTR_SIZE + 8 * BYTES_PER_XDR_UNIT
};

/* What all three begin with. A count past MAX_IO gets a short result, as RFC 1813 allows. */
static int decode_range(struct rpcrdma_reader *args, struct transfer *transfer)
{
	uint32_t len;
	const uint8_t *handle = rpcrdma_get_opaque(args, &len);

	transfer->offset = rpcrdma_get_u64(args);
	transfer->count = rpcrdma_get_u32(args);
	transfer->count = MIN(transfer->count, MAX_IO);
	args->failed |= len > NFS3_FHSIZE;
	return args->failed ? -EBADF : file_id_decode(handle, len, &transfer->id);
}

static int decode_data(struct rpcrdma_reader *args, struct transfer *transfer)
{
	uint32_t len;

	transfer->stable = rpcrdma_get_u32(args);
	transfer->data = rpcrdma_get_opaque(args, &len);
	args->failed |= transfer->stable > FILE_SYNC;
	if (transfer->count > len)
		return -EINVAL;
	return transfer->offset > (uint64_t)INT64_MAX - transfer->count ? -EFBIG : 0;
}

enum pool_kind data_pool(const struct rpcrdma_request *request)
{
	struct rpcrdma_reader args = request->args;
	struct transfer transfer;

	if (request->procedure != NFSPROC3_READ)
		return POOL_WRITE;
	decode_range(&args, &transfer);
	return pool_for_read(transfer.count);
}

/* Returns true, having finished the job, if @rc is an error. */
static bool failed(struct job *job, int rc)
{
	if (rc >= 0)
		return false;
	file_release(job);
	reply_failure(job->request, rc);
	return true;
}

static uint8_t *put_post_op(uint8_t *at, const struct open_file *file)
{
	return mempcpy(rpcrdma_put_u32(at, TRUE), file->attributes, sizeof(file->attributes));
}

/*
 * The file may have grown since a read found its end. Linux fails a READ that has neither data nor
 * eof with EIO, so that read still says eof.
 */
static bool reached_end(const struct job *job, uint32_t count)
{
	return (count == 0 && job->transfer.count > 0) ||
	       job->transfer.offset + count >= job->file->size;
}

static void read_done(struct disk_op *op, int result)
{
	struct job *job = container_of(op, struct job, op);
	const uint32_t count = (uint32_t)result;
	uint8_t head[RESULTS_ROOM];
	uint8_t *at;

	if (failed(job, result) || failed(job, file_refresh(job->file)))
		return;
	at = put_post_op(rpcrdma_put_u32(head, NFS3_OK), job->file);
	at = rpcrdma_put_u32(at, count);
	at = rpcrdma_put_u32(at, reached_end(job, count));
	at = rpcrdma_put_u32(at, count);

	/* Only @count bytes leave: the rest of the buffer still holds somebody's earlier read. */
	const struct rpcrdma_buf results[] = {
		{head, (uint32_t)(at - head), RPCRDMA_XDR, NULL},
		{job->buffer, count, RPCRDMA_DATA, job->core->jobs.region},
	};

	file_release(job);
	rpcrdma_reply(job->request, results, 2);
}

static void start_read(struct job *job, int rc)
{
	const uint64_t offset = MIN(job->transfer.offset, (uint64_t)INT64_MAX);
	const uint32_t count = (uint32_t)MIN(job->transfer.count, INT64_MAX - offset);

	if (!failed(job, rc))
		io_uring_prep_read(disk_start(&job->core->disk, &job->op, read_done), job->file->fd,
				   job->buffer, count, offset);
}

/*
 * A WRITE carries the verifier from before it began and a COMMIT the one from after it ended, so
 * the two differ if anything was lost in between.
 */
static void reply_stored(struct job *job, int rc)
{
	uint8_t head[RESULTS_ROOM];
	uint8_t *at;

	if (failed(job, rc) || failed(job, file_refresh(job->file)))
		return;
	at = rpcrdma_put_u32(head, NFS3_OK);
	at = put_post_op(rpcrdma_put_u32(at, FALSE), job->file);
	if (job->request->procedure == NFSPROC3_WRITE) {
		at = rpcrdma_put_u32(at, job->transfer.count);
		at = rpcrdma_put_u32(at, job->transfer.stable == UNSTABLE ? UNSTABLE : FILE_SYNC);
		at = rpcrdma_put_u64(at, job->verifier);
	} else {
		at = rpcrdma_put_u64(at, job->core->share->verifier);
	}
	file_release(job);
	rpcrdma_reply(job->request,
		      &(struct rpcrdma_buf){.addr = head, .len = (uint32_t)(at - head)}, 1);
}

static void write_done(struct disk_op *op, int result)
{
	struct job *job = container_of(op, struct job, op);

	if (failed(job, result))
		return;
	job->transfer.count = (uint32_t)result;
	job->file->dirty = true;
	if (job->transfer.stable == UNSTABLE)
		reply_stored(job, 0);
	else
		file_sync(job, reply_stored);
}

static void write_copied(struct disk_op *op, int result)
{
	(void)result;
	write_done(op, container_of(op, struct job, op)->copied);
}

/*
 * io_uring hands a buffered write to a thread, which costs more than a small copy to tmpfs does. A
 * no-op then brings the result in with the pass's other completions.
 */
static void write_to_memory(struct job *job)
{
	const struct transfer *transfer = &job->transfer;
	const ssize_t count =
		pwrite(job->file->fd, transfer->data, transfer->count, (off_t)transfer->offset);

	job->copied = count < 0 ? -errno : (int)count;
	io_uring_prep_nop(disk_start(&job->core->disk, &job->op, write_copied));
}

static void start_write(struct job *job, int rc)
{
	const struct transfer *transfer = &job->transfer;

	if (failed(job, rc))
		return;
	job->verifier = job->core->share->verifier;
	if (job->core->share->store.in_memory)
		write_to_memory(job);
	else
		io_uring_prep_write(disk_start(&job->core->disk, &job->op, write_done),
				    job->file->fd, transfer->data, transfer->count,
				    transfer->offset);
}

static void start_commit(struct job *job, int rc)
{
	if (!failed(job, rc))
		file_sync(job, reply_stored);
}

void data_start(struct job *job)
{
	struct rpcrdma_reader *args = &job->request->args;
	struct files *files = &job->core->files;
	const uint32_t procedure = job->request->procedure;
	int rc = decode_range(args, &job->transfer);

	if (rc == 0 && procedure == NFSPROC3_WRITE)
		rc = decode_data(args, &job->transfer);
	if (rc == 0 && procedure != NFSPROC3_READ && job->core->share->store.read_only)
		rc = -EROFS;

	if (args->failed)
		rpcrdma_refuse(job->request, RPCRDMA_GARBAGE_ARGS);
	else if (rc < 0)
		reply_failure(job->request, rc);
	else if (procedure == NFSPROC3_READ)
		file_acquire(files, job, O_RDONLY, start_read);
	else
		file_acquire(files, job, O_WRONLY,
			     procedure == NFSPROC3_WRITE ? start_write : start_commit);
}
