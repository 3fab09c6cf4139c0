/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * Where the library meets the disk. A handler only starts a request; the reply follows from a disk
 * completion on this thread, or from the worker's.
 */
#include "core.h"

#include <string.h>

#include "common/message.h"
#include "data.h"
#include "metadata.h"

/* On the worker thread. The job comes back through the request's release. */
static void serve_metadata(struct task *task)
{
	const struct job *job = container_of(task, struct job, task);
	struct share *share = job->core->share;

	metadata_serve(&share->store, &share->replays, job->request);
}

static void start_job(struct job *job)
{
	if (is_data_procedure(job->request->procedure))
		data_start(job);
	else
		worker_submit(&job->core->share->worker, &job->task, serve_metadata);
}

void core_serve(struct core *core, struct rpcrdma_request *request)
{
	const uint32_t flavor = request->auth.credential.flavor;

	if (core->closed)
		rpcrdma_drop(request);
	else if (flavor != RPCRDMA_AUTH_NONE && flavor != RPCRDMA_AUTH_SYS)
		rpcrdma_refuse(request, RPCRDMA_AUTH_BADCRED);
	else if (request->procedure == NFSPROC3_NULL)
		rpcrdma_reply(request, NULL, 0);
	else if (is_data_procedure(request->procedure))
		jobs_admit(&core->jobs, data_pool(request), request);
	else if (request->procedure < NFSPROC3_COMMIT)
		jobs_admit(&core->jobs, POOL_METADATA, request);
	else
		rpcrdma_refuse(request, RPCRDMA_PROC_UNAVAIL);
}

bool core_open(struct core *core, struct share *share, struct rpcrdma_engine *engine,
	       struct rpcrdma_queue *queue)
{
	const int rc = disk_open(&core->disk);

	if (rc < 0) {
		say("cannot start io_uring: %s; check kernel.io_uring_disabled, and in a container "
		    "its seccomp profile",
		    strerror(-rc));
		return false;
	}
	core->share = share;
	core->queue = queue;
	core->files = (struct files){.share = share, .queue = queue, .disk = &core->disk};

	/* A ring with completions is readable, so the disk wakes the queue as the network does. */
	if (rpcrdma_queue_watch(queue, core->disk.ring.ring_fd) == 0 &&
	    jobs_init(&core->jobs, core, engine, start_job) == 0)
		return true;
	say("%s", rpcrdma_last_error());
	disk_close(&core->disk);
	return false;
}

/* Requests join the ring, the ring is reaped, and the replies leave together in the next pass. */
static unsigned int run_pass(struct core *core)
{
	unsigned int work = rpcrdma_queue_poll(core->queue);

	work += jobs_poll(&core->jobs);
	return work + disk_poll(&core->disk);
}

void core_poll(struct core *core)
{
	if (run_pass(core) == 0)
		rpcrdma_queue_idle(core->queue, -1);
}

/* The kernel and the worker hold requests' memory, which goes when the queue is destroyed. */
void core_close(struct core *core)
{
	core->closed = true;
	for (;;) {
		files_sweep(&core->files);
		if (run_pass(core) > 0)
			continue;
		if (core->jobs.busy == 0 && core->files.count == 0)
			break;
		rpcrdma_queue_idle(core->queue, 1);
	}
	worker_wait(&core->share->worker);
	disk_close(&core->disk);
}
