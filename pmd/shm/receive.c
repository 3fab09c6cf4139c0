/* SPDX-License-Identifier: BSD-3-Clause */
/* Reading a ring. A message is copied to a posted Receive before anything looks at it. */
#include <string.h>

#include "shm/shm.h"

enum {
	READ_AHEAD = 12 * CACHE_LINE,
};

uint32_t shm_post_receives(struct port *generic, const uint32_t *indexes, uint32_t count)
{
	struct shm_port *port = shm_port(generic);

	count = MIN(count, port->receive_count - port->posted_count);
	memcpy(port->posted + port->posted_count, indexes, count * sizeof(*indexes));
	port->posted_count += count;
	return count;
}

/* The next pack, if it is there, crosses between the cores while this one is handled. */
static void prefetch_record(const struct ring *ring, uint32_t at)
{
	uint64_t header = atomic_load_explicit(ring_word(ring, at), memory_order_relaxed);

	if ((uint8_t)header == RECORD_WRAP) {
		at = 0;
		header = atomic_load_explicit(ring_word(ring, at), memory_order_relaxed);
	}
	prefetch_bytes(ring->base + at + CACHE_LINE, MIN((uint32_t)header >> 8, ring->size - at));
}

/* Handles all but a Send that can be delivered. Returns where to go on, unless the link dies. */
static NOINLINE uint32_t read_other(struct shm_link *link, uint32_t at, uint64_t header)
{
	const uint32_t len = (uint32_t)header >> 8;
	const uint8_t type = (uint8_t)header;
	const bool in_bounds = at + record_size(len) + RECORD_HEADER <= link->in.size;

	if (likely(type == RECORD_BIND && in_bounds && len == sizeof(struct binding) &&
		   link->incoming)) {
		memcpy(&link->bindings[(header >> 32) % MAX_WINDOWS],
		       link->in.base + at + RECORD_HEADER, sizeof(struct binding));
		return at + (uint32_t)record_size(len);
	}
	if (type == RECORD_WRAP && at)
		return 0;
	if (type > RECORD_PACK || type == 0 || !in_bounds)
		link_fault(link, FAULT_RING);
	else
		link_fault(link,
			   len > link->port->receive_size ? FAULT_TOO_LONG : FAULT_NO_RECEIVE);
	return at;
}

NOINLINE struct completion *link_receive(struct shm_link *link, struct completion *completion,
					 const struct completion *end)
{
	struct shm_port *port = link->port;
	const struct ring ring = link->in;
	uint32_t posted_count = port->posted_count;
	uint32_t others = ring.size / RECORD_HEADER; /* no peer may keep us here past a lap */
	uint32_t at = ring.at;

	if (unlikely(link->dead))
		return completion;
	while (completion < end) {
		const uint64_t header =
			atomic_load_explicit(ring_word(&ring, at), memory_order_acquire);
		const uint32_t len = (uint32_t)header >> 8;
		const uint32_t next = at + (uint32_t)record_size(len);
		const uint16_t messages =
			(uint8_t)header == RECORD_PACK ? (uint16_t)(header >> 32) : 0;
		uint32_t index;

		if (unlikely((uint8_t)(header - RECORD_SEND) > RECORD_PACK - RECORD_SEND ||
			     len > port->receive_size || next >= ring.size ||
			     posted_count < MAX(messages, 1U))) {
			if (header == 0 || --others == 0)
				break;
			at = read_other(link, at, header);
			if (link->dead)
				break;
			continue;
		}
		index = port->posted[--posted_count];
		memcpy(port->receive_base + (size_t)index * port->receive_stride,
		       ring.base + at + RECORD_HEADER, len);
		*completion++ = (struct completion){
			.id = port->first_id | index,
			.link = &link->link,
			.len = len,
			.invalidated_key = (uint32_t)(header >> 32),
			.invalidated = (uint8_t)header == RECORD_SEND_INVALIDATE,
			.messages = messages,
		};
		at = next;
		/* A full pack is a burst's worth: answer it while the peer fills the next. */
		if (len > port->receive_size / 2 && messages) {
			prefetch_record(&ring, at);
			break;
		}
		/* Free where the producer has not written since the last lap. */
		if (port->watched_count <= MANY_LINKS)
			prefetch_bytes(ring.base + at + READ_AHEAD, SHORT_MESSAGE);
	}
	port->posted_count = posted_count;
	link->in.at = at;
	link->busy = true;
	port->watched[link->watch_index].word = ring_word(&ring, at);
	/* Pairs with the acquire in make_room(). */
	atomic_store_explicit(&ring.control->tail, at, memory_order_release);
	return completion;
}
