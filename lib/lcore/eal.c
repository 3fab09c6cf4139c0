/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * EAL gives lcore ids and the telemetry socket. The engine maps its own memory and opens its own
 * devices, so EAL starts with next to none of either.
 */
#include "lcore/eal.h"

#include <pthread.h>
#include <sched.h>
#include <stdio.h>

#include <rte_eal.h>
#include <rte_errno.h>
#include <rte_lcore.h>

#include "base/error.h"
#include "core/engine.h"

static bool failed;

static void *init_eal(void *unused)
{
	/* EAL may keep pointers into these. */
	static char main_lcore[sizeof("0@") + 10];
	static const char *args[] = {
		"rpcrdma",     "--lcores", main_lcore,	    "--no-huge",
		"--no-shconf", "--no-pci", "--log-level=1", "-m2",
	};

	snprintf(main_lcore, sizeof(main_lcore), "0@%d", sched_getcpu());
	failed = rte_eal_init((int)ARRAY_SIZE(args), (char **)args) < 0;
	return unused;
}

/* rte_eal_init() pins the thread that calls it, so it gets a thread of its own. */
static void start_once(void)
{
	pthread_t thread;

	if (rte_lcore_count() > 0)
		return;
	if (pthread_create(&thread, NULL, init_eal, NULL))
		failed = true;
	else
		pthread_join(thread, NULL);
}

void eal_start(const struct rpcrdma_engine *engine)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;

	pthread_once(&once, start_once);
	/* Most often the socket is to blame: the first user to make /tmp/dpdk keeps others out. */
	if (failed)
		engine_log(engine, RPCRDMA_LOG_WARNING,
			   "running without telemetry, since DPDK's EAL did not start: set "
			   "RUNTIME_DIRECTORY to a directory of your own");
}

int eal_enter(void)
{
	if (!failed && rte_thread_register())
		return fail(-ENOSPC, "EAL gives no more lcore ids (%s): use fewer cores",
			    rte_strerror(rte_errno));
	return 0;
}

void eal_leave(void)
{
	rte_thread_unregister();
}
