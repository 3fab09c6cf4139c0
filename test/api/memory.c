/* SPDX-License-Identifier: BSD-3-Clause */
/* Every kind of memory that buffers can lie in. */
#include <sys/mman.h>
#include <unistd.h>

#include "exchange.h"

Test(memory, unregistered_buffers_are_copied_once_at_each_end)
{
	struct rpcrdma_client *from = start_session(NULL, NULL);
	const struct shape shape = {ITEM(100001), .tail = 4, .pieces = 5};
	const struct traffic traffic =
		EXCHANGE(from, shape, shape, UNREGISTERED(caller), UNREGISTERED(callee));

	cr_assert(traffic.caller_copies == 1 && traffic.callee_copies == 1);
	cr_assert(traffic.read == 100001 && traffic.written == 100001);
	finish();
}

Test(memory, the_callers_own_moves_in_place_but_on_shm_only_with_an_fd)
{
	struct rpcrdma_client *from = start_session(NULL, NULL);
	const struct shape shape = {ITEM(100001), .pieces = 2};
	const size_t offset = 64 * KIB + 100;
	const int fd = sealed_memfd("test", offset + NODE_MEMORY, 0);
	uint8_t *file = mmap(NULL, offset + NODE_MEMORY, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
	static uint8_t plain[2][NODE_MEMORY];
	struct area areas[] = {{plain[0], NULL}, {plain[1], NULL}, {file + offset, NULL}};
	struct traffic traffic;

	assert_ok(rpcrdma_region_register(caller.engine, plain[0], NODE_MEMORY, -1, 0,
					  &areas[0].region));
	assert_ok(rpcrdma_region_register(callee.engine, plain[1], NODE_MEMORY, -1, 0,
					  &areas[1].region));
	assert_ok(rpcrdma_region_register(caller.engine, file + offset, NODE_MEMORY, fd, offset,
					  &areas[2].region));
	close(fd);
	cr_assert_eq(rpcrdma_region_addr(areas[2].region), file + offset);
	cr_assert_eq(rpcrdma_region_page_size(areas[2].region), 0);

	traffic = EXCHANGE(from, shape, shape, areas[0], areas[1]);
	cr_assert(traffic.caller_copies == on_shm() && traffic.callee_copies == 0);
	cr_assert_eq(EXCHANGE(from, shape, shape, areas[2], areas[1]).caller_copies, 0);

	fill(file + offset, NODE_MEMORY, 1);
	rpcrdma_region_free(caller.engine, areas[2].region);
	cr_assert(is_filled(file + offset, NODE_MEMORY, 1), "it is still the caller's");
	munmap(file, offset + NODE_MEMORY);
	finish();
}

Test(memory, regions_may_come_and_go_under_a_live_connection)
{
	struct rpcrdma_client *from = start_session(NULL, NULL);

	for (uint32_t i = 0; i < scaled(2 * RPCRDMA_MAX_REGIONS, 5); i++) {
		struct area area;

		assert_ok(rpcrdma_region_alloc(caller.engine, 40000 + 100 * i, &area.region));
		area.addr = rpcrdma_region_addr(area.region);
		cr_assert_eq((uintptr_t)area.addr % rpcrdma_region_page_size(area.region), 0);
		cr_assert(is_all(area.addr, 40000, 0));
		cr_assert_eq(EXCHANGE(from, {ITEM(9000)}, {ITEM(9000)}, area).caller_copies, 0);
		rpcrdma_region_free(caller.engine, area.region);
	}
	finish();
}

Test(memory, a_buffer_across_two_regions_is_refused_whole_and_taken_split)
{
	struct rpcrdma_client *from = start_session(NULL, NULL);
	static uint8_t heap[2][16 * KIB];
	struct rpcrdma_region *regions[2];
	struct rpcrdma_buf split[3];
	struct probe probe;

	for (size_t i = 0; i < 2; i++)
		assert_ok(rpcrdma_region_register(caller.engine, heap[i], sizeof(heap[i]), -1, 0,
						  &regions[i]));
	fill((uint8_t *)heap, sizeof(heap), 1);
	probe_init(&probe, PROC_ECHO_DATA);
	probe_expect_data(&probe, heap[0] + sizeof(heap[0]) - 1, 2, regions[1]);
	assert_fails(rpcrdma_call_submit(from, &probe.call), -EFAULT, "region");
	probe_expect_data(&probe, caller.memory, sizeof(heap), caller.region);
	probe_send_data(&probe, heap[0] + sizeof(heap[0]) - 1, 2, regions[0]);
	assert_fails(rpcrdma_call_submit(from, &probe.call), -EFAULT, "region");
	probe_send_data(&probe, heap, sizeof(heap), regions[0]);
	assert_fails(rpcrdma_call_submit(from, &probe.call), -EFAULT, "region");

	split[0] = probe.args[0];
	split[1] = (struct rpcrdma_buf){heap[0], sizeof(heap[0]), RPCRDMA_DATA, regions[0]};
	split[2] = (struct rpcrdma_buf){heap[1], sizeof(heap[1]), RPCRDMA_MORE, regions[1]};
	probe.call.args = split;
	probe.call.arg_count = 3;
	probe_run(from, &probe, 0);
	cr_assert(probe.data_len == sizeof(heap) && is_filled(caller.memory, sizeof(heap), 1));
	finish();
}

Test(memory, what_cannot_be_registered_is_refused_with_the_cause)
{
	const size_t page = (size_t)getpagesize();
	const int fd = sealed_memfd("test", 3 * page, 0);
	uint8_t *shared = mmap(NULL, 2 * page, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
	uint8_t *private = mmap(NULL, page, PROT_READ | PROT_WRITE, MAP_PRIVATE, fd, 0);
	struct rpcrdma_region *region;
	uint32_t count = 0;
	int status;

	node_start(&caller, NULL);
#define REGISTER(...) rpcrdma_region_register(caller.engine, __VA_ARGS__, &region)
	assert_fails(rpcrdma_region_alloc(caller.engine, 0, &region), -EINVAL, "0 bytes");
	assert_fails(REGISTER(NULL, page, -1, 0), -EINVAL, "empty");
	assert_fails(REGISTER(shared, 0, -1, 0), -EINVAL, "empty");
	assert_fails(REGISTER(shared, page, fd, page), -EINVAL, "offset");
	assert_fails(REGISTER(private, page, fd, 0), -EINVAL, "MAP_SHARED");
	assert_fails(REGISTER(shared, page, 9999, 0), -EBADF, "9999");
	assert_fails(REGISTER(shared, SIZE_MAX, -1, 0), -EFAULT, "mapped");
	mprotect(shared + page, page, PROT_READ);
	assert_fails(REGISTER(shared, page + 1, -1, 0), -EFAULT, "writable");
	while ((status = REGISTER(shared, page, -1, 0)) == 0)
		count++;
	cr_assert_eq(count, RPCRDMA_MAX_REGIONS - 1, "the node has one of its own");
	assert_fails(status, -ENOSPC, "256");
	finish();
}

Test(memory, a_file_that_could_shrink_is_never_shared_with_an_shm_server)
{
	struct rpcrdma_client *from = start_session(NULL, NULL);
	const int fd = memfd_create("unsealable", MFD_CLOEXEC);
	struct area area;

	cr_assert_eq(ftruncate(fd, NODE_MEMORY), 0);
	area.addr = mmap(NULL, NODE_MEMORY, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
	assert_ok(rpcrdma_region_register(caller.engine, area.addr, NODE_MEMORY, fd, 0,
					  &area.region));
	cr_assert_eq(EXCHANGE(from, {ITEM(9001)}, {ITEM(9001)}, area).caller_copies, on_shm());
	finish();
}
