/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * What the tools that run an engine share: its settings, its lcores, signals and serving.
 *
 * A function here that returns int gives an enum exit_status, and has said what went wrong.
 */
#pragma once

#include <stdatomic.h>

#include <rpcrdma/rpcrdma.h>

#include "command.h"
#include "message.h"

/* With no --cores, a server and a client on one host get a CPU each. */
enum app_role {
	APP_SERVER,
	APP_CLIENT,
};

enum app_driver {
	APP_VERBS,
	APP_MLX5,
};

/* The [engine] settings. All zero selects the defaults. */
struct app_options {
	struct rpcrdma_engine_options engine;
	const char *cores;
	enum app_driver driver;
	uint64_t stall_timeout_us;
	bool verbose;
};

struct app {
	struct app_options options;
	struct rpcrdma_engine *engine;
	struct rpcrdma_lcores *lcores;
	struct rpcrdma_listener *listener;
	atomic_bool stopping;
};

/* The group to put in a struct command. */
struct setting_group app_settings(struct app_options *options);

/* Creates the engine and its lcores from app->options. A process may have several apps. */
int app_start(struct app *app, enum app_role role);

/* Undoes app_start() and app_listen(), as far as they got. */
void app_stop(struct app *app);

/* Says rpcrdma_last_error() for a library call's @error, of which -EINVAL is the user's. */
int app_failure(int error);

/* Listens, and launches @loop, which polls until app_stopping(). NULL: a loop that only polls. */
int app_listen(struct app *app, const char *url, const struct rpcrdma_listen_options *options,
	       rpcrdma_lcore_fn *loop, void *context);

/* Sleeps until SIGINT or SIGTERM. */
void app_wait_for_signal(void);

/* Prints "listening on URL", then does the same. */
void app_serve_until_signal(const struct app *app);

/* Once this is set, app_stop() wakes every queue. */
static inline bool app_stopping(const struct app *app)
{
	return atomic_load_explicit(&app->stopping, memory_order_relaxed);
}

/* Whether SIGINT or SIGTERM has come since the first app_start(). Any thread. */
bool app_signalled(void);
