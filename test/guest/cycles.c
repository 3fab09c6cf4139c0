/* SPDX-License-Identifier: BSD-3-Clause */
/* Connections come and go on Soft-RoCE, and leave nothing behind. */
#include <malloc.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "support/service.h"

enum {
	WARM_UP_CYCLES = 10,
	CYCLES = 500,
	CHUNK_SIZE = 8192,
	/* The allocator counts what its caches hold as in use. This is about 128 bytes a cycle. */
	HEAP_SLACK = 64 * KIB,
};

struct usage {
	size_t descriptors;
	size_t mappings;
	size_t device_objects; /* queue pairs, keys and the rest */
	size_t heap;
};

static size_t count_device_objects(void)
{
	FILE *file = fopen("/sys/fs/cgroup/test/rdma.current", "re");
	char line[128];

	cr_assert(file && fgets(line, sizeof(line), file));
	fclose(file);
	return strtoul(strrchr(line, '=') + 1, NULL, 10);
}

static bool has_connections(void)
{
	/* NOLINTNEXTLINE(cert-env33-c): a constant command */
	return system("rdma resource show cm_id | grep -qv 'LISTEN\\|ADDR_BOUND'") == 0;
}

static struct usage cycle(int count)
{
	for (int i = 0; i < count; i++) {
		struct rpcrdma_client *from = node_connect(&caller, callee.url, NULL);
		struct probe probe;

		probe_init(&probe, PROC_ECHO_DATA);
		probe_send_data(&probe, caller.memory, CHUNK_SIZE, caller.region);
		probe_expect_data(&probe, caller.memory + CHUNK_SIZE, CHUNK_SIZE, caller.region);
		probe_run(from, &probe, 0);
		rpcrdma_client_close(from);
	}
	/* A link's identifier is the last of it to go. */
	wait_until(!has_connections());
	return (struct usage){
		.descriptors = count_files("/proc/self/fd/*"),
		.mappings = count_files("/proc/self/map_files/*"),
		.device_objects = count_device_objects(),
		.heap = mallinfo2().uordblks,
	};
}

Test(cycles, leave_everything_at_its_baseline)
{
	struct usage before;
	struct usage after;

	start_callee(NULL);
	node_start(&caller, ENGINE_OPTIONS(.credits = 16));
	before = cycle(WARM_UP_CYCLES);
	after = cycle(CYCLES);
	cr_assert_eq(after.descriptors, before.descriptors);
	cr_assert_eq(after.mappings, before.mappings);
	cr_assert_eq(after.device_objects, before.device_objects);
	cr_assert_leq(after.heap, before.heap + HEAP_SLACK, "%zu to %zu", before.heap, after.heap);
	finish();
	cr_assert_eq(count_device_objects(), 0);
}
