/* SPDX-License-Identifier: BSD-3-Clause */
/* A heap of streams. The earliest gives all the events that it has before the runner-up's next. */
#include "merge.h"

struct merge_entry {
	int64_t ns;
	size_t rank; /* breaks ties: a file's data ring goes before its rare one */
	struct stream *stream;
};

static bool before(const struct merge_entry *entry, const struct merge_entry *other)
{
	return entry->ns < other->ns || (entry->ns == other->ns && entry->rank < other->rank);
}

/* The earlier child of @at, or NULL. */
static struct merge_entry *first_child(const struct merge *merge, size_t at)
{
	const size_t left = 2 * at + 1;

	if (left >= merge->count)
		return NULL;
	return &merge->heap[left + (left + 1 < merge->count &&
				    before(&merge->heap[left + 1], &merge->heap[left]))];
}

static void sink(struct merge *merge, size_t at)
{
	const struct merge_entry moving = merge->heap[at];

	for (struct merge_entry *child;
	     (child = first_child(merge, at)) && before(child, &moving);) {
		merge->heap[at] = *child;
		at = (size_t)(child - merge->heap);
	}
	merge->heap[at] = moving;
}

static bool refill(struct stream *stream)
{
	stream->next = stream->batch;
	stream->end = stream->batch + stream->fill(stream);
	return stream->next < stream->end;
}

static bool skip_to(struct stream *stream, int64_t ns)
{
	do {
		if (!refill(stream))
			return false;
	} while (stream->end[-1].ns < ns);
	while (stream->next->ns < ns)
		stream->next++;
	return true;
}

static void destroy_stream(void *stream)
{
	((struct stream *)stream)->destroy(stream);
}

void merge_open(struct merge *merge, const struct trace_input *input, const struct timebase *only,
		struct window window)
{
	*merge = (struct merge){g_ptr_array_new_with_free_func(destroy_stream), .window = window};
	for (guint i = 0; i < input->sources->len; i++) {
		struct source *source = input_source(input, i);

		if (only && source->timebase != only)
			continue;
		source->damaged = 0;
		for (int ring = 0; ring < TRACE_RING_COUNT; ring++)
			source->whole_since_ns[ring] = TIME_MIN;
		source->ops->open_streams(source, merge->streams);
	}
	merge->heap = g_new(struct merge_entry, merge->streams->len + 1);
	for (guint i = 0; i < merge->streams->len; i++) {
		struct stream *stream = merge->streams->pdata[i];

		if (skip_to(stream, window.since_ns))
			merge->heap[merge->count++] =
				(struct merge_entry){stream->next->ns, i, stream};
	}
	for (size_t at = merge->count; at-- > 0;)
		sink(merge, at);
}

/* Put off until now, because refilling overwrites the run that was handed out. */
static void requeue_top(struct merge *merge)
{
	struct stream *stream = merge->heap[0].stream;

	if (stream->next < stream->end || refill(stream))
		merge->heap[0].ns = stream->next->ns;
	else
		merge->heap[0] = merge->heap[--merge->count];
	sink(merge, 0);
}

bool merge_next(struct merge *merge, struct run *run)
{
	const struct merge_entry *top = merge->heap;
	const struct merge_entry *second;
	int64_t limit = merge->window.until_ns;
	struct event *end;

	if (merge->started && merge->count)
		requeue_top(merge);
	merge->started = true;
	if (!merge->count || top->ns > limit)
		return false;
	second = first_child(merge, 0);
	if (second)
		limit = MIN(limit, second->ns - (second->rank < top->rank));
	for (end = top->stream->next + 1; end < top->stream->end && end->ns <= limit; end++)
		continue;
	*run = (struct run){top->stream->next, end};
	top->stream->next = end;
	return true;
}

void merge_close(struct merge *merge)
{
	g_ptr_array_unref(merge->streams);
	g_free(merge->heap);
}
