/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * Carrying out a burst of work requests, in order and at once. Records are written behind a zero
 * word and appear together when that word is replaced, so the consumer takes each line only once.
 */
#include <string.h>

#include "mem/copy.h"
#include "shm/shm.h"

enum {
	/* From here on a copy dwarfs a barrier: it gets a claim of its own, and delays no Send. */
	LONG_COPY = 32 * KIB,
	SHORT_LAP = 2 * KIB,
	COPY_BUDGET = MIB, /* per post, so that the poll pass stays short */
};

enum outcome {
	DONE,
	LATER,
	DENIED,
};

struct burst {
	struct shm_link *link;
	_Atomic uint64_t *first; /* the zero word that hides the records so far, or NULL */
	uint64_t first_header;
	size_t copied;
	size_t copied_at_first;
	bool claims_any;
	bool claims;
	bool revokes;
};

static ALWAYS_INLINE void put_header(struct burst *burst, uint32_t at, uint64_t header)
{
	_Atomic uint64_t *word = ring_word(&burst->link->out, at);

	if (unlikely(!burst->first)) {
		burst->first = word;
		burst->first_header = header;
		burst->copied_at_first = burst->copied;
	} else {
		atomic_store_explicit(word, header, memory_order_relaxed);
	}
}

static ALWAYS_INLINE void drop_claim(struct burst *burst)
{
	if (burst->claims)
		atomic_store_explicit(&burst->link->head->claim, 0, memory_order_release);
	burst->claims = burst->claims_any = false;
}

/* The barrier waits for every line that was written, so many links' misses overlap behind one. */
void shm_end_posts(struct port *generic)
{
	struct shm_port *port = shm_port(generic);

	if (port->published_count == 0)
		return;
	/* Pairs with link_unwatch(): we see its mark, or it sees our records. */
	atomic_thread_fence(memory_order_seq_cst);
	for (uint32_t i = 0; i < port->published_count; i++)
		if (unlikely(atomic_load(&port->published[i]->out.control->unwatched)))
			bell_ring(port->published[i]);
	port->published_count = 0;
}

static ALWAYS_INLINE void publish(struct burst *burst)
{
	struct shm_link *link = burst->link;
	struct shm_port *port = link->port;

	drop_claim(burst);
	if (!burst->first)
		return;
	atomic_store_explicit(ring_word(&link->out, link->out.at), 0, memory_order_relaxed);
	/* Pairs with link_receive(). */
	atomic_store_explicit(burst->first, burst->first_header, memory_order_release);
	burst->first = NULL;
	port->published[port->published_count++] = link;
	if (port->published_count == ARRAY_SIZE(port->published))
		shm_end_posts(&port->port);
}

/* Returns where @size bytes and the zero word after them fit: here, at 0, or (-1) nowhere yet. */
static NOINLINE int make_room(struct shm_link *link, size_t size)
{
	struct ring *ring = &link->out;
	const uint32_t tail =
		atomic_load_explicit(&ring->control->tail, memory_order_acquire) & ~7U;
	/* The whole rings of many links would not stay in cache: an empty one starts over early. */
	const bool short_laps = link->port->watched_count > MANY_LINKS;

	if (tail > ring->at) {
		ring->limit = MIN(tail, ring->size);
		return ring->at + size < ring->limit ? (int)ring->at : -1;
	}
	if (ring->at + size < ring->size &&
	    !(short_laps && tail == ring->at && tail > MAX(size, SHORT_LAP / 2))) {
		ring->limit = ring->size;
		if (short_laps)
			ring->limit =
				MIN(ring->size, (uint32_t)align_up(ring->at + size + 1, SHORT_LAP));
		return (int)ring->at;
	}
	if (size >= tail)
		return -1;
	ring->limit = tail;
	return 0;
}

static ALWAYS_INLINE enum outcome put_record(struct burst *burst, enum record_type type,
					     const void *body, uint32_t len, uint32_t key)
{
	struct ring *ring = &burst->link->out;
	const size_t size = record_size(len);
	uint32_t at = ring->at;

	if (unlikely(at + size >= ring->limit)) {
		const int place = make_room(burst->link, size);

		if (place < 0)
			return LATER;
		if ((uint32_t)place != at)
			put_header(burst, at, record_header(RECORD_WRAP, 0, 0));
		at = (uint32_t)place;
	}
	ring->at = at + (uint32_t)size;
	put_header(burst, at, record_header(type, len, key));
	if (likely(len))
		memcpy(ring->base + at + RECORD_HEADER, body, len);
	return DONE;
}

static ALWAYS_INLINE void claim(struct burst *burst, const struct work *work)
{
	struct shm_link *link = burst->link;
	const bool any = work->len < LONG_COPY;

	if (any && burst->claims_any)
		return;
	if (!any) {
		publish(burst);
		shm_end_posts(&link->port->port);
	}
	link->claims += CLAIM_STEP;
	/* Pairs with window_conflict() and shm_link_stop(). The top bit keeps it from being 0. */
	atomic_store(&link->head->claim,
		     UINT64_C(1) << 63 | link->claims | (any ? CLAIM_ANY_KEY : work->rkey));
	burst->claims = true;
	burst->claims_any = any;
}

/* The live binding behind a key. */
static ALWAYS_INLINE struct binding *find_binding(const struct shm_link *link, uint32_t key)
{
	struct binding *binding = &link->bindings[key % MAX_WINDOWS];

	if (unlikely(!link->incoming || binding->key != key || !binding->access ||
		     binding->generation <= atomic_load(&link->head->revoked[key % MAX_WINDOWS])))
		return NULL;
	return binding;
}

static ALWAYS_INLINE bool within(uint64_t offset, uint64_t len, uint64_t size)
{
	return offset <= size && len <= size - offset;
}

/* Where in our mapping a Read or Write goes, if its key allows it. */
static ALWAYS_INLINE uint8_t *translate(struct shm_link *link, const struct work *work)
{
	const struct binding *binding = find_binding(link, work->rkey);
	const uint32_t access = work->op == WORK_READ ? WORK_REMOTE_READ : WORK_REMOTE_WRITE;
	const struct mapping *mapping;

	if (unlikely(!binding || !(binding->access & access) || atomic_load(&link->head->closed) ||
		     !within(work->remote - binding->offset, work->len, binding->len)))
		return NULL;
	mapping = &link->mappings[binding->region_slot % RPCRDMA_MAX_REGIONS];
	if (unlikely(mapping->serial != binding->region_serial)) {
		link_read_notes(link);
		if (link->dead || mapping->serial != binding->region_serial)
			return NULL;
	}
	if (unlikely(!within(work->remote, work->len, mapping->size)))
		return NULL;
	return mapping->addr + work->remote;
}

static ALWAYS_INLINE enum outcome copy(struct burst *burst, const struct work *work)
{
	uint8_t *remote;

	if (unlikely(burst->copied >= COPY_BUDGET))
		return LATER;
	if (unlikely(!burst->link->incoming))
		return DENIED;
	/* Short copies add up. If all replies came at the end, the two ends would idle in turn. */
	if (unlikely(burst->first && burst->copied - burst->copied_at_first >= LONG_COPY))
		publish(burst);
	claim(burst, work);
	remote = translate(burst->link, work);
	if (unlikely(!remote))
		return DENIED;
	if (work->op == WORK_READ)
		copy_bulk(work->addr, remote, work->len);
	else
		copy_bulk(remote, work->addr, work->len);
	burst->copied += work->len;
	return DONE;
}

/* Replies alternate with copies, and each copy would wait for the last reply's line to come. */
static ALWAYS_INLINE void prefetch_next_replies(const struct ring *ring)
{
	for (size_t line = 2; line < 6; line++)
		__builtin_prefetch(ring->base + ring->at + line * CACHE_LINE, 1);
}

static ALWAYS_INLINE enum outcome send_invalidate(struct burst *burst, const struct work *work)
{
	struct binding *binding = find_binding(burst->link, work->rkey);

	if (unlikely(!binding))
		return DENIED;
	if (put_record(burst, RECORD_SEND_INVALIDATE, work->addr, work->len, work->rkey) == LATER)
		return LATER;
	binding->access = 0;
	prefetch_next_replies(&burst->link->out);
	return DONE;
}

static ALWAYS_INLINE enum outcome carry_out(struct burst *burst, const struct work *work)
{
	struct shm_link *link = burst->link;

	switch (work->op) {
	case WORK_SEND:
		if (work->flags & WORK_PACK)
			return put_record(burst, RECORD_PACK, work->addr, work->len, work->rkey);
		return put_record(burst, RECORD_SEND, work->addr, work->len, 0);
	case WORK_SEND_INVALIDATE:
		return send_invalidate(burst, work);
	case WORK_BIND:
		return put_record(burst, RECORD_BIND, &link->bindings[work->window],
				  sizeof(struct binding), work->rkey);
	case WORK_INVALIDATE:
		window_mark_revoked(link, work->window);
		burst->revokes = true;
		return DONE;
	default:
		return copy(burst, work);
	}
}

static ALWAYS_INLINE void complete(struct shm_link *link, const struct work *work,
				   enum completion_status status)
{
	if (!list_linked(&link->completion_node))
		list_append(&link->port->completing, &link->completion_node);
	link->completion_id = work->id;
	link->completion_status = (uint8_t)status;
}

int shm_post(struct link *generic, const struct work *first, uint32_t count)
{
	struct shm_link *link = shm_link(generic);
	const struct work *const end = first + count;
	const struct work *work = first;
	struct burst burst = {.link = link};
	enum outcome outcome = DONE;

	/* Like a queue pair in error, a dead link takes work and does none of it. */
	if (unlikely(link->dead))
		return (int)count;
	for (; work < end; work++) {
		outcome = carry_out(&burst, work);
		if (unlikely(outcome != DONE))
			break;
		if (work->flags & WORK_SIGNALLED)
			complete(link, work, COMPLETION_SUCCESS);
	}
	publish(&burst);
	if (unlikely(burst.revokes))
		link->awaited_claim = window_conflict(link);
	if (unlikely(outcome == DENIED)) {
		complete(link, work,
			 work->op == WORK_SEND_INVALIDATE ? COMPLETION_REMOTE_INVALID_REQUEST
							  : COMPLETION_REMOTE_ACCESS);
		link_fault(link, FAULT_KEY);
		work = end;
	}
	if (work > first)
		link_watch(link);
	return (int)(work - first);
}
