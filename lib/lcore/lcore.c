/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * Pinned threads that each own a queue and run what the controlling thread launches.
 *
 * They register with EAL rather than being its workers, which are fixed when it starts. So a
 * process can have several sets, at once or in turn, and beside a host's own lcores.
 */
#include <rpcrdma/lcore.h>

#include <pthread.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include <rpcrdma/queue.h>
#include <rpcrdma/telemetry.h>

#include "base/clock.h"
#include "base/error.h"
#include "lcore/cpus.h"
#include "lcore/eal.h"

struct lcore {
	struct rpcrdma_lcores *set;
	struct rpcrdma_queue *queue;
	pthread_t thread;
	uint32_t cpu;
	bool busy; /* starting, or running a launch */
	int status;
	char error[ERROR_MAX];
};

struct rpcrdma_lcores {
	struct rpcrdma_engine *engine;
	pthread_mutex_t lock;
	pthread_cond_t changed;
	rpcrdma_lcore_fn *fn; /* NULL tells the lcores to exit */
	void *context;
	uint32_t count;
	struct lcore lcores[];
};

static int pin(uint32_t cpu)
{
	char name[16];
	cpu_set_t only;

	CPU_ZERO(&only);
	CPU_SET(cpu, &only);
	if (sched_setaffinity(0, sizeof(only), &only))
		return fail(negative_errno(),
			    "cannot run on CPU %u: choose from those that `taskset -cp $$` lists",
			    cpu);
	snprintf(name, sizeof(name), "rpcrdma-cpu%hu", (unsigned short)(cpu % CPU_SETSIZE));
	pthread_setname_np(pthread_self(), name);
	return 0;
}

/* Pinning comes first, so that the queue's memory is on the lcore's NUMA node. */
static int set_up(struct lcore *lcore)
{
	int status = pin(lcore->cpu);

	if (status == 0)
		status = eal_enter();
	if (status == 0)
		status = rpcrdma_queue_create(lcore->set->engine, &lcore->queue);
	if (status == 0)
		status = MIN(rpcrdma_telemetry_add(lcore->queue), 0);
	if (status)
		snprintf(lcore->error, sizeof(lcore->error), "%s", rpcrdma_last_error());
	return status;
}

/* Reports the lcore free, and sleeps until the next launch. False if that says to exit. */
static bool await_launch(struct lcore *lcore)
{
	struct rpcrdma_lcores *set = lcore->set;

	pthread_mutex_lock(&set->lock);
	lcore->busy = false;
	pthread_cond_broadcast(&set->changed);
	while (!lcore->busy)
		pthread_cond_wait(&set->changed, &set->lock);
	pthread_mutex_unlock(&set->lock);
	return set->fn;
}

static void *lcore_main(void *arg)
{
	struct lcore *lcore = arg;
	struct rpcrdma_lcores *set = lcore->set;

	lcore->status = set_up(lcore);
	while (await_launch(lcore))
		set->fn(lcore->queue, (uint32_t)(lcore - set->lcores), set->context);

	/* A queue that is too busy to go is left to rpcrdma_engine_destroy(). */
	if (lcore->queue) {
		rpcrdma_telemetry_remove(lcore->queue);
		rpcrdma_queue_destroy(lcore->queue);
	}
	eal_leave();
	return NULL;
}

/* One at a time, so that the queues' ids follow the order of the list. */
static int add_lcore(struct rpcrdma_lcores *set, uint32_t cpu)
{
	struct lcore *lcore = &set->lcores[set->count];
	int error;

	*lcore = (struct lcore){.set = set, .cpu = cpu, .busy = true};
	error = pthread_create(&lcore->thread, NULL, lcore_main, lcore);
	if (error)
		return fail(-error, "cannot start a thread for CPU %u: %s", cpu, strerror(error));
	set->count++;
	rpcrdma_lcores_wait(set, -1);
	return lcore->status ? fail(lcore->status, "%s", lcore->error) : 0;
}

int rpcrdma_lcores_create(struct rpcrdma_engine *engine, const char *cores,
			  struct rpcrdma_lcores **lcores)
{
	struct rpcrdma_lcores *set;
	struct cpu_list list;
	int status = cpu_list_parse(cores, &list);

	if (status)
		return status;
	eal_start(engine);

	set = calloc(1, sizeof(*set) + list.count * sizeof(set->lcores[0]));
	if (!set)
		return fail(-ENOMEM, "out of memory for %u lcores", list.count);
	set->engine = engine;
	pthread_mutex_init(&set->lock, NULL);
	pthread_cond_init(&set->changed, NULL);

	for (uint32_t i = 0; i < list.count; i++) {
		status = add_lcore(set, list.cpus[i]);
		if (status) {
			rpcrdma_lcores_destroy(set);
			return status;
		}
	}
	*lcores = set;
	return 0;
}

void rpcrdma_lcores_destroy(struct rpcrdma_lcores *lcores)
{
	rpcrdma_lcores_launch(lcores, NULL, NULL);
	for (uint32_t i = 0; i < lcores->count; i++)
		pthread_join(lcores->lcores[i].thread, NULL);
	pthread_cond_destroy(&lcores->changed);
	pthread_mutex_destroy(&lcores->lock);
	free(lcores);
}

void rpcrdma_lcores_launch(struct rpcrdma_lcores *lcores, rpcrdma_lcore_fn *fn, void *context)
{
	rpcrdma_lcores_wait(lcores, -1);
	pthread_mutex_lock(&lcores->lock);
	lcores->fn = fn;
	lcores->context = context;
	for (uint32_t i = 0; i < lcores->count; i++)
		lcores->lcores[i].busy = true;
	pthread_cond_broadcast(&lcores->changed);
	pthread_mutex_unlock(&lcores->lock);
}

static bool any_busy(const struct rpcrdma_lcores *set)
{
	for (uint32_t i = 0; i < set->count; i++)
		if (set->lcores[i].busy)
			return true;
	return false;
}

bool rpcrdma_lcores_wait(struct rpcrdma_lcores *lcores, int timeout_ms)
{
	const uint64_t end_ns = clock_ns(CLOCK_MONOTONIC) + (uint64_t)timeout_ms * 1000000;
	const struct timespec end = {(time_t)(end_ns / 1000000000), (long)(end_ns % 1000000000)};
	int error = 0;

	pthread_mutex_lock(&lcores->lock);
	while (error == 0 && any_busy(lcores))
		error = timeout_ms < 0 ? pthread_cond_wait(&lcores->changed, &lcores->lock)
				       : pthread_cond_clockwait(&lcores->changed, &lcores->lock,
								CLOCK_MONOTONIC, &end);
	pthread_mutex_unlock(&lcores->lock);
	return error == 0;
}

uint32_t rpcrdma_lcores_count(const struct rpcrdma_lcores *lcores)
{
	return lcores->count;
}

struct rpcrdma_queue *rpcrdma_lcores_queue(const struct rpcrdma_lcores *lcores, uint32_t index)
{
	return lcores->lcores[index].queue;
}
