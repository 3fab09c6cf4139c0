/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * A whole engine, driven by the fuzzer's input: the input chooses what the application does and
 * when time passes, and a target adds what the peer does. The engine lasts from one input to the
 * next, with no thread or clock of its own, and each input must leave it as it was found.
 */
#pragma once

#include <rpcrdma/rpcrdma.h>

#include "driver/driver.h"
#include "input.h"

enum {
	INLINE_SIZE = MESSAGE_MAX,
	LIST_MAX = 12,
	SHARE_SIZE = 32 * KIB,
	CALL_COUNT = 4,
	PROGRAM_COUNT = 2,
};

/* What a list of buffers lies in: a share of the registered memory, and blocks of the heap. */
struct buffers {
	uint32_t count;
	struct rpcrdma_buf bufs[LIST_MAX];
};

extern struct rpcrdma_engine *engine;
extern struct rpcrdma_queue *queue;
/* Set by a target whose peer may send for ever, so that the engine need not come to rest. */
extern bool peer_is_endless;

/* script.c */

/* Starts the engine, with @driver behind shm://. */
void script_setup(const struct driver_ops *driver);
/* Runs the engine until it has nothing to do. */
void script_settle(void);
/* Takes steps until the input ends. */
void script_run(void (*peer_step)(void));
/* After the target has broken its connections: ends all else, and checks that nothing is left. */
void script_finish(void);
/* Shares 0 to 2 * CALL_COUNT - 1 are the calls', and the next is the handlers'. */
uint8_t *share_addr(uint32_t share);
void take_buffers(struct buffers *buffers, uint32_t share);
void free_buffers(struct buffers *buffers);

/* calls.c */

extern struct rpcrdma_client *client; /* or NULL */
/* Set by a target that can tell whether a peer may still reach the memory. */
extern bool (*is_exposed)(const uint8_t *addr, size_t len);

void calls_submit(void);
void calls_cancel(void);
void calls_close(void);
uint32_t calls_open(void);
uint32_t calls_xid(uint32_t which);

/* answers.c */

/* Numbered from 1, at version 1. The second has a place function. */
extern const struct rpcrdma_program programs[PROGRAM_COUNT];

/* Takes up a request that was put off, if there is one. */
bool answers_resume(void);
uint32_t answers_unreleased(void);
