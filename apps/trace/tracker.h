/* SPDX-License-Identifier: BSD-3-Clause */
/* Pairs calls with their replies, and posts with their completions. It keeps only what is open. */
#pragma once

#include "map.h"
#include "merge.h"

enum side {
	SIDE_CLIENT,
	SIDE_SERVER,
	SIDE_COUNT,
};

/* In the order that a call passes through them. */
enum stage {
	STAGE_WAIT,
	STAGE_WIRE,
	STAGE_SERVER, /* the part of the wire stage that the server's own trace accounts for */
	STAGE_INVALIDATE,
	STAGE_PULL,
	STAGE_HANDLER,
	STAGE_REPLY_WAIT,
	STAGE_PUSH,
	STAGE_COUNT,
};

extern const char *const side_names[SIDE_COUNT];
extern const char *const stage_names[STAGE_COUNT];

/* One end's view of a call. */
struct call {
	const struct source *source;
	int64_t begin_ns;
	int64_t stage_ns;    /* when its stage began; at its end, when it ended */
	int64_t sent_ns;     /* the call's latest Send; at a server, its arrival */
	int64_t answered_ns; /* the reply's arrival; at a server, its Send */
	int64_t server_begin_ns;
	int64_t server_end_ns;
	uint64_t link;	    /* shared with the other end's view, or 0 */
	uint64_t procedure; /* see procedure_name() */
	const char *cause;  /* of its wait: interned */
	uint32_t xid;
	uint32_t conn;
	int32_t status;
	uint8_t side;
	uint8_t stage;
	uint8_t visited; /* a bit for each stage */
	bool named;	 /* its procedure is known */
	bool answered;
	bool untimed; /* it ended as it began: refused, or cancelled before it was sent */
	uint64_t durations[STAGE_COUNT]; /* of the stages it has visited */
	struct call *next_free;
};

struct work_request {
	int64_t ns;
	const struct event_type *type;
	struct call *pushing; /* a reply whose RDMA Writes are done when this is */
	uint32_t cid;
	uint32_t xid;
};

/* Entries [head, tail) are open. Those before @rung reached the device; before @due, signalled. */
struct send_queue {
	const struct source *source;
	uint32_t id;
	uint64_t head;
	uint64_t due;
	uint64_t burst; /* where the burst that is being handed over began */
	uint64_t rung;
	uint64_t tail;
	uint64_t mask;
	struct work_request *entries;
};

/* Only @ended is required. */
struct tracker_hooks {
	void (*ended)(void *context, const struct call *call);
	void (*stalled)(void *context, const struct call *call, uint64_t ns);
	void (*completed)(void *context, uint64_t ns);
	void *context;
};

struct tracked_source {
	struct map requests;
	struct map send_queues;
	struct send_queue *latest;
};

struct tracker {
	struct tracker_hooks hooks;
	struct map calls; /* every client's, so that a server's request can find its call */
	size_t displaced; /* of those, how many found their XID taken by another source's */
	struct tracked_source *sources;
	uint32_t source_count;
	struct call *free_calls;
	uint64_t links;
	uint64_t unpaired; /* calls that began before the trace does */
	uint64_t posts;
	uint64_t doorbells;
	uint64_t completions;
};

void tracker_init(struct tracker *tracker, const struct trace_input *input,
		  struct tracker_hooks hooks);
/* Ends the replies that await only a completion. Open calls stay. */
void tracker_finish(struct tracker *tracker);
void tracker_clear(struct tracker *tracker);

/* The calls that are open, the oldest first. */
GPtrArray *tracker_open_calls(const struct tracker *tracker);

/* Returns a reply whose RDMA Writes have yet to complete, or NULL. */
struct call *tracker_step(struct tracker *tracker, const struct event *event);
void tracker_work(struct tracker *tracker, const struct event *event, struct call *pushing);
void tracker_end_call(struct tracker *tracker, struct call *call, int64_t ns);

static inline void tracker_feed(struct tracker *tracker, const struct event *event)
{
	struct call *pushing = event->step ? tracker_step(tracker, event) : NULL;

	if (event->flags & EVENT_WORK)
		tracker_work(tracker, event, pushing);
}

static inline struct work_request *send_queue_at(const struct send_queue *queue, uint64_t index)
{
	return &queue->entries[index & queue->mask];
}

/* Whether the entry went in the same Send as the one before, as small messages may on shm. */
static inline bool send_queue_shares(const struct send_queue *queue, uint64_t index)
{
	return index > queue->head &&
	       send_queue_at(queue, index)->cid == send_queue_at(queue, index - 1)->cid;
}

/* Whether its end would be in the trace, had it come. */
static inline bool call_surely_open(const struct call *call)
{
	return !call->source->calls_off &&
	       call->stage_ns >= call->source->whole_since_ns[TRACE_RING_DATA];
}

/* Such as "nfsv3 READ" or "536871100.1.2". For g_free(). */
char *procedure_name(const struct call *call);
