/* SPDX-License-Identifier: BSD-3-Clause */
/* An event as the decoder sees it, whether it came from a ring or from Linux's ftrace. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "trace/format.h"

enum {
	NS_PER_US = 1000,
	NS_PER_S = 1000000000,
	EVENT_MAX_FIELDS = 8,
};

enum word {
	WORD_CID,
	WORD_XID,
	WORD_A,
	WORD_B,
	WORD_C,
	WORD_COUNT,
};

enum field_format {
	FORMAT_DECIMAL,
	FORMAT_HEX,
	FORMAT_ERRNO,
	FORMAT_WC_STATUS,
	FORMAT_NAMES,
};

/* Where a value lies in an event's words. Zeroed, it always reads as 0. */
struct place {
	uint32_t mask;
	uint8_t word; /* enum word */
	uint8_t shift;
};

struct field {
	char name[TRACE_NAME_MAX];
	uint8_t name_length;
	enum field_format format;
	struct place place;
	uint32_t name_count;
	const char **names; /* FORMAT_NAMES: interned, by value */
};

/* The fields that the analysis reads. */
enum key {
	KEY_PROGRAM, /* for Linux, the quark of the procedure's name */
	KEY_VERSION,
	KEY_PROCEDURE,
	KEY_STATUS,
	KEY_CAUSE,
	KEY_KEYS,
	KEY_SIGNALLED,
	KEY_DURATION_US,
	KEY_COUNT,
};

/* What an event does to its call. */
enum step {
	STEP_NONE,
	STEP_CALL_WAIT,
	STEP_CALL_RESEND,
	STEP_CALL_POST,
	STEP_CALL_REPLY,
	STEP_CALL_DONE,
	STEP_REQUEST_WAIT,
	STEP_REQUEST_PULL,
	STEP_READ_POST,
	STEP_REQUEST,
	STEP_REQUEST_RESUME, /* Linux: a request that has begun reaches its handler */
	STEP_REPLY_PUSH,
	STEP_REPLY_POST,
	STEP_REQUEST_DROP,
};

enum event_flags {
	EVENT_CID = 1 << 0,
	EVENT_XID = 1 << 1,
	EVENT_CQ = 1 << 2,
	EVENT_POST = 1 << 3, /* work request cid joins the send queue */
	EVENT_DOORBELL = 1 << 4,
	EVENT_COMPLETION = 1 << 5, /* of the send queue */
	EVENT_DISCONNECT = 1 << 6,
	EVENT_ERROR = 1 << 7,
	EVENT_SLOW_PASS = 1 << 8,
	EVENT_RARE = 1 << 9,
	EVENT_WORK = EVENT_POST | EVENT_DOORBELL | EVENT_COMPLETION | EVENT_DISCONNECT,
};

struct event_type {
	const char *name; /* interned */
	uint8_t name_length;
	uint8_t step;	/* enum step */
	uint16_t flags; /* enum event_flags */
	struct place keys[KEY_COUNT];
	const struct field *cause;
	uint32_t field_count;
	struct field fields[EVENT_MAX_FIELDS];
};

/* What only a line of ftrace has. Its text is printable ASCII. */
struct kernel_line {
	const char *task;
	const char *text; /* the fields, as Linux printed them */
	uint32_t pid;
	uint32_t core;
	int64_t waited_ns; /* since the request's Receive completed */
};

struct event {
	int64_t ns;
	const struct event_type *type;
	const struct source *source;
	const struct kernel_line *kernel; /* NULL for our own */
	uint32_t words[WORD_COUNT];
	uint32_t conn;
	uint32_t cq;
	uint16_t flags; /* enum event_flags */
	uint8_t step;	/* enum step */
};

static inline uint32_t event_value(const struct event *event, struct place place)
{
	return event->words[place.word] >> place.shift & place.mask;
}

static inline uint32_t event_key(const struct event *event, enum key key)
{
	return event_value(event, event->type->keys[key]);
}

/* Names the event's send queue within its source. Linux gives each one a CQ of its own. */
static inline uint32_t event_send_queue(const struct event *event)
{
	return event->kernel ? event->cq : event->conn;
}

/* Whether our work request @cid was posted no later than @other: their low halves count up. */
static inline bool cid_reaches(uint32_t other, uint32_t cid)
{
	return (int16_t)(other - cid) >= 0;
}
