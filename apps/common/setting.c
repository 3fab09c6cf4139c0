/* SPDX-License-Identifier: BSD-3-Clause */
/* Turns the text of one setting into its value, and says which texts would do. */
#include "setting.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "message.h"

struct unit {
	const char *suffix;
	uint64_t scale;
};

/* Largest first, and each unit's usual spelling before its others. */
static const struct unit *const units[] = {
	[SETTING_NUMBER] =
		(const struct unit[]){
			{"g", 1000000000}, {"m", 1000000}, {"k", 1000}, {"", 1}, {NULL, 0}},
	[SETTING_SIZE] = (const struct unit[]){{"g", 1 << 30},
					       {"gb", 1 << 30},
					       {"gib", 1 << 30},
					       {"m", 1 << 20},
					       {"mb", 1 << 20},
					       {"mib", 1 << 20},
					       {"k", 1 << 10},
					       {"kb", 1 << 10},
					       {"kib", 1 << 10},
					       {"", 1},
					       {"b", 1},
					       {NULL, 0}},
	[SETTING_TIME] = (const struct unit[]){{"h", 3600000000},
					       {"m", 60000000},
					       {"min", 60000000},
					       {"s", 1000000},
					       {"sec", 1000000},
					       {"", 1000000},
					       {"ms", 1000},
					       {"us", 1},
					       {NULL, 0}},
};

/* Each "no" is followed by its "yes". */
static const char *const switch_words[] = {"no", "yes", "false", "true", "off",
					   "on", "0",	"1",	 NULL};

static const char *skip_blanks(const char *text)
{
	return text + strspn(text, " \t");
}

/* Reads digits with an optional point, as the exact fraction @digits / @divisor. */
static bool take_decimal(const char **text, uint64_t *digits, uint64_t *divisor)
{
	bool after_point = false;
	int count = 0;

	*digits = 0;
	*divisor = 1;
	for (; isdigit((unsigned char)**text) || (**text == '.' && !after_point); ++*text) {
		if (**text == '.') {
			after_point = true;
			continue;
		}
		*digits = *digits * 10 + (uint64_t)(**text - '0');
		*divisor *= after_point ? 10 : 1;
		count++;
	}
	return count > 0 && count < 20;
}

static uint64_t take_scale(const char **text, enum setting_type type)
{
	const char *suffix = skip_blanks(*text);
	size_t len = 0;

	while (isalpha((unsigned char)suffix[len]))
		len++;
	*text = skip_blanks(suffix + len);
	for (const struct unit *unit = units[type]; unit->suffix; unit++)
		if (strlen(unit->suffix) == len && strncasecmp(unit->suffix, suffix, len) == 0)
			return unit->scale;
	return 0;
}

bool take_quantity(const char **text, enum setting_type type, uint64_t *value)
{
	uint64_t digits, divisor, scale;

	*text = skip_blanks(*text);
	if (!take_decimal(text, &digits, &divisor))
		return false;
	scale = take_scale(text, type);

	/* A point needs a unit: "4.096" is four thousand to half of the world. */
	if (scale == 0 || (scale == 1 && divisor > 1))
		return false;
	if (__builtin_mul_overflow(digits, scale, value) || *value % divisor)
		return false;
	*value /= divisor;
	return true;
}

struct quantity_text format_quantity(enum setting_type type, uint64_t value)
{
	const struct unit *unit = units[type];
	struct quantity_text out = {"0"};

	while (value % unit->scale)
		unit++;
	if (value)
		snprintf(out.text, sizeof(out.text), "%" PRIu64 "%s", value / unit->scale,
			 unit->suffix);
	return out;
}

static bool find_word(const char *const *words, const char *text, uint64_t *index)
{
	for (*index = 0; words[*index]; ++*index)
		if (strcasecmp(words[*index], text) == 0)
			return true;
	return false;
}

static bool parse_quantity(const struct setting *setting, const char *text, uint64_t *value)
{
	return take_quantity(&text, setting->type, value) && *text == '\0' &&
	       *value >= setting->min && *value <= setting->max &&
	       (setting->step == 0 || *value % setting->step == 0) &&
	       (!setting->power_of_two || (*value & (*value - 1)) == 0);
}

bool setting_store(const struct setting *setting, const char *text, void *values)
{
	void *field = (char *)values + setting->offset;
	uint64_t value;

	switch (setting->type) {
	case SETTING_CUSTOM:
		return setting->parse(text, field);
	case SETTING_TEXT:
		*(const char **)field = text;
		return *text != '\0';
	case SETTING_SWITCH:
		if (!find_word(switch_words, text, &value))
			return false;
		*(bool *)field = value % 2;
		return true;
	case SETTING_CHOICE:
		if (!find_word(setting->choices, text, &value))
			return false;
		break;
	default:
		if (!parse_quantity(setting, text, &value))
			return false;
	}
	if (setting->width == sizeof(uint32_t))
		memcpy(field, &(uint32_t){(uint32_t)value}, sizeof(uint32_t));
	else
		memcpy(field, &value, sizeof(value));
	return true;
}

static void describe_range(const struct setting *setting, FILE *out)
{
	static const char *const nouns[] = {
		[SETTING_NUMBER] = "a whole number",
		[SETTING_SIZE] = "a size",
		[SETTING_TIME] = "a time",
	};

	fprintf(out, "%s from %s to %s",
		setting->power_of_two ? "a power of two" : nouns[setting->type],
		format_quantity(setting->type, setting->min).text,
		format_quantity(setting->type, setting->max).text);
	if (setting->step)
		fprintf(out, " in steps of %s", format_quantity(setting->type, setting->step).text);
}

char *setting_allowed(const struct setting *setting)
{
	char *text;
	size_t len;
	FILE *out = must_have(open_memstream(&text, &len));

	switch (setting->type) {
	case SETTING_CUSTOM:
		fputs(setting->allowed, out);
		break;
	case SETTING_TEXT:
		fprintf(out, "a %s that is not empty", setting->argument);
		break;
	case SETTING_SWITCH:
		fputs("yes or no", out);
		break;
	case SETTING_CHOICE:
		for (const char *const *word = setting->choices; *word; word++)
			fprintf(out, "%s%s", *word, !word[1] ? "" : word[2] ? ", " : " or ");
		break;
	default:
		describe_range(setting, out);
	}
	fclose(out);
	return must_have(text);
}
