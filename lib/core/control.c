/* SPDX-License-Identifier: BSD-3-Clause */
#include "core/control.h"

#include <signal.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include "core/device.h"
#include "core/link.h"
#include "core/listener.h"
#include "core/queue.h"

enum {
	EVENTS_PER_ROUND = 64, /* then the lock is released */
};

void control_nudge(const struct rpcrdma_engine *engine)
{
	eventfd_write(engine->errand_fd, 1);
}

void control_ask(struct rpcrdma_engine *engine, struct errand *errand,
		 void (*run)(struct errand *errand))
{
	struct errand *newest = atomic_load(&engine->errands);

	errand->run = run;
	do
		errand->next = newest;
	while (!atomic_compare_exchange_weak(&engine->errands, &newest, errand));
	if (!newest)
		control_nudge(engine);
}

static void run_errands(struct rpcrdma_engine *engine)
{
	struct errand *oldest = NULL;
	eventfd_t nudges;

	eventfd_read(engine->errand_fd, &nudges);
	for (struct errand *errand = atomic_exchange(&engine->errands, NULL), *next; errand;
	     errand = next) {
		next = errand->next;
		errand->next = oldest;
		oldest = errand;
	}
	for (struct errand *next; oldest; oldest = next) {
		next = oldest->next;
		oldest->run(oldest);
	}
}

void control_tell(struct rpcrdma_queue *queue, struct letter *letter, void (*read)(void *subject),
		  void *subject)
{
	if (queue->letters_waiting == 0 && rpcrdma_queue_post(queue, read, subject) == 0)
		return;
	*letter = (struct letter){.queue = queue, .read = read, .subject = subject};
	list_append(&queue->engine->backlog, &letter->node);
	if (queue->letters_waiting++ == 0)
		control_nudge(queue->engine);
}

/* Posts each queue's waiting letters again, in order, until its inbox is full once more. */
static void resend_letters(struct rpcrdma_engine *engine)
{
	struct list waiting;

	list_take(&waiting, &engine->backlog);
	list_for_each(node, &waiting)
		CONTAINER_OF(node, struct letter, node)->queue->letters_waiting = 0;
	while (!list_empty(&waiting)) {
		struct letter *letter = CONTAINER_OF(list_pop(&waiting), struct letter, node);
		struct rpcrdma_queue *queue = letter->queue;

		if (queue->letters_waiting ||
		    rpcrdma_queue_post(queue, letter->read, letter->subject)) {
			queue->letters_waiting++;
			list_append(&engine->backlog, &letter->node);
		}
	}
}

int control_report(struct rpcrdma_engine *engine, enum trace_event event, uint32_t connection,
		   int status)
{
	/* A client tells its owner of a failed attempt, and there may be one every second. */
	const enum rpcrdma_log_level level =
		event == TRACE_CONNECT_ERR ? RPCRDMA_LOG_INFO : RPCRDMA_LOG_WARNING;

	engine->trace.now = engine_now(engine);
	trace_rare(&engine->trace, event, connection, 0, 0, (uint32_t)status, 0, 0);
	if (connection)
		engine_log(engine, level, "conn=%u: %s", connection, rpcrdma_last_error());
	else
		engine_log(engine, level, "%s", rpcrdma_last_error());
	return status;
}

static int watch(const struct rpcrdma_engine *engine, int fd)
{
	if (epoll_ctl(engine->epoll_fd, EPOLL_CTL_ADD, fd,
		      &(struct epoll_event){.events = EPOLLIN}))
		return fail(negative_errno(), "cannot watch for connection events: %m");
	return 0;
}

int control_driver(struct rpcrdma_engine *engine, enum scheme scheme, struct driver **driver)
{
	const struct driver_ops *ops = engine->harness.drivers[scheme];
	const struct driver_config config = {
		.inline_size = engine->options.inline_size,
		.credits = engine->options.credits,
		.no_windows = engine->options.no_windows,
		.takes_packs = true,
	};

	if (!engine->drivers[scheme]) {
		int status = ops->open(&config, driver);

		if (status)
			return status;
		status = watch(engine, (*driver)->event_fd);
		if (status) {
			ops->close(*driver);
			return status;
		}
		engine->drivers[scheme] = *driver;
	}
	*driver = engine->drivers[scheme];
	return 0;
}

static void handle_event(struct rpcrdma_engine *engine, const struct driver_ops *ops,
			 const struct driver_event *event)
{
	switch (event->kind) {
	case EVENT_REQUESTED:
		link_requested(event->acceptor->owner, ops, event->link);
		break;
	case EVENT_ROUTED:
		link_routed(event->link->owner);
		break;
	case EVENT_ESTABLISHED:
		link_established(event->link->owner);
		break;
	case EVENT_BROKEN:
		link_broken(event->link->owner, event->status);
		break;
	case EVENT_ACCEPTOR_LOST:
		listener_lost(event->acceptor->owner);
		break;
	case EVENT_DEVICE_LOST:
		device_lost(engine, event->device);
		break;
	}
}

/* Returns whether there may be more. */
static bool handle_events(struct rpcrdma_engine *engine, enum scheme scheme)
{
	const struct driver_ops *ops = engine->harness.drivers[scheme];
	struct driver_event event;

	for (int i = 0; i < EVENTS_PER_ROUND; i++) {
		if (!engine->drivers[scheme] || !ops->next_event(engine->drivers[scheme], &event))
			return false;
		handle_event(engine, ops, &event);
	}
	return true;
}

int control_run(struct rpcrdma_engine *engine)
{
	bool more = false;
	int due_ms;

	pthread_mutex_lock(&engine->lock);
	run_errands(engine);
	for (enum scheme scheme = 0; scheme < SCHEME_COUNT; scheme++)
		more |= handle_events(engine, scheme);
	links_retry_stops(engine);
	devices_reap(engine);
	resend_letters(engine);
	due_ms = listeners_retry(engine);
	if (!list_empty(&engine->stopping) || !list_empty(&engine->backlog))
		due_ms = 1;
	pthread_mutex_unlock(&engine->lock);
	return more ? 0 : due_ms;
}

/* Links that were refused may still be stopping after the last queue has gone. */
static bool may_quit(struct rpcrdma_engine *engine)
{
	bool quit;

	pthread_mutex_lock(&engine->lock);
	quit = engine->quitting && list_empty(&engine->stopping);
	pthread_mutex_unlock(&engine->lock);
	return quit;
}

static void *control_main(void *arg)
{
	struct rpcrdma_engine *engine = arg;

	for (;;) {
		const int due_ms = control_run(engine);
		struct epoll_event event;

		if (may_quit(engine))
			return NULL;
		epoll_wait(engine->epoll_fd, &event, 1, due_ms);
	}
}

static int start_thread(struct rpcrdma_engine *engine)
{
	sigset_t all;
	sigset_t callers;
	int error;

	/* Signals are the host's. */
	sigfillset(&all);
	pthread_sigmask(SIG_SETMASK, &all, &callers);
	error = pthread_create(&engine->thread, NULL, control_main, engine);
	pthread_sigmask(SIG_SETMASK, &callers, NULL);
	if (error)
		return fail(-error, "cannot start the control thread; see ulimit -u");
	pthread_setname_np(engine->thread, "rpcrdma-control");
	return 0;
}

static void close_fds(const struct rpcrdma_engine *engine)
{
	if (engine->epoll_fd >= 0)
		close(engine->epoll_fd);
	if (engine->errand_fd >= 0)
		close(engine->errand_fd);
}

int control_start(struct rpcrdma_engine *engine)
{
	int status;

	engine->epoll_fd = epoll_create1(EPOLL_CLOEXEC);
	engine->errand_fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
	if (engine->epoll_fd < 0 || engine->errand_fd < 0)
		status = fail(negative_errno(), "cannot create an engine: %m; see ulimit -n");
	else
		status = watch(engine, engine->errand_fd);
	if (status == 0 && !engine->harness.manual_control)
		status = start_thread(engine);
	if (status)
		close_fds(engine);
	return status;
}

void control_stop(struct rpcrdma_engine *engine)
{
	pthread_mutex_lock(&engine->lock);
	engine->quitting = true;
	pthread_mutex_unlock(&engine->lock);
	control_nudge(engine);
	if (engine->harness.manual_control)
		control_main(engine);
	else
		pthread_join(engine->thread, NULL);

	devices_close(engine);
	for (enum scheme scheme = 0; scheme < SCHEME_COUNT; scheme++)
		if (engine->drivers[scheme])
			engine->harness.drivers[scheme]->close(engine->drivers[scheme]);
	close_fds(engine);
}
