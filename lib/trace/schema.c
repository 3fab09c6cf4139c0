/* SPDX-License-Identifier: BSD-3-Clause */
/* Turns events.h and the host's events into lines of "ID EVENT FIELD:WORD:FORMAT ...". */
#include "trace/schema.h"

#include <stdatomic.h>
#include <stdio.h>
#include <string.h>

#include "base/error.h"
#include "trace/globs.h"

enum {
	HOST_FIELDS = 3,
	HOST_LINE_MAX = 192,
};

#define FORMAT_DECIMAL "decimal"
#define FORMAT_HEX "hex"
#define FORMAT_ERRNO "errno"
#define FORMAT_WC_STATUS "wc_status"
#define FORMAT_STALL "none|connection|credit|send_queue|buffer"
_Static_assert(STALL_BUFFER == 4, "FORMAT_STALL names each cause, in order");

#define WORD_A "a"
#define WORD_B "b"
#define WORD_C "c"

#define F(name, word, format) " " #name ":" WORD_##word ":" FORMAT_##format
#define LOW(name, word, format) " " #name ":" WORD_##word ".low:" FORMAT_##format
#define HIGH(name, word, format) " " #name ":" WORD_##word ".high:" FORMAT_##format
#define CID " cid:cid:decimal"
#define XID " xid:xid:hex"

#define JOIN(a, b, c, d, e, f, g, h, ...) a b c d e f g h
#define EVENT_FIELDS(NAME, name, ring, ...) JOIN(__VA_ARGS__, , , , , , , , ),
#define EVENT_NAME(NAME, name, ...) #name,
#define LONGEST_LINE(NAME, name, ring, ...) "255 " #name JOIN(__VA_ARGS__, , , , , , , , ) "\n"

static const char *const builtin_names[] = {TRACE_EVENTS(EVENT_NAME)};
static const char *const builtin_fields[] = {TRACE_EVENTS(EVENT_FIELDS)};

_Static_assert(TRACE_EVENT_COUNT + TRACE_HOST_EVENTS <= TRACE_MAX_EVENTS, "an id is one byte");
_Static_assert(sizeof(TRACE_EVENTS(LONGEST_LINE)) + (size_t)TRACE_HOST_EVENTS * HOST_LINE_MAX <=
		       TRACE_SCHEMA_MAX,
	       "the text has room for every host event");

static void append(struct trace_schema *schema, const char *name, const char *fields)
{
	schema->length += (uint32_t)sprintf(schema->text + schema->length, "%u %s%s\n",
					    schema->count, name, fields);
	schema->count++;
}

void trace_schema_init(struct trace_schema *schema)
{
	for (uint32_t event = 0; event < TRACE_EVENT_COUNT; event++)
		append(schema, builtin_names[event], builtin_fields[event]);
}

const char *trace_schema_name(const struct trace_schema *schema, uint32_t event)
{
	return event < TRACE_EVENT_COUNT ? builtin_names[event]
					 : schema->host_names[event - TRACE_EVENT_COUNT];
}

uint64_t trace_schema_sum(const _Atomic uint64_t counts[TRACE_EVENT_COUNT], const char *globs)
{
	uint64_t sum = 0;

	for (uint32_t event = 0; event < TRACE_EVENT_COUNT; event++) {
		const uint64_t count = atomic_load_explicit(&counts[event], memory_order_relaxed);

		if (count && trace_globs_match(globs, builtin_names[event]))
			sum += count;
	}
	return sum;
}

static int check_name(const char *name)
{
	const size_t length = strspn(name, "abcdefghijklmnopqrstuvwxyz0123456789_");

	if (name[0] < 'a' || name[length] || length >= TRACE_NAME_MAX)
		return fail(-EINVAL,
			    "\"%.40s\" cannot name a trace event or field: use a lower-case letter "
			    "and up to %d more letters, digits or underscores",
			    name, TRACE_NAME_MAX - 2);
	return 0;
}

/* A field's name must differ from its neighbours' and from those the decoder adds. */
static int check_field(const char *const fields[HOST_FIELDS], size_t index)
{
	static const char *const taken[] = {"time", "time_ns", "event", "host", "process", "pid",
					    "core", "cq_id",   "conn",	"cid",	"xid"};
	const char *name = fields[index];
	bool clash = false;

	for (size_t i = 0; i < ARRAY_SIZE(taken); i++)
		clash |= !strcmp(name, taken[i]);
	for (size_t i = 0; i < index; i++)
		clash |= fields[i] && !strcmp(name, fields[i]);
	return clash ? fail(-EINVAL, "the trace field name \"%s\" is taken: choose another", name)
		     : check_name(name);
}

static int describe_fields(char text[HOST_LINE_MAX], const char *const fields[HOST_FIELDS])
{
	char *end = stpcpy(text, XID);

	for (size_t i = 0; fields && i < HOST_FIELDS; i++) {
		if (!fields[i])
			continue;
		if (check_field(fields, i))
			return -EINVAL;
		end += sprintf(end, " %s:%c:" FORMAT_DECIMAL, fields[i], (char)('a' + i));
	}
	return 0;
}

static bool same_definition(const struct trace_schema *schema, const char *name, const char *fields)
{
	char line[2 * HOST_LINE_MAX];

	snprintf(line, sizeof(line), " %s%s\n", name, fields);
	return strstr(schema->text, line);
}

int trace_schema_define(struct trace_schema *schema, const char *name, const char *const fields[3])
{
	char text[HOST_LINE_MAX];

	if (!name)
		return fail(-EINVAL, "a trace event needs a name");
	if (check_name(name) || describe_fields(text, fields))
		return -EINVAL;
	for (uint32_t event = 0; event < schema->count; event++) {
		if (strcmp(name, trace_schema_name(schema, event)) != 0)
			continue;
		if (event >= TRACE_EVENT_COUNT && same_definition(schema, name, text))
			return (int)event;
		return fail(-EEXIST, "there is another trace event named %s: choose a new name",
			    name);
	}
	if (schema->count == TRACE_EVENT_COUNT + TRACE_HOST_EVENTS)
		return fail(-ENOSPC, "an engine has room for %d trace events of its host's",
			    TRACE_HOST_EVENTS);
	snprintf(schema->host_names[schema->count - TRACE_EVENT_COUNT], TRACE_NAME_MAX, "%s", name);
	append(schema, name, text);
	return (int)schema->count - 1;
}
