/* SPDX-License-Identifier: BSD-3-Clause */
/* A setting is declared once, and is then a flag, a key of the config file and a line of --help. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum setting_type {
	SETTING_SWITCH, /* bool */
	SETTING_NUMBER, /* 250, 10k: k, m and g are powers of 1000 */
	SETTING_SIZE,	/* 512, 4k, 4KiB: powers of 1024 */
	SETTING_TIME,	/* 3s, 0.5s, 20ms, 50us, 2m: kept in microseconds */
	SETTING_CHOICE, /* kept as an index into @choices */
	SETTING_TEXT,	/* const char * */
	SETTING_CUSTOM,
};

/* Numbers, sizes, times and choices go into fields of 32 or 64 bits. */
struct setting {
	const char *name;     /* NULL ends a table */
	const char *argument; /* its name in --help; NULL for a switch */
	const char *help;
	enum setting_type type;
	size_t offset;
	size_t width;
	uint64_t min;
	uint64_t max;
	uint64_t step; /* the value is a multiple of this, if set */
	bool power_of_two;
	const char *const *choices; /* ends with NULL */
	/* SETTING_CUSTOM: runs each time the setting is given. @text outlives the settings. */
	bool (*parse)(const char *text, void *field);
	const char *allowed; /* SETTING_CUSTOM: completes "expected ..." */
};

/* {"depth", "N", "calls in flight", SETTING_NUMBER, FIELD(struct options, depth), .max = 9} */
#define FIELD(type, member) .offset = offsetof(type, member), .width = sizeof(((type *)0)->member)

/* Stores @text in the setting's field of @values. False if it is not an allowed value. */
bool setting_store(const struct setting *setting, const char *text, void *values);

/* Completes "expected ...". The caller frees it. */
char *setting_allowed(const struct setting *setting);

/* Reads a number, size or time, and the blanks around it, from the front of @text. */
bool take_quantity(const char **text, enum setting_type type, uint64_t *value);

struct quantity_text {
	char text[24];
};

/* Exact, in the largest unit that allows that: "4k", "4097", "200ms". */
struct quantity_text format_quantity(enum setting_type type, uint64_t value);
