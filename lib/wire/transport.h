/* SPDX-License-Identifier: BSD-3-Clause */
/* The RPC-over-RDMA version 1 transport header (RFC 8166 4). */
#pragma once

#include <rpcrdma/memory.h>
#include <rpcrdma/xdr.h>

#include "base/compiler.h"

enum {
	TRANSPORT_VERSION = 1,
	TRANSPORT_FIXED_SIZE = 16, /* xid, version, credits, proc */
	TRANSPORT_PLAIN_SIZE = 28, /* with three empty lists */
	TRANSPORT_CREDITS_AT = 8,
	SEGMENT_SIZE = 16,
	READ_ENTRY_SIZE = 8 + SEGMENT_SIZE, /* "present", position, segment */
	WRITE_CHUNK_SIZE = 8,		    /* "present", count; then the segments */
	REPLY_CHUNK_SIZE = 4,		    /* its count; then the segments */
	MAX_SEGMENTS = 512,		    /* in the Read list, and in each other chunk */
};

enum transport_proc {
	RDMA_MSG = 0,
	RDMA_NOMSG = 1,
	RDMA_MSGP = 2,
	RDMA_DONE = 3,
	RDMA_ERROR = 4,
};

enum transport_error {
	ERR_VERS = 1,
	ERR_CHUNK = 2,
};

struct segment {
	uint32_t handle;
	uint32_t length;
	uint64_t offset;
};

/* A chunk whose segments stay in the message it was decoded from. */
struct chunk {
	const uint8_t *segments;
	uint16_t count;
	uint16_t stride;
	uint32_t position; /* Read chunks only */
	uint32_t length;   /* of all segments */
};

struct transport_header {
	uint32_t xid;
	uint32_t version;
	uint32_t credits;
	uint32_t proc;
	uint32_t size; /* where the RPC message starts */
	uint32_t read_count;
	uint32_t write_count;
	bool has_reply_chunk;
	struct chunk writes[RPCRDMA_MAX_CHUNKS + 1]; /* then the Reply chunk, at @write_count */
	struct chunk reads[RPCRDMA_MAX_CHUNKS + 1];  /* by position; one more for position zero */
	/* RDMA_ERROR only. */
	uint32_t error;
	uint32_t low_version;
	uint32_t high_version;
};

enum transport_verdict {
	TRANSPORT_SOUND,
	TRANSPORT_IGNORE,      /* too short to answer, RDMA_DONE, or a malformed RDMA_ERROR */
	TRANSPORT_BAD_VERSION, /* only the fixed fields are decoded, here and below */
	TRANSPORT_MALFORMED,
};

/* Checks all that can be checked without the RPC message. Sorts the Read list in place. */
enum transport_verdict transport_decode(uint8_t *message, uint32_t len,
					struct transport_header *header);

/* Writes a whole RDMA_ERROR message, and returns its end. */
uint8_t *transport_put_error(uint8_t *at, uint32_t xid, uint32_t version,
			     enum transport_error error);

/* Swaps the bytes of @value, which is free for a constant, rather than those of the message. */
static ALWAYS_INLINE bool word_is(const uint8_t *at, uint32_t value)
{
	uint32_t word;

	memcpy(&word, at, sizeof(word));
	return word == rpcrdma_be32(value);
}

/* Four XDR words. */
static ALWAYS_INLINE bool all_zero(const uint8_t *at)
{
	uint64_t first;
	uint64_t second;

	memcpy(&first, at, sizeof(first));
	memcpy(&second, at + sizeof(first), sizeof(second));
	return (first | second) == 0;
}

/* Is it RDMA_MSG with no chunks, and at least @body_len bytes after the header? */
static ALWAYS_INLINE bool transport_is_plain(const uint8_t *message, uint32_t len,
					     uint32_t body_len)
{
	return len >= TRANSPORT_PLAIN_SIZE + body_len && word_is(message + 4, TRANSPORT_VERSION) &&
	       all_zero(message + 12);
}

static ALWAYS_INLINE uint8_t *transport_put_fixed(uint8_t *at, uint32_t xid, uint32_t credits,
						  enum transport_proc proc)
{
	at = rpcrdma_put_u32(at, xid);
	at = rpcrdma_put_u32(at, TRANSPORT_VERSION);
	at = rpcrdma_put_u32(at, credits);
	return rpcrdma_put_u32(at, proc);
}

static ALWAYS_INLINE uint8_t *transport_put_plain(uint8_t *at, uint32_t xid, uint32_t credits)
{
	memset(transport_put_fixed(at, xid, credits, RDMA_MSG), 0,
	       TRANSPORT_PLAIN_SIZE - TRANSPORT_FIXED_SIZE);
	return at + TRANSPORT_PLAIN_SIZE;
}

static ALWAYS_INLINE uint8_t *segment_put(uint8_t *at, struct segment segment)
{
	at = rpcrdma_put_u32(at, segment.handle);
	at = rpcrdma_put_u32(at, segment.length);
	return rpcrdma_put_u64(at, segment.offset);
}

static ALWAYS_INLINE uint8_t *read_entry_put(uint8_t *at, uint32_t position, struct segment segment)
{
	return segment_put(rpcrdma_put_u32(rpcrdma_put_u32(at, true), position), segment);
}

/* The start of a Write or Reply chunk; its segments follow. */
static ALWAYS_INLINE uint8_t *write_chunk_put(uint8_t *at, uint32_t count)
{
	return rpcrdma_put_u32(rpcrdma_put_u32(at, true), count);
}

static ALWAYS_INLINE struct segment chunk_segment(const struct chunk *chunk, uint32_t index)
{
	const uint8_t *at = chunk->segments + (size_t)index * chunk->stride;

	return (struct segment){rpcrdma_load_u32(at), rpcrdma_load_u32(at + 4),
				rpcrdma_load_u64(at + 8)};
}
