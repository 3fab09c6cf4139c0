/* SPDX-License-Identifier: BSD-3-Clause */
/* What the events of Linux's xprtrdma and svcrdma mean for calls and work requests. */
#pragma once

#include "event.h"
#include "map.h"

struct kernel_type {
	struct event_type type;
	const struct kernel_meaning *meaning;
	bool of_thread; /* it is part of the request that its server thread last took up */
};

/* What earlier lines have told about tasks, threads and completion ids. */
struct kernel_state {
	struct map tasks;
	struct map threads;
	struct map contexts;
};

/* For g_free(). */
struct kernel_type *kernel_type_new(const char *name);

void kernel_state_init(struct kernel_state *state);
void kernel_state_clear(struct kernel_state *state);

/* Completes @event, which has its time and source. */
void kernel_interpret(struct kernel_state *state, const struct kernel_type *type,
		      struct kernel_line *line, struct event *event);
