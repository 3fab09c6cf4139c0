/* SPDX-License-Identifier: BSD-3-Clause */
/* Publishes a queue through telemetry and never polls it. Ends on SIGTERM. */
#include <err.h>
#include <errno.h>
#include <sched.h>
#include <signal.h>
#include <stdio.h>

#include <rpcrdma/rpcrdma.h>
#include <rpcrdma/telemetry.h>

int main(void)
{
	struct rpcrdma_engine *engine;
	struct rpcrdma_lcores *lcores;
	sigset_t terminate;
	char cpu[16];

	sigemptyset(&terminate);
	sigaddset(&terminate, SIGTERM);
	sigprocmask(SIG_BLOCK, &terminate, NULL);
	snprintf(cpu, sizeof(cpu), "%d", sched_getcpu());
	if (rpcrdma_engine_create(NULL, &engine) || rpcrdma_lcores_create(engine, cpu, &lcores))
		errx(1, "%s", rpcrdma_last_error());
	if (rpcrdma_telemetry_add(rpcrdma_lcores_queue(lcores, 0)) != -EEXIST)
		errx(1, "the lcore's queue was not published already");
	puts("listening on nothing");
	fflush(stdout);

	sigwaitinfo(&terminate, NULL);
	rpcrdma_lcores_destroy(lcores);
	return rpcrdma_engine_destroy(engine) ? 1 : 0;
}
