/* SPDX-License-Identifier: BSD-3-Clause */
/* Sleeping while there is nothing to do, without losing a wake-up. */
#include <limits.h>
#include <sched.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>

#include "core/control.h"
#include "core/port.h"
#include "core/queue.h"

enum {
	SPIN_US = 10, /* of quiet, before letting another thread on this CPU run */
	BUSY_YIELD_US = 2,
	COSTLY_YIELD_US = 500,
	YIELD_PAUSE_MS = 100,
	RETRY_MS = 1, /* nothing tells us when a peer makes room */
};

int rpcrdma_queue_fd(const struct rpcrdma_queue *queue)
{
	return queue->epoll_fd;
}

int rpcrdma_queue_watch(struct rpcrdma_queue *queue, int fd)
{
	if (epoll_ctl(queue->epoll_fd, EPOLL_CTL_ADD, fd, &(struct epoll_event){.events = EPOLLIN}))
		return fail(negative_errno(), "cannot watch fd %d: %m", fd);
	return 0;
}

/* Timeouts as poll(2) takes them: a negative one is the longest. */
static int sooner(int first_ms, int second_ms)
{
	return (unsigned int)first_ms < (unsigned int)second_ms ? first_ms : second_ms;
}

static int until_next_timer(const struct rpcrdma_queue *queue)
{
	if (queue->next_due == UINT64_MAX)
		return -1;
	if (queue->next_due <= queue->trace.now)
		return 0;
	return (int)MIN((queue->next_due - queue->trace.now) / queue->engine->ticks_per_ms + 1,
			INT_MAX);
}

void queue_disarm(struct rpcrdma_queue *queue)
{
	uint32_t sleeping = MAIL_SLEEPING;
	eventfd_t wakes;

	queue->armed = false;
	atomic_compare_exchange_strong(&queue->mail, &sleeping, MAIL_NONE);
	eventfd_read(queue->wake_fd, &wakes);
	for (struct queue_port *port = queue->ports; port; port = port->next) {
		if (port->armed)
			port->ops->disarm(port->port);
		port->armed = false;
	}
}

int rpcrdma_queue_arm(struct rpcrdma_queue *queue)
{
	uint32_t no_mail = MAIL_NONE;
	int timeout_ms = -1;
	unsigned int work;

	if (queue->polling)
		return 0;
	if (queue->armed)
		queue_disarm(queue);
	for (struct queue_port *port = queue->ports; port; port = port->next) {
		timeout_ms = sooner(timeout_ms, port->ops->arm(port->port));
		port->armed = true;
	}
	/* What arrived before the ports were armed will wake nobody. */
	work = rpcrdma_queue_poll(queue);
	queue->armed = true;
	if (work || !atomic_compare_exchange_strong(&queue->mail, &no_mail, MAIL_SLEEPING))
		return 0;
	if (!list_empty(&queue->dirty))
		timeout_ms = sooner(timeout_ms, RETRY_MS);
	queue->sleeps++;
	return sooner(timeout_ms, until_next_timer(queue));
}

/*
 * A yield that takes a while ran somebody else, perhaps our peer: next time, do not spin first. One
 * that takes a whole time slice met a thread that never yields back, and only a sleeper preempts
 * that.
 */
static void yield_cpu(struct rpcrdma_queue *queue, uint64_t ticks_per_us)
{
	const uint64_t before = clock_ticks();
	uint64_t taken_us;

	sched_yield();
	taken_us = (clock_ticks() - before) / ticks_per_us;
	queue->shares_cpu = taken_us >= BUSY_YIELD_US && taken_us < COSTLY_YIELD_US;
	if (taken_us >= COSTLY_YIELD_US)
		queue->no_yield_until = queue_after_ms(queue, YIELD_PAUSE_MS);
}

static NOINLINE void rest(struct rpcrdma_queue *queue, uint64_t quiet_ticks, int max_ms)
{
	const uint64_t ticks_per_us = MAX(queue->engine->ticks_per_ms / 1000, 1);
	const bool may_yield = queue->trace.now >= queue->no_yield_until;
	struct epoll_event event;
	int timeout_ms;

	if (queue->engine->options.busy_poll)
		return;
	if (max_ms == 0 ||
	    (may_yield && quiet_ticks < queue->engine->options.idle_us * ticks_per_us)) {
		if (may_yield)
			yield_cpu(queue, ticks_per_us);
		return;
	}
	timeout_ms = sooner(rpcrdma_queue_arm(queue), max_ms);
	if (timeout_ms)
		epoll_wait(queue->epoll_fd, &event, 1, timeout_ms);
}

void rpcrdma_queue_idle(struct rpcrdma_queue *queue, int max_ms)
{
	const uint64_t quiet_ticks = queue->pass_start - queue->quiet_since;

	if (unlikely(queue->shares_cpu ||
		     quiet_ticks * (1000 / SPIN_US) > queue->engine->ticks_per_ms) &&
	    !queue->was_busy)
		rest(queue, quiet_ticks, max_ms);
}

void queue_make_progress(struct rpcrdma_queue *queue, int max_ms)
{
	if (rpcrdma_queue_poll(queue))
		return;
	if (unlikely(queue->engine->harness.manual_control))
		control_run(queue->engine);
	else
		rpcrdma_queue_idle(queue, max_ms);
}

int queue_may_block(const struct rpcrdma_queue *queue)
{
	if (queue->polling)
		return fail(-EDEADLK, "a callback may not wait for its own queue");
	return 0;
}
