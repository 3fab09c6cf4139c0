/* SPDX-License-Identifier: BSD-3-Clause */
/* Turning what happens on the sockets into the driver's events. */
#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <sys/timerfd.h>
#include <unistd.h>

#include "base/clock.h"
#include "shm/shm.h"

enum {
	TICK_NS = 250000000,
	GREETING_PATIENCE_S = 3,
};

static int source_control(const struct shm_driver *driver, int op, struct source *source,
			  uint32_t events)
{
	return epoll_ctl(driver->driver.event_fd, op, source->fd,
			 &(struct epoll_event){.events = events, .data.ptr = source});
}

int source_watch(const struct shm_driver *driver, struct source *source, uint32_t events)
{
	if (source_control(driver, EPOLL_CTL_ADD, source, events))
		return fail(negative_errno(), "cannot watch an shm socket: %m");
	return 0;
}

static void start_timer(struct shm_driver *driver)
{
	if (!driver->timer_runs)
		timerfd_settime(driver->timer.fd, 0,
				&(struct itimerspec){.it_value.tv_nsec = TICK_NS}, NULL);
	driver->timer_runs = true;
}

void link_await_greeting(struct shm_link *link)
{
	link->deadline_ns = clock_ns(CLOCK_MONOTONIC) + GREETING_PATIENCE_S * UINT64_C(1000000000);
	list_remove(&link->wait_node);
	list_append(&link->driver->handshaking, &link->wait_node);
	start_timer(link->driver);
}

void link_silence(struct shm_link *link)
{
	if (link->stage == STAGE_OVER)
		return;
	link->stage = STAGE_OVER;
	list_remove(&link->node);
	list_remove(&link->wait_node);
	source_control(link->driver, EPOLL_CTL_DEL, &link->socket, 0);
}

/* The engine has not heard of an incoming link before its greeting, so that one just goes. */
static bool report_broken(struct shm_link *link, int status, struct driver_event *event)
{
	if (link->acceptor) {
		shm_link_destroy(&link->link);
		return false;
	}
	link_silence(link);
	*event = (struct driver_event){.kind = EVENT_BROKEN, .status = status, .link = &link->link};
	return true;
}

static void accept_one(struct shm_acceptor *acceptor)
{
	struct shm_driver *driver = acceptor->driver;
	const int fd = accept4(acceptor->socket.fd, NULL, NULL, SOCK_NONBLOCK | SOCK_CLOEXEC);
	struct shm_link *link;

	if (fd < 0) {
		/* Out of descriptors or memory, the socket stays readable: do not spin on it. */
		if (errno != EAGAIN && errno != ECONNABORTED) {
			acceptor->paused = true;
			source_control(driver, EPOLL_CTL_MOD, &acceptor->socket, 0);
			start_timer(driver);
		}
		return;
	}
	if (!socket_peer_is_us(fd)) {
		close(fd);
		return;
	}
	link = link_create(driver, fd, true);
	if (!link)
		return;
	link->acceptor = acceptor;
	link_await_greeting(link);
	if (source_watch(driver, &link->socket, EPOLLIN | EPOLLRDHUP))
		shm_link_destroy(&link->link);
}

static bool handle_socket(struct shm_link *link, struct driver_event *event)
{
	int status;

	if (link->stage != STAGE_GREETING)
		return report_broken(link, fail(-ECONNRESET, "the peer closed the connection"),
				     event);
	status = link_read_greeting(link);
	if (status == -EAGAIN)
		return false;
	if (status)
		return report_broken(link, status, event);

	/* From here on the queue reads the socket, and we only watch for its end. */
	link->stage = STAGE_HANDED_OVER;
	list_remove(&link->wait_node);
	source_control(link->driver, EPOLL_CTL_MOD, &link->socket, EPOLLRDHUP);
	*event = (struct driver_event){
		.kind = link->incoming ? EVENT_REQUESTED : EVENT_ESTABLISHED,
		.link = &link->link,
		.acceptor = link->incoming ? &link->acceptor->acceptor : NULL,
	};
	link->acceptor = NULL;
	return true;
}

/* The timer stays readable until every overdue link has been dealt with. */
static bool handle_tick(struct shm_driver *driver, struct driver_event *event)
{
	uint64_t ticks;

	if (!list_empty(&driver->handshaking)) {
		struct shm_link *oldest =
			CONTAINER_OF(driver->handshaking.next, struct shm_link, wait_node);

		if (clock_ns(CLOCK_MONOTONIC) >= oldest->deadline_ns)
			return report_broken(
				oldest,
				fail(-ETIMEDOUT,
				     "shm://%s did not answer within %d s; is its server "
				     "stopped?",
				     oldest->name, GREETING_PATIENCE_S),
				event);
	}
	driver->timer_runs = read(driver->timer.fd, &ticks, sizeof(ticks)) < 0;
	if (!list_empty(&driver->handshaking))
		start_timer(driver);
	list_for_each(node, &driver->acceptors) {
		struct shm_acceptor *acceptor = CONTAINER_OF(node, struct shm_acceptor, node);

		if (acceptor->paused)
			source_control(driver, EPOLL_CTL_MOD, &acceptor->socket, EPOLLIN);
		acceptor->paused = false;
	}
	return false;
}

static bool next_news(struct shm_driver *driver, struct driver_event *event)
{
	static const char *const faults[] = {
		[FAULT_RING] = "the peer damaged the shared ring",
		[FAULT_NO_RECEIVE] = "a message found no Receive posted",
		[FAULT_TOO_LONG] = "a message was longer than a Receive buffer",
		[FAULT_KEY] = "a key was dead or did not allow the access",
		[FAULT_REGION] =
			"cannot map the client's memory; see ulimit -n and vm.max_map_count",
	};

	if (!list_empty(&driver->routed)) {
		*event = (struct driver_event){
			.kind = EVENT_ROUTED,
			.link = &CONTAINER_OF(list_pop(&driver->routed), struct shm_link, wait_node)
					 ->link,
		};
		return true;
	}
	if (!atomic_exchange(&driver->has_faults, false))
		return false;
	list_for_each(node, &driver->links) {
		struct shm_link *link = CONTAINER_OF(node, struct shm_link, node);
		const enum fault fault = link->fault;

		if (fault) {
			driver->has_faults = true; /* there may be more */
			return report_broken(link, fail(-EPROTO, "%s", faults[fault]), event);
		}
	}
	return false;
}

static bool handle_news(struct shm_driver *driver, struct driver_event *event)
{
	eventfd_t count;

	eventfd_read(driver->news.fd, &count);
	if (!next_news(driver, event))
		return false;
	eventfd_write(driver->news.fd, 1);
	return true;
}

bool shm_next_event(struct driver *generic, struct driver_event *event)
{
	struct shm_driver *driver = CONTAINER_OF(generic, struct shm_driver, driver);
	struct epoll_event ready;
	bool found = false;

	/* One at a time, since handling one may destroy another. */
	while (!found && epoll_wait(generic->event_fd, &ready, 1, 0) == 1) {
		struct source *source = ready.data.ptr;

		switch (source->kind) {
		case SOURCE_TIMER:
			found = handle_tick(driver, event);
			break;
		case SOURCE_NEWS:
			found = handle_news(driver, event);
			break;
		case SOURCE_ACCEPTOR:
			accept_one(CONTAINER_OF(source, struct shm_acceptor, socket));
			break;
		case SOURCE_LINK:
			found = handle_socket(CONTAINER_OF(source, struct shm_link, socket), event);
			break;
		}
	}
	return found;
}
