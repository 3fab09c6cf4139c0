/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * What two processes share, and what they say on their socket. All of it is untrusted: read a value
 * once, check it, and use the copy.
 *
 * The server stands in for the NIC. A client's window binds reach it through the ring, ahead of the
 * Send that names their keys, and it keeps them in a private table. It checks each RDMA Read and
 * Write against that table, and copies through its own mapping of the client's region. A Send With
 * Invalidate clears the entry, so a call with one key needs no other shared state.
 *
 * To kill a key itself, the client raises the window's `revoked` mark and then reads `claim`. The
 * server sets `claim` and then reads the mark. With a full barrier on each side, either the server
 * sees the mark or the client sees that it has to wait.
 */
#pragma once

#include <stdatomic.h>

#include "base/compiler.h"
#include "driver/driver.h"

enum {
	SHM_MAGIC = 0x52504302, /* "RPC", and this layout's version */
	/* Neighbouring lines are fetched in pairs. */
	SHM_GUARD = 2 * CACHE_LINE,
	WINDOW_BITS = 10, /* the low bits of a key; the rest is the window's generation */
	BELL_LINKS = 1 << 16,
};

_Static_assert(MAX_WINDOWS == 1 << WINDOW_BITS, "a key names its window");

/* A ring holds records of a header word and a body padded to 8 bytes. A zero word ends them. */
enum record_type {
	RECORD_SEND = 1,
	RECORD_SEND_INVALIDATE,
	RECORD_PACK, /* with its count of messages in place of a key */
	RECORD_BIND,
	RECORD_WRAP, /* go on at the start of the ring */
};

enum {
	RECORD_HEADER = 8,
};

static inline uint64_t record_header(enum record_type type, uint32_t len, uint32_t key)
{
	return (uint64_t)key << 32 | len << 8 | type;
}

static inline size_t record_size(uint32_t len)
{
	return RECORD_HEADER + align_up(len, 8);
}

/* The body of RECORD_BIND, and the server's table entry. */
struct binding {
	uint64_t generation; /* counts the window's uses, from 1 */
	uint64_t offset;     /* in the region */
	uint32_t len;
	uint32_t region_serial;
	uint32_t key;
	uint16_t region_slot;
	uint16_t access; /* WORK_REMOTE_READ, WORK_REMOTE_WRITE; 0 once invalidated */
};

/* Each ring follows its own, so that a link with short messages touches one page each way. */
struct ring_control {
	_Alignas(SHM_GUARD) _Atomic uint32_t tail; /* the consumer has read up to here */
	/* The consumer has stopped watching: the producer clears this and rings its bell. */
	_Alignas(SHM_GUARD) _Atomic uint32_t unwatched;
};

/* In `claim`, between the key and a count that makes each claim differ. */
#define CLAIM_ANY_KEY (UINT64_C(1) << 32)
#define CLAIM_STEP (UINT64_C(1) << 33)

enum direction {
	TO_SERVER,
	TO_CLIENT,
	DIRECTION_COUNT,
};

/* One per link, made by the server. The two rings follow. */
struct segment_head {
	_Alignas(SHM_GUARD) _Atomic uint64_t claim;  /* nonzero while the server may be copying */
	_Alignas(SHM_GUARD) _Atomic uint64_t closed; /* the client has revoked every key */
	_Atomic uint64_t revoked[MAX_WINDOWS];	     /* generations up to this are dead */
};

/* One per port, mapped by all its peers: which of the unwatched links have news. */
struct bell {
	_Atomic uint32_t rung;
	_Atomic uint32_t sleeping; /* whoever rings must also send NOTE_WAKE */
	_Alignas(SHM_GUARD) _Atomic uint64_t summary[BELL_LINKS / 64 / 64];
	_Atomic uint64_t links[BELL_LINKS / 64];
};

/* The client's, with its bell; then the server's, with its bell and the segment. */
struct greeting {
	uint32_t magic;
	uint32_t bell_index;
	uint32_t inline_size;
	uint32_t takes_packs;
	uint32_t private_len;
	uint8_t private_data[PRIVATE_DATA_MAX];
};

enum note_type {
	NOTE_WAKE,
	NOTE_REGION, /* with its fd; replaces whatever had the slot */
};

/* All that follows the greetings on the socket. */
struct note {
	uint32_t type;
	uint32_t slot;
	uint64_t serial;
	uint64_t offset;
	uint64_t size;
};
