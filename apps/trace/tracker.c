/* SPDX-License-Identifier: BSD-3-Clause */
/* The tracker's life, and its send queues. Each is retired in the order it was posted. */
#include "tracker.h"

enum {
	FIRST_ENTRIES = 16,
	MAX_ENTRIES = 1 << 15, /* past this, cids could not be compared */
	MAX_SEARCH = 1024,
};

void tracker_init(struct tracker *tracker, const struct trace_input *input,
		  struct tracker_hooks hooks)
{
	*tracker = (struct tracker){
		.hooks = hooks,
		.sources = g_new0(struct tracked_source, input->sources->len),
		.source_count = input->sources->len,
	};
	map_init(&tracker->calls);
	for (uint32_t i = 0; i < tracker->source_count; i++) {
		map_init(&tracker->sources[i].requests);
		map_init(&tracker->sources[i].send_queues);
	}
}

static void send_queue_free(void *queue)
{
	g_free(((struct send_queue *)queue)->entries);
	g_free(queue);
}

/* @ns NULL: nothing will tell when its Writes were done, so it ends at its Send. */
static void end_push(struct tracker *tracker, struct work_request *entry, const int64_t *ns)
{
	if (!entry->pushing)
		return;
	tracker_end_call(tracker, entry->pushing, ns ? *ns : entry->ns);
	entry->pushing = NULL;
}

static void retire(struct tracker *tracker, struct send_queue *queue, uint64_t end,
		   const int64_t *ns)
{
	for (; queue->head < end; queue->head++)
		end_push(tracker, send_queue_at(queue, queue->head), ns);
	queue->rung = MAX(queue->rung, end);
}

void tracker_finish(struct tracker *tracker)
{
	for (uint32_t i = 0; i < tracker->source_count; i++) {
		size_t at = 0;

		for (struct send_queue *queue;
		     (queue = map_next(&tracker->sources[i].send_queues, &at));)
			for (uint64_t index = queue->head; index < queue->tail; index++)
				end_push(tracker, send_queue_at(queue, index), NULL);
	}
}

void tracker_clear(struct tracker *tracker)
{
	map_clear(&tracker->calls, g_free);
	for (uint32_t i = 0; i < tracker->source_count; i++) {
		map_clear(&tracker->sources[i].requests, g_free);
		map_clear(&tracker->sources[i].send_queues, send_queue_free);
	}
	g_free(tracker->sources);
	while (tracker->free_calls) {
		struct call *call = tracker->free_calls;

		tracker->free_calls = call->next_free;
		g_free(call);
	}
}

static int compare_age(const void *left, const void *right)
{
	const struct call *one = *(struct call *const *)left;
	const struct call *other = *(struct call *const *)right;

	if (one->begin_ns != other->begin_ns)
		return one->begin_ns < other->begin_ns ? -1 : 1;
	return (one->xid > other->xid) - (one->xid < other->xid);
}

GPtrArray *tracker_open_calls(const struct tracker *tracker)
{
	GPtrArray *calls = map_values(&tracker->calls, g_ptr_array_new());

	for (uint32_t i = 0; i < tracker->source_count; i++)
		map_values(&tracker->sources[i].requests, calls);
	g_ptr_array_sort(calls, compare_age);
	return calls;
}

static struct send_queue *find_queue(struct tracked_source *tracked, const struct event *event)
{
	const uint32_t id = event_send_queue(event);
	struct send_queue *queue = tracked->latest;

	if (queue && queue->id == id)
		return queue;
	queue = map_get(&tracked->send_queues, id);
	if (!queue) {
		queue = g_new(struct send_queue, 1);
		*queue = (struct send_queue){event->source, id, .mask = FIRST_ENTRIES - 1,
					     .entries = g_new(struct work_request, FIRST_ENTRIES)};
		map_set(&tracked->send_queues, id, queue);
	}
	return tracked->latest = queue;
}

static void make_room(struct tracker *tracker, struct send_queue *queue)
{
	const struct send_queue old = *queue;

	if (queue->mask + 1 == MAX_ENTRIES) {
		retire(tracker, queue, queue->head + 1, NULL);
		return;
	}
	queue->mask = 2 * old.mask + 1;
	queue->entries = g_new(struct work_request, queue->mask + 1);
	for (uint64_t index = old.head; index < old.tail; index++)
		*send_queue_at(queue, index) = *send_queue_at(&old, index);
	g_free(old.entries);
}

static void post(struct tracker *tracker, struct send_queue *queue, const struct event *event,
		 struct call *pushing)
{
	if (queue->tail - queue->head > queue->mask)
		make_room(tracker, queue);
	*send_queue_at(queue, queue->tail++) = (struct work_request){
		event->ns, event->type, pushing, event->words[WORD_CID], event->words[WORD_XID]};
	tracker->posts += !send_queue_shares(queue, queue->tail - 1);
	/* Of Linux's posts only the signalled ones are followed, and they need no doorbell. */
	if (event->kernel)
		queue->due = queue->rung = queue->tail;
	else if (event->source->work_off)
		retire(tracker, queue, queue->tail, NULL);
}

/* Past the entries from @index on that were posted no later than the event's cid. */
static uint64_t reach(const struct send_queue *queue, uint64_t index, const struct event *event)
{
	while (index < queue->tail &&
	       cid_reaches(event->words[WORD_CID], send_queue_at(queue, index)->cid))
		index++;
	return index;
}

/* Linux's cids name reused contexts, and have no order. */
static uint64_t search(const struct send_queue *queue, const struct event *event)
{
	for (uint64_t index = queue->head; index < MIN(queue->tail, queue->head + MAX_SEARCH);
	     index++)
		if (send_queue_at(queue, index)->cid == event->words[WORD_CID])
			return index + 1;
	return queue->head;
}

/* A device may take a burst in parts, and only the last doorbell tells if it is signalled. */
static void ring(struct tracker *tracker, struct send_queue *queue, const struct event *event)
{
	queue->rung = reach(queue, queue->rung, event);
	tracker->doorbells++;
	if (event_key(event, KEY_SIGNALLED)) {
		queue->due = queue->burst = queue->rung;
	} else if (queue->rung == queue->tail) {
		for (queue->burst = MAX(queue->burst, queue->head); queue->burst < queue->rung;
		     queue->burst++)
			end_push(tracker, send_queue_at(queue, queue->burst), NULL);
	}
}

static void complete(struct tracker *tracker, struct send_queue *queue, const struct event *event)
{
	const uint64_t end =
		event->kernel ? search(queue, event) : reach(queue, queue->head, event);
	const struct work_request *last = send_queue_at(queue, end - 1);

	if (end > queue->head && last->cid == event->words[WORD_CID] && tracker->hooks.completed)
		tracker->hooks.completed(tracker->hooks.context, (uint64_t)(event->ns - last->ns));
	retire(tracker, queue, end, &event->ns);
	tracker->completions++;
}

void tracker_work(struct tracker *tracker, const struct event *event, struct call *pushing)
{
	struct tracked_source *tracked = &tracker->sources[event->source->index];
	struct send_queue *queue = find_queue(tracked, event);

	if (event->flags & EVENT_POST) {
		post(tracker, queue, event, pushing);
	} else if (event->flags & EVENT_DOORBELL) {
		ring(tracker, queue, event);
	} else if (event->flags & EVENT_COMPLETION) {
		complete(tracker, queue, event);
	} else {
		retire(tracker, queue, queue->tail, &event->ns);
		map_set(&tracked->send_queues, queue->id, NULL);
		tracked->latest = NULL;
		send_queue_free(queue);
	}
}
