/* SPDX-License-Identifier: BSD-3-Clause */
/* Any bytes as a transport header: what is called sound accounts for every byte it claims. */
#include <stdlib.h>

#include "input.h"
#include "wire/transport.h"

/* Returns the bytes that its segments take. */
static uint32_t check_chunk(const struct chunk *chunk)
{
	uint64_t length = 0;

	check(chunk->count <= MAX_SEGMENTS);
	for (uint32_t i = 0; i < chunk->count; i++)
		length += chunk_segment(chunk, i).length;
	check(length == chunk->length);
	return (uint32_t)chunk->count * chunk->stride;
}

static void check_lists(const struct transport_header *header)
{
	uint32_t size = TRANSPORT_PLAIN_SIZE;

	check(header->read_count <= RPCRDMA_MAX_CHUNKS + 1);
	check(header->write_count <= RPCRDMA_MAX_CHUNKS);
	for (uint32_t i = 0; i < header->read_count; i++) {
		check(header->reads[i].count && header->reads[i].position % 4 == 0);
		check(i == 0 || header->reads[i - 1].position < header->reads[i].position);
		size += check_chunk(&header->reads[i]);
	}
	for (uint32_t i = 0; i < header->write_count; i++)
		size += WRITE_CHUNK_SIZE + check_chunk(&header->writes[i]);
	if (header->has_reply_chunk)
		size += REPLY_CHUNK_SIZE + check_chunk(&header->writes[header->write_count]);
	check(size == header->size);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct transport_header header;
	uint8_t *message;
	uint32_t len;
	bool sound;

	input_start(data, size);
	message = take_tight_message(&len);
	sound = transport_decode(message, len, &header) == TRANSPORT_SOUND;
	check(transport_is_plain(message, len, 0) ==
	      (sound && header.proc == RDMA_MSG && header.size == TRANSPORT_PLAIN_SIZE));
	if (sound) {
		const uint32_t header_size = header.size;

		check(header_size <= len);
		if (header.proc != RDMA_ERROR)
			check_lists(&header);
		check(transport_decode(message, header_size, &header) == TRANSPORT_SOUND);
		check(transport_decode(message, header_size - 1, &header) != TRANSPORT_SOUND);
	}
	free(message);
	return 0;
}
