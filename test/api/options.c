/* SPDX-License-Identifier: BSD-3-Clause */
/* Options structs: their growth, their limits and their messages. */
#include <unistd.h>

#include "support/service.h"

Test(options, a_bad_engine_option_is_named)
{
	const struct {
		const struct rpcrdma_engine_options *options;
		const char *words;
	} cases[] = {
		{&(struct rpcrdma_engine_options){0}, "sizeof(struct rpcrdma_engine_options)"},
		{ENGINE_OPTIONS(.driver = "tcp"), "verbs or mlx5"},
		{ENGINE_OPTIONS(.inline_size = 512), "inline_size"},
		{ENGINE_OPTIONS(.inline_size = 1500), "multiple of 1024"},
		{ENGINE_OPTIONS(.inline_size = 65 * KIB), "inline_size"},
		{ENGINE_OPTIONS(.max_message = 1), "max_message"},
		{ENGINE_OPTIONS(.max_message = KIB * MIB + 1), "max_message"},
		{ENGINE_OPTIONS(.credits = 1025), "credits"},
		{ENGINE_OPTIONS(.receive_buffers = 255), "receive_buffers"},
		{ENGINE_OPTIONS(.receive_buffers = 65537), "receive_buffers"},
		{ENGINE_OPTIONS(.max_message = MIB, .pool_size = 2 * MIB - 1), "pool_size"},
		{ENGINE_OPTIONS(.pool_size = SIZE_MAX), "pool_size"},
		{ENGINE_OPTIONS(.trace_records = 1000), "power of two"},
	};
	struct rpcrdma_engine *engine;

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++)
		assert_fails(rpcrdma_engine_create(cases[i].options, &engine), -EINVAL,
			     cases[i].words);
}

Test(options, older_and_newer_structs_work_unless_they_ask_for_the_unknown)
{
	struct {
		struct rpcrdma_engine_options known;
		uint64_t unknown;
	} newer = {{.size = sizeof(newer)}, 1};
	struct rpcrdma_client_options older;
	struct rpcrdma_engine *engine;
	struct rpcrdma_client *from;

	assert_fails(rpcrdma_engine_create(&newer.known, &engine), -EINVAL, rpcrdma_version());
	newer.unknown = 0;
	assert_ok(rpcrdma_engine_create(&newer.known, &engine));
	assert_ok(rpcrdma_engine_destroy(engine));

	start_callee(NULL);
	memset(&older, 0xee, sizeof(older));
	older.size = offsetof(struct rpcrdma_client_options, connections);
	assert_ok(rpcrdma_client_open(callee.queue, callee.url, &older, &from));
	ping(from);
	cr_assert_eq(queue_stats(callee.queue).connections, 2, "one, at each of its ends");
	finish();
}

static int listen_with(const char *url, struct rpcrdma_listen_options options)
{
	struct rpcrdma_listener *listener;

	options.size = sizeof(options);
	return rpcrdma_listen(callee.engine, url, &options, &listener);
}

Test(options, bad_clients_and_listeners_are_refused_with_the_cause)
{
	const struct rpcrdma_program twice[] = {service, service};
	const struct rpcrdma_program idle = {PROGRAM, VERSION};
	const char *url = fresh_url();
	struct rpcrdma_listener *listener;
	struct rpcrdma_client *from;

	node_start(&caller, NULL);
	node_start(&callee, NULL);
	assert_fails(rpcrdma_client_open(caller.queue, "nfs://x", NULL, &from), -EINVAL, "nfs://x");
	assert_fails(
		rpcrdma_client_open(caller.queue, url, CLIENT_OPTIONS(.connections = 65), &from),
		-EINVAL, "connections");
	assert_fails(
		rpcrdma_client_open(caller.queue, url, CLIENT_OPTIONS(.max_sends = 256), &from),
		-EINVAL, "max_sends");

#define LISTEN(url, ...) listen_with(url, (struct rpcrdma_listen_options){0, __VA_ARGS__})
	assert_fails(rpcrdma_listen(callee.engine, url, NULL, &listener), -EINVAL, "no program");
	assert_fails(LISTEN("shm://a b", &service, 1), -EINVAL, "a b");
	assert_fails(LISTEN(url, twice, 2), -EINVAL, "twice");
	assert_fails(LISTEN(url, &idle, 1), -EINVAL, "no handler");
	assert_fails(LISTEN(url, &service, 1, 1, &caller.queue), -EINVAL, "queues");
	assert_fails(LISTEN(url, &service, 1, 1, NULL), -EINVAL, "queues");
	finish();
}

static void count_line(enum rpcrdma_log_level level, const char *line, void *lines)
{
	cr_assert(level <= RPCRDMA_LOG_INFO && !strchr(line, '\n'));
	*(_Atomic uint32_t *)lines += strstr(line, "closed by this end") != NULL;
}

Test(options, the_log_gets_lines_and_ordinary_pages_are_used_on_request)
{
	_Atomic uint32_t lines = 0;

	rpcrdma_client_close(start_session(
		ENGINE_OPTIONS(.no_hugepages = true, .log = count_line, .log_context = &lines),
		NULL));
	wait_until(lines == 1);
	cr_assert_eq(rpcrdma_region_page_size(caller.region), (size_t)getpagesize());
	finish();
}

Test(options, errors_are_counted_whether_or_not_they_are_recorded)
{
	struct rpcrdma_client *from = start_session(ENGINE_OPTIONS(.trace_events = "-*"), NULL);
	struct probe probe;

	probe_init(&probe, PROC_HOLD);
	probe.call.timeout_ms = 1;
	probe_run(from, &probe, -ETIMEDOUT);
	expect_errors(&caller, "deadline_err", 1);
	cr_assert_eq(queue_stats(caller.queue).errors, 1);
	finish();
}
