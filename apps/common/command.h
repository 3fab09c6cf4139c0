/* SPDX-License-Identifier: BSD-3-Clause */
/* A command line and the config file that it names. Flags override the file. */
#pragma once

#include "setting.h"

enum {
	COMMAND_MAX_GROUPS = 4,
	COMMAND_MAX_SETTINGS = 32, /* in one group */
};

/* Settings that share a struct of values, which starts with their defaults. */
struct setting_group {
	const char *section; /* of the config file: one of those listed in config.c */
	const struct setting *settings;
	void *values;
	uint32_t flagged; /* a bit for each setting that a flag has given */
};

struct command {
	const char *usage;	  /* opens --help, after "Usage: " */
	const char *operand_name; /* of its one operand, such as "URL"; NULL if it takes none */
	struct setting_group groups[COMMAND_MAX_GROUPS];

	const char *operand;
	struct kept_text *texts; /* from the config file */
};

/*
 * Fills in the groups' values and the operand; argv[0] is skipped. Exits after --help or --version,
 * and with EXIT_USAGE after saying what is wrong.
 */
void command_parse(struct command *command, int argc, char **argv);

/* Text values last until this. */
void command_free(struct command *command);

/* Past the last group that is in use. */
static inline struct setting_group *command_groups_end(struct command *command)
{
	struct setting_group *group = command->groups;

	while (group < command->groups + COMMAND_MAX_GROUPS && group->settings)
		group++;
	return group;
}
