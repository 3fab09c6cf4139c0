/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * A client that has server.c add two numbers.
 *
 *   cc client.c -o client $(pkg-config --cflags --libs rpcrdma) && ./client shm://adder 40 2
 */
#include <err.h>
#include <stdio.h>
#include <stdlib.h>

#include <rpcrdma/rpcrdma.h>

int main(int argc, char **argv)
{
	uint8_t numbers[8], results[4];
	const struct rpcrdma_buf args = {.addr = numbers, .len = sizeof(numbers)};
	struct rpcrdma_call call = {
		.program = 0x20000001, .version = 1, .procedure = 1, .args = &args, .arg_count = 1};
	struct rpcrdma_engine *engine;
	struct rpcrdma_client *client;
	struct rpcrdma_queue *queue;
	uint32_t sum;
	int status;

	if (argc != 4)
		errx(2, "usage: client URL NUMBER NUMBER");
	if (rpcrdma_engine_create(NULL, &engine) || rpcrdma_queue_create(engine, &queue) ||
	    rpcrdma_client_open(queue, argv[1], NULL, &client) ||
	    rpcrdma_client_wait(client, 30000))
		errx(1, "%s", rpcrdma_last_error());

	rpcrdma_put_u32(numbers, (uint32_t)strtoul(argv[2], NULL, 10));
	rpcrdma_put_u32(numbers + 4, (uint32_t)strtoul(argv[3], NULL, 10));
	status = rpcrdma_call_sync(client, &call, results, sizeof(results));
	if (status)
		errx(1, "%s", rpcrdma_call_strerror(status));
	sum = rpcrdma_get_u32(&call.results);
	if (call.results.failed)
		errx(1, "the reply is too short");
	printf("%u\n", sum);

	return rpcrdma_engine_destroy(engine) ? 1 : 0;
}
