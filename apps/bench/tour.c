/* SPDX-License-Identifier: BSD-3-Clause */
#include "tour.h"

#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "load.h"
#include "pair.h"
#include "run.h"
#include "server.h"

static const struct point points[] = {
	{.op = RUN_NULL, .depth = 1},
	{.op = RUN_ECHO, .size = 64, .depth = 1},
	{.op = RUN_ECHO, .size = 64, .depth = 128},
	{.op = RUN_READ, .size = 4 << 10, .depth = 64},
	{.op = RUN_WRITE, .size = 4 << 10, .depth = 64},
	{.op = RUN_READ, .size = 64 << 10, .depth = 16},
	{.op = RUN_WRITE, .size = 64 << 10, .depth = 16},
	{.op = RUN_READ, .size = 1 << 20, .depth = 8},
	{.op = RUN_WRITE, .size = 1 << 20, .depth = 8},
};

/* The child's life. It writes a byte to @ready once it listens, and ends with its parent. */
static int serve_for_parent(struct app *app, const char *url, int ready)
{
	int status;

	prctl(PR_SET_PDEATHSIG, SIGTERM);
	/* A terminal's interrupt is the parent's to handle. */
	setpgid(0, 0);
	status = server_start(app, url);
	if (status == EXIT_OK && write(ready, "", 1) == 1)
		app_wait_for_signal();
	app_stop(app);
	return status;
}

static int run_against_child(struct app *app, const char *url, pid_t child, int ready)
{
	const struct load load = {
		.workload = &run_workload,
		.url = url,
		.points = points,
		.point_count = sizeof(points) / sizeof(points[0]),
		.time_us = 300000,
		.warmup_us = 50000,
	};
	int status = EXIT_OK, ending;
	char byte;

	if (read(ready, &byte, 1) == 1)
		status = load_run(app, &load);
	kill(child, SIGTERM);
	if (waitpid(child, &ending, 0) != child || !WIFEXITED(ending))
		return complain(EXIT_FAILED, "the server did not end cleanly");
	return status ? status : WEXITSTATUS(ending);
}

static int run_tour(const struct pair *pair)
{
	struct app app = {0};
	int ready[2], status;
	char url[64];
	pid_t child;

	snprintf(url, sizeof(url), "shm://rpcrdma-bench-%d", getpid());
	if (pipe2(ready, O_CLOEXEC) || (child = fork()) < 0)
		return complain(EXIT_FAILED, "cannot start a server: %m");
	app.options = child ? pair->client : pair->server;
	close(ready[child ? 1 : 0]);
	status = child ? run_against_child(&app, url, child, ready[0])
		       : serve_for_parent(&app, url, ready[1]);
	close(ready[child ? 0 : 1]);
	return status;
}

int tour_main(const char *usage, int argc, char **argv)
{
	struct app_options options = {0};
	struct command command = {.usage = usage, .groups = {app_settings(&options)}};
	struct pair pair;
	int status;

	command_parse(&command, argc, argv);
	pair_init(&pair, &options);
	status = run_tour(&pair);
	command_free(&command);
	return status;
}
