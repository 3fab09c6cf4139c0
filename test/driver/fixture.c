/* SPDX-License-Identifier: BSD-3-Clause */
/* Drives two drivers through their tables as the engine would, and checks what all must obey. */
#include "fixture.h"

#include <glob.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/clock.h"

enum {
	PATIENCE_S = 120,
	POLL_MAX = 100,
	RECEIVE_STRIDE = INLINE_SIZE + CACHE_LINE,
};

struct end client;
struct end server;
struct acceptor *acceptor;
struct address address;

uint64_t patience(void)
{
	return clock_ns(CLOCK_MONOTONIC) + PATIENCE_S * UINT64_C(1000000000);
}

void keep_waiting(uint64_t deadline, const char *what)
{
	if (clock_ns(CLOCK_MONOTONIC) > deadline)
		cr_assert_fail("still not true: %s (client: '%s', server: '%s')", what,
			       client.error, server.error);
	/* A software device needs the processor too. */
	usleep(50);
}

static void gather_completion(struct end *end, const struct completion *completion)
{
	cr_assert_eq(completion->id >> 32, end->queue_id);
	if ((uint32_t)completion->id < FIRST_SEND_ID) {
		cr_assert_lt((uint32_t)completion->id, RECEIVES);
		cr_assert_lt(end->receive_count, RECEIVES);
		end->receives[end->receive_count++] = *completion;
	} else if (completion->status == COMPLETION_SUCCESS) {
		cr_assert_gt(completion->id, end->retired, "completions come in order");
		end->retired = completion->id;
	} else if (!end->failure.status) {
		end->failure = *completion;
	}
}

static void pump_end(struct end *end)
{
	struct completion completions[POLL_MAX];
	struct driver_event event;
	uint32_t count = POLL_MAX;

	while (end->port && count == POLL_MAX) {
		count = end->ops->poll(end->port, completions, POLL_MAX);
		for (uint32_t i = 0; i < count; i++)
			gather_completion(end, &completions[i]);
	}
	/* Only when the descriptor says so, as the engine does. */
	while (is_readable(end->driver->event_fd) && end->ops->next_event(end->driver, &event)) {
		cr_assert_lt(end->event_count, MAX_EVENTS);
		end->events[end->event_count++] = event;
		if (event.status)
			snprintf(end->error, sizeof(end->error), "%s", rpcrdma_last_error());
	}
}

void pump(void)
{
	pump_end(&client);
	pump_end(&server);
}

void pump_a_while(void)
{
	for (int i = 0; i < 20; i++) {
		pump();
		usleep(1000);
	}
}

static void open_end(struct end *end, enum side side, bool no_windows)
{
	const struct driver_config config = {INLINE_SIZE, CREDITS, no_windows, false};

	*end = (struct end){
		.ops = suite_driver(side),
		.queue_id = 7 + side,
		.receive_size = INLINE_SIZE,
		.next_id = FIRST_SEND_ID,
	};
	assert_ok(end->ops->open(&config, &end->driver));
	cr_assert_eq(end->driver->ops, end->ops);
	assert_ok(arena_map(&end->region, RECEIVES * RECEIVE_STRIDE + DATA_SIZE, ARENA_SHARED,
			    ANY_NODE));
	end->region.slot = 1;
	end->region.serial = 1;
	end->data = end->region.addr + end->region.size - DATA_SIZE;
}

void listen_at(const char *host)
{
	char url[URL_MAX];

	if (acceptor)
		server.ops->unlisten(acceptor);
	if (host)
		snprintf(url, sizeof(url), "rdma://%s:0", host);
	else
		snprintf(url, sizeof(url), "shm://driver-%d-%ju", getpid(),
			 (uintmax_t)clock_ns(CLOCK_REALTIME));
	assert_ok(address_parse(url, &address));
	assert_ok(server.ops->listen(server.driver, &address, &acceptor));
	address.port = acceptor->port_number;
}

void open_ends(bool no_windows)
{
	open_end(&client, CLIENT, no_windows);
	open_end(&server, SERVER, no_windows);
	listen_at(getenv("RPCRDMA_TEST_HOST"));
}

static void close_end(struct end *end)
{
	if (end->device) {
		end->ops->port_destroy(end->port);
		end->ops->region_deregister(end->device, &end->region.devices[end->device->index]);
		end->ops->device_close(end->device);
	}
	end->ops->close(end->driver);
	region_release(&end->region);
}

void close_ends(void)
{
	if (acceptor)
		server.ops->unlisten(acceptor);
	acceptor = NULL;
	close_end(&client);
	close_end(&server);
}

/* Takes the first event of @link, or with none given the first request. */
static bool take_event(struct end *end, const struct link *link, struct driver_event *event)
{
	for (uint32_t i = 0; i < end->event_count; i++) {
		if (link ? end->events[i].link != link : end->events[i].kind != EVENT_REQUESTED)
			continue;
		*event = end->events[i];
		memmove(&end->events[i], &end->events[i + 1],
			(--end->event_count - i) * sizeof(*event));
		return true;
	}
	return false;
}

struct driver_event await_event(struct end *end, enum event_kind kind, const struct link *link)
{
	struct driver_event event;

	pump_until(take_event(end, link, &event));
	cr_assert_eq(event.kind, kind, "event %d instead of %d: %s", event.kind, kind, end->error);
	cr_assert_eq(event.status < 0, kind == EVENT_BROKEN);
	return event;
}

struct link *start_connecting(void)
{
	struct link *link;

	assert_ok(client.ops->connect(client.driver, &address, &link));
	return link;
}

struct link *await_routed(void)
{
	return await_event(&client, EVENT_ROUTED, start_connecting()).link;
}

void prepare_port(struct end *end, struct device *device)
{
	struct registration *registration = &end->region.devices[2];
	struct port_config config = {
		.queue_id = end->queue_id,
		.receive_count = RECEIVES,
		.receive_size = end->receive_size,
		.receive_stride = RECEIVE_STRIDE,
		.receive_base = end->region.addr,
	};

	if (end->device) {
		cr_assert_eq(device, end->device, "links on one device share its object");
		return;
	}
	cr_assert_geq(device->max_receives, device->default_receives);
	cr_assert_geq(device->default_receives, RECEIVES);
	device->index = registration - end->region.devices;
	assert_ok(end->ops->device_open(device));
	end->device = device;
	assert_ok(end->ops->region_register(device, &end->region, registration));
	config.lkey = registration->lkey;
	assert_ok(end->ops->port_create(device, &config, &end->port));
}

void attach(struct end *end, struct link *link)
{
	prepare_port(end, link->device);
	assert_ok(end->ops->link_attach(link, end->port));
}

struct link *request_link(void)
{
	struct link *link = await_routed();

	attach(&client, link);
	assert_ok(client.ops->link_establish(link, "question", 8));
	return link;
}

struct pair accept_link(struct link *outgoing)
{
	const struct driver_event request = await_event(&server, EVENT_REQUESTED, NULL);

	cr_assert_eq(request.acceptor, acceptor);
	attach(&server, request.link);
	assert_ok(server.ops->link_join(request.link));
	assert_ok(server.ops->link_establish(request.link, "response", 8));
	await_event(&client, EVENT_ESTABLISHED, outgoing);
	assert_ok(client.ops->link_join(outgoing));
	return (struct pair){outgoing, request.link};
}

struct pair connect_pair(void)
{
	return accept_link(request_link());
}

struct pair open_pair(bool no_windows)
{
	struct pair pair;

	open_ends(no_windows);
	pair = connect_pair();
	post_receives(&client, 0, RECEIVES);
	post_receives(&server, 0, RECEIVES);
	return pair;
}

void close_pair(struct pair pair)
{
	disconnect_pair(pair);
	close_ends();
}

void stop(struct end *end, struct link *link)
{
	struct driver_event event;
	int status;

	while (take_event(end, link, &event))
		continue;
	pump_until((status = end->ops->link_stop(link)) != -EAGAIN);
	cr_assert_eq(status, 0);
	pump();
	cr_assert_not(take_event(end, link, &event), "an event names a stopped link");
}

void discard(struct end *end, struct link *link)
{
	stop(end, link);
	end->ops->link_destroy(link);
	end->failure = (struct completion){0};
}

void disconnect(struct end *end, struct link *link)
{
	end->ops->link_leave(link);
	discard(end, link);
}

void disconnect_pair(struct pair pair)
{
	disconnect(&client, pair.client);
	disconnect(&server, pair.server);
}

void post_receives(struct end *end, uint32_t first, uint32_t count)
{
	uint32_t indexes[RECEIVES];

	for (uint32_t i = 0; i < count; i++)
		indexes[i] = first + i;
	cr_assert_eq(end->ops->post_receives(end->port, indexes, count), count);
}

struct work make_work(struct end *end, enum work_op op, size_t offset, uint32_t len)
{
	return (struct work){
		.id = work_id(end->queue_id, end->next_id++),
		.addr = len ? end->data + offset : NULL,
		.len = len,
		.lkey = end->region.devices[end->device->index].lkey,
		.op = op,
	};
}

/* False once the link has failed. */
static bool offer(struct end *end, struct link *link, struct work **work, uint32_t *count)
{
	const int taken = end->ops->post(link, *work, *count);

	if (end->ops->end_posts)
		end->ops->end_posts(end->port);
	if (taken < 0)
		return false;
	*work += taken;
	*count -= taken;
	return true;
}

static bool try_post(struct end *end, struct link *link, struct work *work, uint32_t count)
{
	work[count - 1].flags |= WORK_SIGNALLED;
	pump_until(!offer(end, link, &work, &count) || !count || end->failure.status);
	return !count;
}

void post(struct end *end, struct link *link, struct work *work, uint32_t count)
{
	cr_assert(try_post(end, link, work, count));
}

enum completion_status run(struct end *end, struct link *link, struct work *work, uint32_t count)
{
	if (!try_post(end, link, work, count) && !end->failure.status)
		return COMPLETION_GENERAL;
	pump_until(end->retired == work[count - 1].id || end->failure.status);
	return end->failure.status;
}

struct completion await_receive(struct end *end)
{
	struct completion first;

	pump_until(end->receive_count);
	first = end->receives[0];
	memmove(end->receives, end->receives + 1, --end->receive_count * sizeof(first));
	return first;
}

const uint8_t *receive_buffer(const struct end *end, const struct completion *completion)
{
	return end->region.addr + (size_t)(uint32_t)completion->id * RECEIVE_STRIDE;
}

void check_send(struct end *from, struct link *link, struct end *to, uint32_t len)
{
	struct work send = make_work(from, WORK_SEND, 1, len);
	struct completion received;

	fill(send.addr, len, (uint32_t)send.id);
	cr_assert_eq(run(from, link, &send, 1), COMPLETION_SUCCESS);
	received = await_receive(to);
	cr_assert(received.status == COMPLETION_SUCCESS && !received.invalidated);
	cr_assert_eq(received.len, len);
	cr_assert(is_filled(receive_buffer(to, &received), len, (uint32_t)send.id));
	post_receives(to, (uint32_t)received.id, 1);
}

static uint8_t pattern(size_t offset, uint32_t seed)
{
	return (uint8_t)(((uint32_t)offset + seed * 40503) * 2654435761U >> 24);
}

void fill(uint8_t *bytes, size_t len, uint32_t seed)
{
	for (size_t i = 0; i < len; i++)
		bytes[i] = pattern(i, seed);
}

bool is_filled(const uint8_t *bytes, size_t len, uint32_t seed)
{
	for (size_t i = 0; i < len; i++)
		if (bytes[i] != pattern(i, seed))
			return false;
	return true;
}

bool is_readable(int fd)
{
	struct pollfd watch = {.fd = fd, .events = POLLIN};

	return poll(&watch, 1, 0) == 1;
}

size_t count_files(const char *wildcard)
{
	glob_t found;
	size_t count;

	assert_ok(glob(wildcard, GLOB_NOSORT, NULL, &found));
	count = found.gl_pathc;
	globfree(&found);
	return count;
}
