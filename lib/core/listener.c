/* SPDX-License-Identifier: BSD-3-Clause */
#include "core/listener.h"

#include <stdlib.h>

#include "core/link.h"

enum {
	RELISTEN_MS = 250,
};

static const struct driver_ops *ops_of(const struct rpcrdma_listener *listener)
{
	return listener->engine->harness.drivers[listener->address.scheme];
}

static int open_acceptor(struct rpcrdma_listener *listener)
{
	struct rpcrdma_engine *engine = listener->engine;
	struct acceptor *acceptor;
	struct driver *driver;
	int status = control_driver(engine, listener->address.scheme, &driver);

	if (status == 0)
		status = ops_of(listener)->listen(driver, &listener->address, &acceptor);
	if (status)
		return status;
	acceptor->owner = listener;
	listener->acceptor = acceptor;
	listener->address.port = acceptor->port_number;
	engine->trace.now = engine_now(engine);
	trace_rare(&engine->trace, TRACE_LISTEN, 0, 0, 0, acceptor->port_number, 0, 0);
	return 0;
}

static void close_acceptor(struct rpcrdma_listener *listener)
{
	if (listener->acceptor)
		ops_of(listener)->unlisten(listener->acceptor);
	listener->acceptor = NULL;
}

/* Ids rather than pointers, since a queue may be destroyed before the listener. */
static int note_queues(struct rpcrdma_listener *listener,
		       const struct rpcrdma_listen_options *options)
{
	if (options->queue_count == 0)
		return 0;
	listener->queue_ids = calloc(options->queue_count, sizeof(*listener->queue_ids));
	if (!listener->queue_ids)
		return fail(-ENOMEM, "out of memory for a listener");
	for (uint32_t i = 0; i < options->queue_count; i++) {
		if (!options->queues || !options->queues[i] ||
		    options->queues[i]->engine != listener->engine)
			return fail(-EINVAL, "a listener's queues must be its engine's");
		listener->queue_ids[listener->queue_count++] = options->queues[i]->id;
	}
	return 0;
}

int listener_start(struct rpcrdma_listener *listener, struct rpcrdma_engine *engine,
		   const char *url, const struct rpcrdma_listen_options *options)
{
	int status = address_parse(url, &listener->address);

	listener->engine = engine;
	listener->admit = options->admit;
	listener->context = options->context;
	listener->references = 1;
	if (status == 0)
		status = note_queues(listener, options);
	if (status == 0) {
		pthread_mutex_lock(&engine->lock);
		status = open_acceptor(listener);
		if (status == 0) {
			address_format(&listener->address, listener->url);
			list_append(&engine->listeners, &listener->node);
		}
		pthread_mutex_unlock(&engine->lock);
	}
	if (status)
		listener_put(listener);
	return status;
}

void listener_put(struct rpcrdma_listener *listener)
{
	if (atomic_fetch_sub(&listener->references, 1) > 1)
		return;
	free(listener->queue_ids);
	free(listener);
}

const char *rpcrdma_listener_url(const struct rpcrdma_listener *listener)
{
	return listener->url;
}

void rpcrdma_listener_close(struct rpcrdma_listener *listener)
{
	if (!listener)
		return;
	pthread_mutex_lock(&listener->engine->lock);
	close_acceptor(listener);
	list_unlink(&listener->node);
	links_break_listener(listener);
	pthread_mutex_unlock(&listener->engine->lock);
	listener_put(listener);
}

static bool may_use(const struct rpcrdma_listener *listener, const struct rpcrdma_queue *queue)
{
	for (uint32_t i = 0; i < listener->queue_count; i++)
		if (listener->queue_ids[i] == queue->id)
			return true;
	return listener->queue_count == 0;
}

int listener_admit(const struct rpcrdma_listener *listener, struct endpoint *endpoint)
{
	struct rpcrdma_queue *emptiest = NULL;

	if (listener->admit &&
	    !listener->admit((const struct sockaddr *)&endpoint->link->peer, listener->context))
		return fail(-EACCES, "refused %s: it is not admitted", endpoint->peer_name);
	list_for_each(node, &listener->engine->queues) {
		struct rpcrdma_queue *queue = CONTAINER_OF(node, struct rpcrdma_queue, node);

		if (!queue->closing && may_use(listener, queue) &&
		    (!emptiest || queue->accepted < emptiest->accepted))
			emptiest = queue;
	}
	if (!emptiest)
		return fail(-ENXIO, "refused %s: there is no queue to serve it",
			    endpoint->peer_name);
	emptiest->accepted++;
	emptiest->holds++;
	endpoint->queue = emptiest;
	return 0;
}

void listener_lost(struct rpcrdma_listener *listener)
{
	struct rpcrdma_engine *engine = listener->engine;

	close_acceptor(listener);
	listener->retry_at = engine_now(engine) + RELISTEN_MS * engine->ticks_per_ms;
	control_report(
		engine, TRACE_LISTEN_ERR, 0,
		fail(-ENODEV, "%.200s has lost its device, and waits for it", listener->url));
}

int listeners_retry(struct rpcrdma_engine *engine)
{
	const uint64_t now = engine_now(engine);
	int due_ms = -1;

	list_for_each(node, &engine->listeners) {
		struct rpcrdma_listener *listener =
			CONTAINER_OF(node, struct rpcrdma_listener, node);

		if (!listener->acceptor && now >= listener->retry_at) {
			listener->retry_at = now + RELISTEN_MS * engine->ticks_per_ms;
			if (open_acceptor(listener) == 0)
				engine_log(engine, RPCRDMA_LOG_INFO, "%s is back", listener->url);
		}
		if (!listener->acceptor)
			due_ms = RELISTEN_MS;
	}
	return due_ms;
}
