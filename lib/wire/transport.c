/* SPDX-License-Identifier: BSD-3-Clause */
#include "wire/transport.h"

/*
 * The list parsers return where they ended, or NULL. Each is called with room for its own closing
 * word and those after it, and keeps that room, so no flag word needs a check of its own.
 */

static ALWAYS_INLINE bool add_segment_length(struct chunk *chunk, const uint8_t *segment)
{
	return !__builtin_add_overflow(chunk->length, rpcrdma_load_u32(segment + 4),
				       &chunk->length);
}

static uint32_t entry_position(const uint8_t *entry)
{
	return rpcrdma_load_u32(entry + 4);
}

/* Entries of one position make one chunk, in list order (RFC 8166 3.4.5), wherever they stand. */
static NOINLINE void sort_read_list(uint8_t *first, const uint8_t *end)
{
	for (uint8_t *entry = first; entry < end; entry += READ_ENTRY_SIZE) {
		uint8_t moved[READ_ENTRY_SIZE];
		uint8_t *place = entry;

		while (place > first &&
		       entry_position(place - READ_ENTRY_SIZE) > entry_position(entry))
			place -= READ_ENTRY_SIZE;
		memcpy(moved, entry, sizeof(moved));
		memmove(place + READ_ENTRY_SIZE, place, (size_t)(entry - place));
		memcpy(place, moved, sizeof(moved));
	}
}

static ALWAYS_INLINE bool group_read_list(const uint8_t *entry, const uint8_t *end,
					  struct transport_header *header)
{
	struct chunk *chunk = NULL;

	for (; entry < end; entry += READ_ENTRY_SIZE) {
		const uint32_t position = entry_position(entry);

		if (!chunk || chunk->position != position) {
			if (position % 4 || header->read_count == ARRAY_SIZE(header->reads))
				return false;
			chunk = &header->reads[header->read_count++];
			*chunk = (struct chunk){entry + 8, 0, READ_ENTRY_SIZE, position, 0};
		}
		chunk->count++;
		if (!add_segment_length(chunk, entry + 8))
			return false;
	}
	return true;
}

static ALWAYS_INLINE const uint8_t *get_read_list(uint8_t *first, const uint8_t *end,
						  struct transport_header *header)
{
	const uint8_t *at = first;

	for (; word_is(at, true); at += READ_ENTRY_SIZE)
		if (end - at < READ_ENTRY_SIZE + 12 || at - first == MAX_SEGMENTS * READ_ENTRY_SIZE)
			return NULL;
	if (at - first > READ_ENTRY_SIZE)
		sort_read_list(first, at);
	return word_is(at, false) && group_read_list(first, at, header) ? at + 4 : NULL;
}

/* @at is the chunk's "present" word. */
static ALWAYS_INLINE const uint8_t *get_write_chunk(const uint8_t *at, const uint8_t *end,
						    struct chunk *chunk)
{
	uint32_t count;

	if (end - at < WRITE_CHUNK_SIZE)
		return NULL;
	count = rpcrdma_load_u32(at + 4);
	at += WRITE_CHUNK_SIZE;
	if (count > MAX_SEGMENTS || end - at < count * SEGMENT_SIZE)
		return NULL;
	*chunk = (struct chunk){at, (uint16_t)count, SEGMENT_SIZE, 0, 0};
	for (; count; count--, at += SEGMENT_SIZE)
		if (!add_segment_length(chunk, at))
			return NULL;
	return at;
}

static ALWAYS_INLINE const uint8_t *get_write_list(const uint8_t *at, const uint8_t *end,
						   struct transport_header *header)
{
	while (at && word_is(at, true)) {
		if (header->write_count == RPCRDMA_MAX_CHUNKS)
			return NULL;
		at = get_write_chunk(at, end - 8, &header->writes[header->write_count++]);
	}
	return at && word_is(at, false) ? at + 4 : NULL;
}

static ALWAYS_INLINE bool get_lists(uint8_t *message, uint32_t len, struct transport_header *header)
{
	const uint8_t *const end = message + len;
	const uint8_t *at;

	if (len < TRANSPORT_PLAIN_SIZE)
		return false;
	at = get_write_list(get_read_list(message + TRANSPORT_FIXED_SIZE, end, header), end,
			    header);
	if (!at)
		return false;
	header->has_reply_chunk = word_is(at, true);
	if (header->has_reply_chunk)
		at = get_write_chunk(at, end, &header->writes[header->write_count]);
	else
		at = word_is(at, false) ? at + 4 : NULL;
	if (at)
		header->size = (uint32_t)(at - message);
	return at;
}

static COLD bool get_error(const uint8_t *message, uint32_t len, struct transport_header *header)
{
	struct rpcrdma_reader reader = {message + TRANSPORT_FIXED_SIZE, message + len, false};

	header->error = rpcrdma_get_u32(&reader);
	if (header->error == ERR_VERS) {
		header->low_version = rpcrdma_get_u32(&reader);
		header->high_version = rpcrdma_get_u32(&reader);
	}
	header->size = (uint32_t)(reader.next - message);
	return !reader.failed && (header->error == ERR_VERS || header->error == ERR_CHUNK);
}

enum transport_verdict transport_decode(uint8_t *message, uint32_t len,
					struct transport_header *header)
{
	if (unlikely(len < TRANSPORT_FIXED_SIZE))
		return TRANSPORT_IGNORE;
	header->xid = rpcrdma_load_u32(message);
	header->version = rpcrdma_load_u32(message + 4);
	header->credits = rpcrdma_load_u32(message + TRANSPORT_CREDITS_AT);
	header->proc = rpcrdma_load_u32(message + 12);
	header->read_count = 0;
	header->write_count = 0;
	header->has_reply_chunk = false;

	if (unlikely(header->version != TRANSPORT_VERSION))
		return TRANSPORT_BAD_VERSION;
	if (likely(header->proc <= RDMA_NOMSG))
		return get_lists(message, len, header) ? TRANSPORT_SOUND : TRANSPORT_MALFORMED;
	if (header->proc == RDMA_ERROR)
		return get_error(message, len, header) ? TRANSPORT_SOUND : TRANSPORT_IGNORE;
	return header->proc == RDMA_DONE ? TRANSPORT_IGNORE : TRANSPORT_MALFORMED;
}

uint8_t *transport_put_error(uint8_t *at, uint32_t xid, uint32_t version,
			     enum transport_error error)
{
	uint8_t *end = rpcrdma_put_u32(transport_put_fixed(at, xid, 0, RDMA_ERROR), error);

	rpcrdma_put_u32(at + 4, version); /* the call's own: RFC 8166 4.5 */
	if (error == ERR_VERS)
		end = rpcrdma_put_u32(rpcrdma_put_u32(end, TRANSPORT_VERSION), TRANSPORT_VERSION);
	return end;
}
