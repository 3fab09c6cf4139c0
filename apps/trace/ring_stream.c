/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * Turns a ring's records into events. Records have no checksum, so damage shows only as an unknown
 * event or as a time that does not fit between its neighbours'.
 */
#include <string.h>

#include "ring.h"

enum {
	/* A thread that changes cores may see its clock step back a little. */
	SLACK_NS = 1000000,
};

/* About nine years. */
#define MAX_AGE_NS (INT64_C(1) << 58)

struct ring_stream {
	struct stream stream;
	struct ring_file *file;
	enum trace_ring_kind kind;
	uint64_t at;
	int64_t last_ns;
	bool after_gap;
	struct trace_record records[STREAM_BATCH + 1]; /* with one to look ahead */
};

/* Reads the records from stream->at on, as far as they lie together; 0 if they were cut off. */
static size_t read_records(struct ring_stream *stream, const struct ring *ring)
{
	const uint64_t slot = stream->at & (ring->capacity - 1);
	size_t count = MIN(ring->head - stream->at, G_N_ELEMENTS(stream->records));

	if (ring->copy) {
		memcpy(stream->records, &ring->copy[stream->at - ring->copy_first],
		       count * sizeof(*ring->copy));
		return count;
	}
	count = MIN(count, ring->capacity - slot);
	return source_read(&stream->file->source, stream->records, count * sizeof(*ring->copy),
			   ring->offset + slot * sizeof(*ring->copy)) /
	       sizeof(*ring->copy);
}

static bool plausible(const struct timebase *timebase, const struct trace_record *record)
{
	const __int128 elapsed = timebase_elapsed(timebase, record->ticks);

	return record->ticks && ABS(elapsed) < MAX_AGE_NS;
}

/* Judges a record whose time is far from the last one's. @next may be NULL. */
static bool believe_jump(const struct ring_stream *stream, const struct trace_record *record,
			 const struct trace_record *next)
{
	const struct timebase *timebase = stream->file->source.timebase;
	const int64_t ns = timebase_ns(timebase, record->ticks);
	int64_t next_ns;

	if (!plausible(timebase, record) || ns < stream->last_ns - SLACK_NS)
		return false;
	if (!next || !plausible(timebase, next))
		return true;
	next_ns = timebase_ns(timebase, next->ticks);
	return next_ns >= ns - SLACK_NS || next_ns < stream->last_ns;
}

/* Decodes @count of the @available records that have been read. */
static size_t decode(struct ring_stream *stream, size_t count, size_t available)
{
	struct source *source = &stream->file->source;
	const struct timebase timebase = *source->timebase;
	const uint16_t flags = stream->kind == TRACE_RING_RARE ? EVENT_RARE : 0;
	struct event *event = stream->stream.batch;
	uint64_t ticks = 0;
	int64_t ns = TIME_MAX;

	for (size_t i = 0; i < count; i++) {
		const struct trace_record *record = &stream->records[i];
		const struct event_type *type = stream->file->types[record->tag & UINT8_MAX];

		if (record->ticks != ticks) {
			ticks = record->ticks;
			ns = timebase_ns(&timebase, ticks);
		}
		if (G_UNLIKELY(!type || ((uint64_t)(ns - stream->last_ns) > SLACK_NS &&
					 !believe_jump(stream, record,
						       i + 1 < available ? record + 1 : NULL)))) {
			source->damaged++;
			stream->after_gap = true;
			continue;
		}
		stream->last_ns = MAX(stream->last_ns, ns);
		if (G_UNLIKELY(stream->after_gap)) {
			stream->after_gap = false;
			source->whole_since_ns[stream->kind] = stream->last_ns;
		}
		event->ns = stream->last_ns;
		event->type = type;
		memcpy(event->words, (const char *)record + offsetof(struct trace_record, cid),
		       sizeof(event->words));
		event->conn = record->tag >> 8;
		event->flags = type->flags | flags;
		event->step = type->step;
		event++;
	}
	return (size_t)(event - stream->stream.batch);
}

static size_t fill(struct stream *base)
{
	struct ring_stream *stream = (struct ring_stream *)base;
	const struct ring *ring = &stream->file->rings[stream->kind];
	size_t events = 0;

	while (!events && stream->at < ring->head) {
		const size_t available = read_records(stream, ring);
		const size_t count = MIN(available, STREAM_BATCH);

		events = decode(stream, count, available);
		stream->at += count;
		if (!count) {
			stream->at = (stream->at | (ring->capacity - 1)) + 1;
			stream->after_gap = true;
		}
	}
	if (!events && stream->after_gap)
		stream->file->source.whole_since_ns[stream->kind] = INT64_MAX;
	return events;
}

static void destroy(struct stream *stream)
{
	g_free(stream);
}

void ring_open_streams(struct source *source, GPtrArray *streams)
{
	struct ring_file *file = (struct ring_file *)source;

	for (enum trace_ring_kind kind = 0; kind < TRACE_RING_COUNT; kind++) {
		const struct ring *ring = &file->rings[kind];
		struct ring_stream *stream;

		if (ring->first == ring->head)
			continue;
		stream = g_new(struct ring_stream, 1);
		stream->stream.fill = fill;
		stream->stream.destroy = destroy;
		stream->file = file;
		stream->kind = kind;
		stream->at = ring->first;
		stream->last_ns = TIME_MIN;
		stream->after_gap = ring->first > 0;
		for (size_t i = 0; i < STREAM_BATCH; i++)
			stream->stream.batch[i] =
				(struct event){.source = source, .cq = source->queue_id};
		g_ptr_array_add(streams, stream);
	}
}
