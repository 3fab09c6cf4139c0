/* SPDX-License-Identifier: BSD-3-Clause */
/* Turning a caller's list of buffers into an inline stream, or into pieces that RDMA can move. */
#pragma once

#include <rpcrdma/xdr.h>

#include "mem/copy.h"
#include "mem/region.h"

enum {
	MAX_PIECES = RPCRDMA_MAX_BUFS + RPCRDMA_MAX_CHUNKS,
};

/* A data item: one RPCRDMA_DATA buffer and the RPCRDMA_MORE after it. */
struct item {
	const struct rpcrdma_buf *bufs;
	uint32_t count;
	uint32_t len;
	uint32_t offset; /* in the whole stream */
	bool direct;	 /* RDMA can reach all of it where it lies */
};

struct outline {
	const struct rpcrdma_buf *bufs;
	uint32_t count;
	uint32_t len;	     /* of the whole stream, padding included */
	uint32_t item_count; /* in @items; any further ones always stay in the stream */
	struct item items[RPCRDMA_MAX_CHUNKS];
};

/* Checks a list and finds its items. @needs_fd: only regions with an fd are direct. */
int outline_make(struct outline *outline, const struct rpcrdma_buf *bufs, uint32_t count,
		 uint32_t max_len, bool needs_fd);

/* Copies the stream, without the items whose bit is set in @omitted. Returns its end. */
uint8_t *outline_gather(const struct outline *outline, uint32_t omitted, uint8_t *to);

/* Whether @buf's kind may follow its predecessor's, in a list that starts at @first. */
static ALWAYS_INLINE bool is_in_place(const struct rpcrdma_buf *buf,
				      const struct rpcrdma_buf *first)
{
	return likely(buf->kind <= RPCRDMA_DATA) ||
	       (buf->kind == RPCRDMA_MORE && buf > first && buf[-1].kind != RPCRDMA_XDR);
}

static ALWAYS_INLINE bool is_in_its_region(const struct rpcrdma_buf *buf)
{
	return !buf->region || region_holds(buf->region, buf->addr, buf->len);
}

/*
 * Checks and copies a list in one go, padding its items. @to and @limit are on word boundaries.
 * Returns NULL if it does not fit, or for an error, which outline_make() can then name.
 */
static ALWAYS_INLINE uint8_t *gather(const struct rpcrdma_buf *first, uint32_t count, uint8_t *to,
				     const uint8_t *limit)
{
	if (unlikely(count > RPCRDMA_MAX_BUFS))
		return NULL;
	for (const struct rpcrdma_buf *buf = first; count; count--, buf++) {
		const size_t len = buf->len;

		if (unlikely(len > (size_t)(limit - to) || !is_in_place(buf, first) ||
			     !is_in_its_region(buf)))
			return NULL;
		copy_bytes(to, buf->addr, len);
		to += len;
		if (likely((uintptr_t)to % 4 == 0) ||
		    (count > 1 &&
		     buf[1].kind == (buf->kind == RPCRDMA_XDR ? RPCRDMA_XDR : RPCRDMA_MORE)))
			continue;
		if (buf->kind == RPCRDMA_XDR)
			return NULL;
		while ((uintptr_t)to % 4)
			*to++ = 0;
	}
	return to;
}

/* The list's first data item, if that is one registered buffer; else NULL. */
static ALWAYS_INLINE const struct rpcrdma_buf *first_simple_item(const struct rpcrdma_buf *buf,
								 uint32_t count)
{
	for (; count; count--, buf++)
		if (buf->kind != RPCRDMA_XDR)
			break;
	if (count == 0 || buf->kind != RPCRDMA_DATA || !buf->region ||
	    !region_holds(buf->region, buf->addr, buf->len) ||
	    (count > 1 && buf[1].kind == RPCRDMA_MORE))
		return NULL;
	return buf;
}

/* As gather(), but leaves @item out, and sets @gap to where it would have been. */
static ALWAYS_INLINE uint8_t *gather_around(const struct rpcrdma_buf *bufs, uint32_t count,
					    const struct rpcrdma_buf *item, uint8_t *to,
					    const uint8_t *limit, uint8_t **gap)
{
	const uint32_t before = item ? (uint32_t)(item - bufs) : count;

	if (unlikely(count > RPCRDMA_MAX_BUFS))
		return NULL;
	to = *gap = gather(bufs, before, to, limit);
	if (!to || before + 1 >= count)
		return to;
	return gather(item + 1, count - before - 1, to, limit);
}

/*
 * Registered pieces of memory, in the order of the bytes they carry. What RDMA cannot reach in
 * place goes to a staging buffer. Laid out with no @stage, it only learns how large that must be.
 */
struct layout {
	struct rpcrdma_buf *pieces; /* MAX_PIECES of them */
	uint32_t count;		    /* may pass MAX_PIECES: then lay it out again with @stage_all */
	size_t staged;
	uint8_t *stage;
	struct rpcrdma_region *stage_region;
	bool stage_all;
	bool needs_fd;
};

/* An item without its padding. Unless it is @outgoing, staging only makes room for it. */
void layout_item(struct layout *layout, const struct item *item, bool outgoing);

/* Room for @len bytes, in a piece of its own. */
void layout_reserve(struct layout *layout, uint32_t len);

/* A @header, then the stream without the @omitted items. */
void layout_stream(struct layout *layout, const uint8_t *header, uint32_t header_len,
		   const struct outline *outline, uint32_t omitted);

/* Fills the buffers from @buf on with @len bytes, for which they have room. */
void scatter(const struct rpcrdma_buf *buf, const uint8_t *from, uint32_t len);
