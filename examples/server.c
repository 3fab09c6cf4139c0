/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * A server whose procedure 1 adds two numbers.
 *
 *   cc server.c -o server $(pkg-config --cflags --libs rpcrdma) && ./server shm://adder
 */
#include <err.h>
#include <stdio.h>

#include <rpcrdma/rpcrdma.h>

static void add(struct rpcrdma_request *request, void *context)
{
	const uint32_t first = rpcrdma_get_u32(&request->args);
	const uint32_t second = rpcrdma_get_u32(&request->args);
	uint8_t sum[4];

	(void)context;
	rpcrdma_put_u32(sum, first + second);
	if (request->procedure != 1)
		rpcrdma_refuse(request, RPCRDMA_PROC_UNAVAIL);
	else if (request->args.failed)
		rpcrdma_refuse(request, RPCRDMA_GARBAGE_ARGS);
	else
		rpcrdma_reply(request, &(struct rpcrdma_buf){.addr = sum, .len = sizeof(sum)}, 1);
}

int main(int argc, char **argv)
{
	const struct rpcrdma_program adder = {.program = 0x20000001, .version = 1, .handler = add};
	const struct rpcrdma_listen_options options = {
		.size = sizeof(options), .programs = &adder, .program_count = 1};
	struct rpcrdma_listener *listener;
	struct rpcrdma_engine *engine;
	struct rpcrdma_queue *queue;

	if (argc != 2)
		errx(2, "usage: server URL");
	if (rpcrdma_engine_create(NULL, &engine) || rpcrdma_queue_create(engine, &queue) ||
	    rpcrdma_listen(engine, argv[1], &options, &listener))
		errx(1, "%s", rpcrdma_last_error());
	printf("listening on %s\n", rpcrdma_listener_url(listener));
	fflush(stdout);

	for (;;)
		if (rpcrdma_queue_poll(queue) == 0)
			rpcrdma_queue_idle(queue, -1);
}
