/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * A scripted peer: a bare link on the driver table, through which a test says exactly what goes on
 * the wire. Its waits poll the nodes too, and finish() closes it.
 */
#pragma once

#include "node.h"
#include "wire/transport.h"
#include "words.h"

enum {
	PEER_MEMORY = DATA_SIZE - 16 * KIB,
};

struct peer {
	struct end *end;
	struct link *link; /* NULL once closed */
	uint8_t *memory;   /* PEER_MEMORY bytes, common to the peers of one side */
	uint16_t windows_used;
	bool invalidated; /* by the latest message received */
	uint32_t invalidated_key;
	struct words received;
};

/* RFC 8797 private data. */
#define GREETING(remote_invalidation, send_size, receive_size)                                    \
	WORDS(0xf6ab0e18, 1 << 24 | (remote_invalidation) << 16 | ((send_size) / 1024 - 1) << 8 | \
				  ((receive_size) / 1024 - 1))

/* @greeting NULL sends no private data. */
struct peer *peer_connect(const char *url, const struct words *greeting);
/* Where scripted servers listen. */
const char *peer_url(void);
struct peer *peer_accept(const struct words *greeting);
void peer_close(struct peer *peer);
/* Waits for the other end to close the link, then closes this one. */
void peer_await_close(struct peer *peer);

void peer_send(struct peer *peer, const struct words *message);
void peer_send_invalidate(struct peer *peer, const struct words *message, uint32_t key);
bool peer_has_mail(const struct peer *peer);
/* Returns peer->received. */
struct words *peer_receive(struct peer *peer);

/* A client opens part of its memory. @access is WORK_REMOTE_READ, WORK_REMOTE_WRITE or both. */
struct segment peer_expose(struct peer *peer, size_t offset, uint32_t len, unsigned int access);
/* A server does WORK_READ or WORK_WRITE between all of @segment and its memory at @offset. */
enum completion_status peer_transfer(struct peer *peer, enum work_op op, struct segment segment,
				     size_t offset);

static inline struct segment segment_part(struct segment whole, uint32_t offset, uint32_t len)
{
	return (struct segment){whole.handle, len, whole.offset + offset};
}

/* For node.c. */
void peers_pump(void);
void peers_finish(void);
