/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * Noticing a peer that has vanished. A NIC says nothing of it until something goes unacknowledged,
 * so a silent link gets an empty RDMA Write. That needs no key, credit or Receive (IBA C9-88), and
 * the peer's NIC answers it, however busy its software is.
 */
#include "core/endpoint.h"

enum {
	/* Counted in looks, not time, so that a host that stopped polling does not blame its peer.
	 */
	LOOKS_PER_TIMEOUT = 4,
	WAKES_PER_LOOK = 8, /* at most, however many endpoints there are */
	ENDPOINTS_PER_PASS = 64,
};

static uint64_t look_interval(const struct rpcrdma_engine *engine)
{
	return engine->options.stall_timeout_ms * engine->ticks_per_ms / LOOKS_PER_TIMEOUT;
}

/* All wait equally long, so appending keeps the list in order. */
static void look_later(struct endpoint *endpoint)
{
	struct rpcrdma_queue *queue = endpoint->queue;

	endpoint->liveness.due = queue->trace.now + look_interval(queue->engine);
	list_append(&queue->probed, &endpoint->liveness.node);
}

static struct endpoint *first_probed(const struct rpcrdma_queue *queue)
{
	return CONTAINER_OF(queue->probed.next, struct endpoint, liveness.node);
}

static void set_timer(struct rpcrdma_queue *queue)
{
	const uint64_t beat = look_interval(queue->engine) / WAKES_PER_LOOK + 1;

	if (!list_empty(&queue->probed))
		task_at(queue, &queue->liveness, roundup(first_probed(queue)->liveness.due, beat));
}

/* A full send queue needs none: it has a completion due already. */
static void probe(struct endpoint *endpoint)
{
	struct work *work;

	if (endpoint_room(endpoint) == 0)
		return;
	work = endpoint_queue_work(endpoint, NULL);
	*work = (struct work){.id = work->id, .op = WORK_WRITE};
	endpoint_want_completion(endpoint, work, 0);
}

/* Changes with each arrival and each completion. */
static uint64_t signs_of_life(const struct endpoint *endpoint)
{
	return endpoint->counters.bytes_received + endpoint->retired;
}

static void look_at(struct endpoint *endpoint)
{
	struct liveness *liveness = &endpoint->liveness;
	const uint64_t signs = signs_of_life(endpoint);

	liveness->silent_looks = signs == liveness->signs ? liveness->silent_looks + 1 : 0;
	liveness->signs = signs;
	look_later(endpoint);
	if (liveness->silent_looks == 1)
		probe(endpoint);
	else if (liveness->silent_looks > LOOKS_PER_TIMEOUT)
		endpoint_give_up(endpoint);
}

void liveness_look(struct task *task)
{
	struct rpcrdma_queue *queue = CONTAINER_OF(task, struct rpcrdma_queue, liveness);

	for (uint32_t count = 0; count < ENDPOINTS_PER_PASS && !list_empty(&queue->probed) &&
				 first_probed(queue)->liveness.due <= queue->trace.now;
	     count++)
		look_at(CONTAINER_OF(list_pop(&queue->probed), struct endpoint, liveness.node));
	set_timer(queue);
}

void liveness_start(void *subject)
{
	struct endpoint *endpoint = subject;

	if (endpoint->state != ENDPOINT_UP || !endpoint->link->needs_probes)
		return;
	endpoint->liveness.signs = signs_of_life(endpoint);
	look_later(endpoint);
	set_timer(endpoint->queue);
}
