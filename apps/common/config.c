/* SPDX-License-Identifier: BSD-3-Clause */
/* inih parses the file. This feeds it lines, and matches its keys with the settings. */
#include "config.h"

#include <ctype.h>
#include <ini.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "message.h"

/* One file can serve every tool: each skips the sections of the others. */
static const char *const sections[] = {"engine", "bench", "nfs", "nfsd", NULL};

struct config {
	struct command *command;
	const char *path;
	FILE *file;
	int line;
	char mistake[512]; /* on that line, which is then the last to be read */
};

#define reject(config, ...) snprintf((config)->mistake, sizeof((config)->mistake), __VA_ARGS__)

#define BYTE_ORDER_MARK "\xef\xbb\xbf"
#define NO_BREAK_SPACE "\xc2\xa0" /* in text that was copied from a web page */

/* Takes @suffix off the first @len bytes of @line, if they end with it. */
static bool drop_suffix(const char *line, size_t *len, const char *suffix)
{
	const size_t count = strlen(suffix);
	const bool found = *len >= count && memcmp(line + *len - count, suffix, count) == 0;

	*len -= found ? count : 0;
	return found;
}

/*
 * Adds a byte to a line, in inih's dialect. Indents go, since it would take them for continuations.
 * After a value it knows only ';' as the start of a comment, so a '#' there becomes one.
 */
static void append(char *line, size_t *len, char byte)
{
	const bool after_blank = *len > 0 && isspace((unsigned char)line[*len - 1]);

	line[(*len)++] = (char)(byte == '#' && after_blank ? ';' : byte);
	if (drop_suffix(line, len, NO_BREAK_SPACE))
		line[(*len)++] = ' ';
	if (*len == 1 && isspace((unsigned char)line[0]))
		*len = 0;
	if (*len == strlen(BYTE_ORDER_MARK))
		drop_suffix(line, len, BYTE_ORDER_MARK);
}

/* An ini_reader that counts lines. It drops a long comment's tail, which inih would read as one. */
static char *read_line(char *line, int size, void *context)
{
	struct config *config = context;
	int previous = 0, next = getc(config->file);
	size_t len = 0;

	if (next == EOF || *config->mistake)
		return NULL;
	config->line++;
	for (; next != EOF && next != '\n'; previous = next, next = getc(config->file)) {
		if (next == '\0' || (previous == '\r' && next != '\r')) {
			reject(config, "save the file as UTF-8 text with LF or CRLF line ends");
			return NULL;
		}
		if (len < (size_t)size - 1) {
			append(line, &len, (char)next);
		} else if (!isspace(next) && !strchr(INI_START_COMMENT_PREFIXES, line[0])) {
			reject(config, "the line is longer than %d bytes", size - 1);
			return NULL;
		}
	}
	line[len] = '\0';
	return line;
}

/* Letter case and blanks at either end do not count, and '_' is '-'. */
static bool is_named(const char *text, const char *name)
{
	text += strspn(text, " \t");
	for (; *name; text++, name++)
		if ((*text == '_' ? '-' : tolower((unsigned char)*text)) != *name)
			return false;
	return text[strspn(text, " \t")] == '\0';
}

static bool opens_quote(const char *text)
{
	return *text == '"' || *text == '\'';
}

static bool closes_quote(const char *text)
{
	const size_t len = strlen(text);

	return len > 1 && text[len - 1] == text[0];
}

/* Copies a value, without any quotes around it. */
static const char *keep(struct command *command, const char *text)
{
	const size_t len = strlen(text);
	const size_t quoted = opens_quote(text);
	struct kept_text *kept = must_have(calloc(1, sizeof(*kept) + len + 1));

	kept->next = command->texts;
	command->texts = kept;
	return memcpy(kept->text, text + quoted, len - 2 * quoted);
}

static void reject_key(struct config *config, const struct setting_group *group, const char *key)
{
	char *keys;
	size_t len;
	FILE *out = must_have(open_memstream(&keys, &len));

	for (const struct setting *setting = group->settings; setting->name; setting++)
		fprintf(out, "%s%s", setting->name, setting[1].name ? ", " : "");
	fclose(out);
	reject(config, "unknown key '%s' in [%s]: expected one of %s", key, group->section, keys);
	free(keys);
}

static void set_key(struct config *config, const struct setting_group *group, const char *key,
		    const char *value)
{
	const struct setting *setting = group->settings;
	char *allowed;

	while (setting->name && !is_named(key, setting->name))
		setting++;
	if (!setting->name) {
		reject_key(config, group, key);
		return;
	}
	if (opens_quote(value) && !closes_quote(value)) {
		reject(config, "%s has no closing quote; a # or ; after a blank starts a comment",
		       value);
		return;
	}
	if (group->flagged >> (setting - group->settings) & 1 ||
	    setting_store(setting, keep(config->command, value), group->values))
		return;
	allowed = setting_allowed(setting);
	reject(config, "bad value '%s' for %s: expected %s", value, setting->name, allowed);
	free(allowed);
}

/* An ini_handler. It reports its own errors, so those that inih returns are of syntax. */
static int handle_key(void *context, const char *section, const char *key, const char *value)
{
	struct config *config = context;
	const struct setting_group *end = command_groups_end(config->command);
	const char *const *known = sections;

	while (*known && !is_named(section, *known))
		known++;
	if (!*known)
		reject(config,
		       "'%s' is in section [%s]: expected [engine], [bench], [nfs] or [nfsd]", key,
		       section);
	for (const struct setting_group *group = config->command->groups; group < end; group++)
		if (is_named(section, group->section))
			set_key(config, group, key, value);
	return 1;
}

bool config_read(struct command *command, const char *path)
{
	struct config config = {.command = command, .path = path, .file = fopen(path, "re")};
	bool sound = false;
	int bad_line;

	if (!config.file)
		return complain(false, "cannot open %s: %m", path);
	bad_line = ini_parse_stream(read_line, &config, handle_key, &config);
	if (ferror(config.file))
		say("cannot read %s: %m", path);
	else if (bad_line)
		say("%s:%d: expected [section], key = value, or a comment after # or ;", path,
		    bad_line);
	else if (*config.mistake)
		say("%s:%d: %s", path, config.line, config.mistake);
	else
		sound = true;
	fclose(config.file);
	return sound;
}
