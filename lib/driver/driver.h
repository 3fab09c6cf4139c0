/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * The table that a driver fills in. It moves bytes between reliable connections and knows nothing
 * of RPC. A driver embeds each of the structs below in its own.
 *
 * A link goes through these steps, and may be stopped after any of them:
 *
 *   outgoing: connect, EVENT_ROUTED -+-> link_attach, link_join, link_establish
 *   incoming: EVENT_REQUESTED -------+   (an outgoing link joins after EVENT_ESTABLISHED)
 *
 *   then: link_leave if it joined, link_stop, a poll that empties the port, link_destroy.
 *
 * Functions that fail return a negative errno value from fail(), and leave nothing behind.
 */
#pragma once

#include <sys/socket.h>

#include "driver/address.h"
#include "driver/work.h"
#include "mem/region.h"

enum {
	PRIVATE_DATA_MAX = 256,
	MAX_WINDOWS = 1024, /* per link */
};

struct driver_config {
	uint32_t inline_size; /* the largest Send */
	uint32_t credits;     /* a guide for sizing send queues and windows */
	bool no_windows;
	bool takes_packs; /* see struct link */
};

struct driver {
	const struct driver_ops *ops;
	int event_fd; /* readable while next_event() has something */
};

/* The driver makes a device when a link first needs it, and keeps it until device_close(). */
struct device {
	char name[64];
	uint32_t max_receives;
	uint32_t default_receives;
	bool pins_memory;
	uint32_t index; /* the engine's: its entry in rpcrdma_region.devices, set before opening */
};

struct port_config {
	uint32_t queue_id;
	uint32_t receive_count;
	uint32_t receive_size;
	uint32_t receive_stride; /* buffer N is at receive_base + N * receive_stride */
	uint8_t *receive_base;
	uint32_t lkey;
};

/* One queue's share of one device: a completion queue and a shared receive queue. */
struct port {
	int wake_fd; /* readable when an armed port has work */
};

struct acceptor {
	uint16_t port_number; /* as bound */
	void *owner;	      /* the engine's */
};

enum fabric {
	FABRIC_UNSUPPORTED,
	FABRIC_SHM,
	FABRIC_INFINIBAND, /* RoCE too */
};

/* A reliable connection: a queue pair. */
struct link {
	/* Known from EVENT_REQUESTED or EVENT_ROUTED on. */
	struct device *device;
	enum fabric fabric;
	uint32_t read_depth; /* incoming: RDMA Reads the peer lets us have open; more just wait */
	struct sockaddr_storage peer;

	/* The peer's, known from EVENT_REQUESTED or EVENT_ESTABLISHED on. */
	uint8_t private_data[PRIVATE_DATA_MAX];
	uint32_t private_len;

	void *owner; /* the engine's; the data path uses only what follows */

	/* Both ends take packs, and the driver carries them: several messages in one Send. A pack
	 * needs a Receive posted for each of its messages, but fills only one. */
	bool packs;

	/* Known from link_attach() on. */
	uint32_t send_depth;	   /* work requests not yet retired: 4 to 16384 */
	uint32_t signal_interval;  /* worth leaving unsignalled; 1 where completions cost nothing */
	uint32_t max_transfer;	   /* bytes in one Read or Write */
	uint32_t chunk_worthwhile; /* an item this long is cheaper as a chunk, even if it fits */
	uint32_t window_count;	   /* keys that can be open at once; 0 on an incoming link */
	/* False: expose() registers memory at once, only revoke() ends that, and neither WORK_BIND
	 * nor either invalidation may be used on our keys. */
	bool has_windows;
	bool exposes_only_fds; /* expose() needs a region that has an fd */
	/* A vanished peer shows only in failed work, so WORK_WRITE must take a length of 0. */
	bool needs_probes;
};

enum event_kind {
	EVENT_REQUESTED,   /* @link is new, and came through @acceptor */
	EVENT_ROUTED,	   /* @link has its device */
	EVENT_ESTABLISHED, /* outgoing links only */
	EVENT_BROKEN,	   /* @link failed or was closed by the peer: @status, from fail() */
	EVENT_ACCEPTOR_LOST,
	EVENT_DEVICE_LOST, /* the engine destroys all it has on @device, then closes it */
};

struct driver_event {
	enum event_kind kind;
	int status;
	struct link *link;
	struct acceptor *acceptor;
	struct device *device;
};

struct driver_ops {
	const char *name;

	/* The data path: on the thread of the port's queue. Nothing here blocks. */

	/* Returns up to @max completions, in order for each link; none only if it has none. */
	uint32_t (*poll)(struct port *port, struct completion *completions, uint32_t max);
	/* Posts a burst with one doorbell, and returns how many it took: the rest are offered again
	 * later. An error, which needs no message, is the end of the link. */
	int (*post)(struct link *link, const struct work *work, uint32_t count);
	/* Optional. Follows each run of posts to a port's links; only then must their peers wake.
	 */
	void (*end_posts)(struct port *port);
	/* Posts the Receive buffers with these indexes; returns how many it took. */
	uint32_t (*post_receives)(struct port *port, const uint32_t *indexes, uint32_t count);
	/* Prepares @bind, given its window, addr, len and flags, and sets its rkey and remote. Each
	 * use of a window gets a new key. -EAGAIN: try later. */
	int (*expose)(struct link *link, const struct rpcrdma_region *region, struct work *bind);
	/* Kills a key now, whether or not it is bound yet or the peer has invalidated it. With
	 * windows, that window is not used again. -EAGAIN: the peer is using it; ask again. */
	int (*revoke)(struct link *link, uint16_t window, uint32_t key);
	/* Asks for wake_fd to tell of completions that a poll after this call does not find.
	 * Returns how long to sleep at most, in milliseconds, or -1. */
	int (*arm)(struct port *port);
	/* After arm(), whether or not there was a sleep: clears wake_fd. */
	void (*disarm)(struct port *port);
	/* Between these two, completions name the link and work may be posted. */
	int (*link_join)(struct link *link);
	void (*link_leave)(struct link *link);

	/* The control path: any thread but one at a time per driver, beside the data path. */

	int (*open)(const struct driver_config *config, struct driver **driver);
	void (*close)(struct driver *driver);
	/* Never blocks. No event names an object after its link_stop, unlisten or device_close. */
	bool (*next_event)(struct driver *driver, struct driver_event *event);

	int (*listen)(struct driver *driver, const struct address *address,
		      struct acceptor **acceptor);
	void (*unlisten)(struct acceptor *acceptor);
	int (*connect)(struct driver *driver, const struct address *address, struct link **link);

	/* Makes the protection domain. */
	int (*device_open)(struct device *device);
	/* Follows a successful open. Links that were never attached may still name the device. */
	void (*device_close)(struct device *device);
	int (*region_register)(struct device *device, const struct rpcrdma_region *region,
			       struct registration *registration);
	void (*region_deregister)(struct device *device, struct registration *registration);
	int (*port_create)(struct device *device, const struct port_config *config,
			   struct port **port);
	void (*port_destroy)(struct port *port);

	/* Makes the queue pair and its windows. */
	int (*link_attach)(struct link *link, struct port *port);
	/* Accepts an incoming link, or starts an outgoing one's handshake. */
	int (*link_establish)(struct link *link, const void *private_data, uint32_t len);
	/* Disconnects, or refuses a link not yet accepted, without waiting for the peer. Returns 0
	 * once nothing can touch our memory through the link and its last Receive can be polled;
	 * until then -EAGAIN, and it is called again every millisecond. */
	int (*link_stop)(struct link *link);
	void (*link_destroy)(struct link *link);
};

extern const struct driver_ops shm_driver;
extern const struct driver_ops verbs_driver;
extern const struct driver_ops mlx5_driver;
