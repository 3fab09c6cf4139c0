/* SPDX-License-Identifier: BSD-3-Clause */
/* One poll of a port: the send completions, then the watched rings in turn. */
#include "shm/shm.h"

enum {
	/* Few enough that their buffers are still in the core's first cache when they are used. */
	RECEIVES_PER_POLL = 16,
	LOOK_AHEAD = 8, /* in links */
};

static NOINLINE struct completion *
report_sends(struct shm_port *port, struct completion *completion, const struct completion *end)
{
	list_for_each(node, &port->completing) {
		struct shm_link *link = CONTAINER_OF(node, struct shm_link, completion_node);

		if (unlikely(link->awaited_claim) &&
		    atomic_load_explicit(&link->head->claim, memory_order_acquire) ==
			    link->awaited_claim)
			continue;
		link->awaited_claim = 0;
		list_remove(node);
		*completion++ = (struct completion){.id = link->completion_id,
						    .status = link->completion_status};
		if (completion == end)
			break;
	}
	return completion;
}

/* Each poll goes on where the last one stopped, so that every link gets its turn. */
static ALWAYS_INLINE const struct watch *next_watch(struct shm_port *port)
{
	if (port->turn >= port->watched_count)
		port->turn = 0;
	port->looks_to_sweep--;
	return &port->watched[port->turn++];
}

static ALWAYS_INLINE bool has_news(const struct watch *watch)
{
	return atomic_load_explicit(watch->word, memory_order_relaxed);
}

static ALWAYS_INLINE void prefetch_body(const struct watch *watch)
{
	prefetch_bytes((const uint8_t *)watch->word + CACHE_LINE, SHORT_MESSAGE);
}

static ALWAYS_INLINE struct completion *
read_few(struct shm_port *port, struct completion *completion, const struct completion *end)
{
	for (uint32_t left = port->watched_count; left && completion < end; left--) {
		const struct watch *watch = next_watch(port);

		if (has_news(watch))
			completion = link_receive(watch->link, completion, end);
		else
			prefetch_body(watch); /* to come with the first line, not a miss later */
	}
	return completion;
}

/* What posting an answer will read. Not the ring: the peer would only take those lines back. */
static void prefetch_for_answer(const struct ring *out)
{
	__builtin_prefetch(&out->control->unwatched);
	if (out->at + SHORT_MESSAGE >= out->limit)
		__builtin_prefetch(&out->control->tail);
}

/* Among many links every line is a miss, so all of a batch's are asked for before any is needed. */
static NOINLINE struct completion *read_many(struct shm_port *port, struct completion *first,
					     const struct completion *end)
{
	struct completion *completion = first;

	for (uint32_t left = port->watched_count; left && completion == first && first < end;) {
		struct shm_link *ready[RECEIVES_PER_POLL];
		uint32_t count = 0;

		for (; left && count < end - first; left--) {
			const struct watch *watch = next_watch(port);

			if (port->turn + LOOK_AHEAD < port->watched_count)
				__builtin_prefetch(watch[LOOK_AHEAD].word);
			if (!has_news(watch))
				continue;
			ready[count++] = watch->link;
			prefetch_body(watch);
			prefetch_bytes(&watch->link->link.owner, 3 * (size_t)CACHE_LINE);
		}
		for (uint32_t i = 0; i < count; i++) {
			if (completion == end) {
				port->turn = ready[i]->watch_index;
				break;
			}
			prefetch_for_answer(&ready[i]->out);
			completion = link_receive(ready[i], completion, end);
		}
	}
	return completion;
}

uint32_t shm_poll(struct port *generic, struct completion *completions, uint32_t max)
{
	struct shm_port *port = shm_port(generic);
	const struct completion *end = completions + max;
	struct completion *next = completions;

	if (unlikely(port->looks_to_sweep < 0))
		port_sweep(port);
	if (unlikely(atomic_load_explicit(&port->bell->rung, memory_order_relaxed)))
		bell_answer(port);
	/* These come first, while what their posts touched is still in cache. */
	if (!list_empty(&port->completing))
		next = report_sends(port, next, end);
	end = next + MIN(end - next, RECEIVES_PER_POLL);
	next = likely(port->watched_count <= MANY_LINKS) ? read_few(port, next, end)
							 : read_many(port, next, end);
	return (uint32_t)(next - completions);
}
