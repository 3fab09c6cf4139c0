/* SPDX-License-Identifier: BSD-3-Clause */
/* Building and comparing messages. */
#include "words.h"

#include <criterion/criterion.h>

struct words *put_bytes(struct words *message, const void *bytes, size_t len)
{
	cr_assert_leq(message->len + len, sizeof(message->bytes));
	memcpy(message->bytes + message->len, bytes, len);
	message->len += (uint32_t)len;
	return message;
}

struct words *make_words(struct words *message, const uint32_t *words, size_t count)
{
	for (size_t i = 0; i < count; i++)
		put_bytes(message, &(uint32_t){rpcrdma_be32(words[i])}, 4);
	return message;
}

struct rpcrdma_reader words_reader(const struct words *message)
{
	return (struct rpcrdma_reader){message->bytes, message->bytes + message->len, false};
}

void assert_same_words(const struct words *actual, const struct words *expected)
{
	for (uint32_t at = 0; at + 4 <= MIN(actual->len, expected->len); at += 4)
		cr_assert_eq(rpcrdma_load_u32(actual->bytes + at),
			     rpcrdma_load_u32(expected->bytes + at), "word %u is %#x, not %#x",
			     at / 4, rpcrdma_load_u32(actual->bytes + at),
			     rpcrdma_load_u32(expected->bytes + at));
	cr_assert_eq(actual->len, expected->len, "%u bytes, not %u", actual->len, expected->len);
}
