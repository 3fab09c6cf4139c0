/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * Stands between rdma-core and the kernel, by defining the few libc functions through which it
 * finds and drives a device. Calls that are not about RDMA go straight to the real kernel.
 *
 * The uverbs device is a memfd. It refuses ioctls, so libibverbs falls back to write() commands,
 * and its doorbell pages map as plain memory. Every other file is an eventfd that is readable while
 * it has events queued, so poll() and O_NONBLOCK need no help.
 */
#include <errno.h>
#include <fcntl.h>
#include <linux/netlink.h>
#include <poll.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>
#include <sys/eventfd.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/sysmacros.h>
#include <unistd.h>

#include "kernel.h"

#define UVERBS_PATH "/dev/infiniband/uverbs0"
#define CM_PATH "/dev/infiniband/rdma_cm"

enum {
	FD_LIMIT = 16384,
	DOORBELL_PAGES = 4096,
};

struct event {
	struct list node;
	struct event_source *source;
	size_t size;
	uint8_t bytes[];
};

static struct {
	_Atomic enum file_kind kind; /* read without the lock */
	struct list events;
} files[FD_LIMIT];

__attribute__((constructor)) static void show_device(void)
{
	setenv("SYSFS_PATH", RIG_SYSFS, 1);
}

static enum file_kind kind_of(int fd)
{
	return fd >= 0 && fd < FD_LIMIT ? files[fd].kind : FILE_NONE;
}

int file_create(enum file_kind kind)
{
	const bool device = kind == FILE_UVERBS;
	const int fd = device ? memfd_create("uverbs0", MFD_CLOEXEC) : eventfd(0, EFD_CLOEXEC);

	if (fd < 0 || fd >= FD_LIMIT ||
	    (device && ftruncate(fd, DOORBELL_PAGES * sysconf(_SC_PAGESIZE))))
		rig_abort("out of file descriptors");
	list_init(&files[fd].events);
	files[fd].kind = kind;
	return fd;
}

void event_post(struct event_source *source, const void *bytes, size_t size)
{
	const uint64_t one = 1;
	struct event *event;

	if (kind_of(source->fd) == FILE_NONE)
		rig_abort("an event channel was closed before the objects that use it");
	event = rig_alloc(sizeof(*event) + size);
	event->source = source;
	event->size = size;
	memcpy(event->bytes, bytes, size);
	list_append(&files[source->fd].events, &event->node);
	syscall(SYS_write, source->fd, &one, sizeof(one));
}

static void event_remove(int fd, struct event *event)
{
	uint64_t count;

	list_unlink(&event->node);
	free(event);
	if (list_empty(&files[fd].events))
		syscall(SYS_read, fd, &count, sizeof(count));
}

ssize_t event_take(int fd, void *bytes, size_t size)
{
	struct event *event;

	while (list_empty(&files[fd].events)) {
		if (fcntl(fd, F_GETFL) & O_NONBLOCK)
			return -EAGAIN;
		pthread_mutex_unlock(&kernel_lock);
		poll(&(struct pollfd){.fd = fd, .events = POLLIN}, 1, -1);
		pthread_mutex_lock(&kernel_lock);
	}
	event = CONTAINER_OF(files[fd].events.next, struct event, node);
	size = MIN(size, event->size);
	memcpy(bytes, event->bytes, size);
	event->source->delivered++;
	event_remove(fd, event);
	return (ssize_t)size;
}

/* @source NULL: everybody's. */
static void drop_events(int fd, const struct event_source *source)
{
	list_for_each(node, &files[fd].events) {
		struct event *event = CONTAINER_OF(node, struct event, node);

		if (!source || event->source == source)
			event_remove(fd, event);
	}
}

uint32_t event_cancel(struct event_source *source)
{
	if (kind_of(source->fd) != FILE_NONE)
		drop_events(source->fd, source);
	return source->delivered;
}

static ssize_t unlock_with(ssize_t result)
{
	pthread_mutex_unlock(&kernel_lock);
	if (result >= 0)
		return result;
	errno = (int)-result;
	return -1;
}

static int describe_device(struct stat *status)
{
	*status = (struct stat){.st_mode = S_IFCHR | 0666, .st_rdev = makedev(231, 192)};
	return 0;
}

/* The labels keep libc's headers from renaming or wrapping these. */
#define REPLACES(name) __asm__(#name) __attribute__((used, visibility("default")))

int rig_socket(int domain, int type, int protocol) REPLACES(socket);
int rig_stat(const char *path, struct stat *status) REPLACES(stat);
int rig_fstat(int fd, struct stat *status) REPLACES(fstat);
int rig_open(const char *path, int flags, ...) REPLACES(open);
ssize_t rig_read(int fd, void *bytes, size_t size) REPLACES(read);
ssize_t rig_write(int fd, const void *bytes, size_t size) REPLACES(write);
int rig_close(int fd) REPLACES(close);

/* A host that has RDMA would otherwise answer discovery with its own devices. */
int rig_socket(int domain, int type, int protocol)
{
	if (domain == AF_NETLINK && protocol == NETLINK_RDMA) {
		errno = EPROTONOSUPPORT;
		return -1;
	}
	return (int)syscall(SYS_socket, domain, type, protocol);
}

int rig_stat(const char *path, struct stat *status)
{
	if (!strcmp(path, UVERBS_PATH))
		return describe_device(status);
	return fstatat(AT_FDCWD, path, status, 0);
}

int rig_fstat(int fd, struct stat *status)
{
	if (kind_of(fd) != FILE_NONE)
		return describe_device(status);
	return fstatat(fd, "", status, AT_EMPTY_PATH);
}

int rig_open(const char *path, int flags, ...)
{
	mode_t mode = 0;
	va_list args;

	if (!strcmp(path, UVERBS_PATH))
		return file_create(FILE_UVERBS);
	if (!strcmp(path, CM_PATH))
		return file_create(FILE_CM);
	va_start(args, flags);
	if (flags & O_CREAT || (flags & O_TMPFILE) == O_TMPFILE)
		mode = va_arg(args, mode_t);
	va_end(args);
	return openat(AT_FDCWD, path, flags, mode);
}

ssize_t rig_read(int fd, void *bytes, size_t size)
{
	if (kind_of(fd) != FILE_EVENTS)
		return syscall(SYS_read, fd, bytes, size);
	pthread_mutex_lock(&kernel_lock);
	return unlock_with(event_take(fd, bytes, size));
}

ssize_t rig_write(int fd, const void *bytes, size_t size)
{
	const enum file_kind kind = kind_of(fd);
	int status;

	if (kind != FILE_UVERBS && kind != FILE_CM)
		return syscall(SYS_write, fd, bytes, size);
	pthread_mutex_lock(&kernel_lock);
	status = kind == FILE_UVERBS ? uverbs_command(fd, bytes) : cm_command(fd, bytes);
	return unlock_with(status ? status : (ssize_t)size);
}

int rig_close(int fd)
{
	if (kind_of(fd) != FILE_NONE) {
		pthread_mutex_lock(&kernel_lock);
		drop_events(fd, NULL);
		files[fd].kind = FILE_NONE;
		pthread_mutex_unlock(&kernel_lock);
	}
	return (int)syscall(SYS_close, fd);
}
