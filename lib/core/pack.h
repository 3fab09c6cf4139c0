/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * Small messages, built in place. On a link that packs, those of one burst share a Send and a
 * Receive buffer, each behind its length, and so share the cost of a work request, of a completion
 * and of crossing between cores. On any other link a pack holds one message. A pack of one is
 * always an ordinary Send.
 */
#pragma once

#include <string.h>

#include "core/endpoint.h"

/* Returns where to write a message of up to endpoint->small_max bytes, or NULL for lack of room. */
static ALWAYS_INLINE uint8_t *pack_reserve(struct endpoint *endpoint)
{
	if (unlikely(endpoint->pack_next >= endpoint->pack_full) && !endpoint_open_pack(endpoint))
		return NULL;
	return endpoint->pack_next + PACK_PREFIX;
}

/* Adds the message at @start. It will go in the send queue's next entry. */
static ALWAYS_INLINE void pack_commit(struct endpoint *endpoint, uint8_t *start, uint32_t len)
{
	memcpy(start - PACK_PREFIX, &len, PACK_PREFIX);
	endpoint->pack_next = start + len;
	endpoint->pack_count++;
}

/* The message did not fit after all. A pack left empty must not keep its buffer from others. */
static inline void pack_cancel(struct endpoint *endpoint)
{
	if (endpoint->pack_count == 0)
		endpoint_close_pack(endpoint);
}

/* Passes each message of a Receive to @handle, until the endpoint is detached. */
static ALWAYS_INLINE void pack_unpack(struct endpoint *endpoint,
				      const struct completion *completion, message_fn *handle)
{
	uint8_t *at = port_receive_bytes(endpoint->port, (uint32_t)completion->id);
	const uint8_t *const end = at + completion->len;
	uint32_t len = completion->len;

	if (endpoint->packs && completion->messages) {
		memcpy(&len, at, PACK_PREFIX);
		at += PACK_PREFIX;
	}
	while (likely(end - at >= (ptrdiff_t)len)) {
		handle(endpoint, completion, at, len);
		at += len + PACK_PREFIX;
		if (at > end || unlikely(endpoint->state != ENDPOINT_UP))
			return;
		memcpy(&len, at - PACK_PREFIX, PACK_PREFIX);
	}
	endpoint_count_garbage(endpoint, (uint32_t)completion->id, len);
}
