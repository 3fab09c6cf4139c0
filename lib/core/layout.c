/* SPDX-License-Identifier: BSD-3-Clause */
#include "core/layout.h"

#include "base/error.h"

enum {
	/* Within a stream, a shorter buffer is cheaper to copy than to give a segment. */
	MIN_DIRECT_LEN = 1024,
};

static const uint8_t padding[4];

static ALWAYS_INLINE bool is_reachable(const struct rpcrdma_buf *buf, bool needs_fd)
{
	return buf->region && (!needs_fd || buf->region->fd >= 0);
}

static COLD int misplaced(uint32_t index)
{
	return fail(-EINVAL,
		    "buffer %u is out of place: RPCRDMA_MORE follows RPCRDMA_DATA, and each run of "
		    "RPCRDMA_XDR is a multiple of four bytes",
		    index);
}

int outline_make(struct outline *outline, const struct rpcrdma_buf *bufs, uint32_t count,
		 uint32_t max_len, bool needs_fd)
{
	struct item beyond; /* stands in for the items past RPCRDMA_MAX_CHUNKS */
	struct item *item = NULL;
	uint32_t item_count = 0;
	uint64_t len = 0;

	if (unlikely(count > RPCRDMA_MAX_BUFS))
		return fail(-EINVAL, "a list has at most %d buffers, not %u", RPCRDMA_MAX_BUFS,
			    count);
	for (uint32_t i = 0; i < count; i++) {
		const struct rpcrdma_buf *buf = &bufs[i];

		if (unlikely(!is_in_its_region(buf)))
			return fail(-EFAULT, "buffer %u does not lie within its region", i);
		if (item && buf->kind != RPCRDMA_MORE) {
			len = rpcrdma_padded(len);
			item = NULL;
		}
		if (buf->kind == RPCRDMA_DATA && len % 4 == 0) {
			item = item_count < RPCRDMA_MAX_CHUNKS ? &outline->items[item_count++]
							       : &beyond;
			*item = (struct item){buf, 0, 0, (uint32_t)len, true};
		} else if (unlikely(buf->kind != RPCRDMA_XDR && !item)) {
			return misplaced(i);
		}
		if (item) {
			item->count++;
			item->len += buf->len;
			item->direct &= is_reachable(buf, needs_fd) || buf->len == 0;
		}
		len += buf->len;
	}
	if (unlikely(len % 4 && !item))
		return misplaced(count - 1);
	len = rpcrdma_padded(len);
	if (unlikely(len > max_len))
		return fail(-EMSGSIZE, "%zu bytes are more than the %u that max_message leaves",
			    (size_t)len, max_len);
	outline->bufs = bufs;
	outline->count = count;
	outline->len = (uint32_t)len;
	outline->item_count = item_count;
	return 0;
}

/* Part of a list, of whole items. */
struct run {
	const struct rpcrdma_buf *bufs;
	uint32_t count;
};

/* Takes the buffers up to the next item in @omitted off the front of @rest, and skips that item. */
static ALWAYS_INLINE struct run next_run(const struct outline *outline, struct run *rest,
					 uint32_t omitted)
{
	const struct item *item = &outline->items[__builtin_ctz(omitted)];
	const struct run before = {rest->bufs, (uint32_t)(item->bufs - rest->bufs)};

	*rest = (struct run){item->bufs + item->count, rest->count - before.count - item->count};
	return before;
}

uint8_t *outline_gather(const struct outline *outline, uint32_t omitted, uint8_t *to)
{
	const uint8_t *const limit = to + outline->len;
	struct run rest = {outline->bufs, outline->count};

	for (; omitted; omitted &= omitted - 1) {
		const struct run run = next_run(outline, &rest, omitted);

		to = gather(run.bufs, run.count, to, limit);
	}
	return gather(rest.bufs, rest.count, to, limit);
}

static ALWAYS_INLINE void add_piece(struct layout *layout, const struct rpcrdma_buf *piece)
{
	if (likely(layout->count < MAX_PIECES))
		layout->pieces[layout->count] = *piece;
	layout->count++;
}

void layout_reserve(struct layout *layout, uint32_t len)
{
	add_piece(layout, &(struct rpcrdma_buf){
				  .addr = layout->stage ? layout->stage + layout->staged : NULL,
				  .len = len,
				  .region = layout->stage_region,
			  });
	layout->staged += len;
}

/* Lengthens the last piece, which is staged. */
static void extend(struct layout *layout, const uint8_t *bytes, uint32_t len)
{
	if (layout->stage)
		copy_bytes(layout->stage + layout->staged, bytes, len);
	if (layout->count <= MAX_PIECES)
		layout->pieces[layout->count - 1].len += len;
	layout->staged += len;
}

void layout_item(struct layout *layout, const struct item *item, bool outgoing)
{
	if (likely(item->direct && !layout->stage_all)) {
		for (uint32_t i = 0; i < item->count; i++)
			if (item->bufs[i].len)
				add_piece(layout, &item->bufs[i]);
	} else if (item->len) {
		layout_reserve(layout, outgoing ? 0 : item->len);
		for (uint32_t i = 0; outgoing && i < item->count; i++)
			extend(layout, item->bufs[i].addr, item->bufs[i].len);
	}
}

/* @staging: the last piece is staged, and belongs to this stream. */
static void stage_bytes(struct layout *layout, bool *staging, const uint8_t *bytes, uint32_t len)
{
	if (len == 0)
		return;
	if (!*staging)
		layout_reserve(layout, 0);
	*staging = true;
	extend(layout, bytes, len);
}

static void layout_run(struct layout *layout, bool *staging, struct run run)
{
	uint32_t len = 0;

	for (uint32_t i = 0; i < run.count; i++) {
		const struct rpcrdma_buf *buf = &run.bufs[i];

		if (!layout->stage_all && buf->len >= MIN_DIRECT_LEN &&
		    is_reachable(buf, layout->needs_fd)) {
			add_piece(layout, buf);
			*staging = false;
		} else {
			stage_bytes(layout, staging, buf->addr, buf->len);
		}
		len += buf->len;
		if (buf->kind != RPCRDMA_XDR &&
		    (i + 1 == run.count || buf[1].kind != RPCRDMA_MORE)) {
			stage_bytes(layout, staging, padding, -len % 4);
			len = 0;
		}
	}
}

void layout_stream(struct layout *layout, const uint8_t *header, uint32_t header_len,
		   const struct outline *outline, uint32_t omitted)
{
	struct run rest = {outline->bufs, outline->count};
	bool staging = false;

	stage_bytes(layout, &staging, header, header_len);
	for (; omitted; omitted &= omitted - 1)
		layout_run(layout, &staging, next_run(outline, &rest, omitted));
	layout_run(layout, &staging, rest);
}

void scatter(const struct rpcrdma_buf *buf, const uint8_t *from, uint32_t len)
{
	for (; len; buf++) {
		const uint32_t part = MIN(len, buf->len);

		copy_bytes(buf->addr, from, part);
		from += part;
		len -= part;
	}
}
