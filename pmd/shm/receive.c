/* SPDX-License-Identifier: BSD-3-Clause */
/* Polling the rings. A message is copied to a posted Receive before anything looks at it. */
#include <string.h>

#include "shm/shm.h"

enum {
	/* Looks at any ring of the port: long for a lone link, short for each of thousands. */
	QUIET_LOOKS = 16384,
	/* Fetched while waiting, so that they come with a message's first line, not a miss later.
	 */
	SHORT_MESSAGE = 3 * CACHE_LINE,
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

/* Free where the producer has not written since the last lap: those lines are still ours. */
static ALWAYS_INLINE void prefetch_lines(const struct ring *ring, size_t at, size_t len)
{
	for (size_t done = 0; done < len; done += CACHE_LINE)
		__builtin_prefetch(ring->base + at + done);
}

/* The next pack, if it is there, crosses between the cores while this one is handled. */
static void prefetch_record(const struct ring *ring, uint32_t at)
{
	uint64_t header = atomic_load_explicit(ring_word(ring, at), memory_order_relaxed);

	if ((uint8_t)header == RECORD_WRAP) {
		at = 0;
		header = atomic_load_explicit(ring_word(ring, at), memory_order_relaxed);
	}
	prefetch_lines(ring, at + CACHE_LINE, MIN((uint32_t)header >> 8, ring->size - at));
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

static NOINLINE struct completion *read_ring(struct shm_link *link, struct completion *completion,
					     const struct completion *end)
{
	struct shm_port *port = link->port;
	const struct ring ring = link->in;
	uint32_t posted_count = port->posted_count;
	uint32_t others =
		ring.size / RECORD_HEADER; /* no peer may keep us here for more than a lap */
	uint32_t at = ring.at;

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
		/* A full pack is a burst's worth: answer it while the peer works on the one before.
		 */
		if (len > port->receive_size / 2 && messages) {
			prefetch_record(&ring, at);
			break;
		}
		prefetch_lines(&ring, at + READ_AHEAD, SHORT_MESSAGE);
	}
	port->posted_count = posted_count;
	link->in.at = at;
	link->last_busy = port->looks;
	/* Pairs with the acquire in make_room(). */
	atomic_store_explicit(&ring.control->tail, at, memory_order_release);
	return completion;
}

static ALWAYS_INLINE bool take_completion(struct shm_link *link, struct completion *completion)
{
	if (unlikely(link->awaited_claim)) {
		if (atomic_load_explicit(&link->head->claim, memory_order_acquire) ==
		    link->awaited_claim)
			return false;
		link->awaited_claim = 0;
	}
	link->has_completion = false;
	*completion =
		(struct completion){.id = link->completion_id, .status = link->completion_status};
	return true;
}

uint32_t shm_poll(struct port *generic, struct completion *completions, uint32_t max)
{
	struct shm_port *port = shm_port(generic);
	const struct completion *const end = completions + max;
	struct completion *next = completions;

	if (unlikely(atomic_load_explicit(&port->bell->rung, memory_order_relaxed)))
		bell_answer(port);
	list_for_each(node, &port->watched) {
		struct shm_link *link = CONTAINER_OF(node, struct shm_link, watch_node);

		port->looks++;
		if (link->has_completion)
			next += take_completion(link, next);
		if (atomic_load_explicit(ring_word(&link->in, link->in.at), memory_order_relaxed) &&
		    likely(!link->dead))
			next = read_ring(link, next, end);
		else if (unlikely(port->looks - link->last_busy > QUIET_LOOKS) && next < end)
			link_unwatch(link);
		else
			prefetch_lines(&link->in, link->in.at + CACHE_LINE, SHORT_MESSAGE);
		if (next == end) {
			/* The next poll starts after this link, so that each gets its turn. */
			list_rotate(&port->watched, node->next);
			break;
		}
	}
	return (uint32_t)(next - completions);
}
