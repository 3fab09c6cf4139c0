/* SPDX-License-Identifier: BSD-3-Clause */
/* Reading a command's settings from an INI file. */
#pragma once

#include "command.h"

/* A value that settings may point into. */
struct kept_text {
	struct kept_text *next;
	char text[];
};

/* Sets what no flag has set. False after saying what is wrong, and on which line. */
bool config_read(struct command *command, const char *path);
