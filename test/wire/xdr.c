/* SPDX-License-Identifier: BSD-3-Clause */
/* The public XDR helpers. */
#include <criterion/criterion.h>

#include "support/words.h"

Test(xdr, items_are_big_endian_and_padded_with_zeroes)
{
	static const uint8_t expected[] = {1, 2, 3,   4,   5,	6,   7,	  8, 9, 10, 11, 12, 0, 0,
					   0, 5, 'h', 'e', 'l', 'l', 'o', 0, 0, 0,  0,	0,  0, 0};
	uint8_t bytes[sizeof(expected)];
	struct rpcrdma_reader reader = {bytes, NULL, false};
	uint8_t *at = memset(bytes, 0xee, sizeof(bytes));
	uint32_t len;

	at = rpcrdma_put_u64(rpcrdma_put_u32(at, 0x01020304), 0x05060708090a0b0c);
	reader.end = rpcrdma_put_opaque(rpcrdma_put_opaque(at, "hello", 5), NULL, 0);
	cr_assert_eq(rpcrdma_remaining(&reader), sizeof(expected));
	cr_assert_arr_eq(bytes, expected, sizeof(expected));

	cr_assert_eq(rpcrdma_get_u32(&reader), 0x01020304);
	cr_assert_eq(rpcrdma_get_u64(&reader), 0x05060708090a0b0c);
	cr_assert(rpcrdma_get_opaque(&reader, &len) == bytes + 16 && len == 5);
	cr_assert(rpcrdma_get_opaque(&reader, &len) && len == 0);
	cr_assert(!reader.failed && rpcrdma_remaining(&reader) == 0);
}

Test(xdr, a_read_past_the_end_fails_and_so_does_each_after_it)
{
	const uint32_t lengths[] = {9, 0x80000000, 0xfffffffd, 0xffffffff};

	for (size_t i = 0; i < ARRAY_SIZE(lengths); i++) {
		struct rpcrdma_reader reader = words_reader(WORDS(lengths[i], 1, 2));
		uint32_t len;

		cr_assert_null(rpcrdma_get_opaque(&reader, &len));
		cr_assert(rpcrdma_get_u32(&reader) == 0 && rpcrdma_get_u64(&reader) == 0);
		cr_assert(reader.failed);
	}
}
