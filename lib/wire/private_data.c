/* SPDX-License-Identifier: BSD-3-Clause */
#include "wire/private_data.h"

#include <string.h>

enum {
	FLAGS_AT = 5,
	SEND_SIZE_AT = 6,
	RECEIVE_SIZE_AT = 7,
	FLAG_REMOTE_INVALIDATION = 0x01,
};

/* The format identifier, then version 1. */
static const uint8_t prefix[FLAGS_AT] = {0xf6, 0xab, 0x0e, 0x18, 1};

void private_data_encode(struct private_data data, uint8_t bytes[PRIVATE_DATA_SIZE])
{
	memcpy(bytes, prefix, sizeof(prefix));
	bytes[FLAGS_AT] = data.remote_invalidation ? FLAG_REMOTE_INVALIDATION : 0;
	bytes[SEND_SIZE_AT] = (uint8_t)(data.send_size / INLINE_UNIT - 1);
	bytes[RECEIVE_SIZE_AT] = (uint8_t)(data.receive_size / INLINE_UNIT - 1);
}

struct private_data private_data_decode(const uint8_t *bytes, uint32_t len)
{
	/* Another layer's private data may come first (RFC 8797 5.2). */
	const uint8_t *at = len ? memmem(bytes, len, prefix, sizeof(prefix)) : NULL;

	if (!at || len - (size_t)(at - bytes) < PRIVATE_DATA_SIZE)
		return (struct private_data){INLINE_UNIT, INLINE_UNIT, false};
	return (struct private_data){
		.send_size = (at[SEND_SIZE_AT] + 1U) * INLINE_UNIT,
		.receive_size = (at[RECEIVE_SIZE_AT] + 1U) * INLINE_UNIT,
		.remote_invalidation = at[FLAGS_AT] & FLAG_REMOTE_INVALIDATION,
	};
}
