/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * A DPDK application that starts EAL itself, and polls a queue from each of its own lcores.
 *
 * Its procedure 1 returns a table that lives in DPDK's heap, sent from where it lies. Each lcore
 * also fetches the table once, into that heap, and the program ends when all have it.
 *
 *   cc dpdk_host.c -o dpdk_host $(pkg-config --cflags --libs rpcrdma libdpdk)
 *   ./dpdk_host --lcores 0@0,1@0 --no-huge --no-shconf --no-pci -- shm://table
 */
#include <stdatomic.h>
#include <stdio.h>

#include <rte_debug.h>
#include <rte_eal.h>
#include <rte_launch.h>
#include <rte_lcore.h>
#include <rte_malloc.h>

#include <rpcrdma/rpcrdma.h>

enum {
	PROGRAM = 0x20000003,
	TABLE_SIZE = 256 * 1024,
};

static struct rpcrdma_queue *queues[RTE_MAX_LCORE];
static struct rpcrdma_listener *listener;
static struct rpcrdma_region *tables; /* the table, then room for each lcore's copy */
static atomic_uint fetched;

static void must(bool succeeded, const char *why)
{
	if (!succeeded)
		rte_exit(1, "%s\n", why ? why : rpcrdma_last_error());
}

static struct rpcrdma_buf table(size_t index)
{
	return (struct rpcrdma_buf){(char *)rpcrdma_region_addr(tables) + index * TABLE_SIZE,
				    TABLE_SIZE, RPCRDMA_DATA, tables};
}

static void send_table(struct rpcrdma_request *request, void *context)
{
	uint32_t length = rpcrdma_be32(TABLE_SIZE);
	const struct rpcrdma_buf results[] = {{.addr = &length, .len = sizeof(length)}, table(0)};

	(void)context;
	if (request->procedure == 1)
		rpcrdma_reply(request, results, 2);
	else
		rpcrdma_refuse(request, RPCRDMA_PROC_UNAVAIL);
}

static void table_arrived(struct rpcrdma_call *call, int status)
{
	must(status == 0, rpcrdma_call_strerror(status));
	must(rpcrdma_call_take_data(call) == TABLE_SIZE &&
		     memcmp(call->sinks->addr, table(0).addr, TABLE_SIZE) == 0,
	     "the table differs");
	atomic_fetch_add(&fetched, 1);
}

static int lcore_main(void *unused)
{
	struct rpcrdma_queue *queue = queues[rte_lcore_id()];
	const struct rpcrdma_buf copy = table(1 + (size_t)rte_lcore_index(-1));
	struct rpcrdma_call call = {.program = PROGRAM,
				    .version = 1,
				    .procedure = 1,
				    .sinks = &copy,
				    .sink_count = 1,
				    .results_max = 4,
				    .done = table_arrived};
	struct rpcrdma_client *client;

	(void)unused;
	must(rpcrdma_client_open(queue, rpcrdma_listener_url(listener), NULL, &client) == 0 &&
		     rpcrdma_call_submit(client, &call) == 0,
	     NULL);
	/* A poll never blocks, so the host's other polling goes in this loop too. */
	while (atomic_load(&fetched) < rte_lcore_count())
		rpcrdma_queue_poll(queue);
	return 0;
}

/* Runs on each lcore, so that the queue's memory is on that lcore's NUMA node. */
static int create_queue(void *engine)
{
	struct rpcrdma_queue **queue = &queues[rte_lcore_id()];

	must(rpcrdma_queue_create(engine, queue) == 0 && rpcrdma_telemetry_add(*queue) >= 0, NULL);
	return 0;
}

static void run_on_each_lcore(lcore_function_t *function, void *argument)
{
	rte_eal_mp_remote_launch(function, argument, CALL_MAIN);
	rte_eal_mp_wait_lcore();
}

int main(int argc, char **argv)
{
	const struct rpcrdma_program program = {
		.program = PROGRAM, .version = 1, .handler = send_table};
	const struct rpcrdma_listen_options options = {
		.size = sizeof(options), .programs = &program, .program_count = 1};
	const int eal_args = rte_eal_init(argc, argv);
	const size_t size = (1 + (size_t)rte_lcore_count()) * TABLE_SIZE;
	struct rpcrdma_engine *engine;
	unsigned int lcore;
	uint8_t *memory;

	must(eal_args >= 0 && argc - eal_args == 2, "usage: dpdk_host EAL_OPTION... -- URL");
	memory = rte_zmalloc("tables", size, 0);
	must(memory, "DPDK's heap is too small");
	for (size_t i = 0; i < TABLE_SIZE; i++)
		memory[i] = (uint8_t)(i % 251);

	must(rpcrdma_engine_create(NULL, &engine) == 0, NULL);
	must(rpcrdma_region_register(engine, memory, size, -1, 0, &tables) == 0, NULL);
	run_on_each_lcore(create_queue, engine);
	must(rpcrdma_listen(engine, argv[argc - 1], &options, &listener) == 0, NULL);
	run_on_each_lcore(lcore_main, NULL);
	printf("%u lcores fetched the table\n", atomic_load(&fetched));

	RTE_LCORE_FOREACH(lcore)
		rpcrdma_telemetry_remove(queues[lcore]);
	must(rpcrdma_engine_destroy(engine) == 0, NULL);
	rte_free(memory);
	return rte_eal_cleanup() ? 1 : 0;
}
