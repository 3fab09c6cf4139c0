/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * The poll pass. It posts what was queued since the last one, does any chores that are due, handles
 * one burst of completions from each port, and posts what those gave rise to: one doorbell for each
 * connection with something to send.
 */
#include "core/endpoint.h"
#include "core/queue.h"

enum {
	/* Below one event a microsecond, a clock read per event costs about 1%. */
	RATE_WINDOWS_PER_MS = 4,
	FINE_CLOCK_RECORDS_PER_MS = 1000,
	ANCHOR_MS = 1000,
};

void task_at(struct rpcrdma_queue *queue, struct task *task, uint64_t due)
{
	if (!list_linked(&task->node))
		list_append(&queue->timers, &task->node);
	else if (task->due <= due)
		return;
	task->due = due;
	queue->next_due = MIN(queue->next_due, due);
	queue->next_chore = MIN(queue->next_chore, due);
}

/* A task may cancel others or set itself again; that run is left for a later pass. */
static unsigned int run_tasks(struct list *list)
{
	unsigned int count = 0;
	struct list batch;

	for (list_take(&batch, list); !list_empty(&batch); count++) {
		struct task *task = CONTAINER_OF(list_pop(&batch), struct task, node);

		task->run(task);
	}
	return count;
}

/* There are only one or two timers for each client, so a list is enough. */
static void run_timers(struct rpcrdma_queue *queue)
{
	struct list expired;

	list_init(&expired);
	queue->next_due = UINT64_MAX;
	list_for_each(node, &queue->timers) {
		const struct task *task = CONTAINER_OF(node, struct task, node);

		if (task->due > queue->trace.now) {
			queue->next_due = MIN(queue->next_due, task->due);
			continue;
		}
		list_unlink(node);
		list_append(&expired, node);
	}
	run_tasks(&expired);
}

static uint64_t records_written(const struct rpcrdma_queue *queue)
{
	return atomic_load_explicit(queue->trace.data.head, memory_order_relaxed);
}

/* Chooses how often to read the clock, from the rate of events since the last choice. */
static void close_rate_window(struct rpcrdma_queue *queue, uint64_t last_pass_ticks)
{
	const uint64_t ticks_per_ms = queue->engine->ticks_per_ms;
	const uint64_t records = records_written(queue) - queue->window_first_record;
	const uint64_t elapsed = queue->trace.now - queue->window_start;

	if (!queue->fine_clock && queue->was_busy && last_pass_ticks > ticks_per_ms)
		trace_rare(&queue->trace, TRACE_SLOW_PASS, 0, 0, 0,
			   (uint32_t)MIN(last_pass_ticks * 1000 / ticks_per_ms, UINT32_MAX),
			   (uint32_t)(records_written(queue) - queue->pass_first_record), 0);
	if (queue->trace.now >= queue->next_anchor) {
		trace_anchor(&queue->trace);
		queue->next_anchor = queue_after_ms(queue, ANCHOR_MS);
	}
	queue->fine_clock = records * (ticks_per_ms / FINE_CLOCK_RECORDS_PER_MS) < elapsed;
	queue->window_start = queue->trace.now;
	queue->window_first_record += records;
}

static NOINLINE unsigned int do_chores(struct rpcrdma_queue *queue, uint64_t last_pass_ticks)
{
	const uint64_t window = queue->engine->ticks_per_ms / RATE_WINDOWS_PER_MS;
	unsigned int work = 0;

	if (queue->trace.now - queue->window_start >= window)
		close_rate_window(queue, last_pass_ticks);
	if (queue->trace.now >= queue->next_due) {
		run_timers(queue);
		work++;
	}
	queue->next_chore = MIN(queue->next_due, queue->window_start + window);
	return work;
}

/* Stalled tasks go in their order of waiting, so the oldest has first claim on a pool. */
static NOINLINE unsigned int run_waiting_tasks(struct rpcrdma_queue *queue)
{
	unsigned int work = run_tasks(&queue->soon);

	if (queue->freed) {
		queue->freed = false;
		queue->pools_claimed = 0;
		work += run_tasks(&queue->stalled);
	}
	return work;
}

static ALWAYS_INLINE bool has_waiting_tasks(const struct rpcrdma_queue *queue)
{
	return !list_empty(&queue->soon) || (!list_empty(&queue->stalled) && queue->freed);
}

static NOINLINE unsigned int flush(struct rpcrdma_queue *queue)
{
	unsigned int posted = 0;

	list_for_each(node, &queue->dirty)
		posted += endpoint_flush(CONTAINER_OF(node, struct endpoint, dirty_node));
	for (const struct queue_port *port = queue->ports; port; port = port->next)
		if (port->ops->end_posts)
			port->ops->end_posts(port->port);
	return posted;
}

unsigned int rpcrdma_queue_poll(struct rpcrdma_queue *queue)
{
	const uint64_t now = queue_read_clock(queue);
	const uint64_t last_pass_ticks = now - queue->pass_start;
	unsigned int work = 0;

	if (unlikely(queue->polling))
		return 0;
	queue->polling = true;
	queue->pass_start = now;
	if (unlikely(!queue_is_mine(queue)))
		atomic_store_explicit(&queue->owner, __builtin_thread_pointer(),
				      memory_order_relaxed);
	if (unlikely(queue->armed))
		queue_disarm(queue);
	if (!list_empty(&queue->dirty))
		work += flush(queue);
	if (unlikely(now >= queue->next_chore))
		work += do_chores(queue, last_pass_ticks);
	if (queue->was_busy) {
		queue->busy_ticks += last_pass_ticks;
		queue->quiet_since = now;
		queue->pass_first_record = records_written(queue);
	}
	if (unlikely(atomic_load_explicit(&queue->mail, memory_order_relaxed) == MAIL_POSTED))
		work += inbox_read(queue);

	for (struct queue_port *port = queue->ports; port; port = port->next)
		work += port_poll(port);

	if (unlikely(has_waiting_tasks(queue)))
		work += run_waiting_tasks(queue);
	if (!list_empty(&queue->dirty))
		work += flush(queue);
	queue->was_busy = work;
	queue->polling = false;
	return work;
}
