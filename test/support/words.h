/* SPDX-License-Identifier: BSD-3-Clause */
/* Messages spelt out word by word, so that no test leans on the encoders that it checks. */
#pragma once

#include <rpcrdma/xdr.h>

#include "base/compiler.h"

struct words {
	uint32_t len; /* in bytes */
	uint8_t bytes[16 * KIB];
};

#define WORD_LIST(...) \
	(const uint32_t[]){__VA_ARGS__}, sizeof((const uint32_t[]){__VA_ARGS__}) / sizeof(uint32_t)
#define WORDS(...) make_words(&(struct words){0}, WORD_LIST(__VA_ARGS__))
#define put_words(message, ...) make_words(message, WORD_LIST(__VA_ARGS__))

/* The parts of messages, as RFC 8166 4 and RFC 5531 9 lay them out. */
#define FIXED(xid, credits, proc) (xid), 1, (credits), (proc)
#define NO_CHUNKS 0, 0, 0
#define SEGMENT_AS(segment, len) \
	(segment).handle, (len), (uint32_t)((segment).offset >> 32), (uint32_t)(segment).offset
#define SEGMENT(segment) SEGMENT_AS(segment, (segment).length)
#define READ_ENTRY(position, segment) 1, (position), SEGMENT(segment)
#define CALL_TO(xid, program, version, procedure) \
	(xid), 0, 2, (program), (version), (procedure), 0, 0, 0, 0
#define ACCEPTED(xid, stat) (xid), 1, 0, 0, 0, (stat)

/* Both append, and return @message. Bytes get no padding. */
struct words *make_words(struct words *message, const uint32_t *words, size_t count);
struct words *put_bytes(struct words *message, const void *bytes, size_t len);

struct rpcrdma_reader words_reader(const struct words *message);
/* Names the first word that differs. */
void assert_same_words(const struct words *actual, const struct words *expected);
