/* SPDX-License-Identifier: BSD-3-Clause */
/* The one thread that may wait for the disk. It runs the polling cores' tasks in order. */
#pragma once

#include <pthread.h>
#include <stdbool.h>
#include <stddef.h>
#include <sys/queue.h>

#define container_of(pointer, type, member) ((type *)((char *)(pointer)-offsetof(type, member)))

struct task {
	STAILQ_ENTRY(task) link;
	void (*run)(struct task *task);
};

struct worker {
	pthread_t thread;
	pthread_mutex_t lock; /* never held while a task runs */
	pthread_cond_t changed;
	STAILQ_HEAD(, task) tasks;
	bool stopping;
};

int worker_start(struct worker *worker);

/* Finishes the tasks already given, and ends the thread. */
void worker_stop(struct worker *worker);

/* Any other thread: waits until the tasks given so far have returned. */
void worker_wait(struct worker *worker);

/* Any thread. @task is the worker's until @run is called. */
void worker_submit(struct worker *worker, struct task *task, void (*run)(struct task *task));
