/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * How many credits a client gets (RFC 8166 3.3.1). While Receives are plentiful it gets what it
 * asks for. Once they are scarce it gets what it has lately been using, and in the end its fair
 * share.
 */
#include "server/server.h"

enum {
	/* Linux opens its window before it posts the Receives, and starts with only eight. */
	GRANT_STEP = 4,
	DEMAND_PERIOD_MS = 4,
};

static uint32_t demand(struct responder *responder)
{
	const struct rpcrdma_queue *queue = responder->endpoint->queue;

	if (queue->trace.now >= responder->period_end) {
		/* However long ago: a client of a busy server gets its turn less often. */
		responder->served_before = responder->served;
		responder->served = 0;
		responder->period_end = queue_after_ms(queue, DEMAND_PERIOD_MS);
	}
	responder->served++;
	/* Twice what it has used, so that it can always show that it wants more. */
	return 2 * MAX(responder->held, MAX(responder->served, responder->served_before));
}

static uint32_t scarce_target(struct responder *responder)
{
	const struct queue_port *port = responder->endpoint->port;
	const uint32_t wanted = demand(responder);

	if (port->promised <= port->count / 2)
		return wanted;
	return MIN(wanted, MAX(port->count / 2 / port->endpoint_count, 1));
}

/* Runs for one reply, whose request is still counted in @held. */
void responder_regrant(struct responder *responder)
{
	struct endpoint *endpoint = responder->endpoint;
	const bool scarce = endpoint->port->promised > responder->plenty;
	uint32_t target =
		MAX(MIN(responder->requested, endpoint->queue->engine->options.credits), 1);

	if (responder->reverse) {
		target = responder->grant;
	} else if (scarce) {
		const uint32_t deserved = scarce_target(responder);

		target = MIN(target, deserved);
	}
	if (responder->grant < target) {
		const uint32_t step = MIN(MIN(target - responder->grant, GRANT_STEP),
					  port_room_to_grow(endpoint->port));

		endpoint_promise(endpoint, step);
		responder->grant += step;
	} else if (responder->grant > target) {
		/* It may have used all the others already, so only this reply's credit can go. */
		endpoint_withdraw_promise(endpoint, 1);
		responder->grant--;
	}
	responder->settled =
		responder->grant == target && !scarce ? responder->requested : UINT64_MAX;
}
