/* SPDX-License-Identifier: BSD-3-Clause */
/* Runs one feature for bench/compare, and prints its operations per second over all lcores. */
#include <stdio.h>
#include <string.h>

#include "trial.h"

static const struct feature {
	const char *name;
	feature_fn *run;
} features[] = {
	{"async", echo_async},
	{"blocking", echo_blocking},
	{"shared-memory", echo_shared},
	{"private-memory", echo_private},
	{"unregistered", echo_unregistered},
	{"scatter", echo_scattered},
	{"long", echo_long},
	{"loopback", echo_loopback},
	{"connect", cycle_connections},
	{"hold", hold_connections},
	{"engine", cycle_engines},
	{"trace", emit_events},
	{"call-back", call_back},
	{"answer-callbacks", answer_callbacks},
	{"serve-threaded", serve_threaded},
	{0},
};

static const struct setting settings[] = {
	{"url", "URL", "the server's", SETTING_TEXT, FIELD(struct trial, url)},
	{"size", "SIZE", "of each echo", SETTING_SIZE, FIELD(struct trial, size), .max = 16 << 20},
	{"depth", "N", "echoes in flight", SETTING_NUMBER, FIELD(struct trial, depth), .min = 1,
	 .max = 1024},
	{"connections", "N", "to hold", SETTING_NUMBER, FIELD(struct trial, connections),
	 .max = 100000},
	{"pause", "TIME", "between connections", SETTING_TIME, FIELD(struct trial, pause_us),
	 .max = 1000000},
	{"time", "TIME", "to measure for", SETTING_TIME, FIELD(struct trial, time_us),
	 .max = 3600000000},
	{0},
};

static struct trial trial = {.url = "shm://features", .size = 64, .depth = 1, .time_us = 1000000};
static _Atomic uint64_t calls_per_1000_s;

static void run_feature(struct rpcrdma_queue *queue, uint32_t index, void *context)
{
	const struct feature *feature = context;

	(void)index;
	calls_per_1000_s += (uint64_t)(feature->run(&trial, queue) * 1000);
}

int main(int argc, char **argv)
{
	struct command command = {
		.usage = "features FEATURE [OPTION]...",
		.operand_name = "FEATURE",
		.groups = {{.section = "bench", .settings = settings, .values = &trial},
			   app_settings(&trial.app.options)},
	};
	const struct feature *feature = features;
	int status;

	command_parse(&command, argc, argv);
	while (feature->name && strcmp(feature->name, command.operand) != 0)
		feature++;
	status = feature->name ? app_start(&trial.app, APP_CLIENT)
			       : complain(EXIT_USAGE, "unknown feature '%s'", command.operand);
	if (status == EXIT_OK) {
		rpcrdma_lcores_launch(trial.app.lcores, run_feature, (void *)feature);
		rpcrdma_lcores_wait(trial.app.lcores, -1);
		printf("%.3f\n", (double)calls_per_1000_s / 1000);
	}
	app_stop(&trial.app);
	command_free(&command);
	return status;
}
