/* SPDX-License-Identifier: BSD-3-Clause */
/* A trace file is a shared mapping, so what was stored in it outlives the process. */
#include "trace/file.h"

#include <fcntl.h>
#include <sched.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/error.h"

enum {
	SCHEMA_OFFSET = 1024,
	RINGS_OFFSET = SCHEMA_OFFSET + TRACE_SCHEMA_MAX,
	BOOT_ID_LENGTH = 36,
};

void trace_file_anchor(const struct trace_file *file)
{
	struct trace_header *header = file->header;
	const uint64_t hz = clock_hz();
	const uint64_t wall_ns = clock_ns(CLOCK_REALTIME);
	const uint64_t ticks = clock_ticks();
	const uint64_t uptime_ns = (uint64_t)((unsigned __int128)ticks * 1000000000 / hz);

	atomic_store_explicit(&header->epoch_ns, (int64_t)(wall_ns - uptime_ns),
			      memory_order_relaxed);
	atomic_store_explicit(&header->anchor_ticks, ticks, memory_order_relaxed);
	header->cpu = (uint32_t)sched_getcpu();
}

void trace_file_describe(const struct trace_file *file, const struct trace_schema *schema)
{
	struct trace_header *header = file->header;
	const uint32_t known = MIN(atomic_load(&header->schema_length), schema->length);

	memcpy((char *)header + SCHEMA_OFFSET + known, schema->text + known,
	       schema->length - known);
	atomic_store(&header->schema_length, schema->length);
}

/* Left empty where /proc is not mounted: the file is then merged by its wall clock. */
static void read_boot_id(struct trace_header *header)
{
	const int fd = open("/proc/sys/kernel/random/boot_id", O_RDONLY | O_CLOEXEC);

	if (fd < 0)
		return;
	if (read(fd, header->boot_id, BOOT_ID_LENGTH) != BOOT_ID_LENGTH)
		memset(header->boot_id, 0, sizeof(header->boot_id));
	close(fd);
}

static void write_header(const struct trace_file *file, const struct trace_file_options *options)
{
	struct trace_header *header = file->header;
	uint64_t offset = RINGS_OFFSET;

	header->version = TRACE_VERSION;
	header->schema_offset = SCHEMA_OFFSET;
	header->pid = (uint32_t)getpid();
	header->queue_id = options->queue_id;
	header->engine_id = options->engine_id;
	header->ticks_per_second = clock_hz();
	read_boot_id(header);
	gethostname(header->host, sizeof(header->host) - 1);
	snprintf(header->program, sizeof(header->program), "%s", program_invocation_short_name);
	/* The rare ring comes first, so that it survives a copy that is cut short. */
	for (int ring = TRACE_RING_COUNT; ring-- > 0;) {
		header->rings[ring].offset = offset;
		header->rings[ring].capacity = options->records[ring];
		offset += options->records[ring] * sizeof(struct trace_record);
	}
	trace_file_anchor(file);
	trace_file_describe(file, options->schema);
	atomic_signal_fence(memory_order_release);
	memcpy(header->magic, TRACE_MAGIC, sizeof(header->magic));
}

/* Reserves every block now: a store to a page that cannot be backed would raise SIGBUS. */
static int map(struct trace_file *file, int fd)
{
	struct rlimit limit;
	int status;

	/* Going past this limit raises SIGXFSZ. */
	if (!getrlimit(RLIMIT_FSIZE, &limit) && file->size > limit.rlim_cur)
		return -EFBIG;
	do
		status = -posix_fallocate(fd, 0, (off_t)file->size);
	while (status == -EINTR);
	if (status)
		return status;
	/* Tells readers that the writer lives. The mapping holds the lock once @fd is closed. */
	flock(fd, LOCK_EX | LOCK_NB);
	file->header =
		mmap(NULL, file->size, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_POPULATE, fd, 0);
	return file->header == MAP_FAILED ? negative_errno() : 0;
}

static int create_mapped(struct trace_file *file)
{
	const int fd = mkostemps(file->path, (int)strlen(TRACE_SUFFIX), O_CLOEXEC);
	int status;

	if (fd < 0)
		return negative_errno();
	status = map(file, fd);
	close(fd);
	if (status)
		unlink(file->path);
	return status;
}

int trace_file_create(struct trace_file *file, const struct trace_file_options *options)
{
	int status;

	file->size = RINGS_OFFSET;
	for (int ring = 0; ring < TRACE_RING_COUNT; ring++)
		file->size += options->records[ring] * sizeof(struct trace_record);
	if (asprintf(&file->path, "%s/%.32s-%d-q%u-XXXXXX" TRACE_SUFFIX, options->directory,
		     program_invocation_short_name, getpid(), options->queue_id) < 0)
		return fail(-ENOMEM, "out of memory for a trace file's name");
	status = create_mapped(file);
	if (status) {
		free(file->path);
		return fail(status,
			    "cannot make a trace file of %zu KiB in %.160s: %s; give another trace "
			    "directory or fewer trace records",
			    file->size / KIB, options->directory, strerror(-status));
	}
	write_header(file, options);
	return 0;
}

void trace_file_close(const struct trace_file *file, bool remove)
{
	trace_file_anchor(file);
	atomic_store(&file->header->closed, 1);
	munmap(file->header, file->size);
	if (remove)
		unlink(file->path);
	free(file->path);
}
