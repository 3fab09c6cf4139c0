/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * A workload that checks itself. Each call starts with its plan, from which both ends know every
 * byte of the call and of its reply:
 *
 *   arguments: plan, filler, data items, id        results: id, filler, data items, id
 */
#pragma once

#include <rpcrdma/rpcrdma.h>

#include "base/compiler.h"

enum {
	PLAN_PROGRAM = 0x20000fa1,
	PLAN_ITEMS = 3,
	PLAN_MAX_LEN = MIB, /* of filler or an item */
	POISON = 0xa5,
};

enum plan_flags {
	PLAN_IDEMPOTENT = 1 << 0,
	PLAN_DEFER = 1 << 1, /* until service_answer() */
	PLAN_PLACE = 1 << 2, /* Read chunks go to the handler's buffers */
	PLAN_LEND = 1 << 3,  /* results come from the handler's buffers */
	PLAN_ECHO = 1 << 4,  /* the first result is the first argument, where it lies */
	PLAN_REFUSE = 1 << 5,
	PLAN_DROP = 1 << 6,
	PLAN_CALL_BACK = 1 << 7,
};

enum half {
	ARGS,
	RESULTS,
};

struct shape {
	uint32_t filler; /* a multiple of four */
	uint32_t items;
	uint32_t lens[PLAN_ITEMS];
};

struct plan {
	uint32_t id;
	uint32_t flags;
	struct shape halves[2];
};

/* One of these comes first. Processes share a ledger of which calls have run, through its fd. */
int plans_start(void);
void plans_join(int ledger_fd);

/* Any shape, with items of up to @max_len bytes, and any way of answering but to drop it. */
struct plan plan_random(uint32_t max_len);
/* One item each way, or none for a length of 0. */
struct plan plan_moving(uint32_t arg_len, uint32_t result_len, uint32_t flags);
void plan_give_id(struct plan *plan);

/* The bytes of an item, or with PLAN_ITEMS of the filler. */
const uint8_t *plan_bytes(const struct plan *plan, enum half half, uint32_t item);

/* Fails the test if the call was not to run again. */
void plan_note_run(const struct plan *plan);
void plan_forbid(const struct plan *plan);
uint32_t plan_runs(const struct plan *plan);

bool is_poisoned(const void *bytes, size_t len);
