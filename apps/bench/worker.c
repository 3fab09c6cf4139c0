/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * The hot loop. A slot's callback submits the same call again, until the phase's budget is spent
 * or taken away; the phase ends when the last call has come back.
 *
 * Reading the clock costs as much as a third of a small call, so only some slots are timed. Those
 * are timed exactly, on every trip, so that no stall goes unseen.
 */
#include "worker.h"

#include <string.h>
#include <sys/param.h>

#define unlikely(condition) __builtin_expect(!!(condition), 0)

enum {
	TIMED_SLOT_STEP = 127,	/* a prime, so that the timed slots fall on different connections */
	ALL_TIMED_SIZE = 16384, /* from here on, the clock's cost is lost in the call's */
	CHORE_MS = 20,
};

/* The warm-up, or the measurement. */
struct phase {
	uint64_t start; /* in ticks, as are the next three */
	uint64_t end;
	uint64_t next_chore;
	double interval; /* between paced calls; 0 if not paced */
	int64_t budget;	 /* at the start */
};

static struct slot *slot_at(const struct worker *worker, uint32_t index)
{
	return (struct slot *)(worker->slots + index * worker->crew->load.workload->slot_size);
}

static void retire(struct slot *slot)
{
	slot->busy = false;
	slot->worker->in_flight--;
}

static bool discard(struct slot *slot)
{
	(void)slot;
	return false;
}

/* From here on no call counts, as done or as failed. */
static void cancel_all(struct worker *worker)
{
	worker->cancelled = true;
	worker->budget = 0;
	for (uint32_t i = 0; i < worker->slot_count; i++) {
		struct slot *slot = slot_at(worker, i);

		slot->check = discard;
		if (slot->busy)
			rpcrdma_call_cancel(slot->client, &slot->call);
	}
}

/* @reason is NULL if the workload has given it already. */
static __attribute__((cold, noinline)) void fail_call(struct slot *slot, const char *reason)
{
	struct worker *worker = slot->worker;
	const char *cause = rpcrdma_client_error(slot->client);

	retire(slot);
	if (worker->cancelled)
		return;
	worker->result.errors++;
	if (crew_fail(worker->crew, EXIT_FAILED) && reason)
		say("%s of %u bytes failed: %s%s%s",
		    worker->crew->load.workload->ops[slot->point->op], slot->point->size, reason,
		    *cause ? "; " : "", cause);
	cancel_all(worker);
}

static inline void submit(struct slot *slot)
{
	if (unlikely(rpcrdma_call_submit(slot->client, &slot->call)))
		fail_call(slot, rpcrdma_last_error());
}

/* Counts a call that has come back. False if it failed. */
static inline bool settle(struct slot *slot, int status)
{
	if (unlikely(status)) {
		fail_call(slot, rpcrdma_call_strerror(status));
		return false;
	}
	if (unlikely(!slot->check(slot))) {
		fail_call(slot, NULL);
		return false;
	}
	slot->completed++;
	return true;
}

/* Spends one call of the budget, or retires the slot. */
static inline bool may_repeat(struct slot *slot)
{
	if (unlikely(slot->worker->budget == 0)) {
		retire(slot);
		return false;
	}
	slot->worker->budget--;
	return true;
}

static void record_latency(struct slot *slot)
{
	const uint64_t now = rpcrdma_ticks();

	histogram_add(&slot->worker->result.latency, now - slot->started);
	slot->started = now;
}

static void renew(struct slot *slot)
{
	if (!slot->renew)
		return;
	slot->renew(slot);
	if (slot->timed)
		slot->started = rpcrdma_ticks();
}

/* For a slot that is neither timed nor renewed. */
static void repeat_plain(struct rpcrdma_call *call, int status)
{
	struct slot *slot = (struct slot *)call;

	if (settle(slot, status) && may_repeat(slot))
		submit(slot);
}

static void repeat(struct rpcrdma_call *call, int status)
{
	struct slot *slot = (struct slot *)call;

	if (!settle(slot, status))
		return;
	if (slot->timed)
		record_latency(slot);
	if (may_repeat(slot)) {
		renew(slot);
		submit(slot);
	}
}

static void queue_up(struct slot *slot)
{
	struct worker *worker = slot->worker;

	slot->next_free = NULL;
	*(worker->first_free ? &worker->last_free->next_free : &worker->first_free) = slot;
	worker->last_free = slot;
}

static void await_turn(struct rpcrdma_call *call, int status)
{
	struct slot *slot = (struct slot *)call;

	if (!settle(slot, status))
		return;
	record_latency(slot);
	retire(slot);
	queue_up(slot);
}

/* Puts the next free slot in flight, timed from @started. */
static void launch(struct worker *worker, uint64_t started)
{
	struct slot *slot = worker->first_free;

	worker->first_free = slot->next_free;
	worker->budget--;
	worker->in_flight++;
	slot->busy = true;
	renew(slot);
	slot->started = started ? started : rpcrdma_ticks();
	submit(slot);
}

/*
 * Launches the calls that are due, and returns how many milliseconds may be slept. A call is timed
 * from when it was due, so a wait for a free slot counts against it.
 */
static int pace(struct worker *worker, const struct phase *phase)
{
	while (worker->budget && worker->first_free) {
		const double serial = (double)(phase->budget - worker->budget + 1);
		const uint64_t due = phase->start + (uint64_t)(serial * phase->interval);
		const uint64_t now = rpcrdma_ticks();

		if (due > now) {
			/* Sleeps overrun, so the last millisecond or two are spent polling. */
			const uint64_t ms = (due - now) / (rpcrdma_ticks_per_second() / 1000);

			return (int)MIN(MAX(ms, 1) - 1, CHORE_MS);
		}
		launch(worker, due);
	}
	return CHORE_MS;
}

static uint64_t ticks_in(uint64_t us)
{
	return (uint64_t)((double)us * (double)rpcrdma_ticks_per_second() / 1e6);
}

static void do_chores(struct worker *worker, struct phase *phase, uint64_t now)
{
	const bool stopped = app_signalled() || worker->crew->status != EXIT_OK;

	if (worker->budget)
		atomic_store_explicit(&worker->progress, (uint64_t)(phase->budget - worker->budget),
				      memory_order_relaxed);
	if (stopped && !worker->cancelled)
		cancel_all(worker);
	if (now >= phase->end)
		worker->budget = 0;
	phase->next_chore = now + ticks_in(CHORE_MS * 1000);
	if (now < phase->end)
		phase->next_chore = MIN(phase->next_chore, phase->end);
}

/* The part of @total that falls to this worker's connections. The parts add up exactly. */
static uint64_t share_of(const struct worker *worker, uint64_t total)
{
	const uint32_t all = worker->crew->load.connections;
	const uint32_t first = worker->first_client;

	return total * (first + worker->client_count) / all - total * first / all;
}

static struct phase begin_phase(struct worker *worker, uint64_t time_us, uint64_t count)
{
	const struct load *load = &worker->crew->load;
	struct phase phase = {.budget = count ? (int64_t)share_of(worker, count) : INT64_MAX};

	worker->budget = phase.budget;
	worker->first_free = NULL;
	for (uint32_t i = 0; i < worker->slot_count; i++)
		queue_up(slot_at(worker, i));
	if (load->rate)
		phase.interval = (double)rpcrdma_ticks_per_second() / (double)load->rate *
				 load->connections / worker->client_count;
	phase.start = rpcrdma_ticks();
	phase.end = time_us ? phase.start + ticks_in(time_us) : UINT64_MAX;
	return phase;
}

/* Returns the ticks that it took. */
static uint64_t run_phase(struct worker *worker, uint64_t time_us, uint64_t count)
{
	struct phase phase = begin_phase(worker, time_us, count);
	struct rpcrdma_queue *queue = worker->queue;
	const bool paced = phase.interval > 0;

	while (!paced && worker->budget && worker->first_free)
		launch(worker, 0);
	while (worker->in_flight || worker->budget) {
		const int max_sleep_ms = paced ? pace(worker, &phase) : CHORE_MS;

		if (rpcrdma_queue_poll(queue) == 0)
			rpcrdma_queue_idle(queue, max_sleep_ms);
		if (unlikely(rpcrdma_queue_ticks(queue) >= phase.next_chore))
			do_chores(worker, &phase, rpcrdma_queue_ticks(queue));
	}
	return rpcrdma_ticks() - phase.start;
}

static void prepare_slot(struct worker *worker, uint32_t index)
{
	const struct crew *crew = worker->crew;
	const struct point *point = &crew->point;
	const size_t stride = buffer_stride(point->size);
	uint8_t *buffers = rpcrdma_region_addr(worker->region);
	struct slot *slot = slot_at(worker, index);

	memset(slot, 0, crew->load.workload->slot_size);
	slot->point = point;
	slot->region = worker->region;
	slot->out = buffers + index * stride;
	slot->in = buffers + (worker->slot_count + index) * stride;
	slot->number = worker->first_client * point->depth + index;
	slot->total = crew->load.connections * point->depth;
	slot->worker = worker;
	slot->client = worker->clients[index / point->depth];
	slot->timed =
		index % TIMED_SLOT_STEP == 0 || point->verify || point->size >= ALL_TIMED_SIZE;
	crew->load.workload->prepare(crew->load.workload->context, slot);

	if (crew->load.rate)
		slot->call.done = await_turn;
	else
		slot->call.done = slot->timed || slot->renew ? repeat : repeat_plain;
}

/* Moves the slots' counts into the result. */
static void collect_ops(struct worker *worker)
{
	const uint32_t depth = worker->crew->point.depth;
	struct result *result = &worker->result;

	result->ops = 0;
	result->fewest_ops = UINT64_MAX;
	result->most_ops = 0;
	for (uint32_t client = 0; client < worker->client_count; client++) {
		uint64_t ops = 0;

		for (uint32_t i = client * depth; i < (client + 1) * depth; i++) {
			ops += slot_at(worker, i)->completed;
			slot_at(worker, i)->completed = 0;
		}
		result->ops += ops;
		result->fewest_ops = MIN(result->fewest_ops, ops);
		result->most_ops = MAX(result->most_ops, ops);
	}
	result->total_calls += result->ops;
	result->bytes = result->ops * worker->crew->point.size;
}

static struct rpcrdma_queue_stats read_stats(const struct worker *worker)
{
	struct rpcrdma_queue_stats stats = {.size = sizeof(stats)};

	rpcrdma_queue_stats(worker->queue, &stats);
	return stats;
}

void worker_run(struct worker *worker)
{
	const struct load *load = &worker->crew->load;
	struct result *result = &worker->result;
	struct rpcrdma_queue_stats before, after;

	memset(result, 0, sizeof(*result));
	worker->slot_count = worker->client_count * worker->crew->point.depth;
	for (uint32_t i = 0; i < worker->slot_count; i++)
		prepare_slot(worker, i);
	if (load->warmup_us) {
		run_phase(worker, load->warmup_us, 0);
		collect_ops(worker);
		memset(&result->latency, 0, sizeof(result->latency));
	}

	before = read_stats(worker);
	if (!worker->cancelled)
		result->ticks = run_phase(worker, load->time_us, load->count);
	after = read_stats(worker);

	collect_ops(worker);
#define SUBTRACT(name) result->counters.name = after.counters.name - before.counters.name;
	RPCRDMA_COUNTERS(SUBTRACT)
#undef SUBTRACT
	result->reconnects = after.reconnects - worker->reconnects;
	worker->reconnects = after.reconnects;
}
