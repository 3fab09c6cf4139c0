/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * The two ends of the conformance suite, each a driver with one port, in one thread. They meet at
 * rdma://$RPCRDMA_TEST_HOST if that is set, and over shm otherwise.
 */
#pragma once

#include <criterion/criterion.h>

#include "base/error.h"
#include "driver/driver.h"

enum side {
	CLIENT,
	SERVER,
	SIDES,
};

/* Each program that links the suite defines these two. */
const struct driver_ops *suite_driver(enum side side);
/* False for a device that holds a peer only to the region behind a window. */
bool suite_checks_window_bounds(void);

enum {
	INLINE_SIZE = 4096,
	CREDITS = 32,
	RECEIVES = 256,
	DATA_SIZE = 2 * MIB,
	FIRST_SEND_ID = 0x10000, /* completion ids below it are Receives */
	MAX_EVENTS = 64,
};

struct end {
	const struct driver_ops *ops;
	struct driver *driver;
	struct device *device;
	struct port *port;
	struct rpcrdma_region region; /* the Receive buffers, then @data */
	uint8_t *data;
	uint32_t queue_id;
	uint32_t receive_size;
	uint32_t next_id;

	/* What pump() has gathered, and the test has yet to take. */
	struct driver_event events[MAX_EVENTS];
	uint32_t event_count;
	struct completion receives[RECEIVES];
	uint32_t receive_count;
	uint64_t retired;	   /* the latest successful send completion */
	struct completion failure; /* the first failed one */
	char error[ERROR_MAX];	   /* the message of the latest event that has a status */
};

struct pair {
	struct link *client;
	struct link *server;
};

extern struct end client;
extern struct end server;
extern struct acceptor *acceptor;
extern struct address address;

#define assert_ok(call) cr_assert_eq((call), 0, "%s: %s", #call, rpcrdma_last_error())

/* Makes progress on both ends until @condition holds. */
#define pump_until(condition)                                       \
	for (const uint64_t deadline = patience(); !(condition);) { \
		keep_waiting(deadline, #condition);                 \
		pump();                                             \
	}

uint64_t patience(void);
void keep_waiting(uint64_t deadline, const char *what);
void pump(void);
/* Long enough for anything that is going to happen by mistake to have a fair chance. */
void pump_a_while(void);

/* Opens both drivers, and listens. */
void open_ends(bool no_windows);
void close_ends(void);
void listen_at(const char *host);

struct driver_event await_event(struct end *end, enum event_kind kind, const struct link *link);
/* The steps of connect_pair(). Attaching opens the end's device and port on first use. */
struct link *start_connecting(void);
struct link *await_routed(void);
void prepare_port(struct end *end, struct device *device);
void attach(struct end *end, struct link *link);
struct link *request_link(void);
struct pair accept_link(struct link *outgoing);
/* Posts no Receive. */
struct pair connect_pair(void);
/* Opens the ends, connects a pair and posts every Receive; and the reverse. */
struct pair open_pair(bool no_windows);
void close_pair(struct pair pair);

void stop(struct end *end, struct link *link);
/* Stops and destroys a link that has not joined, or has left. */
void discard(struct end *end, struct link *link);
void disconnect(struct end *end, struct link *link);
void disconnect_pair(struct pair pair);

void post_receives(struct end *end, uint32_t first, uint32_t count);
/* An unsignalled request on part of end->data, with the end's next id. */
struct work make_work(struct end *end, enum work_op op, size_t offset, uint32_t len);
/* Posts all of a burst, and signals its last request. */
void post(struct end *end, struct link *link, struct work *work, uint32_t count);
/* Posts a burst and returns the status with which it ends. */
enum completion_status run(struct end *end, struct link *link, struct work *work, uint32_t count);
struct completion await_receive(struct end *end);
const uint8_t *receive_buffer(const struct end *end, const struct completion *completion);
/* Checks that one Send of @len bytes arrives intact, and posts its Receive again. */
void check_send(struct end *from, struct link *link, struct end *to, uint32_t len);

/* Bytes that differ with @seed and with their offset. */
void fill(uint8_t *bytes, size_t len, uint32_t seed);
bool is_filled(const uint8_t *bytes, size_t len, uint32_t seed);
bool is_readable(int fd);
size_t count_files(const char *wildcard);
