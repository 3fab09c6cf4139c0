/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * The engine's shared state. Everything here but the options is guarded by @lock, which the control
 * thread holds while it works, and which a queue's data path never takes.
 */
#pragma once

#include <pthread.h>

#include <rpcrdma/engine.h>

#include "base/clock.h"
#include "base/error.h"
#include "base/list.h"
#include "driver/driver.h"
#include "trace/trace.h"

/* What a test may put in place of the outside world. Zero leaves each as it is. */
struct engine_harness {
	const struct driver_ops *drivers[SCHEME_COUNT];
	const uint64_t *clock; /* in ticks of clock_hz() */
	uint32_t first_xid;
	bool manual_control; /* no control thread: the test calls control_run() */
};

/* A device that the engine has opened. */
struct open_device {
	struct device *device; /* NULL: this entry is free */
	const struct driver_ops *ops;
	uint32_t port_count;
	bool lost;
};

struct rpcrdma_engine {
	struct rpcrdma_engine_options options; /* with the defaults filled in, and no strings */
	struct engine_harness harness;	       /* with the drivers filled in */
	uint64_t ticks_per_ms;
	struct trace_set *traces;

	/* Written by queues, without the lock. */
	struct errand *_Atomic errands; /* newest first */
	_Atomic uint32_t connections_made;
	int errand_fd;

	pthread_mutex_t lock;
	struct trace trace;
	struct driver *drivers[SCHEME_COUNT]; /* opened on first use */
	struct open_device devices[MAX_DEVICES];
	struct rpcrdma_region *regions[RPCRDMA_MAX_REGIONS];
	uint64_t regions_made;
	uint32_t queues_made;
	struct list queues;
	struct list listeners;
	struct list ports;
	struct list endpoints; /* that have a link and are not being stopped */
	struct list stopping;  /* endpoints whose link_stop() is to be tried again */
	struct list backlog;   /* letters that found their queue's inbox full */

	int epoll_fd;
	pthread_t thread;
	bool quitting;
};

int engine_create(const struct rpcrdma_engine_options *options,
		  const struct engine_harness *harness, struct rpcrdma_engine **created);

void engine_log(const struct rpcrdma_engine *engine, enum rpcrdma_log_level level,
		const char *format, ...) PRINTF(3, 4);

/* Copies a caller's options, which may be older or newer than ours, over zeroes. */
int options_copy(void *ours, size_t our_size, const void *theirs, const char *type);

static inline uint64_t engine_now(const struct rpcrdma_engine *engine)
{
	return unlikely(engine->harness.clock) ? *engine->harness.clock : clock_ticks();
}

/* The flags for one of this engine's arenas. */
static inline unsigned int engine_huge(const struct rpcrdma_engine *engine)
{
	return engine->options.no_hugepages ? 0 : ARENA_HUGE;
}
