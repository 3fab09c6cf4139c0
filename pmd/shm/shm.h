/* SPDX-License-Identifier: BSD-3-Clause */
/* The shm driver's private state. shared.h says how it works. */
#pragma once

#include "base/error.h"
#include "base/list.h"
#include "shm/shared.h"

enum {
	MAX_PASSED_FDS = 2,
	UNWATCHED = BELL_LINKS, /* in place of a watch index */
	/* With more than this many active, a link has left the core's cache by its next turn. */
	MANY_LINKS = 64,
	SHORT_MESSAGE = 3 * CACHE_LINE,
};

/* What the driver's epoll set can name. */
enum source_kind {
	SOURCE_TIMER,
	SOURCE_NEWS,
	SOURCE_ACCEPTOR,
	SOURCE_LINK,
};

struct source {
	enum source_kind kind;
	int fd;
};

struct shm_driver {
	struct driver driver;
	struct driver_config config;
	struct device device;
	struct source timer;
	struct source news; /* an eventfd: some link has an event that no socket shows */
	struct list acceptors;
	struct list links;	 /* that may still have an event */
	struct list handshaking; /* oldest first */
	struct list routed;
	bool timer_runs;
	_Atomic bool has_faults; /* set by the data path */
};

struct shm_acceptor {
	struct acceptor acceptor;
	struct shm_driver *driver;
	struct source socket;
	struct list node;
	bool paused; /* out of descriptors, until the next tick */
};

/* All that a look at a ring needs. Kept in an array, so that the looks' cache misses overlap. */
struct watch {
	const _Atomic uint64_t *word; /* where the next record comes */
	struct shm_link *link;
};

struct shm_port {
	struct port port;
	struct list completing; /* links with a send completion to report */
	struct watch *watched;
	struct bell *bell;
	uint64_t first_id;
	int64_t looks_to_sweep; /* at any ring */
	uint8_t *receive_base;
	uint32_t receive_stride;
	uint32_t receive_size;
	uint32_t receive_count;
	uint32_t posted_count;
	uint32_t watched_count;
	uint32_t turn;		 /* the next look starts here in @watched */
	uint32_t *posted;	 /* a stack, so that the warmest buffer is filled first */
	struct shm_link **links; /* that have joined, by bell index */
	uint32_t published_count;
	struct shm_link *published[32]; /* whose peers may need their bells rung */

	/* The control path's. */
	int bell_fd;
	uint64_t indexes_taken[BELL_LINKS / 64];
};

struct ring {
	uint8_t *base;
	struct ring_control *control;
	uint32_t size;
	uint32_t at;	/* the next record goes, or comes, here */
	uint32_t limit; /* producer: known to be free up to here */
};

/* A client's region in the server. */
struct mapping {
	uint8_t *addr;
	uint64_t size;
	size_t mapped; /* whole pages, from @lead bytes before @addr */
	uint32_t serial;
	uint32_t lead;
};

/* Why the data path gave up on a link. */
enum fault {
	FAULT_NONE,
	FAULT_RING,
	FAULT_NO_RECEIVE,
	FAULT_TOO_LONG,
	FAULT_KEY,
	FAULT_REGION,
};

enum link_stage {
	STAGE_GREETING, /* waits for the peer's */
	STAGE_HANDED_OVER,
	STAGE_OVER, /* no more events */
};

struct shm_link {
	struct link link;
	struct ring out;
	struct ring in;
	struct shm_port *port;
	struct segment_head *head;
	uint32_t watch_index;
	bool busy; /* since the last sweep */
	bool incoming;
	bool dead; /* to the data path */

	/* The one send completion to report: later ones stand for earlier ones. */
	uint8_t completion_status;
	struct list completion_node;
	uint64_t completion_id;
	uint64_t awaited_claim; /* which must pass first, or 0 */

	uint64_t claims;	  /* server */
	struct binding *bindings; /* by window: the server's table, or what the client will send */
	struct mapping *mappings; /* by region slot; a client notes only the serials it has sent */

	uint32_t slots_mapped; /* none from here on is */

	struct bell *peer_bell;
	uint32_t peer_bell_index;
	uint32_t bell_index;
	_Atomic uint32_t fault; /* enum fault */

	/* The control path's. */
	struct shm_driver *driver;
	struct shm_acceptor *acceptor; /* until EVENT_REQUESTED */
	struct source socket;
	enum link_stage stage;
	struct list node;
	struct list wait_node; /* handshaking or routed */
	uint64_t deadline_ns;
	uint32_t peer_inline_size;
	int segment_fd;
	struct rpcrdma_region tables; /* behind @mappings and @bindings */
	char name[SHM_NAME_MAX + 1];
};

static ALWAYS_INLINE struct shm_link *shm_link(struct link *link)
{
	return CONTAINER_OF(link, struct shm_link, link);
}

static ALWAYS_INLINE struct shm_port *shm_port(struct port *port)
{
	return CONTAINER_OF(port, struct shm_port, port);
}

static ALWAYS_INLINE _Atomic uint64_t *ring_word(const struct ring *ring, size_t at)
{
	return (_Atomic uint64_t *)(void *)(ring->base + at);
}

/* socket.c */

/* Returns the socket: listening on @name, or connected to whoever does. */
int socket_open(const char *name, bool listens);
bool socket_peer_is_us(int socket);
int socket_send(int socket, const void *bytes, size_t len, const int *fds, uint32_t fd_count);
/* Returns the length, 0 at the end, or a negative errno value. Missing fds are -1. */
ssize_t socket_receive(int socket, void *bytes, size_t len, int fds[MAX_PASSED_FDS]);
void close_fds(const int fds[MAX_PASSED_FDS]);
/* Maps a peer's memfd, which must be unable to shrink below @size. NULL on failure. */
void *map_sealed(int fd, size_t size);

/* port.c */
int shm_port_create(struct device *device, const struct port_config *config, struct port **created);
void shm_port_destroy(struct port *generic);
int shm_link_join(struct link *generic);
void shm_link_leave(struct link *generic);
int shm_arm(struct port *generic);
void shm_disarm(struct port *generic);
void bell_answer(struct shm_port *port);
void bell_ring(struct shm_link *link);
void link_start_watching(struct shm_link *link);
/* Stops polling the links that have been quiet since the last sweep. */
COLD void port_sweep(struct shm_port *port);

static ALWAYS_INLINE void link_watch(struct shm_link *link)
{
	link->busy = true;
	if (unlikely(link->watch_index == UNWATCHED))
		link_start_watching(link);
}

/* link.c */
struct shm_link *link_create(struct shm_driver *driver, int socket, bool incoming);
/* Takes in the peer's greeting. -EAGAIN if it has not come. */
int link_read_greeting(struct shm_link *link);
int shm_link_attach(struct link *generic, struct port *port);
int shm_link_establish(struct link *generic, const void *private_data, uint32_t len);
int shm_link_stop(struct link *generic);
void shm_link_destroy(struct link *generic);
/* From the data path: breaks the link at both ends, as a NIC would. */
COLD void link_fault(struct shm_link *link, enum fault fault);

/* events.c */
int source_watch(const struct shm_driver *driver, struct source *source, uint32_t events);
void link_await_greeting(struct shm_link *link);
/* No event names the link after this. */
void link_silence(struct shm_link *link);
bool shm_next_event(struct driver *generic, struct driver_event *event);

/* poll.c */
uint32_t shm_poll(struct port *generic, struct completion *completions, uint32_t max);

/* receive.c */
/* Turns a watched link's records into completions, up to @end at most. Returns the next free one.
 */
struct completion *link_receive(struct shm_link *link, struct completion *completion,
				const struct completion *end);
uint32_t shm_post_receives(struct port *generic, const uint32_t *indexes, uint32_t count);

/* post.c */
int shm_post(struct link *generic, const struct work *first, uint32_t count);
void shm_end_posts(struct port *generic);

/* windows.c */
int shm_expose(struct link *generic, const struct rpcrdma_region *region, struct work *bind);
int shm_revoke(struct link *generic, uint16_t window, uint32_t key);
void window_mark_revoked(struct shm_link *link, uint16_t window);
/* After marking: the server's claim, if it may be using a revoked key; else 0. */
uint64_t window_conflict(const struct shm_link *link);
/* Reads the notes on the socket, and maps the regions they bring. */
void link_read_notes(struct shm_link *link);
void link_unmap_regions(struct shm_link *link);
