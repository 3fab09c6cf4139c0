/* SPDX-License-Identifier: BSD-3-Clause */
/* Just enough XDR (RFC 4506) to write and read hot procedures by hand. */
#ifndef RPCRDMA_XDR_H
#define RPCRDMA_XDR_H

#include <string.h>

#include <rpcrdma/api.h>

/** Bytes still to decode. A read past the end gives zero or NULL and sets @failed: check once. */
struct rpcrdma_reader {
	const uint8_t *next;
	const uint8_t *end;
	bool failed;
};

/** Converts between host and XDR byte order, either way. */
static inline uint32_t rpcrdma_be32(uint32_t value)
{
#if __BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__
	return __builtin_bswap32(value);
#else
	return value;
#endif
}

static inline size_t rpcrdma_padded(size_t len)
{
	return (len + 3) & ~(size_t)3;
}

static inline uint32_t rpcrdma_load_u32(const uint8_t *at)
{
	uint32_t word;

	memcpy(&word, at, sizeof(word));
	return rpcrdma_be32(word);
}

static inline uint64_t rpcrdma_load_u64(const uint8_t *at)
{
	return (uint64_t)rpcrdma_load_u32(at) << 32 | rpcrdma_load_u32(at + 4);
}

static inline size_t rpcrdma_remaining(const struct rpcrdma_reader *reader)
{
	return (size_t)(reader->end - reader->next);
}

/** Steps over @len bytes and their padding, and returns them in place. */
static inline const uint8_t *rpcrdma_get_bytes(struct rpcrdma_reader *reader, uint32_t len)
{
	const uint8_t *bytes = reader->next;

	if (__builtin_expect(rpcrdma_padded(len) > rpcrdma_remaining(reader), 0)) {
		reader->next = reader->end;
		reader->failed = true;
		return NULL;
	}
	reader->next += rpcrdma_padded(len);
	return bytes;
}

static inline uint32_t rpcrdma_get_u32(struct rpcrdma_reader *reader)
{
	const uint8_t *at = rpcrdma_get_bytes(reader, 4);

	return at ? rpcrdma_load_u32(at) : 0;
}

static inline uint64_t rpcrdma_get_u64(struct rpcrdma_reader *reader)
{
	const uint8_t *at = rpcrdma_get_bytes(reader, 8);

	return at ? rpcrdma_load_u64(at) : 0;
}

/** Reads a variable-length opaque or string in place. */
static inline const uint8_t *rpcrdma_get_opaque(struct rpcrdma_reader *reader, uint32_t *len)
{
	*len = rpcrdma_get_u32(reader);
	return rpcrdma_get_bytes(reader, *len);
}

/** The writers return where the next item goes. The caller provides the room. */
static inline uint8_t *rpcrdma_put_u32(uint8_t *at, uint32_t value)
{
	const uint32_t word = rpcrdma_be32(value);

	memcpy(at, &word, sizeof(word));
	return at + sizeof(word);
}

static inline uint8_t *rpcrdma_put_u64(uint8_t *at, uint64_t value)
{
	return rpcrdma_put_u32(rpcrdma_put_u32(at, (uint32_t)(value >> 32)), (uint32_t)value);
}

static inline uint8_t *rpcrdma_put_opaque(uint8_t *at, const void *bytes, uint32_t len)
{
	at = rpcrdma_put_u32(at, len);
	if (len == 0)
		return at;
	rpcrdma_put_u32(at + rpcrdma_padded(len) - 4, 0);
	memcpy(at, bytes, len);
	return at + rpcrdma_padded(len);
}

#endif
