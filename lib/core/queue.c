/* SPDX-License-Identifier: BSD-3-Clause */
/* Creating and destroying a queue. */
#include "core/queue.h"

#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include <rpcrdma/trace.h>

#include "core/device.h"
#include "core/endpoint.h"

enum {
	DESTROY_PATIENCE_MS = 2000,
	/* Room for rounding and alignment, so that two messages of max_message always fit. */
	POOL_MARGIN = 4 * POOL_PAGE,
};

int queue_lacks_capacity(struct rpcrdma_queue *queue, uint32_t connection, int status)
{
	trace_rare(&queue->trace, TRACE_CAPACITY_ERR, connection, 0, 0, (uint32_t)status, 0, 0);
	engine_log(queue->engine, RPCRDMA_LOG_WARNING, "cq.id=%u conn=%u: %s", queue->id,
		   connection, rpcrdma_last_error());
	return status;
}

int queue_provide_pool(struct rpcrdma_queue *queue, enum pool_kind kind)
{
	struct rpcrdma_engine *engine = queue->engine;
	const unsigned int flags = engine_huge(engine) | (kind == POOL_CALLS ? ARENA_SHARED : 0);
	struct rpcrdma_region *region;
	struct rpcrdma_region arena;
	int status;

	if (queue->pools[kind].region)
		return 0;
	status =
		arena_map(&arena, engine->options.pool_size + POOL_MARGIN, flags, queue->numa_node);
	if (status == 0)
		status = region_add(engine, &arena, &region);
	if (status)
		return status;
	status = pool_init(&queue->pools[kind], region);
	if (status)
		region_remove(engine, region);
	return status;
}

bool queue_take_buffer(struct rpcrdma_queue *queue, enum pool_kind kind, size_t bytes,
		       uint32_t *held, struct pool_buffer *buffer)
{
	struct pool *pool = &queue->pools[kind];

	if (queue->pools_claimed & 1U << kind ||
	    (*held && *held + 2 * pool_pages(bytes) > pool->free_pages))
		return false;
	if (!pool_take(pool, bytes, buffer)) {
		if (*held == 0)
			queue->pools_claimed |= 1U << kind;
		return false;
	}
	*held += buffer->pages;
	queue->pool_pages_taken += buffer->pages;

	return true;
}

void queue_give_buffer(struct rpcrdma_queue *queue, enum pool_kind kind, uint32_t *held,
		       struct pool_buffer *buffer)
{
	*held -= buffer->pages;
	queue->pool_pages_taken -= buffer->pages;

	pool_give(&queue->pools[kind], buffer);
	queue->freed = true;
}

static void queue_free(struct rpcrdma_queue *queue)
{
	if (queue->epoll_fd >= 0)
		close(queue->epoll_fd);
	if (queue->wake_fd >= 0)
		close(queue->wake_fd);
	free(queue->inbox);
	free(queue->slots);
	free(queue);
}

static int queue_init(struct rpcrdma_queue *queue, struct rpcrdma_engine *engine)
{
	int status;

	memset(queue, 0, sizeof(*queue));
	queue->engine = engine;
	queue->test_clock = engine->harness.clock;
	queue->numa_node = current_numa_node();
	queue->next_due = UINT64_MAX;
	queue->fine_clock = true;
	queue->owner = __builtin_thread_pointer();
	list_init(&queue->dirty);
	list_init(&queue->soon);
	list_init(&queue->stalled);
	list_init(&queue->timers);
	list_init(&queue->endpoints);
	list_init(&queue->probed);
	list_init(&queue->tenants);
	task_init(&queue->liveness, liveness_look);

	queue->epoll_fd = epoll_create1(EPOLL_CLOEXEC);
	queue->wake_fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
	if (queue->epoll_fd < 0 || queue->wake_fd < 0)
		return fail(negative_errno(), "cannot create a queue: %m; see ulimit -n");
	status = rpcrdma_queue_watch(queue, queue->wake_fd);
	if (status)
		return status;
	queue->slots = calloc(SLOT_COUNT, sizeof(*queue->slots));
	if (!queue->slots)
		return fail(-ENOMEM, "out of memory for a queue");
	return inbox_create(queue);
}

int rpcrdma_queue_create(struct rpcrdma_engine *engine, struct rpcrdma_queue **created)
{
	struct rpcrdma_queue *queue = aligned_alloc(CACHE_LINE, sizeof(*queue));
	int status;

	if (!queue)
		return fail(-ENOMEM, "out of memory for a queue");
	status = queue_init(queue, engine);

	pthread_mutex_lock(&engine->lock);
	if (status == 0) {
		queue->id = ++engine->queues_made;
		status = trace_open(engine->traces, queue->id, &queue->trace);
	}
	if (status == 0) {
		queue->created_at = queue->quiet_since = queue_read_clock(queue);
		list_append(&engine->queues, &queue->node);
		*created = queue;
	}
	pthread_mutex_unlock(&engine->lock);
	if (status)
		queue_free(queue);
	return status;
}

static void evict_all(struct rpcrdma_queue *queue)
{
	pthread_mutex_lock(&queue->engine->lock);
	queue->closing = true;
	pthread_mutex_unlock(&queue->engine->lock);

	rpcrdma_queue_poll(queue); /* replies already given go out */
	queue->evicting = true;
	list_for_each(node, &queue->tenants) {
		struct tenant *tenant = CONTAINER_OF(node, struct tenant, node);

		tenant->evict(tenant);
	}
	list_for_each(node, &queue->endpoints)
		endpoint_detach(CONTAINER_OF(node, struct endpoint, node), 0);
}

/* Returns with the engine's lock on success, so that the control thread starts nothing new. */
static int wait_until_vacant(struct rpcrdma_queue *queue)
{
	struct rpcrdma_engine *engine = queue->engine;
	int waited_ms = 0;

	for (;;) {
		const unsigned int work = rpcrdma_queue_poll(queue);

		if (engine->harness.manual_control)
			control_run(engine);
		if (work)
			continue;
		pthread_mutex_lock(&engine->lock);
		if (queue->holds == 0 && list_empty(&queue->tenants))
			return 0;
		/* Only a link that will not stop counts: many links just take a while. */
		waited_ms += !list_empty(&engine->stopping);
		pthread_mutex_unlock(&engine->lock);
		if (waited_ms > DESTROY_PATIENCE_MS)
			return fail(-EBUSY, "a frozen peer is in the middle of copying a call's "
					    "buffer; resume or kill it");
		usleep(1000);
	}
}

int rpcrdma_queue_destroy(struct rpcrdma_queue *queue)
{
	struct rpcrdma_engine *engine;
	int status;

	if (!queue)
		return 0;
	engine = queue->engine;
	status = queue_may_block(queue);
	if (status)
		return status;
	evict_all(queue);
	status = wait_until_vacant(queue);
	if (status)
		return status;

	list_for_each(node, &queue->endpoints)
		endpoint_abandon(CONTAINER_OF(node, struct endpoint, node));
	ports_destroy(queue);
	for (enum pool_kind kind = 0; kind < POOL_COUNT; kind++) {
		if (queue->pools[kind].region)
			region_remove(engine, queue->pools[kind].region);
		pool_release(&queue->pools[kind]);
	}
	list_unlink(&queue->node);
	pthread_mutex_unlock(&engine->lock);
	trace_close(&queue->trace);
	queue_free(queue);
	return 0;
}

uint32_t rpcrdma_queue_id(const struct rpcrdma_queue *queue)
{
	return queue->id;
}

uint64_t rpcrdma_queue_ticks(const struct rpcrdma_queue *queue)
{
	return queue->trace.now;
}

void rpcrdma_trace_emit(struct rpcrdma_queue *queue, int event, uint32_t xid, uint32_t first,
			uint32_t second, uint32_t third)
{
	if (event < TRACE_EVENT_COUNT || event >= TRACE_MAX_EVENTS)
		return;
	queue_refresh_clock(queue);
	trace_data(&queue->trace, (uint32_t)event, 0, 0, xid, first, second, third);
}
