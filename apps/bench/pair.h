/* SPDX-License-Identifier: BSD-3-Clause */
/* The options of a command that is both a server and its client. */
#pragma once

#include "common/app.h"

struct pair {
	struct app_options server;
	struct app_options client;
	char server_cores[64];
	char client_cores[64];
};

/*
 * Gives both ends @options, but splits a list of cores: at its first comma, or else after the first
 * CPU of its range. They share a single CPU.
 */
void pair_init(struct pair *pair, const struct app_options *options);
