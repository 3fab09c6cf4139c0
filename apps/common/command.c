/* SPDX-License-Identifier: BSD-3-Clause */
/* Builds getopt_long's table and the help text from a command's settings. */
#include "command.h"

#include <getopt.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include <rpcrdma/engine.h>

#include "config.h"
#include "message.h"

/* What getopt_long() returns. */
enum {
	FLAG_OPERAND = 1,
	FLAG_HELP = 'h',
	FLAG_NO_VALUE = ':',
	FLAG_UNKNOWN = '?',
	FLAG_VERSION = 256,
	FLAG_CONFIG,
	FLAG_SETTING, /* plus COMMAND_MAX_SETTINGS * group + setting */
};

enum {
	MAX_FLAGS = COMMAND_MAX_GROUPS * COMMAND_MAX_SETTINGS + 4,
	HELP_COLUMN = 26,
};

static void list_flags(struct command *command, struct option *flag)
{
	*flag++ = (struct option){"help", no_argument, NULL, FLAG_HELP};
	*flag++ = (struct option){"version", no_argument, NULL, FLAG_VERSION};
	*flag++ = (struct option){"config", required_argument, NULL, FLAG_CONFIG};
	for (int group = 0; group < command_groups_end(command) - command->groups; group++) {
		const struct setting *settings = command->groups[group].settings;

		for (int i = 0; settings[i].name; i++)
			*flag++ = (struct option){
				settings[i].name,
				settings[i].argument ? required_argument : optional_argument, NULL,
				FLAG_SETTING + group * COMMAND_MAX_SETTINGS + i};
	}
	*flag = (struct option){0};
}

static void print_flag(const char *name, const char *argument, const char *help)
{
	const int width = printf("  --%s %s", name, argument ? argument : "");

	printf("%*s%s\n", width < HELP_COLUMN ? HELP_COLUMN - width : 1, "", help);
}

static void print_help(struct command *command)
{
	printf("Usage: %s\n\n", command->usage);
	print_flag("config", "FILE", "read settings from an INI file; flags override it");
	print_flag("help", NULL, "print this text");
	print_flag("version", NULL, "print the version");
	for (struct setting_group *group = command->groups; group < command_groups_end(command);
	     group++) {
		printf("\nAlso keys of [%s]:\n", group->section);
		for (const struct setting *setting = group->settings; setting->name; setting++)
			print_flag(setting->name, setting->argument, setting->help);
	}
}

static bool set_flag(struct command *command, int number, const char *value)
{
	struct setting_group *group = &command->groups[number / COMMAND_MAX_SETTINGS];
	const struct setting *setting = &group->settings[number % COMMAND_MAX_SETTINGS];
	char *allowed;

	group->flagged |= 1U << number % COMMAND_MAX_SETTINGS;
	if (setting_store(setting, value, group->values))
		return true;
	allowed = setting_allowed(setting);
	say("bad value '%s' for --%s: expected %s", value, setting->name, allowed);
	free(allowed);
	return false;
}

static bool set_operand(struct command *command, const char *text)
{
	if (command->operand || !command->operand_name)
		return complain(false, "unexpected argument '%s': see --help", text);
	command->operand = text;
	return true;
}

/* @word is the argument in which getopt_long() found @flag. */
static bool handle_flag(struct command *command, int flag, const char *word, const char **config)
{
	switch (flag) {
	case FLAG_HELP:
		print_help(command);
		exit(EXIT_OK);
	case FLAG_VERSION:
		printf("librpcrdma %s\n", rpcrdma_version());
		exit(EXIT_OK);
	case FLAG_CONFIG:
		if (*config)
			return complain(false,
					"--config is given twice: put the settings in one file");
		*config = optarg;
		return true;
	case FLAG_OPERAND:
		return set_operand(command, word);
	case FLAG_NO_VALUE:
		return complain(false, "%s needs a value: see --help", word);
	case FLAG_UNKNOWN:
		return complain(false, "unknown option '%s': see --help", word);
	default:
		return set_flag(command, flag - FLAG_SETTING, optarg ? optarg : "yes");
	}
}

static bool parse(struct command *command, int argc, char **argv)
{
	struct option flags[MAX_FLAGS];
	const char *config = NULL;
	int flag;

	list_flags(command, flags);
	optind = 0;
	for (int at = 1; (flag = getopt_long(argc, argv, "-:h", flags, NULL)) != -1; at = optind)
		if (!handle_flag(command, flag, argv[at], &config))
			return false;
	while (optind < argc)
		if (!set_operand(command, argv[optind++]))
			return false;
	if (command->operand_name && !command->operand)
		return complain(false, "%s is missing: see --help", command->operand_name);
	return !config || config_read(command, config);
}

void command_parse(struct command *command, int argc, char **argv)
{
	if (!parse(command, argc, argv))
		exit(EXIT_USAGE);
}

void command_free(struct command *command)
{
	while (command->texts) {
		struct kept_text *kept = command->texts;

		command->texts = kept->next;
		free(kept);
	}
}
