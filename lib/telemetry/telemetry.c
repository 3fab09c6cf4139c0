/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * DPDK telemetry commands.
 *
 * Counters are plain fields that only their queue's thread may read. So a command, which runs on a
 * thread of DPDK's, posts a query to the queue and waits, and the queue fills in the answer. If the
 * command gives up first, it abandons the query, and the queue frees it whenever it gets to it.
 */
#include <pthread.h>
#include <stdlib.h>

#include <rte_telemetry.h>

#include <rpcrdma/queue.h>
#include <rpcrdma/stats.h>
#include <rpcrdma/telemetry.h>

#include "base/error.h"

enum {
	MAX_QUEUES = RTE_TEL_MAX_ARRAY_ENTRIES,
	QUERY_TIMEOUT_S = 1,
};

struct query;
typedef void answer_fn(struct query *query);

struct query {
	answer_fn *answer;
	struct rpcrdma_queue *queue;
	struct rte_tel_data *reply; /* NULL once abandoned */
	uint32_t connection;	    /* the one asked for, or the first to list */
	bool found;
	bool answered;
};

/* The lock guards the table and every query. */
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t answered = PTHREAD_COND_INITIALIZER;
static struct rpcrdma_queue *queues[MAX_QUEUES];

static void add_counters(struct rte_tel_data *reply, const struct rpcrdma_counters *counters)
{
#define ADD_COUNTER(name) rte_tel_data_add_dict_u64(reply, #name, counters->name);
	RPCRDMA_COUNTERS(ADD_COUNTER)
#undef ADD_COUNTER
}

static void answer_queue(struct query *query)
{
	struct rpcrdma_queue_stats stats = {.size = sizeof(stats)};
	struct rte_tel_data *reply = query->reply;

	rpcrdma_queue_stats(query->queue, &stats);
	rte_tel_data_start_dict(reply);
	rte_tel_data_add_dict_u64(reply, "cq_id", rpcrdma_queue_id(query->queue));
	rte_tel_data_add_dict_u64(reply, "total_ticks", stats.total_ticks);
	rte_tel_data_add_dict_u64(reply, "busy_ticks", stats.busy_ticks);
	rte_tel_data_add_dict_u64(reply, "busy_percent",
				  stats.busy_ticks / (stats.total_ticks / 100 + 1));
	rte_tel_data_add_dict_u64(reply, "sleeps", stats.sleeps);
	rte_tel_data_add_dict_u64(reply, "reconnects", stats.reconnects);
	rte_tel_data_add_dict_u64(reply, "errors", stats.errors);
	rte_tel_data_add_dict_u64(reply, "connections", stats.connections);
	rte_tel_data_add_dict_u64(reply, "credits", stats.credits);
	rte_tel_data_add_dict_u64(reply, "receives_posted", stats.receives_posted);
	rte_tel_data_add_dict_u64(reply, "messages_in_use", stats.messages_in_use);
	rte_tel_data_add_dict_u64(reply, "pool_bytes_in_use", stats.pool_bytes_in_use);
	add_counters(reply, &stats.counters);
	query->found = true;
}

struct id_page {
	uint32_t first;
	uint32_t count;
	uint32_t ids[RTE_TEL_MAX_ARRAY_ENTRIES + 1]; /* sorted; the last is scratch */
};

/* Keeps the lowest ids from page->first on, since a reply cannot hold more than a page. */
static void collect_id(const struct rpcrdma_connection_stats *stats, void *context)
{
	struct id_page *page = context;
	uint32_t at = page->count;

	if (stats->id < page->first)
		return;
	for (; at > 0 && page->ids[at - 1] > stats->id; at--)
		page->ids[at] = page->ids[at - 1];
	page->ids[at] = stats->id;
	page->count += page->count < RTE_TEL_MAX_ARRAY_ENTRIES;
}

static void answer_connections(struct query *query)
{
	struct id_page page = {.first = query->connection};

	rpcrdma_queue_connections(query->queue, collect_id, &page);
	rte_tel_data_start_array(query->reply, RTE_TEL_U64_VAL);
	for (uint32_t i = 0; i < page.count; i++)
		rte_tel_data_add_array_u64(query->reply, page.ids[i]);
	query->found = true;
}

static void describe_connection(const struct rpcrdma_connection_stats *stats, void *context)
{
	struct query *query = context;
	struct rte_tel_data *reply = query->reply;

	if (stats->id != query->connection)
		return;
	rte_tel_data_start_dict(reply);
	rte_tel_data_add_dict_string(reply, "role", stats->accepted ? "server" : "client");
	rte_tel_data_add_dict_string(reply, "driver", stats->driver);
	rte_tel_data_add_dict_string(reply, "device", stats->device);
	rte_tel_data_add_dict_string(reply, "peer", stats->peer);
	rte_tel_data_add_dict_u64(reply, "remote_invalidation", stats->remote_invalidation);
	rte_tel_data_add_dict_u64(reply, "send_inline", stats->send_inline);
	rte_tel_data_add_dict_u64(reply, "receive_inline", stats->receive_inline);
	rte_tel_data_add_dict_u64(reply, "credits", stats->credits);
	rte_tel_data_add_dict_u64(reply, "keys", stats->keys);
	add_counters(reply, stats->counters);
	query->found = true;
}

static void answer_connection(struct query *query)
{
	rpcrdma_queue_connections(query->queue, describe_connection, query);
}

static void run_query(void *argument)
{
	struct query *query = argument;

	pthread_mutex_lock(&lock);
	if (query->reply) {
		query->answer(query);
		query->answered = true;
		pthread_cond_broadcast(&answered);
	} else {
		free(query);
	}
	pthread_mutex_unlock(&lock);
}

/* With the lock held. Takes over @query, and returns NULL or what went wrong. */
static const char *post_and_wait(struct query *query)
{
	struct timespec deadline;
	const char *error;

	if (rpcrdma_queue_post(query->queue, run_query, query)) {
		free(query);
		return "the queue is not being polled";
	}
	clock_gettime(CLOCK_MONOTONIC, &deadline);
	deadline.tv_sec += QUERY_TIMEOUT_S;
	while (!query->answered &&
	       pthread_cond_clockwait(&answered, &lock, CLOCK_MONOTONIC, &deadline) == 0)
		;
	if (!query->answered) {
		query->reply = NULL;
		return "the queue was not polled within a second";
	}
	error = query->found ? NULL : "no such connection; see /rpcrdma/connections";
	free(query);
	return error;
}

/* Reads "Q" or "Q,C" into @numbers, and returns how many there are, or 0 for anything else. */
static int parse_numbers(const char *text, uint32_t numbers[2])
{
	for (int count = 0; text && count < 2; text++) {
		char *end;
		const unsigned long long number = strtoull(text, &end, 10);

		if (end == text || number > UINT32_MAX || (*end && *end != ','))
			break;
		numbers[count++] = (uint32_t)number;
		if (!*end)
			return count;
		text = end;
	}
	return 0;
}

static const char *ask_queue(answer_fn *answer, const uint32_t numbers[2],
			     struct rte_tel_data *reply)
{
	struct query *query;

	if (numbers[0] >= MAX_QUEUES || !queues[numbers[0]])
		return "no such queue; see /rpcrdma/queues";
	query = malloc(sizeof(*query));
	if (!query)
		return "out of memory";
	*query = (struct query){answer, queues[numbers[0]], reply, .connection = numbers[1]};
	return post_and_wait(query);
}

/* DPDK turns a failed command into a bare null, so an error is an answer that says what it is. */
static int command(answer_fn *answer, int least_numbers, int most_numbers, const char *parameters,
		   struct rte_tel_data *reply)
{
	uint32_t numbers[2] = {0};
	const int count = parse_numbers(parameters, numbers);
	const char *error = "wrong parameters; see /help";

	pthread_mutex_lock(&lock);
	if (count >= least_numbers && count <= most_numbers)
		error = ask_queue(answer, numbers, reply);
	pthread_mutex_unlock(&lock);
	if (error) {
		rte_tel_data_start_dict(reply);
		rte_tel_data_add_dict_string(reply, "error", error);
	}
	return 0;
}

static int queue_command(const char *name, const char *parameters, struct rte_tel_data *reply)
{
	(void)name;
	return command(answer_queue, 1, 1, parameters, reply);
}

static int connections_command(const char *name, const char *parameters, struct rte_tel_data *reply)
{
	(void)name;
	return command(answer_connections, 1, 2, parameters, reply);
}

static int connection_command(const char *name, const char *parameters, struct rte_tel_data *reply)
{
	(void)name;
	return command(answer_connection, 2, 2, parameters, reply);
}

static int queues_command(const char *name, const char *parameters, struct rte_tel_data *reply)
{
	(void)name;
	(void)parameters;
	rte_tel_data_start_array(reply, RTE_TEL_INT_VAL);
	pthread_mutex_lock(&lock);
	for (int number = 0; number < MAX_QUEUES; number++)
		if (queues[number])
			rte_tel_data_add_array_int(reply, number);
	pthread_mutex_unlock(&lock);
	return 0;
}

static void register_commands(void)
{
	rte_telemetry_register_cmd("/rpcrdma/queues", queues_command,
				   "Lists the queues. No parameters");
	rte_telemetry_register_cmd("/rpcrdma/queue", queue_command,
				   "A queue's counters. Parameters: queue");
	rte_telemetry_register_cmd("/rpcrdma/connections", connections_command,
				   "Lists up to 512 connections. Parameters: queue[,lowest id]");
	rte_telemetry_register_cmd("/rpcrdma/connection", connection_command,
				   "A connection's counters. Parameters: queue,connection");
}

static int find_slot(const struct rpcrdma_queue *queue)
{
	for (int number = 0; number < MAX_QUEUES; number++)
		if (queues[number] == queue)
			return number;
	return -1;
}

int rpcrdma_telemetry_add(struct rpcrdma_queue *queue)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;
	int number;

	pthread_once(&once, register_commands);
	pthread_mutex_lock(&lock);
	number = find_slot(NULL);
	if (find_slot(queue) >= 0)
		number = fail(-EEXIST, "the queue is published already");
	else if (number < 0)
		number = fail(-ENOSPC, "telemetry can publish %d queues at most", MAX_QUEUES);
	else
		queues[number] = queue;
	pthread_mutex_unlock(&lock);
	return number;
}

void rpcrdma_telemetry_remove(struct rpcrdma_queue *queue)
{
	int number;

	pthread_mutex_lock(&lock);
	number = find_slot(queue);
	if (number >= 0)
		queues[number] = NULL;
	pthread_mutex_unlock(&lock);
}
