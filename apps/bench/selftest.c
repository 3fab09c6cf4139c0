/* SPDX-License-Identifier: BSD-3-Clause */
/* Server and client are two engines in this process, and the NIC loops their traffic back. */
#include "selftest.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "load.h"
#include "pair.h"
#include "run.h"
#include "server.h"

#define SCHEME "rdma://"

/* Between them: lone WQEs and bursts, inline and not, windows, RDMA Read and RDMA Write. */
static const struct point points[] = {
	{.op = RUN_ECHO, .size = 64, .depth = 1, .verify = true},
	{.op = RUN_ECHO, .size = 64, .depth = 128, .verify = true},
	{.op = RUN_ECHO, .size = 1 << 10, .depth = 128, .verify = true},
	{.op = RUN_READ, .size = 64 << 10, .depth = 16, .verify = true},
	{.op = RUN_WRITE, .size = 64 << 10, .depth = 16, .verify = true},
	{.op = RUN_ECHO, .size = 1 << 20, .depth = 4, .verify = true},
};

/* A call that is never resent turns a broken connection into a failure. */
static void prepare_unrepeatable(void *context, struct slot *slot)
{
	run_workload.prepare(context, slot);
	slot->call.flags &= ~(uint32_t)RPCRDMA_IDEMPOTENT;
}

static int test_driver(enum app_driver driver, const char *url, const struct pair *pair)
{
	struct app server = {.options = pair->server};
	struct app client = {.options = pair->client};
	struct workload workload = run_workload;
	struct load load = {
		.workload = &workload,
		.points = points,
		.point_count = sizeof(points) / sizeof(points[0]),
		.time_us = 300000,
		.warmup_us = 50000,
	};
	int status;

	workload.prepare = prepare_unrepeatable;
	server.options.driver = driver;
	client.options.driver = driver;
	status = server_start(&server, url);
	if (status == EXIT_OK) {
		load.url = rpcrdma_listener_url(server.listener);
		status = load_run(&client, &load);
		putchar('\n');
	}
	app_stop(&server);
	return status;
}

/* The default port may well be an NFS server's, so with none given take a free one. */
static char *with_port(const char *url)
{
	const char *bracket = strchr(url, ']');
	const bool has_port = strchr(bracket ? bracket : url + strlen(SCHEME), ':');
	char *result;

	return must_have(asprintf(&result, "%s%s", url, has_port ? "" : ":0") < 0 ? NULL : result);
}

static int test_both(const char *address, const struct app_options *options)
{
	char *url = with_port(address);
	struct pair pair;
	int status;

	pair_init(&pair, options);
	status = test_driver(APP_VERBS, url, &pair);
	if (status == EXIT_OK)
		status = test_driver(APP_MLX5, url, &pair);
	if (status == EXIT_OK)
		puts("both drivers passed");
	free(url);
	return status;
}

int selftest_main(int argc, char **argv)
{
	struct app_options options = {0};
	struct command command = {
		.usage = "rpcrdma-bench selftest URL [OPTION]...\n\n"
			 "Makes verified calls through this host's ConnectX NIC at\n"
			 "rdma://ADDRESS, with the verbs driver and then with mlx5, and prints\n"
			 "the rates of both. The first of --cores A,B is the server's.",
		.operand_name = "URL",
		.groups = {app_settings(&options)},
	};
	int status;

	command_parse(&command, argc, argv);
	if (strncasecmp(command.operand, SCHEME, strlen(SCHEME)) != 0)
		status = complain(EXIT_USAGE,
				  "selftest needs rdma:// and an address of this host's "
				  "NIC, not '%s'",
				  command.operand);
	else
		status = test_both(command.operand, &options);
	command_free(&command);
	return status;
}
