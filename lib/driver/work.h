/* SPDX-License-Identifier: BSD-3-Clause */
/* Work requests and completions, as the engine and every driver see them. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

struct link;

/* Every work request is known by <queue_id, completion_id>, never by a pointer. */
static inline uint64_t work_id(uint32_t queue_id, uint32_t completion_id)
{
	return (uint64_t)queue_id << 32 | completion_id;
}

enum work_op {
	WORK_SEND,
	WORK_SEND_INVALIDATE, /* also revokes the peer's @rkey */
	WORK_READ,
	WORK_WRITE,
	WORK_BIND,	 /* opens @window as expose() prepared it */
	WORK_INVALIDATE, /* closes @window, whose key is @rkey */
};

enum work_flags {
	WORK_SIGNALLED = 1 << 0,
	WORK_REMOTE_READ = 1 << 1,  /* WORK_BIND */
	WORK_REMOTE_WRITE = 1 << 2, /* WORK_BIND */
	WORK_PACK = 1 << 3,	    /* WORK_SEND on a link that packs: it holds @rkey messages */
};

/* One entry of a send queue. Its local memory is the device's until it is retired. */
struct work {
	uint64_t id;
	uint8_t *addr;
	uint32_t len; /* never 0 where there is an @addr */
	uint32_t lkey;
	uint8_t op;    /* enum work_op */
	uint8_t flags; /* enum work_flags */
	uint16_t window;
	uint32_t rkey;
	uint64_t remote; /* the offset that goes with @rkey */
};

/* Numbered as enum ibv_wc_status, whose other values may appear too. */
enum completion_status {
	COMPLETION_SUCCESS = 0,
	COMPLETION_LOCAL_LENGTH = 1,
	COMPLETION_FLUSHED = 5,
	COMPLETION_BIND = 6,
	COMPLETION_REMOTE_INVALID_REQUEST = 9,
	COMPLETION_REMOTE_ACCESS = 10,
	COMPLETION_RETRIES = 12,
	COMPLETION_RNR_RETRIES = 13,
	COMPLETION_GENERAL = 21,
};

/*
 * A send completion also retires everything posted before it on that link, so a driver may report
 * only the last of several signalled requests. After a failure, later ones need not be reported.
 * A Receive's completion id is its buffer's index, and each one consumed is reported.
 */
struct completion {
	uint64_t id;
	struct link *link; /* Receives only; NULL if the link has left */
	uint32_t len;	   /* Receives only */
	uint32_t invalidated_key;
	uint32_t vendor_error; /* on failure only */
	uint8_t status;	       /* enum completion_status */
	bool invalidated;      /* Receives only: the sender revoked @invalidated_key */
	uint16_t messages;     /* Receives on a link that packs only: in the pack, or 0 */
};
