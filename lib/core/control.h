/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * The control thread, and the two ways across to it. A queue sends it errands; it answers with
 * letters to the queue's inbox. Both are embedded in their subject, so sending cannot fail.
 */
#pragma once

#include "core/engine.h"

struct errand {
	struct errand *next;
	void (*run)(struct errand *errand); /* with the engine's lock */
};

struct letter {
	struct list node;
	struct rpcrdma_queue *queue;
	void (*read)(void *subject); /* on the queue's thread */
	void *subject;
};

int control_start(struct rpcrdma_engine *engine);
void control_stop(struct rpcrdma_engine *engine);

/* One round of the control thread's work. Returns when the next is due, in milliseconds, or -1. */
int control_run(struct rpcrdma_engine *engine);

/* Any thread. Errands run in the order sent. */
void control_ask(struct rpcrdma_engine *engine, struct errand *errand,
		 void (*run)(struct errand *errand));

/* The rest need the engine's lock. */

/* Letters to one queue are read in the order sent. */
void control_tell(struct rpcrdma_queue *queue, struct letter *letter, void (*read)(void *subject),
		  void *subject);

int control_driver(struct rpcrdma_engine *engine, enum scheme scheme, struct driver **driver);

/* Records and logs a failure whose message fail() has set. Returns @status. */
int control_report(struct rpcrdma_engine *engine, enum trace_event event, uint32_t connection,
		   int status);

/* Makes the control thread take another round, for work that a caller's thread has left it. */
void control_nudge(const struct rpcrdma_engine *engine);
