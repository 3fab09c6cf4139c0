/* SPDX-License-Identifier: BSD-3-Clause */
#include "wire/transport.h"

/* An XDR optional-item flag. Anything but 0 or 1 fails the reader. */
static ALWAYS_INLINE bool get_present(struct rpcrdma_reader *reader)
{
	const uint32_t word = rpcrdma_get_u32(reader);

	if (unlikely(word > 1))
		reader->failed = true;
	return word == 1;
}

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
static COLD void sort_read_entry(const uint8_t *first, uint8_t *entry)
{
	uint8_t moved[READ_ENTRY_SIZE];
	uint8_t *place = entry;

	while (place > first && entry_position(place - READ_ENTRY_SIZE) > entry_position(entry))
		place -= READ_ENTRY_SIZE;
	memcpy(moved, entry, sizeof(moved));
	memmove(place + READ_ENTRY_SIZE, place, (size_t)(entry - place));
	memcpy(place, moved, sizeof(moved));
}

static ALWAYS_INLINE bool get_read_list(struct rpcrdma_reader *reader, uint8_t *first,
					struct transport_header *header)
{
	struct chunk *chunk = NULL;
	uint8_t *end = first;

	for (; get_present(reader); end += READ_ENTRY_SIZE) {
		if (!rpcrdma_get_bytes(reader, READ_ENTRY_SIZE - 4) ||
		    end == first + MAX_SEGMENTS * READ_ENTRY_SIZE)
			return false;
		if (end > first && entry_position(end - READ_ENTRY_SIZE) > entry_position(end))
			sort_read_entry(first, end);
	}
	for (const uint8_t *entry = first; entry < end; entry += READ_ENTRY_SIZE) {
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

static ALWAYS_INLINE bool get_write_chunk(struct rpcrdma_reader *reader, struct chunk *chunk)
{
	const uint32_t count = rpcrdma_get_u32(reader);

	if (count > MAX_SEGMENTS)
		return false;
	*chunk = (struct chunk){rpcrdma_get_bytes(reader, count * SEGMENT_SIZE), (uint16_t)count,
				SEGMENT_SIZE, 0, 0};
	if (!chunk->segments)
		return false;
	for (uint32_t i = 0; i < count; i++)
		if (!add_segment_length(chunk, chunk->segments + i * SEGMENT_SIZE))
			return false;
	return true;
}

static bool get_lists(uint8_t *message, uint32_t len, struct transport_header *header)
{
	struct rpcrdma_reader reader = {message + TRANSPORT_FIXED_SIZE, message + len, false};

	if (!get_read_list(&reader, message + TRANSPORT_FIXED_SIZE, header))
		return false;
	while (get_present(&reader))
		if (header->write_count == RPCRDMA_MAX_CHUNKS ||
		    !get_write_chunk(&reader, &header->writes[header->write_count++]))
			return false;
	header->has_reply_chunk = get_present(&reader);
	if (header->has_reply_chunk &&
	    !get_write_chunk(&reader, &header->writes[header->write_count]))
		return false;
	header->size = (uint32_t)(reader.next - message);
	return !reader.failed;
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
