/* SPDX-License-Identifier: BSD-3-Clause */
/* Starting, polling and checking the engines under test. */
#include "node.h"

#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/clock.h"
#include "peer.h"
#include "trace/trace.h"

static struct node *nodes;

static unsigned int poll_all(void)
{
	unsigned int work = 0;

	for (struct node *node = nodes; node; node = node->next)
		if (!node->threaded)
			work += rpcrdma_queue_poll(node->queue);
	peers_pump();
	return work;
}

void step(uint64_t deadline, const char *what)
{
	if (poll_all() == 0 || clock_ns(CLOCK_MONOTONIC) > deadline)
		keep_waiting(deadline, what);
}

void wait_a_while(void)
{
	for (int i = 0; i < 20; i++) {
		poll_all();
		usleep(500);
	}
}

void check_failure(const char *call, int status, int expected, const char *words)
{
	cr_assert_eq(status, expected, "%s gave %d, not %d: %s", call, status, expected,
		     rpcrdma_last_error());
	cr_assert_not_null(strstr(rpcrdma_last_error(), words), "%s: '%s' lacks '%s'", call,
			   rpcrdma_last_error(), words);
}

bool on_shm(void)
{
	return !getenv("RPCRDMA_TEST_HOST");
}

uint32_t scaled(uint32_t for_shm, uint32_t for_nic)
{
	return on_shm() ? for_shm : for_nic;
}

const char *fresh_url(void)
{
	static char url[URL_MAX];

	if (on_shm())
		snprintf(url, sizeof(url), "shm://node-%d-%ju", getpid(),
			 (uintmax_t)clock_ns(CLOCK_REALTIME));
	else
		snprintf(url, sizeof(url), "rdma://%s:0", getenv("RPCRDMA_TEST_HOST"));
	return url;
}

void seed_random(uint32_t seed)
{
	srand48(seed);
}

uint32_t random_below(uint32_t limit)
{
	return (uint32_t)lrand48() % limit;
}

bool is_all(const uint8_t *bytes, size_t len, uint8_t value)
{
	return len == 0 || (bytes[0] == value && memcmp(bytes, bytes + 1, len - 1) == 0);
}

void node_adopt(struct node *node, struct rpcrdma_engine *engine, size_t memory_size)
{
	node->engine = engine;
	node->listener = NULL;
	node->errors_expected = 0;
	assert_ok(rpcrdma_queue_create(engine, &node->queue));
	assert_ok(rpcrdma_region_alloc(engine, memory_size, &node->region));
	node->memory = rpcrdma_region_addr(node->region);
	node->next = nodes;
	nodes = node;
}

void node_start(struct node *node, const struct rpcrdma_engine_options *options)
{
	struct rpcrdma_engine_options settled = options ? *options : *ENGINE_OPTIONS();
	struct rpcrdma_engine *engine;

	if (!settled.max_message)
		settled.max_message = NODE_MAX_MESSAGE;
	if (!settled.receive_buffers)
		settled.receive_buffers = NODE_RECEIVES;
	if (!settled.trace_records)
		settled.trace_records = 1024;
	if (!settled.stall_timeout_ms)
		settled.stall_timeout_ms = LONG_MS;
	assert_ok(rpcrdma_engine_create(&settled, &engine));
	node_adopt(node, engine, 2 * (size_t)settled.max_message);
}

void node_stop(struct node *node)
{
	struct node **place = &nodes;

	node_rejoin(node);
	while (*place != node)
		place = &(*place)->next;
	*place = node->next;
	assert_ok(rpcrdma_engine_destroy(node->engine));
}

static void check_errors(const struct node *node)
{
#define EVENT_NAME(NAME, name, ...) #name,
	static const char *const names[] = {TRACE_EVENTS(EVENT_NAME)};
#undef EVENT_NAME
	const uint64_t errors = rpcrdma_trace_count(node->engine, "*_err");

	if (node->errors_vary || errors == node->errors_expected)
		return;
	for (size_t i = 0; i < ARRAY_SIZE(names); i++)
		if (rpcrdma_trace_count(node->engine, names[i]))
			cr_log_error("%s: %ju", names[i],
				     (uintmax_t)rpcrdma_trace_count(node->engine, names[i]));
	cr_assert_fail("%ju errors, not %ju", (uintmax_t)errors, (uintmax_t)node->errors_expected);
}

void finish(void)
{
	for (struct node *node = nodes; node; node = node->next) {
		node_rejoin(node);
		wait_until(queue_stats(node->queue).pool_bytes_in_use == 0 && node_keys(node) == 0);
		check_errors(node);
	}
	while (nodes)
		node_stop(nodes);
	peers_finish();
}

void node_listen_with(struct node *node, struct rpcrdma_listen_options options)
{
	options.size = sizeof(options);
	assert_ok(rpcrdma_listen(node->engine, node->url[0] ? node->url : fresh_url(), &options,
				 &node->listener));
	snprintf(node->url, sizeof(node->url), "%s", rpcrdma_listener_url(node->listener));
}

void node_listen(struct node *node, const struct rpcrdma_program *programs, uint32_t count)
{
	node_listen_with(node, (struct rpcrdma_listen_options){.programs = programs,
							       .program_count = count});
}

void node_unlisten(struct node *node)
{
	rpcrdma_listener_close(node->listener);
	node->listener = NULL;
}

struct rpcrdma_client *node_connect(struct node *node, const char *url,
				    const struct rpcrdma_client_options *options)
{
	struct rpcrdma_client_options settled = options ? *options : *CLIENT_OPTIONS();
	const uint32_t before = queue_stats(node->queue).connections;
	struct rpcrdma_client *opened;

	if (!settled.timeout_ms)
		settled.timeout_ms = LONG_MS;
	assert_ok(rpcrdma_client_open(node->queue, url, &settled, &opened));
	wait_until(queue_stats(node->queue).connections >= before + MAX(settled.connections, 1));
	return opened;
}

static void *poll_alone(void *subject)
{
	const struct node *node = subject;

	while (node->threaded)
		if (rpcrdma_queue_poll(node->queue) == 0)
			rpcrdma_queue_idle(node->queue, -1);
	return NULL;
}

void node_detach(struct node *node)
{
	node->threaded = true;
	cr_assert_eq(pthread_create(&node->thread, NULL, poll_alone, node), 0);
}

void node_rejoin(struct node *node)
{
	if (!node->threaded)
		return;
	node->threaded = false;
	rpcrdma_queue_wake(node->queue);
	pthread_join(node->thread, NULL);
	rpcrdma_queue_poll(node->queue);
}

struct rpcrdma_queue_stats queue_stats(const struct rpcrdma_queue *queue)
{
	struct rpcrdma_queue_stats stats = {.size = sizeof(stats)};

	rpcrdma_queue_stats(queue, &stats);
	return stats;
}

static void keep_latest(const struct rpcrdma_connection_stats *stats, void *latest)
{
	*(struct rpcrdma_connection_stats *)latest = *stats;
}

struct rpcrdma_connection_stats node_connection(const struct node *node)
{
	struct rpcrdma_connection_stats latest = {0};

	rpcrdma_queue_connections(node->queue, keep_latest, &latest);
	return latest;
}

static void add_keys(const struct rpcrdma_connection_stats *stats, void *sum)
{
	*(uint32_t *)sum += stats->keys;
}

uint32_t node_keys(const struct node *node)
{
	uint32_t keys = 0;

	rpcrdma_queue_connections(node->queue, add_keys, &keys);
	return keys;
}

void expect_errors(struct node *node, const char *event, uint64_t count)
{
	wait_until(rpcrdma_trace_count(node->engine, event) >= count);
	cr_assert_eq(rpcrdma_trace_count(node->engine, event), count, "%ju of %s, not %ju",
		     (uintmax_t)rpcrdma_trace_count(node->engine, event), event, (uintmax_t)count);
	node->errors_expected += count;
}
