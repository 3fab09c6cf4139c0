/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * Opens a trace file, trusting nothing in it.
 *
 * A live ring is copied at once, and the head is read again afterwards: records that the writer may
 * have reached meanwhile are dropped, so none is torn. Any other ring is read a batch at a time.
 */
#include "ring.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdatomic.h>
#include <string.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <unistd.h>

#include "schema.h"
#include "text.h"
#include "trace/globs.h"

enum {
	MAX_SCHEMA_BYTES = 1024 * 1024,
	COPY_TRIES = 8,
	MIN_TICKS_PER_SECOND = 1000000,
};

#define MAX_TICKS_PER_SECOND UINT64_C(100000000000)
#define MAX_CAPACITY (UINT64_C(1) << 32)
#define MAX_HEAD (UINT64_C(1) << 62)

static void destroy(struct source *source)
{
	struct ring_file *file = (struct ring_file *)source;

	if (file->mapped)
		munmap((void *)file->mapped, sizeof(*file->mapped));
	for (int i = 0; i < TRACE_MAX_EVENTS; i++)
		event_type_free(file->types[i]);
	for (int i = 0; i < TRACE_RING_COUNT; i++)
		g_free(file->rings[i].copy);
	g_aligned_free(file);
}

static const struct source_ops ring_ops = {ring_open_streams, destroy,
					   "records with an unknown event or an impossible time"};

static bool read_header(struct trace_input *input, const struct source *file,
			struct trace_header *header)
{
	const size_t length = source_read(file, header, sizeof(*header), 0);
	const bool has_version = length >= offsetof(struct trace_header, schema_offset);

	if (has_version && header->version == GUINT32_SWAP_LE_BE(TRACE_VERSION))
		input_fault(input, file->path,
			    "written on a host of the other byte order: decode it on such a host");
	else if (has_version && header->version > TRACE_VERSION)
		input_fault(input, file->path,
			    "format version %u is newer than this program's %d: use a later "
			    "rpcrdma-trace",
			    header->version, TRACE_VERSION);
	else if (length < sizeof(*header))
		input_fault(input, file->path, "truncated inside its header, at %zu bytes", length);
	else
		return true;
	return false;
}

static bool add_type(struct ring_file *file, const char *line)
{
	char *rest;
	const guint64 id = g_ascii_strtoull(line, &rest, 10);

	if (rest == line || *rest != ' ' || id >= TRACE_MAX_EVENTS || file->types[id])
		return false;
	file->types[id] = event_type_parse(rest + 1);
	return file->types[id];
}

/* Reads the lines that @header has and the file's types do not. */
static void read_schema(struct trace_input *input, struct ring_file *file,
			const struct trace_header *header)
{
	const uint32_t length = MIN(atomic_load(&header->schema_length), MAX_SCHEMA_BYTES);
	const size_t wanted = length - MIN(length, file->schema_read);
	char *text = g_malloc(wanted + 1);
	const size_t got = source_read(&file->source, text, wanted,
				       (uint64_t)file->header.schema_offset + file->schema_read);
	uint32_t bad = 0;
	char *line = text;

	for (char *end; (end = memchr(line, '\n', got - (size_t)(line - text))); line = end + 1) {
		*end = '\0';
		bad += !add_type(file, line);
	}
	bad += got == wanted && line != text + got;
	if (bad)
		input_fault(input, file->source.path,
			    "damaged: %u lines of its schema are unreadable", bad);
	file->schema_read += (uint32_t)wanted;
	g_free(text);
}

static void locate_rings(struct trace_input *input, struct ring_file *file)
{
	static const char *const names[TRACE_RING_COUNT] = {"data", "rare"};
	const uint64_t size = (uint64_t)file->source.info.st_size;
	uint64_t whole_size = 0;

	for (int i = 0; i < TRACE_RING_COUNT; i++) {
		const struct trace_ring_header *header = &file->header.rings[i];
		struct ring *ring = &file->rings[i];

		if (__builtin_popcountll(header->capacity) != 1 ||
		    header->capacity > MAX_CAPACITY ||
		    header->offset > MAX_CAPACITY * sizeof(struct trace_record) ||
		    header->head > MAX_HEAD) {
			input_fault(input, file->source.path,
				    "damaged: its header does not locate the ring of %s events",
				    names[i]);
			continue;
		}
		ring->offset = header->offset;
		ring->capacity = header->capacity;
		ring->slots = MIN(ring->capacity,
				  (size - MIN(size, ring->offset)) / sizeof(struct trace_record));
		whole_size = MAX(whole_size,
				 ring->offset + ring->capacity * sizeof(struct trace_record));
	}
	if (size < whole_size)
		input_fault(input, file->source.path,
			    "truncated: it has %" PRIu64 " of %" PRIu64 " bytes", size, whole_size);
}

/* The oldest record that is whole while the head is at @head. */
static uint64_t oldest(const struct ring *ring, uint64_t head)
{
	return head >= ring->capacity ? head - ring->capacity + 1 : 0;
}

static void copy_records(const struct source *source, struct ring *ring)
{
	for (uint64_t at = ring->first, count; at < ring->head; at += count) {
		const uint64_t slot = at & (ring->capacity - 1);

		count = MIN(ring->head - at, ring->capacity - slot);
		source_read(source, &ring->copy[at - ring->first], count * sizeof(*ring->copy),
			    ring->offset + slot * sizeof(*ring->copy));
	}
	ring->copy_first = ring->first;
}

/* Tries again if the writer overtook most of the copy, as when this process was preempted. */
static void copy_live(const struct source *source, struct ring *ring, const _Atomic uint64_t *head)
{
	const uint64_t unread = ring->head;

	if (!ring->copy)
		ring->copy = g_new0(struct trace_record, ring->capacity);
	for (int tries = 0; tries < COPY_TRIES; tries++) {
		ring->head = MAX(unread, atomic_load(head));
		ring->first = MAX(unread, oldest(ring, ring->head));
		copy_records(source, ring);
		atomic_thread_fence(memory_order_acquire);
		ring->first = CLAMP(oldest(ring, atomic_load(head)), ring->first, ring->head);
		if (ring->first - ring->copy_first <= ring->capacity / 2)
			break;
	}
}

static void take_records(struct ring_file *file)
{
	for (int i = 0; i < TRACE_RING_COUNT; i++) {
		struct ring *ring = &file->rings[i];
		const uint64_t unread = ring->head;

		if (!ring->capacity)
			continue;
		if (file->mapped && ring->slots == ring->capacity) {
			copy_live(&file->source, ring, &file->mapped->rings[i].head);
		} else {
			ring->head = file->header.rings[i].head;
			ring->first = MAX(unread, oldest(ring, ring->head));
		}
		file->source.overwritten += ring->first - unread;
		file->source.size += ring->head - ring->first;
	}
}

/* Ask this before reading the header, which is then final if the answer is no. */
static bool has_writer(const struct source *source)
{
	if (flock(source->fd, LOCK_SH | LOCK_NB))
		return errno == EWOULDBLOCK;
	flock(source->fd, LOCK_UN);
	return false;
}

static enum source_state state_of(const struct trace_header *header, bool written)
{
	if (header->closed)
		return SOURCE_CLOSED;
	return written ? SOURCE_LIVE : SOURCE_ABANDONED;
}

static struct timebase read_timebase(struct trace_input *input, const struct ring_file *file)
{
	uint64_t hz = file->header.ticks_per_second;
	const uint64_t ticks = file->header.anchor_ticks;
	__int128 anchor_ns;

	if (hz < MIN_TICKS_PER_SECOND || hz > MAX_TICKS_PER_SECOND) {
		input_fault(input, file->source.path,
			    "damaged: its clock rate is impossible, so ticks are shown as ns");
		hz = NS_PER_S;
	}
	anchor_ns = file->header.epoch_ns + (__int128)ticks * NS_PER_S / hz;
	return (struct timebase){
		.source = &file->source,
		.anchor_ticks = ticks,
		.anchor_ns = time_clamp(anchor_ns),
		.scale = (int64_t)(((__int128)NS_PER_S << TIMEBASE_SHIFT) / hz),
		.wall = true,
	};
}

/* Each process measures the rate for itself, so two of one boot differ a little. */
static bool same_clock(const struct timebase *ours, const struct timebase *other)
{
	const struct ring_file *file = (const struct ring_file *)ours->source;
	const struct ring_file *known = (const struct ring_file *)other->source;

	if (other->source->state == SOURCE_KERNEL ||
	    ABS(ours->scale - other->scale) > ours->scale / 100)
		return false;
	if (!file->header.boot_id[0])
		return file->header.engine_id == known->header.engine_id;
	return !memcmp(file->header.boot_id, known->header.boot_id, sizeof(file->header.boot_id));
}

/* Files of one boot share one conversion, with the latest anchor, and so merge exactly. */
static void join_timebase(struct trace_input *input, struct ring_file *file)
{
	const struct timebase ours = read_timebase(input, file);

	file->source.resolution_ns = (double)ours.scale / (double)(INT64_C(1) << TIMEBASE_SHIFT);
	for (guint i = 0; i < input->timebases->len; i++) {
		struct timebase *known = input->timebases->pdata[i];

		if (!same_clock(&ours, known))
			continue;
		if (ours.anchor_ticks > known->anchor_ticks && !input->following)
			*known = ours;
		file->source.timebase = known;
		return;
	}
	file->source.timebase = input_add_timebase(input, &ours);
}

static void describe_writer(struct ring_file *file)
{
	const struct trace_header *header = &file->header;
	struct source *source = &file->source;

	put_printable(source->host, header->host, sizeof(header->host));
	put_printable(source->process, header->program, sizeof(header->program));
	source->pid = header->pid;
	source->queue_id = header->queue_id;
	source->core = header->cpu;
	for (int i = 0; i < TRACE_MAX_EVENTS; i++) {
		const struct event_type *type = file->types[i];

		if (!type || header->enabled[i])
			continue;
		if (type->step == STEP_CALL_REPLY || type->step == STEP_CALL_DONE ||
		    type->step == STEP_REPLY_POST || type->step == STEP_REQUEST_DROP)
			source->calls_off = true;
		if (type->flags & (EVENT_DOORBELL | EVENT_COMPLETION | EVENT_DISCONNECT))
			source->work_off = true;
	}
}

struct source *ring_open(struct trace_input *input, const struct source *found)
{
	const bool written = has_writer(found);
	struct trace_header header;
	struct ring_file *file;

	if (!read_header(input, found, &header))
		return NULL;
	file = g_aligned_alloc0(1, sizeof(*file), alignof(struct ring_file));
	file->source = *found;
	file->source.ops = &ring_ops;
	file->header = header;
	file->source.state = state_of(&header, written);
	if (file->source.state == SOURCE_LIVE) {
		const void *mapped =
			mmap(NULL, sizeof(header), PROT_READ, MAP_SHARED, found->fd, 0);

		file->mapped = mapped == MAP_FAILED ? NULL : mapped;
		/* It may have grown to its size since it was found. */
		fstat(found->fd, &file->source.info);
	}
	locate_rings(input, file);
	take_records(file);
	read_schema(input, file, file->mapped ? file->mapped : &file->header);
	describe_writer(file);
	join_timebase(input, file);
	return &file->source;
}

void ring_advance(struct trace_input *input, struct source *source)
{
	struct ring_file *file = (struct ring_file *)source;

	if (file->mapped)
		source->state = state_of(file->mapped, has_writer(source));
	take_records(file);
	if (file->mapped) {
		read_schema(input, file, file->mapped);
		source->core = file->mapped->cpu;
	}
}

int ring_select(const struct source *source, const char *globs)
{
	const struct ring_file *file = (const struct ring_file *)source;
	const int fd = open(source->path, O_WRONLY | O_CLOEXEC);
	int named = fd < 0 ? -errno : 0;

	for (int i = 0; named >= 0 && i < TRACE_MAX_EVENTS; i++) {
		const off_t offset = (off_t)offsetof(struct trace_header, enabled) + i;
		bool on;

		if (file->types[i] && trace_globs_name(globs, file->types[i]->name, &on))
			named = pwrite(fd, &on, 1, offset) == 1 ? named + 1 : -errno;
	}
	if (fd >= 0)
		close(fd);
	return named;
}
