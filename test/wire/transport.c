/* SPDX-License-Identifier: BSD-3-Clause */
/* The transport header, against vectors written out from RFC 8166 4.7. */
#include "wire/transport.h"

#include <criterion/criterion.h>
#include <stdlib.h>

#include "support/words.h"

enum lists {
	READS = 1,
	WRITES = 2,
	REPLY = 4,
	COMBINATIONS = 8,
};

#define START 0xcafe0001, 1, 32, 0
#define READ_LIST 1, 44, 0xa1, 100, 1, 0x1000, 1, 44, 0xa2, 3, 2, 0x2000
#define WRITE_LIST 1, 2, 0xb1, 4096, 3, 0x3000, 0xb2, 5, 4, 0x4000
#define REPLY_CHUNK 1, 1, 0xc1, 8192, 5, 0x5000

static struct words vector(enum lists lists)
{
	const struct words *const vectors[COMBINATIONS] = {
		WORDS(START, 0, 0, 0),
		WORDS(START, READ_LIST, 0, 0, 0),
		WORDS(START, 0, WRITE_LIST, 0, 0),
		WORDS(START, READ_LIST, 0, WRITE_LIST, 0, 0),
		WORDS(START, 0, 0, REPLY_CHUNK),
		WORDS(START, READ_LIST, 0, 0, REPLY_CHUNK),
		WORDS(START, 0, WRITE_LIST, 0, REPLY_CHUNK),
		WORDS(START, READ_LIST, 0, WRITE_LIST, 0, REPLY_CHUNK),
	};

	return *vectors[lists];
}

static struct transport_header header;

static enum transport_verdict decode(struct words *message)
{
	return transport_decode(message->bytes, message->len, &header);
}

static void assert_segment(const struct chunk *chunk, uint32_t index, uint32_t handle,
			   uint32_t length, uint64_t offset)
{
	const struct segment segment = chunk_segment(chunk, index);

	cr_assert(segment.handle == handle && segment.length == length && segment.offset == offset,
		  "segment %u has handle %#x, not %#x", index, segment.handle, handle);
}

Test(transport, every_combination_of_lists_gives_the_exact_payload_offset)
{
	const uint32_t sizes[COMBINATIONS] = {28, 76, 68, 116, 48, 96, 88, 136};

	for (enum lists lists = 0; lists < COMBINATIONS; lists++) {
		struct words message = vector(lists);

		cr_assert_eq(decode(put_words(&message, 1, 1, 1)), TRANSPORT_SOUND);
		cr_assert(header.xid == 0xcafe0001 && header.credits == 32);
		cr_assert_eq(header.size, sizes[lists]);
		cr_assert_eq(transport_is_plain(message.bytes, message.len, 12), lists == 0);
		cr_assert_eq(header.read_count, !!(lists & READS));
		cr_assert_eq(header.write_count, !!(lists & WRITES));
		cr_assert_eq(header.has_reply_chunk, !!(lists & REPLY));
		if (lists & READS) {
			cr_assert(header.reads->position == 44 && header.reads->length == 103);
			assert_segment(header.reads, 0, 0xa1, 100, 0x100001000);
			assert_segment(header.reads, 1, 0xa2, 3, 0x200002000);
		}
		if (lists & WRITES) {
			cr_assert(header.writes->count == 2 && header.writes->length == 4101);
			assert_segment(header.writes, 0, 0xb1, 4096, 0x300003000);
			assert_segment(header.writes, 1, 0xb2, 5, 0x400004000);
		}
		if (lists & REPLY)
			assert_segment(&header.writes[header.write_count], 0, 0xc1, 8192,
				       0x500005000);
	}
}

Test(transport, a_header_cut_at_any_byte_is_never_sound)
{
	for (enum lists lists = 0; lists < COMBINATIONS; lists++) {
		const struct words message = vector(lists);

		for (uint32_t len = 1; len < message.len; len++) {
			/* On the heap, so that a sanitizer sees a step past the end. */
			uint8_t *cut = memcpy(malloc(len), message.bytes, len);
			const enum transport_verdict verdict = transport_decode(cut, len, &header);

			cr_assert(verdict == TRANSPORT_IGNORE ||
				  (verdict == TRANSPORT_MALFORMED && len >= 16));
			cr_assert_not(transport_is_plain(cut, len, 0));
			free(cut);
		}
	}
}

Test(transport, counts_and_lengths_that_overflow_are_malformed)
{
	struct words *const messages[] = {
		WORDS(START, 0, 1, 0x10000000, 0, 0),
		WORDS(START, 0, 1, 0x10000001, 1, 1, 0, 0, 0, 0),
		WORDS(START, 0, 1, 0xffffffff, 0, 0),
		WORDS(START, 0, 1, 0x10000, 0, 0),
		WORDS(START, 0, 0, 1, 0x10000000),
		WORDS(START, 0, 0, 1, 0xffffffff),
		WORDS(START, 1, 4, 1, 0xffffffff, 0, 0, 1, 4, 2, 1, 0, 0, 0, 0, 0),
		WORDS(START, 0, 1, 2, 1, 0x80000000, 0, 0, 2, 0x80000000, 0, 0, 0, 0),
		WORDS(START, 0, 0, 1, 2, 1, 0xffffffff, 0, 0, 2, 1, 0, 0),
	};

	for (size_t i = 0; i < ARRAY_SIZE(messages); i++)
		cr_assert_eq(decode(messages[i]), TRANSPORT_MALFORMED, "message %zu", i);
	cr_assert_eq(decode(WORDS(START, 0, 0, 1, 1, 1, 0xffffffff, 0, 0)), TRANSPORT_SOUND);
}

Test(transport, odd_flags_and_unaligned_positions_are_malformed)
{
	cr_assert_eq(decode(WORDS(START, 2, 0, 0)), TRANSPORT_MALFORMED);
	cr_assert_eq(decode(WORDS(START, 0, 2, 0)), TRANSPORT_MALFORMED);
	cr_assert_eq(decode(WORDS(START, 0, 0, 2)), TRANSPORT_MALFORMED);
	for (uint32_t position = 41; position < 44; position++)
		cr_assert_eq(decode(WORDS(START, 1, position, 1, 8, 0, 0, NO_CHUNKS)),
			     TRANSPORT_MALFORMED);
}

Test(transport, read_entries_of_one_position_make_one_chunk_in_list_order)
{
	struct words *message = WORDS(START, 1, 80, 1, 10, 0, 0, 1, 0, 2, 20, 0, 0, 1, 80, 3, 30, 0,
				      0, 1, 40, 4, 40, 0, 0, 1, 0, 5, 50, 0, 0, NO_CHUNKS);

	cr_assert_eq(decode(message), TRANSPORT_SOUND);
	cr_assert_eq(header.read_count, 3);
	for (uint32_t i = 0; i < 3; i++)
		cr_assert_eq(header.reads[i].position, 40 * i);
	assert_segment(&header.reads[0], 0, 2, 20, 0);
	assert_segment(&header.reads[0], 1, 5, 50, 0);
	assert_segment(&header.reads[1], 0, 4, 40, 0);
	assert_segment(&header.reads[2], 0, 1, 10, 0);
	assert_segment(&header.reads[2], 1, 3, 30, 0);
}

static enum transport_verdict decode_reads(uint32_t count, uint32_t position_step)
{
	struct words *message = WORDS(START);

	for (uint32_t i = 0; i < count; i++)
		put_words(message, 1, i * position_step, i, 1, 0, 0);
	return decode(put_words(message, NO_CHUNKS));
}

static enum transport_verdict decode_writes(uint32_t count, uint32_t segments)
{
	struct words *message = WORDS(START, 0);

	for (uint32_t i = 0; i < count; i++) {
		put_words(message, 1, segments);
		for (uint32_t j = 0; j < segments; j++)
			put_words(message, j, 1, 0, 0);
	}
	return decode(put_words(message, 0, REPLY_CHUNK));
}

Test(transport, lists_are_sound_up_to_their_limits_and_no_further)
{
	for (uint32_t over = 0; over < 2; over++) {
		const enum transport_verdict verdict = over ? TRANSPORT_MALFORMED : TRANSPORT_SOUND;

		cr_assert_eq(decode_reads(MAX_SEGMENTS + over, 0), verdict);
		cr_assert_eq(decode_reads(1 + RPCRDMA_MAX_CHUNKS + over, 4), verdict);
		cr_assert_eq(decode_writes(1, MAX_SEGMENTS + over), verdict);
		cr_assert_eq(decode_writes(RPCRDMA_MAX_CHUNKS + over, 0), verdict);
	}
}

Test(transport, versions_and_procedures_have_their_verdicts)
{
	cr_assert_eq(decode(WORDS(9, 2, 1, RDMA_MSG, NO_CHUNKS)), TRANSPORT_BAD_VERSION);
	cr_assert(header.xid == 9 && header.version == 2);
	cr_assert_eq(decode(WORDS(9, 0, 1, RDMA_MSG, NO_CHUNKS)), TRANSPORT_BAD_VERSION);
	cr_assert_eq(decode(WORDS(9, 1, 1, 1, NO_CHUNKS)), TRANSPORT_SOUND);
	cr_assert_eq(header.proc, RDMA_NOMSG);
	cr_assert_eq(decode(WORDS(9, 1, 1, 2, 0, 0, NO_CHUNKS)), TRANSPORT_MALFORMED);
	cr_assert_eq(decode(WORDS(9, 1, 1, 3, NO_CHUNKS)), TRANSPORT_IGNORE);
	cr_assert_eq(decode(WORDS(9, 1, 1, 5, NO_CHUNKS)), TRANSPORT_MALFORMED);
}

Test(transport, errors_are_decoded_though_shorter_than_other_headers)
{
	cr_assert_eq(decode(WORDS(9, 1, 1, 4, 2)), TRANSPORT_SOUND);
	cr_assert(header.proc == RDMA_ERROR && header.error == ERR_CHUNK);
	cr_assert_eq(decode(WORDS(9, 1, 1, 4, 1, 2, 3)), TRANSPORT_SOUND);
	cr_assert(header.error == ERR_VERS && header.low_version == 2 && header.high_version == 3);
	cr_assert_eq(decode(WORDS(9, 1, 1, 4)), TRANSPORT_IGNORE);
	cr_assert_eq(decode(WORDS(9, 1, 1, 4, 1, 2)), TRANSPORT_IGNORE);
	cr_assert_eq(decode(WORDS(9, 1, 1, 4, 3)), TRANSPORT_IGNORE);
}

Test(transport, headers_are_written_as_the_rfc_has_them)
{
	struct words out;
	uint8_t *at;

	memset(&out, 0xee, sizeof(out));
	at = transport_put_plain(out.bytes, 7, 32);
	at = segment_put(at, (struct segment){0xa1, 100, 0x100001000});
	at = transport_put_error(at, 8, 1, ERR_CHUNK);
	at = transport_put_error(at, 9, 2, ERR_VERS);
	out.len = (uint32_t)(at - out.bytes);
	assert_same_words(&out, WORDS(7, 1, 32, 0, 0, 0, 0, 0xa1, 100, 1, 0x1000, 8, 1, 0, 4, 2, 9,
				      2, 0, 4, 1, 1, 1));
}
