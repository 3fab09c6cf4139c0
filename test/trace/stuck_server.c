/* SPDX-License-Identifier: BSD-3-Clause */
/* usage: stuck-server URL TRACE_DIRECTORY. It runs until it is killed, or its parent ends. */
#include <signal.h>
#include <stdio.h>
#include <sys/prctl.h>
#include <unistd.h>

#include <rpcrdma/rpcrdma.h>

#include "stuck.h"

static int nap_event;

static void handle(struct rpcrdma_request *request, void *context)
{
	(void)context;
	if (request->procedure == STUCK_HANG) {
		puts("hanging");
		for (;;)
			pause();
	}
	if (request->procedure == STUCK_NAP) {
		rpcrdma_trace_emit(rpcrdma_request_queue(request), nap_event, request->xid,
				   STUCK_NAP_MS, 0, 0);
		usleep(STUCK_NAP_MS * 1000);
	}
	if (request->procedure != STUCK_FORGET)
		rpcrdma_reply(request, NULL, 0);
}

int main(int argc, char **argv)
{
	const struct rpcrdma_program program = {STUCK_PROGRAM, STUCK_VERSION, .handler = handle};
	const struct rpcrdma_listen_options listening = {sizeof(listening), &program,
							 .program_count = 1};
	struct rpcrdma_engine_options options = {.size = sizeof(options)};
	struct rpcrdma_listener *listener;
	struct rpcrdma_engine *engine;
	struct rpcrdma_queue *queue;

	if (argc != 3)
		return 2;
	prctl(PR_SET_PDEATHSIG, SIGKILL);
	setlinebuf(stdout);
	options.trace_dir = argv[2];
	if (rpcrdma_engine_create(&options, &engine) || rpcrdma_queue_create(engine, &queue) ||
	    rpcrdma_listen(engine, argv[1], &listening, &listener)) {
		fprintf(stderr, "%s\n", rpcrdma_last_error());
		return 1;
	}
	nap_event = rpcrdma_trace_define(engine, "nap", (const char *[3]){"ms"});
	puts("listening");
	for (;;)
		if (!rpcrdma_queue_poll(queue))
			rpcrdma_queue_idle(queue, -1);
}
