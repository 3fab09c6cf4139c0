/* SPDX-License-Identifier: BSD-3-Clause */
/* A queue's own state: everything its thread touches without a lock. */
#pragma once

#include <rpcrdma/queue.h>
#include <rpcrdma/stats.h>

#include "core/engine.h"
#include "mem/pool.h"

/* Something to do later on the queue's thread: soon, once resources free up, or at a set time. */
struct task {
	struct list node;
	uint64_t due;
	void (*run)(struct task *task);
};

/* What must be closed before the queue can go: a client. It leaves the list when it is freed. */
struct tenant {
	struct list node;
	void (*evict)(struct tenant *tenant);
};

/* Separate, so that replies never wait for memory held by the requests they would free. */
enum pool_kind {
	POOL_CALLS, /* the only one that an shm peer ever maps */
	POOL_ARGS,
	POOL_RESULTS,
	POOL_COUNT,
};

/* The upper half of a Send's completion id names a slot. Slot 0 stands for Receives. */
enum {
	SLOT_SHIFT = 16,
	SLOT_COUNT = 1 << 16,
};

struct slot {
	struct endpoint *endpoint;
	uint16_t sequence; /* its next user goes on from here, so that old ids stay stale */
	uint16_t next_free;
};

enum mail {
	MAIL_NONE,
	MAIL_POSTED,
	MAIL_SLEEPING, /* none, and the next sender must write to wake_fd */
};

struct rpcrdma_queue {
	struct rpcrdma_engine *engine;
	const uint64_t *test_clock;
	uint64_t pass_start;
	uint64_t next_chore; /* the earlier of @next_due and the end of the rate window */
	struct queue_port *ports;
	struct list dirty;   /* endpoints with work to post */
	struct list soon;    /* tasks */
	struct list stalled; /* tasks, the longest waiting first */
	struct slot *slots;
	uint32_t id;
	bool was_busy;	 /* in the previous pass */
	bool freed;	 /* something that a stalled task may be waiting for */
	bool fine_clock; /* there is time to read the clock for each event */
	bool armed;
	bool polling;
	bool shares_cpu;
	uint64_t busy_ticks;
	uint64_t quiet_since;
	uint64_t pass_first_record;
	struct trace trace; /* its @now is the queue's clock */

	struct list timers; /* tasks */
	uint64_t next_due;
	uint64_t next_anchor;
	uint64_t no_yield_until;
	uint64_t window_start;
	uint64_t window_first_record;
	struct pool pools[POOL_COUNT]; /* made by the control thread before their first endpoint */

	uint64_t pool_pages_taken; /* for stats, which cannot look at a pool that is being made */
	uint32_t pools_claimed;	   /* a bit for each that a stalled task waits for */
	struct list endpoints;
	struct list probed; /* endpoints, the next to be looked at first */
	struct task liveness;
	struct list tenants;
	uint32_t tenant_count;
	uint32_t slots_made;
	uint16_t free_slot;
	bool evicting;
	int epoll_fd;
	uint64_t created_at;
	uint64_t sleeps;
	uint64_t reconnects;
	struct rpcrdma_counters past; /* of endpoints that have gone */

	/* Shared with other threads. */
	_Alignas(CACHE_LINE) _Atomic uint32_t mail; /* enum mail */
	void *_Atomic owner;			    /* the thread that polled last */
	struct rte_ring *inbox;
	int wake_fd;
	_Atomic uint32_t holds; /* endpoints and letters that the control thread still deals with */

	/* Guarded by the engine's lock. */
	_Alignas(CACHE_LINE) struct list node;
	int numa_node;
	uint32_t accepted; /* connections from listeners */
	uint32_t letters_waiting;
	bool closing;
};

static inline void task_init(struct task *task, void (*run)(struct task *task))
{
	list_init(&task->node);
	task->run = run;
}

static inline void task_cancel(struct task *task)
{
	list_remove(&task->node);
}

/* Runs @task before the queue next posts its work, whatever else it was waiting for. */
static inline void task_soon(struct rpcrdma_queue *queue, struct task *task)
{
	list_unlink(&task->node);
	list_append(&queue->soon, &task->node);
}

/* Runs @task after the next release of a buffer or send queue entry, unless it is due sooner. */
static inline void task_stall(struct rpcrdma_queue *queue, struct task *task)
{
	if (!list_linked(&task->node))
		list_append(&queue->stalled, &task->node);
}

/* Runs @task in the first pass that starts at or after @due, unless it is set for earlier. */
void task_at(struct rpcrdma_queue *queue, struct task *task, uint64_t due);

static ALWAYS_INLINE uint64_t queue_read_clock(struct rpcrdma_queue *queue)
{
	return queue->trace.now = unlikely(queue->test_clock) ? *queue->test_clock : clock_ticks();
}

/* After the host's code has run, which may have taken any time. */
static ALWAYS_INLINE void queue_refresh_clock(struct rpcrdma_queue *queue)
{
	if (unlikely(queue->fine_clock))
		queue_read_clock(queue);
}

static inline uint64_t queue_after_ms(const struct rpcrdma_queue *queue, uint32_t ms)
{
	return queue->trace.now + ms * queue->engine->ticks_per_ms;
}

static ALWAYS_INLINE bool queue_is_mine(const struct rpcrdma_queue *queue)
{
	return atomic_load_explicit(&queue->owner, memory_order_relaxed) ==
	       __builtin_thread_pointer();
}

/* For blocking calls: polls, or idles for at most @max_ms. */
void queue_make_progress(struct rpcrdma_queue *queue, int max_ms);

/* Returns -EDEADLK inside one of the queue's callbacks. */
int queue_may_block(const struct rpcrdma_queue *queue);

/* Records and logs why fail() says a connection cannot be set up. Returns @status. */
int queue_lacks_capacity(struct rpcrdma_queue *queue, uint32_t connection, int status);

/* Makes a pool unless the queue has it. Needs the engine's lock. */
int queue_provide_pool(struct rpcrdma_queue *queue, enum pool_kind kind);

/*
 * @held counts the pages that one peer has. On failure the caller must stall.
 *
 * A peer's first buffer may be of any size, and if it must wait, everybody waits behind it, so that
 * small buffers cannot starve a large one. Further ones hold nobody up, and stop where the peer
 * would have more than is left: at half of an empty pool, and at half of what other hoarders leave.
 */
bool queue_take_buffer(struct rpcrdma_queue *queue, enum pool_kind kind, size_t bytes,
		       uint32_t *held, struct pool_buffer *buffer);
void queue_give_buffer(struct rpcrdma_queue *queue, enum pool_kind kind, uint32_t *held,
		       struct pool_buffer *buffer);

/* inbox.c */
int inbox_create(struct rpcrdma_queue *queue);
unsigned int inbox_read(struct rpcrdma_queue *queue);

/* idle.c */
void queue_disarm(struct rpcrdma_queue *queue);
