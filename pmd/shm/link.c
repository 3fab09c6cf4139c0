/* SPDX-License-Identifier: BSD-3-Clause */
/* Setting a link up through two greetings, and taking it down. */
#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <sys/mman.h>
#include <unistd.h>

#include "shm/shm.h"

enum {
	MAX_INLINE_SIZE = 256 * KIB,
	RING_MESSAGES = 8, /* of the largest size */
	MIN_RING_SIZE = 32 * KIB,
	/* A copy this long keeps the queue from its other connections for some 20 microseconds. */
	MAX_TRANSFER = MIB,
	/* An inline byte is copied three times and crosses between cores; a chunk's only once. */
	CHUNK_WORTHWHILE = KIB,
	NO_BELL_INDEX = BELL_LINKS,
	COLOURS = 4 * KIB / SHM_GUARD,
};

struct shm_link *link_create(struct shm_driver *driver, int socket, bool incoming)
{
	struct shm_link *link = malloc(sizeof(*link));

	if (!link) {
		close(socket);
		return NULL;
	}
	*link = (struct shm_link){
		.link = {.device = &driver->device,
			 .fabric = FABRIC_SHM,
			 .read_depth = UINT8_MAX,
			 .peer.ss_family = AF_UNIX},
		.incoming = incoming,
		.driver = driver,
		.socket = {SOURCE_LINK, socket},
		.segment_fd = -1,
		.bell_index = NO_BELL_INDEX,
		.watch_index = UNWATCHED,
	};
	list_init(&link->completion_node);
	list_init(&link->wait_node);
	list_append(&driver->links, &link->node);
	return link;
}

/* Both ends work this out alike. */
static uint32_t ring_size(const struct shm_link *link)
{
	const uint32_t largest = MAX(link->driver->config.inline_size, link->peer_inline_size);

	return MAX((uint32_t)align_up(largest, KIB) * RING_MESSAGES, MIN_RING_SIZE);
}

/*
 * Where a ring's control words are; past the last ring, the segment's size. Links start at
 * different places in a page, or all their rings would compete for the same few sets of the cache.
 */
static size_t ring_offset(const struct shm_link *link, enum direction direction)
{
	const size_t colour = (link->incoming ? link->bell_index : link->peer_bell_index) % COLOURS;

	return sizeof(struct segment_head) + colour * SHM_GUARD +
	       direction * (sizeof(struct ring_control) + ring_size(link));
}

static size_t segment_size(const struct shm_link *link)
{
	return ring_offset(link, DIRECTION_COUNT);
}

static struct ring make_ring(const struct shm_link *link, enum direction direction)
{
	struct ring_control *control =
		(void *)((uint8_t *)link->head + ring_offset(link, direction));

	return (struct ring){
		.base = (uint8_t *)(control + 1), .control = control, .size = ring_size(link)};
}

static bool map_segment(struct shm_link *link, int fd)
{
	link->head = map_sealed(fd, segment_size(link));
	if (!link->head)
		return false;
	link->in = make_ring(link, link->incoming ? TO_SERVER : TO_CLIENT);
	link->out = make_ring(link, link->incoming ? TO_CLIENT : TO_SERVER);
	return true;
}

static int take_greeting(struct shm_link *link, const struct greeting *greeting,
			 const int fds[MAX_PASSED_FDS])
{
	if (greeting->magic != SHM_MAGIC || greeting->bell_index >= BELL_LINKS ||
	    greeting->inline_size > MAX_INLINE_SIZE || greeting->private_len > PRIVATE_DATA_MAX)
		return fail(-EPROTO,
			    "shm://%s speaks another version; use one librpcrdma at both ends",
			    link->name);
	link->peer_bell_index = greeting->bell_index;
	link->peer_inline_size = greeting->inline_size;
	link->link.packs = greeting->takes_packs && link->driver->config.takes_packs;
	link->link.private_len = greeting->private_len;
	memcpy(link->link.private_data, greeting->private_data, greeting->private_len);
	link->peer_bell = map_sealed(fds[0], sizeof(struct bell));
	if (!link->peer_bell || (!link->incoming && !map_segment(link, fds[1])))
		return fail(-ENOMEM,
			    "cannot map the rings of shm://%s; see ulimit -n and vm.max_map_count",
			    link->name);
	return 0;
}

int link_read_greeting(struct shm_link *link)
{
	struct greeting greeting = {0};
	int fds[MAX_PASSED_FDS];
	const ssize_t len = socket_receive(link->socket.fd, &greeting, sizeof(greeting), fds);
	int status;

	if (len == -EAGAIN)
		return -EAGAIN;
	if (len <= 0)
		status = fail(-ECONNREFUSED,
			      "shm://%s refused the connection; see its server's log", link->name);
	else
		status = take_greeting(link, &greeting, fds);
	close_fds(fds);
	return status;
}

static int take_bell_index(struct shm_link *link)
{
	uint64_t *taken = link->port->indexes_taken;

	for (uint32_t word = 0; word < BELL_LINKS / 64; word++) {
		if (taken[word] == UINT64_MAX)
			continue;
		link->bell_index = word * 64 + (uint32_t)__builtin_ctzll(~taken[word]);
		taken[word] |= UINT64_C(1) << link->bell_index % 64;
		return 0;
	}
	return fail(-ENOSPC, "a queue has at most %d shm connections", BELL_LINKS);
}

static int create_segment(struct shm_link *link)
{
	const int fd = sealed_memfd("rpcrdma-rings", segment_size(link), 0);

	if (fd < 0)
		return fd;
	link->segment_fd = fd;
	if (!map_segment(link, fd))
		return fail(-ENOMEM, "cannot map a connection's rings; see vm.max_map_count");
	return 0;
}

int shm_link_attach(struct link *generic, struct port *port)
{
	struct shm_link *link = shm_link(generic);
	const uint32_t credits = link->driver->config.credits;
	int status;

	link->port = shm_port(port);
	generic->send_depth = MAX(4 * credits, MAX_WINDOWS / 2);
	generic->signal_interval = 1;
	generic->max_transfer = MAX_TRANSFER;
	generic->chunk_worthwhile = CHUNK_WORTHWHILE;
	generic->window_count = link->incoming ? 0 : MAX_WINDOWS;
	generic->has_windows = true;
	generic->exposes_only_fds = true;

	/* Mapped, so that an idle link's tables take no memory. */
	status = arena_map(&link->tables,
			   RPCRDMA_MAX_REGIONS * sizeof(struct mapping) +
				   MAX_WINDOWS * sizeof(struct binding),
			   0, ANY_NODE);
	if (status)
		return status;
	link->mappings = (void *)link->tables.addr;
	link->bindings = (void *)(link->mappings + RPCRDMA_MAX_REGIONS);
	status = take_bell_index(link);
	return status == 0 && link->incoming ? create_segment(link) : status;
}

int shm_link_establish(struct link *generic, const void *private_data, uint32_t len)
{
	struct shm_link *link = shm_link(generic);
	const int fds[] = {link->port->bell_fd, link->segment_fd};
	struct greeting greeting = {
		.magic = SHM_MAGIC,
		.bell_index = link->bell_index,
		.inline_size = link->driver->config.inline_size,
		.takes_packs = link->driver->config.takes_packs,
		.private_len = len,
	};
	int status;

	if (len)
		memcpy(greeting.private_data, private_data, len);
	status = socket_send(link->socket.fd, &greeting, sizeof(greeting), fds,
			     link->incoming ? 2 : 1);
	if (status)
		return fail(status, "the shm peer left during the handshake: %s",
			    strerrordesc_np(-status));
	if (link->incoming) {
		close(link->segment_fd);
		link->segment_fd = -1;
		return 0;
	}
	link_await_greeting(link);
	return source_watch(link->driver, &link->socket, EPOLLIN | EPOLLRDHUP);
}

void link_fault(struct shm_link *link, enum fault fault)
{
	if (link->dead)
		return;
	link->dead = true;
	link->fault = fault;
	shutdown(link->socket.fd, SHUT_WR);
	link->driver->has_faults = true;
	eventfd_write(link->driver->news.fd, 1);
}

/* A server hangs up only when it copies no more: on a fault, a stop or its death. */
static bool peer_has_hung_up(const struct shm_link *link)
{
	struct pollfd socket = {.fd = link->socket.fd, .events = POLLRDHUP};

	return poll(&socket, 1, 0) == 1;
}

int shm_link_stop(struct link *generic)
{
	struct shm_link *link = shm_link(generic);

	link_silence(link);
	shutdown(link->socket.fd, SHUT_WR);
	if (link->incoming || !link->head)
		return 0;
	atomic_store(&link->head->closed, true);
	return atomic_load(&link->head->claim) && !peer_has_hung_up(link) ? -EAGAIN : 0;
}

void shm_link_destroy(struct link *generic)
{
	struct shm_link *link = shm_link(generic);

	link_silence(link);
	close_fds((int[]){link->socket.fd, link->segment_fd});
	if (link->mappings)
		link_unmap_regions(link);
	region_release(&link->tables);
	if (link->head)
		munmap(link->head, segment_size(link));
	if (link->peer_bell)
		munmap(link->peer_bell, sizeof(struct bell));
	if (link->bell_index != NO_BELL_INDEX)
		link->port->indexes_taken[link->bell_index / 64] &=
			~(UINT64_C(1) << link->bell_index % 64);
	free(link);
}
