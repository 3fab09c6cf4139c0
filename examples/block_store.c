/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * A block store in memory, served without a copy and answered from worker threads.
 *
 * A WRITE's data is pulled straight into its block, and a READ's reply is sent straight from it.
 * The polling thread only hands requests to the workers, where a real store would do its disk I/O.
 * As on a disk, requests for one block that overlap in time may see a mixture. The program is its
 * own client: it writes every block and reads it back.
 *
 *   cc block_store.c -o block_store -pthread $(pkg-config --cflags --libs rpcrdma)
 *   ./block_store shm://blocks
 */
#include <err.h>
#include <pthread.h>
#include <stdio.h>
#include <unistd.h>

#include <rpcrdma/rpcrdma.h>

enum {
	PROGRAM = 0x20000002,
	READ = 1,  /* opaque data<> READ(unsigned block) */
	WRITE = 2, /* void WRITE(unsigned block, opaque data<>) */
	BLOCK_SIZE = 64 * 1024,
	BLOCKS = 64,
	WORKERS = 2,
};

static struct rpcrdma_region *store;
/* A pipe of request pointers. A real store would not let its polling thread make system calls. */
static int jobs[2];

static void check(int status)
{
	if (status)
		errx(1, "%s", rpcrdma_last_error());
}

static struct rpcrdma_buf block_of(struct rpcrdma_region *region, uint32_t number)
{
	return (struct rpcrdma_buf){(char *)rpcrdma_region_addr(region) + number * BLOCK_SIZE,
				    BLOCK_SIZE, RPCRDMA_DATA, region};
}

/* Sees a request with Read chunks before they are pulled, and chooses where they land. */
static void place(struct rpcrdma_request *request, void *context)
{
	struct rpcrdma_reader args = request->args;
	const uint32_t number = rpcrdma_get_u32(&args);
	struct rpcrdma_buf block;

	(void)context;
	if (request->procedure != WRITE || number >= BLOCKS ||
	    rpcrdma_get_u32(&args) != BLOCK_SIZE || request->chunk_count != 1) {
		rpcrdma_refuse(request, RPCRDMA_GARBAGE_ARGS);
		return;
	}
	block = block_of(store, number);
	rpcrdma_request_pull(request, &block, 1);
}

static void defer(struct rpcrdma_request *request, void *context)
{
	void *job = request;

	(void)context;
	if (write(jobs[1], &job, sizeof(job)) != sizeof(job))
		rpcrdma_refuse(request, RPCRDMA_SYSTEM_ERR);
}

static void answer(struct rpcrdma_request *request)
{
	const uint32_t number = rpcrdma_get_u32(&request->args);
	uint8_t length[4];

	rpcrdma_put_u32(length, BLOCK_SIZE);
	if (request->procedure == READ && !request->args.failed && number < BLOCKS) {
		/* The store outlives the engine's use of it, so there is no need for a release. */
		const struct rpcrdma_buf results[] = {{.addr = length, .len = sizeof(length)},
						      block_of(store, number)};

		rpcrdma_reply(request, results, 2);
	} else if (request->procedure == WRITE && request->chunk_count == 1) {
		rpcrdma_reply(request, NULL, 0);
	} else {
		rpcrdma_refuse(request, RPCRDMA_GARBAGE_ARGS);
	}
}

static void *work(void *unused)
{
	void *job;

	while (read(jobs[0], &job, sizeof(job)) == sizeof(job))
		answer(job);
	return unused;
}

static void transfer(struct rpcrdma_client *client, uint32_t procedure, uint32_t number,
		     struct rpcrdma_buf data)
{
	const bool writing = procedure == WRITE;
	uint8_t header[8], results[4];
	const struct rpcrdma_buf args[] = {{.addr = header, .len = writing ? 8 : 4}, data};
	struct rpcrdma_call call = {.program = PROGRAM,
				    .version = 1,
				    .procedure = procedure,
				    .args = args,
				    .arg_count = writing ? 2 : 1,
				    .sinks = &data,
				    .sink_count = writing ? 0 : 1};
	int status;

	rpcrdma_put_u32(rpcrdma_put_u32(header, number), BLOCK_SIZE);
	status = rpcrdma_call_sync(client, &call, results, sizeof(results));
	if (status)
		errx(1, "block %u: %s", number, rpcrdma_call_strerror(status));
	if (!writing && rpcrdma_call_take_data(&call) != BLOCK_SIZE)
		errx(1, "block %u: short read", number);
}

/* The blocking calls poll the queue, and so run the server too. */
static void write_and_read_back(struct rpcrdma_engine *engine, struct rpcrdma_client *client)
{
	struct rpcrdma_region *buffers;
	struct rpcrdma_buf expected, received;

	check(rpcrdma_region_alloc(engine, 2 * BLOCK_SIZE, &buffers));
	expected = block_of(buffers, 0);
	received = block_of(buffers, 1);
	for (uint32_t number = 0; number < BLOCKS; number++) {
		memset(expected.addr, (int)number + 1, BLOCK_SIZE);
		transfer(client, WRITE, number, expected);
	}
	for (uint32_t number = 0; number < BLOCKS; number++) {
		memset(expected.addr, (int)number + 1, BLOCK_SIZE);
		transfer(client, READ, number, received);
		if (memcmp(expected.addr, received.addr, BLOCK_SIZE) != 0)
			errx(1, "block %u differs", number);
	}
}

int main(int argc, char **argv)
{
	const struct rpcrdma_program program = {
		.program = PROGRAM, .version = 1, .handler = defer, .place = place};
	const struct rpcrdma_listen_options options = {
		.size = sizeof(options), .programs = &program, .program_count = 1};
	struct rpcrdma_queue_stats stats = {.size = sizeof(stats)};
	struct rpcrdma_listener *listener;
	struct rpcrdma_engine *engine;
	struct rpcrdma_client *client;
	struct rpcrdma_queue *queue;
	pthread_t workers[WORKERS];

	if (argc != 2)
		errx(2, "usage: block_store URL");
	if (pipe(jobs))
		err(1, "pipe");
	for (int i = 0; i < WORKERS; i++)
		if (pthread_create(&workers[i], NULL, work, NULL))
			errx(1, "cannot start a worker");
	check(rpcrdma_engine_create(NULL, &engine));
	check(rpcrdma_queue_create(engine, &queue));
	check(rpcrdma_region_alloc(engine, BLOCKS * BLOCK_SIZE, &store));
	check(rpcrdma_listen(engine, argv[1], &options, &listener));
	check(rpcrdma_client_open(queue, rpcrdma_listener_url(listener), NULL, &client));

	write_and_read_back(engine, client);
	rpcrdma_queue_stats(queue, &stats);
	printf("%d blocks written and read back with %llu copies\n", BLOCKS,
	       (unsigned long long)stats.counters.copies);

	close(jobs[1]);
	for (int i = 0; i < WORKERS; i++)
		pthread_join(workers[i], NULL);
	check(rpcrdma_engine_destroy(engine));
	return 0;
}
