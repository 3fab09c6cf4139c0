/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * Which rings a port polls. A link that has been quiet is left alone until its peer rings the
 * port's bell, so a poll costs in proportion to the active links. Only a sleeping port needs a
 * system call.
 */
#include <stdlib.h>
#include <sys/epoll.h>
#include <sys/mman.h>
#include <unistd.h>

#include "shm/shm.h"

enum {
	WAKES_PER_CALL = 64,
	/* Between sweeps: this many looks at any ring, and this many more at each. */
	QUIET_LOOKS = 16384,
	QUIET_LAPS = 256,
};

void shm_port_destroy(struct port *generic)
{
	struct shm_port *port = shm_port(generic);

	if (port->bell)
		munmap(port->bell, sizeof(*port->bell));
	close_fds((int[]){port->bell_fd, generic->wake_fd});
	free(port->posted);
	free(port->watched);
	free(port->links);
	free(port);
}

int shm_port_create(struct device *device, const struct port_config *config, struct port **created)
{
	struct shm_port *port = calloc(1, sizeof(*port));

	(void)device;
	if (!port)
		return fail(-ENOMEM, "out of memory for an shm port");
	list_init(&port->completing);
	port->first_id = work_id(config->queue_id, 0);
	port->receive_base = config->receive_base;
	port->receive_stride = config->receive_stride;
	port->receive_size = config->receive_size;
	port->receive_count = config->receive_count;
	port->posted = calloc(config->receive_count, sizeof(*port->posted));
	port->watched = calloc(BELL_LINKS, sizeof(*port->watched));
	port->links = calloc(BELL_LINKS, sizeof(struct shm_link *));
	port->port.wake_fd = epoll_create1(EPOLL_CLOEXEC);
	port->bell_fd = sealed_memfd("rpcrdma-bell", sizeof(*port->bell), 0);
	port->bell = map_sealed(port->bell_fd, sizeof(*port->bell));
	if (!port->posted || !port->watched || !port->links || port->port.wake_fd < 0 ||
	    !port->bell) {
		shm_port_destroy(&port->port);
		return fail(-ENOMEM, "out of memory or descriptors for an shm port; see ulimit -n");
	}
	*created = &port->port;
	return 0;
}

int shm_link_join(struct link *generic)
{
	struct shm_link *link = shm_link(generic);

	/* Edge-triggered, or the end of a link would keep its port awake until it leaves. */
	if (epoll_ctl(link->port->port.wake_fd, EPOLL_CTL_ADD, link->socket.fd,
		      &(struct epoll_event){.events = EPOLLIN | EPOLLET, .data.ptr = link}))
		return fail(negative_errno(), "cannot watch an shm connection: %m");
	link->port->links[link->bell_index] = link;
	link_watch(link);
	return 0;
}

NOINLINE void link_start_watching(struct shm_link *link)
{
	struct shm_port *port = link->port;

	link->watch_index = port->watched_count++;
	port->watched[link->watch_index] =
		(struct watch){.word = ring_word(&link->in, link->in.at), .link = link};
	atomic_store_explicit(&link->in.control->unwatched, false, memory_order_relaxed);
}

/* The last watched link takes its place. */
static void stop_watching(struct shm_link *link)
{
	struct shm_port *port = link->port;
	struct watch last;

	if (link->watch_index == UNWATCHED)
		return;
	last = port->watched[--port->watched_count];
	port->watched[link->watch_index] = last;
	last.link->watch_index = link->watch_index;
	link->watch_index = UNWATCHED;
}

void shm_link_leave(struct link *generic)
{
	struct shm_link *link = shm_link(generic);

	shm_end_posts(&link->port->port);
	epoll_ctl(link->port->port.wake_fd, EPOLL_CTL_DEL, link->socket.fd, NULL);
	link->port->links[link->bell_index] = NULL;
	list_remove(&link->completion_node);
	stop_watching(link);
}

/* Unless it has news after all. Pairs with shm_end_posts(): one of us sees the other's store. */
static void link_unwatch(struct shm_link *link)
{
	atomic_store(&link->in.control->unwatched, true);
	if (link->dead || atomic_load(ring_word(&link->in, link->in.at)) == 0)
		stop_watching(link);
	else
		atomic_store_explicit(&link->in.control->unwatched, false, memory_order_relaxed);
}

void port_sweep(struct shm_port *port)
{
	for (uint32_t i = port->watched_count; i-- > 0;) {
		struct shm_link *link = port->watched[i].link;

		if (!link->busy)
			link_unwatch(link);
		link->busy = false;
	}
	port->looks_to_sweep = QUIET_LOOKS + (int64_t)QUIET_LAPS * port->watched_count;
}

/* Each level is set after the one below and cleared before it, so no ring is missed. */
void bell_ring(struct shm_link *link)
{
	struct bell *bell = link->peer_bell;
	const uint32_t word = link->peer_bell_index / 64;

	atomic_store(&link->out.control->unwatched, false);
	atomic_fetch_or(&bell->links[word], UINT64_C(1) << link->peer_bell_index % 64);
	atomic_fetch_or(&bell->summary[word / 64], UINT64_C(1) << word % 64);
	atomic_store(&bell->rung, true);
	/* If the socket is full, it is readable already. */
	if (atomic_load(&bell->sleeping))
		socket_send(link->socket.fd, &(struct note){.type = NOTE_WAKE}, sizeof(struct note),
			    NULL, 0);
}

static uint64_t take_bits(_Atomic uint64_t *word)
{
	return atomic_load(word) ? atomic_exchange(word, 0) : 0;
}

void bell_answer(struct shm_port *port)
{
	struct bell *bell = port->bell;

	atomic_store(&bell->rung, false);
	for (uint32_t group = 0; group < ARRAY_SIZE(bell->summary); group++) {
		for (uint64_t words = take_bits(&bell->summary[group]); words; words &= words - 1) {
			const uint32_t word = group * 64 + (uint32_t)__builtin_ctzll(words);

			for (uint64_t bits = take_bits(&bell->links[word]); bits;
			     bits &= bits - 1) {
				struct shm_link *link =
					port->links[word * 64 + (uint32_t)__builtin_ctzll(bits)];

				if (link)
					link_watch(link);
			}
		}
	}
}

int shm_arm(struct port *generic)
{
	struct shm_port *port = shm_port(generic);

	/* Pairs with bell_ring(). */
	atomic_store(&port->bell->sleeping, true);
	if (atomic_load(&port->bell->rung))
		bell_answer(port);
	for (uint32_t i = port->watched_count; i-- > 0;)
		link_unwatch(port->watched[i].link);
	/* What is left has news, or waits for the end of a copy, which nobody announces. */
	return port->watched_count || !list_empty(&port->completing) ? 1 : -1;
}

void shm_disarm(struct port *generic)
{
	struct shm_port *port = shm_port(generic);
	struct epoll_event woken[WAKES_PER_CALL];
	const int count = epoll_wait(generic->wake_fd, woken, WAKES_PER_CALL, 0);

	atomic_store_explicit(&port->bell->sleeping, false, memory_order_relaxed);
	for (int i = 0; i < count; i++)
		link_read_notes(woken[i].data.ptr);
}
