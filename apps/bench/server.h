/* SPDX-License-Identifier: BSD-3-Clause */
/* The serving end of protocol.h. Both functions return an enum exit_status. */
#pragma once

#include "common/app.h"

/* Starts @app and serves @url on its lcores until app_stop(), which is due after a failure too. */
int server_start(struct app *app, const char *url);

/* All of `rpcrdma-bench serve`. */
int serve_main(int argc, char **argv);
