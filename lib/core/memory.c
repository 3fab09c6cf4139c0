/* SPDX-License-Identifier: BSD-3-Clause */
/* The public calls that allocate and register memory. */
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>

#include "core/device.h"

static int add_locked(struct rpcrdma_engine *engine, struct rpcrdma_region *region,
		      struct rpcrdma_region **added)
{
	int status;

	pthread_mutex_lock(&engine->lock);
	status = region_add(engine, region, added);
	pthread_mutex_unlock(&engine->lock);
	return status;
}

int rpcrdma_region_alloc(struct rpcrdma_engine *engine, size_t size, struct rpcrdma_region **region)
{
	struct rpcrdma_region arena;
	const int status =
		arena_map(&arena, size, ARENA_SHARED | engine_huge(engine), current_numa_node());

	return status ? status : add_locked(engine, &arena, region);
}

/*
 * Is all of @region mapped writable and, given a @file, shared with it at the region's offset?
 * If not, an shm server would silently work on other bytes than the caller sees.
 */
static bool is_mapped(const struct rpcrdma_region *region, const struct stat *file, FILE *maps)
{
	const uintptr_t first = (uintptr_t)region->addr;
	uintptr_t checked = first;
	size_t capacity = 0;
	char *line = NULL;

	while (checked - first < region->size && getline(&line, &capacity, maps) > 0) {
		uintptr_t start;
		uintptr_t end;
		uint64_t offset;
		uint64_t inode;
		char mode[5];

		/* NOLINTNEXTLINE(cert-err34-c): the kernel's numbers fit their types */
		if (sscanf(line, "%" SCNxPTR "-%" SCNxPTR " %4s %" SCNx64 " %*s %" SCNu64, &start,
			   &end, mode, &offset, &inode) != 5 ||
		    end <= checked)
			continue;
		if (start > checked || mode[1] != 'w')
			break;
		if (file && (mode[3] != 's' || inode != file->st_ino ||
			     offset - start != region->fd_offset - first))
			break;
		checked = end;
	}
	free(line);
	return checked - first >= region->size;
}

static int check_mapping(const struct rpcrdma_region *region, int fd)
{
	struct stat file;
	FILE *maps;
	bool mapped;

	if (fd >= 0 && fstat(fd, &file))
		return fail(negative_errno(), "cannot register memory with fd %d: %m", fd);
	maps = fopen("/proc/self/maps", "re");
	if (!maps)
		return fail(negative_errno(), "cannot check memory against /proc/self/maps: %m");
	mapped = is_mapped(region, fd >= 0 ? &file : NULL, maps);
	fclose(maps);
	if (mapped)
		return 0;
	if (fd < 0)
		return fail(-EFAULT, "the memory to register is not all mapped and writable");
	return fail(
		-EINVAL,
		"the memory to register is not a writable MAP_SHARED mapping of fd %d at offset "
		"%" PRIu64,
		fd, region->fd_offset);
}

int rpcrdma_region_register(struct rpcrdma_engine *engine, void *addr, size_t size, int fd,
			    uint64_t fd_offset, struct rpcrdma_region **region)
{
	struct rpcrdma_region callers = {
		.addr = addr, .size = size, .fd = -1, .fd_offset = fd_offset};
	int status;

	if (!addr || size == 0)
		return fail(-EINVAL, "cannot register an empty region");
	status = check_mapping(&callers, fd);
	if (status)
		return status;
	if (fd >= 0)
		fcntl(fd, F_ADD_SEALS, F_SEAL_SHRINK); /* where it can be sealed */
	if (fd >= 0 && fd_is_shareable(fd)) {
		callers.fd = fcntl(fd, F_DUPFD_CLOEXEC, 0);
		if (callers.fd < 0)
			return fail(negative_errno(), "cannot duplicate fd %d: %m", fd);
	}
	return add_locked(engine, &callers, region);
}

void rpcrdma_region_free(struct rpcrdma_engine *engine, struct rpcrdma_region *region)
{
	if (!region)
		return;
	pthread_mutex_lock(&engine->lock);
	region_remove(engine, region);
	pthread_mutex_unlock(&engine->lock);
}
