/* SPDX-License-Identifier: BSD-3-Clause */
/* A queue of tasks and the thread behind it. */
#include "worker.h"

#include <semaphore.h>

struct marker {
	struct task task;
	sem_t reached;
};

/* Returns NULL when it is time to stop. */
static struct task *next_task(struct worker *worker)
{
	struct task *task;

	pthread_mutex_lock(&worker->lock);
	while (STAILQ_EMPTY(&worker->tasks) && !worker->stopping)
		pthread_cond_wait(&worker->changed, &worker->lock);
	task = STAILQ_FIRST(&worker->tasks);
	if (task)
		STAILQ_REMOVE_HEAD(&worker->tasks, link);
	pthread_mutex_unlock(&worker->lock);
	return task;
}

static void *work(void *arg)
{
	struct task *task;

	pthread_setname_np(pthread_self(), "nfsd-worker");
	while ((task = next_task(arg)))
		task->run(task);
	return NULL;
}

int worker_start(struct worker *worker)
{
	*worker = (struct worker){
		.lock = PTHREAD_MUTEX_INITIALIZER,
		.changed = PTHREAD_COND_INITIALIZER,
		.tasks = STAILQ_HEAD_INITIALIZER(worker->tasks),
	};
	return -pthread_create(&worker->thread, NULL, work, worker);
}

void worker_stop(struct worker *worker)
{
	pthread_mutex_lock(&worker->lock);
	worker->stopping = true;
	pthread_mutex_unlock(&worker->lock);
	pthread_cond_signal(&worker->changed);
	pthread_join(worker->thread, NULL);
}

void worker_submit(struct worker *worker, struct task *task, void (*run)(struct task *task))
{
	task->run = run;
	pthread_mutex_lock(&worker->lock);
	STAILQ_INSERT_TAIL(&worker->tasks, task, link);
	pthread_mutex_unlock(&worker->lock);
	pthread_cond_signal(&worker->changed);
}

static void reach_marker(struct task *task)
{
	sem_post(&container_of(task, struct marker, task)->reached);
}

void worker_wait(struct worker *worker)
{
	struct marker marker;

	sem_init(&marker.reached, 0, 0);
	worker_submit(worker, &marker.task, reach_marker);
	while (sem_wait(&marker.reached) != 0)
		continue; /* a signal */
	sem_destroy(&marker.reached);
}
