/* SPDX-License-Identifier: BSD-3-Clause */
/* Creating and destroying an engine. */
#include "core/engine.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include <rpcrdma/trace.h>

#include "core/control.h"
#include "core/listener.h"
#include "core/queue.h"
#include "wire/private_data.h"

const char *rpcrdma_version(void)
{
	return RPCRDMA_VERSION;
}

void engine_log(const struct rpcrdma_engine *engine, enum rpcrdma_log_level level,
		const char *format, ...)
{
	char line[URL_MAX + ERROR_MAX];
	va_list args;

	if (!engine->options.log)
		return;
	va_start(args, format);
	vsnprintf(line, sizeof(line), format, args);
	va_end(args);
	engine->options.log(level, line, engine->options.log_context);
}

int options_copy(void *ours, size_t our_size, const void *theirs, const char *type)
{
	const uint8_t *bytes = theirs;
	size_t size;

	memset(ours, 0, our_size);
	if (!theirs)
		return 0;
	memcpy(&size, theirs, sizeof(size));
	if (size < sizeof(size) || size > 4 * (size_t)KIB)
		return fail(-EINVAL, "set the options' size to sizeof(struct %s)", type);
	for (size_t i = our_size; i < size; i++)
		if (bytes[i])
			return fail(-EINVAL, "struct %s sets an option newer than librpcrdma %s",
				    type, RPCRDMA_VERSION);
	memcpy(ours, theirs, MIN(size, our_size));
	return 0;
}

static int settle_numbers(struct rpcrdma_engine_options *options)
{
	const struct {
		const char *name;
		uint32_t *value;
		uint32_t fallback, least, most;
	} numbers[] = {
		{"inline_size", &options->inline_size, 4 * KIB, INLINE_UNIT, 64 * KIB},
		{"max_message", &options->max_message, RPCRDMA_DEFAULT_MAX_MESSAGE, 64 * KIB,
		 KIB * MIB},
		{"credits", &options->credits, 128, 1, 1024},
		{"receive_buffers", &options->receive_buffers, 0, 256, 65536},
		{"idle_us", &options->idle_us, RPCRDMA_DEFAULT_IDLE_US, 1, UINT32_MAX},
		{"stall_timeout_ms", &options->stall_timeout_ms, 10000, 1, UINT32_MAX},
		{"trace_records", &options->trace_records, 65536, 128, 1 << 28},
	};

	for (size_t i = 0; i < ARRAY_SIZE(numbers); i++) {
		const uint32_t value = *numbers[i].value;

		if (value == 0)
			*numbers[i].value = numbers[i].fallback;
		else if (value < numbers[i].least || value > numbers[i].most)
			return fail(-EINVAL, "%s is %u; use %u to %u", numbers[i].name, value,
				    numbers[i].least, numbers[i].most);
	}
	return 0;
}

static int settle_options(struct rpcrdma_engine_options *options)
{
	const int status = settle_numbers(options);
	const size_t least_pool = 2 * (size_t)options->max_message;
	const size_t most_pool = (size_t)MIB * MIB;

	if (status)
		return status;
	if (options->inline_size % INLINE_UNIT)
		return fail(-EINVAL, "inline_size is %u; use a multiple of %d",
			    options->inline_size, INLINE_UNIT);
	if (options->pool_size == 0)
		options->pool_size = least_pool;
	if (options->pool_size < least_pool || options->pool_size > most_pool)
		return fail(-EINVAL, "pool_size is %zu; use %zu (twice max_message) to %zu",
			    options->pool_size, least_pool, most_pool);
	return 0;
}

static int choose_drivers(const char *name, const struct driver_ops *drivers[SCHEME_COUNT])
{
	const struct driver_ops *rdma = &verbs_driver;

	if (name && strcasecmp(name, mlx5_driver.name) == 0)
		rdma = &mlx5_driver;
	else if (name && strcasecmp(name, verbs_driver.name) != 0)
		return fail(-EINVAL, "there is no RDMA driver '%.40s'; use verbs or mlx5", name);
	if (!drivers[SCHEME_RDMA])
		drivers[SCHEME_RDMA] = rdma;
	if (!drivers[SCHEME_SHM])
		drivers[SCHEME_SHM] = &shm_driver;
	return 0;
}

static int configure(struct rpcrdma_engine *engine, const struct rpcrdma_engine_options *given)
{
	struct rpcrdma_engine_options *options = &engine->options;
	int status = options_copy(options, sizeof(*options), given, "rpcrdma_engine_options");

	if (status == 0)
		status = settle_options(options);
	if (status == 0)
		status = choose_drivers(options->driver, engine->harness.drivers);
	if (status == 0)
		status = trace_set_create(options->trace_dir, options->trace_events,
					  options->trace_records, &engine->traces);
	options->driver = options->trace_dir = options->trace_events = NULL;
	return status;
}

int engine_create(const struct rpcrdma_engine_options *options,
		  const struct engine_harness *harness, struct rpcrdma_engine **created)
{
	struct rpcrdma_engine *engine = calloc(1, sizeof(*engine));
	int status;

	if (!engine)
		return fail(-ENOMEM, "out of memory for an engine");
	engine->harness = *harness;
	engine->ticks_per_ms = clock_hz() / 1000;
	engine->lock = (pthread_mutex_t)PTHREAD_MUTEX_INITIALIZER;
	list_init(&engine->queues);
	list_init(&engine->listeners);
	list_init(&engine->ports);
	list_init(&engine->endpoints);
	list_init(&engine->stopping);
	list_init(&engine->backlog);

	status = configure(engine, options);
	if (status)
		goto free_engine;
	status = trace_open(engine->traces, TRACE_CONTROL_ID, &engine->trace);
	if (status)
		goto destroy_traces;
	status = control_start(engine);
	if (status)
		goto close_trace;
	*created = engine;
	return 0;

close_trace:
	trace_close(&engine->trace);
destroy_traces:
	trace_set_destroy(engine->traces);
free_engine:
	free(engine);
	return status;
}

int rpcrdma_engine_create(const struct rpcrdma_engine_options *options,
			  struct rpcrdma_engine **engine)
{
	return engine_create(options, &(struct engine_harness){0}, engine);
}

int rpcrdma_engine_destroy(struct rpcrdma_engine *engine)
{
	if (!engine)
		return 0;
	list_for_each(node, &engine->listeners)
		rpcrdma_listener_close(CONTAINER_OF(node, struct rpcrdma_listener, node));
	list_for_each(node, &engine->queues) {
		const int status =
			rpcrdma_queue_destroy(CONTAINER_OF(node, struct rpcrdma_queue, node));

		if (status)
			return status;
	}
	for (uint32_t slot = 0; slot < RPCRDMA_MAX_REGIONS; slot++)
		rpcrdma_region_free(engine, engine->regions[slot]);
	control_stop(engine);
	trace_close(&engine->trace);
	trace_set_destroy(engine->traces);
	free(engine);
	return 0;
}

int rpcrdma_trace_select(struct rpcrdma_engine *engine, const char *globs)
{
	return trace_set_select(engine->traces, globs);
}

uint64_t rpcrdma_trace_count(struct rpcrdma_engine *engine, const char *glob)
{
	return trace_set_count(engine->traces, glob);
}

int rpcrdma_trace_define(struct rpcrdma_engine *engine, const char *name,
			 const char *const fields[3])
{
	return trace_set_define(engine->traces, name, fields);
}
