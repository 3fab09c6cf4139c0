/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * The verbs driver's objects and its control path, which a variant shares while it replaces the
 * data path. The control path never posts, polls or arms, so a variant may own the rings.
 *
 * librdmacm has one device context for the whole process, and with it one stream of asynchronous
 * events. To neither steal the host's events nor lose our own, we open each device ourselves,
 * move our queue pairs through their states, and use librdmacm for the handshake alone.
 */
#pragma once

#include <netdb.h>

#include <infiniband/verbs.h>
#include <rdma/rdma_cma.h>

#include "base/error.h"
#include "base/list.h"
#include "driver/driver.h"

enum {
	VERBS_LINK_BUCKETS = 4096,
};

struct verbs_port;
struct verbs_link;

/* Each hook may be NULL. A fini hook follows only a successful init. */
struct verbs_variant {
	const struct driver_ops *ops;
	size_t port_size; /* of the struct that begins with a verbs_port */
	size_t link_size;
	/* Send completions in a CQ that cannot be resized; 0 for one that grows with its links. */
	uint32_t fixed_send_entries;
	int (*check_device)(struct ibv_context *context);
	/* The CQ and the SRQ exist, and nothing is posted yet. May replace qp_pd. */
	int (*port_init)(struct verbs_port *port);
	void (*port_fini)(struct verbs_port *port);
	/* The queue pair and the windows exist. */
	int (*link_init)(struct verbs_link *link);
	void (*link_fini)(struct verbs_link *link);
};

struct verbs_driver {
	struct driver base;
	const struct verbs_variant *variant;
	struct driver_config config;
	struct rdma_event_channel *channel;
	struct list devices;
	struct list handshakes; /* links that wait for the server's answer, oldest first */
	int timer_fd;		/* expires with the oldest */
};

/* An rdma_cm identifier. Its context leads back here. */
struct verbs_id {
	struct rdma_cm_id *cm;
	enum verbs_id_owner {
		ID_OF_LINK,
		ID_OF_ACCEPTOR,
		ID_OF_DEVICE,
	} owner;
};

struct verbs_device {
	struct device base;
	struct verbs_driver *driver;
	struct list node;
	uint32_t references; /* one for each link, and one while open */
	struct ibv_device *handle;
	struct ibv_device_attr limits;
	struct sockaddr_storage address; /* one of its own */
	bool has_windows;
	bool lost;

	/* While open. */
	struct ibv_context *context;
	struct ibv_pd *pd;
	struct verbs_id sentinel; /* hears of the device's removal when no link does */
};

struct verbs_port {
	struct port base;
	struct ibv_cq *cq;
	struct ibv_srq *srq;
	struct port_config config;
	unsigned int invalidated_flag; /* in ibv_wc.wc_flags */
	struct ibv_comp_channel *channel;
	struct verbs_device *device;
	struct ibv_pd *qp_pd;
	uint32_t entries_promised; /* of the CQ: one per Receive and per send queue entry */
	struct verbs_link *links[VERBS_LINK_BUCKETS]; /* those that have joined, by QP number */
};

/* A key: a window, or without windows a registration that lasts for one call. */
struct verbs_window {
	struct ibv_mw *mw; /* NULL once revoked; its rkey is that of the last bind posted */
	struct ibv_mr *mr; /* the region behind the window, or the call's registration */
};

enum verbs_link_state {
	LINK_RESOLVING,
	LINK_OFFERED,	 /* to the engine, which has yet to establish it */
	LINK_CONNECTING, /* our request awaits its answer */
	LINK_CONNECTED,
	LINK_DRAINING, /* stopped, but the device may still hold one of our Receives */
	LINK_STOPPED,
};

struct verbs_link {
	struct link base;

	/* The data path's. */
	uint32_t qp_num;
	uint32_t max_inline;
	struct verbs_link *next_in_bucket;
	struct ibv_qp *qp;
	struct verbs_port *port;
	struct verbs_window *windows;
	uint32_t registrations;

	struct verbs_driver *driver;
	struct verbs_id id;
	enum verbs_link_state state;
	bool incoming;
	bool silenced; /* broken or stopped: the engine hears no more of it */
	bool drained;  /* the device has taken its last Receive */
	struct list handshake;
	uint64_t deadline_ns; /* of the handshake, or of the drain */
	struct addrinfo *candidates;
	const struct addrinfo *next_candidate;
	char url[URL_MAX]; /* of the server, for messages */
};

struct verbs_acceptor {
	struct acceptor base;
	struct verbs_driver *driver;
	struct verbs_id id;
	bool lost;
};

static inline struct verbs_driver *to_verbs_driver(struct driver *driver)
{
	return CONTAINER_OF(driver, struct verbs_driver, base);
}

static inline struct verbs_device *to_verbs_device(struct device *device)
{
	return CONTAINER_OF(device, struct verbs_device, base);
}

static inline struct verbs_port *to_verbs_port(struct port *port)
{
	return CONTAINER_OF(port, struct verbs_port, base);
}

static inline struct verbs_link *to_verbs_link(struct link *link)
{
	return CONTAINER_OF(link, struct verbs_link, base);
}

/* NULL if that queue pair's link has left the port. */
static inline struct verbs_link *verbs_find_link(const struct verbs_port *port, uint32_t qp_num)
{
	struct verbs_link *link = port->links[qp_num % VERBS_LINK_BUCKETS];

	while (link && unlikely(link->qp_num != qp_num))
		link = link->next_in_bucket;
	return link;
}

/* Soft-RoCE stops a queue pair, flags an invalidation and is removed in ways of its own. */
static inline bool verbs_is_soft_roce(const struct ibv_device_attr *limits)
{
	return limits->vendor_id == 0xffffff;
}

/* driver.c */
int verbs_open(const struct driver_config *config, const struct verbs_variant *variant,
	       struct driver **opened);
void verbs_close(struct driver *base);
/* Makes @fd non-blocking, and has event_fd tell of it. */
int verbs_watch(const struct verbs_driver *driver, int fd);
void verbs_unwatch(const struct verbs_driver *driver, int fd);
int verbs_id_create(const struct verbs_driver *driver, struct verbs_id *id,
		    enum verbs_id_owner owner);
void verbs_id_destroy(struct verbs_id *id);

/* address.c */
/* As rdma_bind_addr(), whatever port @address has. */
int verbs_bind_any_port(struct rdma_cm_id *cm, struct sockaddr_storage address);
int verbs_listen(struct driver *driver, const struct address *address, struct acceptor **created);
void verbs_unlisten(struct acceptor *base);
int verbs_connect(struct driver *driver, const struct address *address, struct link **created);
/* Tries the server's next address. With none left it fails, giving the last one's @status. */
int verbs_resolve_next(struct verbs_link *link, int status);
int verbs_resolve_route(struct verbs_link *link);

/* event.c */
bool verbs_next_event(struct driver *base, struct driver_event *event);
void verbs_handshake_begin(struct verbs_link *link);
void verbs_handshake_end(struct verbs_link *link);

/* device.c */
/* Gives @link the device that its identifier is bound to. */
int verbs_device_get(struct verbs_link *link);
void verbs_device_put(struct verbs_device *device);
void verbs_release_removed(struct ibv_context *shared);
/* Fails with errno, after a call that would have made @what. */
int verbs_cannot_create(const struct verbs_device *device, const char *what);
int verbs_device_open(struct device *base);
void verbs_device_close(struct device *base);

/* port.c */
int verbs_port_create(struct device *base, const struct port_config *config, struct port **created);
void verbs_port_destroy(struct port *base);
/* Finds room in the CQ for a send queue of up to @wanted entries, and returns its depth. */
int verbs_port_reserve(struct verbs_port *port, uint32_t wanted);
/* Clears wake_fd, and returns the number of CQ events that it held. */
uint32_t verbs_port_take_events(struct verbs_port *port);
int verbs_link_join(struct link *base);
void verbs_link_leave(struct link *base);

/* link.c */
struct verbs_link *verbs_link_create(struct verbs_driver *driver);
/* Finishes an outgoing link's handshake, once the server has accepted. */
int verbs_link_confirm(struct verbs_link *link);
int verbs_link_attach(struct link *base, struct port *port);
int verbs_link_establish(struct link *base, const void *private_data, uint32_t len);
int verbs_link_stop(struct link *base);
void verbs_link_destroy(struct link *base);

/* key.c */
int verbs_region_register(struct device *base, const struct rpcrdma_region *region,
			  struct registration *registration);
void verbs_region_deregister(struct device *device, struct registration *registration);
int verbs_windows_create(struct verbs_link *link);
void verbs_windows_destroy(struct verbs_link *link);
int verbs_expose(struct link *base, const struct rpcrdma_region *region, struct work *bind);
int verbs_revoke(struct link *base, uint16_t index, uint32_t key);

static inline unsigned int verbs_remote_access(const struct work *bind)
{
	return (bind->flags & WORK_REMOTE_READ ? IBV_ACCESS_REMOTE_READ : 0U) |
	       (bind->flags & WORK_REMOTE_WRITE ? IBV_ACCESS_REMOTE_WRITE : 0U);
}

/* All of a driver table but name, open, poll, post, post_receives, arm, disarm and link_join. */
#define VERBS_SHARED_OPS                                                                        \
	.expose = verbs_expose, .revoke = verbs_revoke, .link_leave = verbs_link_leave,         \
	.close = verbs_close, .next_event = verbs_next_event, .listen = verbs_listen,           \
	.unlisten = verbs_unlisten, .connect = verbs_connect, .device_open = verbs_device_open, \
	.device_close = verbs_device_close, .region_register = verbs_region_register,           \
	.region_deregister = verbs_region_deregister, .port_create = verbs_port_create,         \
	.port_destroy = verbs_port_destroy, .link_attach = verbs_link_attach,                   \
	.link_establish = verbs_link_establish, .link_stop = verbs_link_stop,                   \
	.link_destroy = verbs_link_destroy
