/* SPDX-License-Identifier: BSD-3-Clause */
/* The model NIC's own state. */
#pragma once

#include "base/error.h"
#include "base/list.h"
#include "dice.h"
#include "nic/nic.h"
#include "require.h"

/* Embedded in what it tells of, and on its driver's list until delivered. */
struct nic_event {
	struct list node;
	struct driver_event event;
};

struct nic_device {
	struct device device;
	struct nic_device *earlier; /* removed, but kept for the links that name it */
	struct list registrations;
	struct nic_event loss;
	bool removed;
};

struct nic_driver {
	struct driver driver;
	struct driver_config config;
	struct nic_device *device;
	struct list events;
};

struct nic_acceptor {
	struct acceptor acceptor;
	struct nic_driver *driver;
	struct address address;
	struct list node;
	struct nic_event loss;
};

/* One for each Receive buffer and each send queue entry. */
struct nic_completion {
	struct list node;
	struct completion completion;
	struct nic_link *link;
	uint64_t retires; /* a Send's: the entries below this; a Receive's: 0 */
};

struct nic_port {
	struct port port;
	struct port_config config;
	struct list posted; /* Receives, oldest first */
	struct list completed;
	uint32_t posted_count;
	bool armed;
	struct nic_completion receives[];
};

struct nic_entry {
	struct work work;
	uint64_t digest; /* of a Send's bytes as they were posted */
	struct nic_completion completion;
};

enum window_state {
	WINDOW_FREE,
	WINDOW_PREPARED,
	WINDOW_LIVE,
	WINDOW_SPENT,
};

struct nic_window {
	struct work bind;
	enum window_state state;
	uint64_t posted_before; /* work requests, when it was exposed */
};

struct nic_link {
	struct link link;
	struct nic_driver *driver;
	struct nic_link *peer;
	struct nic_port *port;
	struct address address;
	struct list node;
	struct nic_event progress;
	struct nic_event breakage;
	bool incoming;
	bool established;
	bool joined;
	bool failed;
	bool told; /* of its end, or stopped */
	bool stopped;
	bool clogged;

	/* retired <= completed <= carried_out <= posted */
	struct nic_entry *entries;
	uint64_t retired;
	uint64_t completed;
	uint64_t carried_out;
	uint64_t posted;
	enum completion_status failure; /* of the entry at @carried_out, until that is reported */
	struct nic_window *windows;
};

#define NIC_OF(pointer, part) CONTAINER_OF(pointer, struct nic_##part, part)

/* driver.c */
bool nic_fails(enum nic_fault fault);
void nic_announce(struct nic_driver *driver, struct nic_event *slot, struct driver_event event);
void nic_retract(const struct nic_driver *driver, struct nic_event *slot);

/* links.c */
extern struct list nic_links;
struct nic_link *nic_nth_link(uint32_t nth);
/* Puts a link in the error state, and tells its owner. */
void nic_break(struct nic_link *link, int status);
int nic_listen(struct driver *generic, const struct address *address, struct acceptor **opened);
void nic_unlisten(struct acceptor *generic);
void nic_lose_acceptors(struct nic_driver *driver);
int nic_connect(struct driver *generic, const struct address *address, struct link **opened);
int nic_attach(struct link *generic, struct port *port);
int nic_establish(struct link *generic, const void *private_data, uint32_t len);
int nic_join(struct link *link);
void nic_leave(struct link *link);
int nic_stop(struct link *generic);
void nic_destroy(struct link *generic);

/* keys.c */
int nic_register(struct device *device, const struct rpcrdma_region *range,
		 struct registration *registration);
void nic_deregister(struct device *device, struct registration *registration);
void nic_check_local(const struct nic_link *link, const struct work *work);
int nic_expose(struct link *generic, const struct rpcrdma_region *region, struct work *bind);
int nic_revoke(struct link *generic, uint16_t index, uint32_t key);
void nic_set_window(struct nic_window *window, enum window_state state);
/* NULL unless @key is live. */
struct nic_window *nic_find_window(const struct nic_link *link, uint32_t key);

/* queues.c */
int nic_port_create(struct device *device, const struct port_config *config, struct port **created);
void nic_port_destroy(struct port *port);
uint32_t nic_poll(struct port *generic, struct completion *completions, uint32_t max);
uint32_t nic_post_receives(struct port *generic, const uint32_t *indexes, uint32_t count);
int nic_arm(struct port *port);
void nic_disarm(struct port *port);
void nic_report(struct nic_link *link, struct nic_completion *slot, struct completion completion);

/* work.c */
int nic_post(struct link *generic, const struct work *work, uint32_t count);
