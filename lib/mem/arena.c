/* SPDX-License-Identifier: BSD-3-Clause */
/* Maps arenas on the best pages the host has: hugetlbfs, a hugetlb memfd, then ordinary ones. */
#include <fcntl.h>
#include <hugetlbfs.h>
#include <limits.h>
#include <numaif.h>
#include <pthread.h>
#include <sched.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/vfs.h>
#include <unistd.h>

#include "base/error.h"
#include "mem/region.h"

int sealed_memfd(const char *name, size_t size, unsigned int memfd_flags)
{
	const int fd = memfd_create(name, MFD_CLOEXEC | MFD_ALLOW_SEALING | memfd_flags);
	int status;

	if (fd >= 0 && ftruncate(fd, (off_t)size) == 0 &&
	    fcntl(fd, F_ADD_SEALS, F_SEAL_SHRINK | F_SEAL_GROW | F_SEAL_SEAL) == 0)
		return fd;
	status = fail(negative_errno(), "cannot create %zu bytes of shared memory: %m", size);
	if (fd >= 0)
		close(fd);
	return status;
}

/* Files on hugetlbfs cannot be sealed, but are how DPDK and libhugetlbfs hold their memory. */
bool fd_is_shareable(int fd)
{
	const int seals = fcntl(fd, F_GET_SEALS);
	struct statfs filesystem;

	return (seals >= 0 && seals & F_SEAL_SHRINK) ||
	       (fstatfs(fd, &filesystem) == 0 && filesystem.f_type == HUGETLBFS_MAGIC);
}

int current_numa_node(void)
{
	unsigned int node;

	return getcpu(NULL, &node) == 0 ? (int)node : ANY_NODE;
}

/* Takes over @fd, which is negative for private memory. */
static bool map_pages(struct rpcrdma_region *region, int fd, size_t size, size_t page_size)
{
	const int flags = fd >= 0 ? MAP_SHARED : MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE;
	void *addr = mmap(NULL, size, PROT_READ | PROT_WRITE, flags, fd, 0);

	if (addr == MAP_FAILED) {
		if (fd >= 0)
			close(fd);
		return false;
	}
	*region = (struct rpcrdma_region){
		.addr = addr, .size = size, .fd = fd, .page_size = page_size};
	return true;
}

static int open_hugetlbfs_file(size_t size)
{
	const int fd = hugetlbfs_find_path() ? hugetlbfs_unlinked_fd() : -1;

	if (fd >= 0 && (fcntl(fd, F_SETFD, FD_CLOEXEC) || ftruncate(fd, (off_t)size))) {
		close(fd);
		return -1;
	}
	return fd;
}

static bool map_hugepages(struct rpcrdma_region *region, size_t size)
{
	/* libhugetlbfs reads the mounts on first use, without a lock of its own. */
	static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
	long page_size;
	int fd = -1;

	pthread_mutex_lock(&lock);
	page_size = gethugepagesize();
	if (page_size > 0) {
		size = align_up(size, (size_t)page_size);
		fd = open_hugetlbfs_file(size);
		if (fd < 0)
			fd = sealed_memfd("rpcrdma-arena", size, MFD_HUGETLB);
	}
	pthread_mutex_unlock(&lock);

	/* mmap reserves the pages, so a shortage shows here and not as SIGBUS later. */
	return fd >= 0 && map_pages(region, fd, size, (size_t)page_size);
}

static int map_ordinary_pages(struct rpcrdma_region *region, size_t size, unsigned int flags)
{
	const size_t page_size = (size_t)getpagesize();
	int fd = -1;

	size = align_up(size, page_size);
	if (flags & ARENA_SHARED) {
		fd = sealed_memfd("rpcrdma-arena", size, 0);
		if (fd < 0)
			return fd;
	}
	if (!map_pages(region, fd, size, page_size))
		return fail(-ENOMEM, "cannot map %zu bytes: out of memory or address space", size);
	if (flags & ARENA_HUGE)
		madvise(region->addr, size, MADV_HUGEPAGE);
	return 0;
}

/* Only a preference: remote memory is better than none, and the kernel may lack NUMA. */
static void prefer_node(const struct rpcrdma_region *region, int node)
{
	unsigned long mask;

	if (node < 0 || node >= LONG_BIT)
		return;
	mask = 1UL << node;
	mbind(region->addr, region->size, MPOL_PREFERRED, &mask, LONG_BIT + 1, 0);
}

int arena_map(struct rpcrdma_region *region, size_t size, unsigned int flags, int numa_node)
{
	if (size == 0 || size > SSIZE_MAX / 2)
		return fail(-EINVAL, "cannot allocate a region of %zu bytes", size);
	if (!(flags & ARENA_HUGE) || !map_hugepages(region, size)) {
		const int status = map_ordinary_pages(region, size, flags);

		if (status)
			return status;
	}
	if (!(flags & ARENA_SHARED) && region->fd >= 0) {
		close(region->fd);
		region->fd = -1;
	}
	prefer_node(region, numa_node);
	return 0;
}

void region_release(struct rpcrdma_region *region)
{
	if (!region->addr)
		return;
	if (region->page_size) {
		/* An shm server may still map it; that must not keep the pages. */
		if (region->fd >= 0)
			madvise(region->addr, region->size, MADV_REMOVE);
		munmap(region->addr, region->size);
	}
	if (region->fd >= 0)
		close(region->fd);
	region->addr = NULL;
}

void *rpcrdma_region_addr(const struct rpcrdma_region *region)
{
	return region->addr;
}

size_t rpcrdma_region_page_size(const struct rpcrdma_region *region)
{
	return region->page_size;
}
