/* SPDX-License-Identifier: BSD-3-Clause */
/* rpcrdma-trace's command line. */
#pragma once

#include "commands.h"

enum command {
	COMMAND_SHOW,
	COMMAND_STATS,
	COMMAND_EXPORT,
	COMMAND_SELECT,
	COMMAND_COUNT,
};

enum export_format {
	EXPORT_NONE,
	EXPORT_CTF,
	EXPORT_PERFETTO,
};

struct options {
	enum command command;
	struct show_options show;
	struct stats_options stats;
	struct window window;
	bool follow;
	enum export_format format;
	const char *output;
	const char *globs; /* of select */
	char **sources;	   /* ends with NULL, and may be empty */
};

/* Exits after --help or --version, and with EXIT_USAGE after saying what is wrong. */
void options_parse(struct options *options, int argc, char **argv);
