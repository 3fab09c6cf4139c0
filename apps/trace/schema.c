/* SPDX-License-Identifier: BSD-3-Clause */
/* Events and fields are known by name alone, so a file of any build can be analysed. */
#include "schema.h"

#include <glib.h>
#include <string.h>

enum {
	MAX_VALUE_NAMES = 64,
};

static const struct meaning {
	const char *name;
	uint8_t step;	/* enum step */
	uint16_t flags; /* enum event_flags */
} meanings[] = {
	{"call_wait", STEP_CALL_WAIT, 0},
	{"call_resend", STEP_CALL_RESEND, 0},
	{"call_post", STEP_CALL_POST, EVENT_POST},
	{"call_reply", STEP_CALL_REPLY, 0},
	{"call_done", STEP_CALL_DONE, 0},
	{"request_wait", STEP_REQUEST_WAIT, 0},
	{"request_pull", STEP_REQUEST_PULL, 0},
	{"request", STEP_REQUEST, 0},
	{"reply_push", STEP_REPLY_PUSH, 0},
	{"reply_post", STEP_REPLY_POST, EVENT_POST},
	{"request_drop", STEP_REQUEST_DROP, 0},
	{"post_invalidate", STEP_NONE, EVENT_POST},
	{"post_read", STEP_READ_POST, EVENT_POST},
	{"post_write", STEP_REPLY_PUSH, EVENT_POST},
	{"doorbell", STEP_NONE, EVENT_DOORBELL},
	{"wc_send", STEP_NONE, EVENT_COMPLETION},
	{"disconnect", STEP_NONE, EVENT_DISCONNECT},
	{"slow_pass", STEP_NONE, EVENT_SLOW_PASS},
};

static const char *const key_names[KEY_COUNT] = {
	[KEY_PROGRAM] = "program",     [KEY_VERSION] = "version",
	[KEY_PROCEDURE] = "procedure", [KEY_STATUS] = "status",
	[KEY_CAUSE] = "cause",	       [KEY_KEYS] = "keys",
	[KEY_SIGNALLED] = "signalled", [KEY_DURATION_US] = "duration_us",
};

const char *wc_status_name(uint32_t status)
{
	static const char *const names[] = {
		"SUCCESS",	    "LOC_LEN_ERR",	 "LOC_QP_OP_ERR",     "LOC_EEC_OP_ERR",
		"LOC_PROT_ERR",	    "WR_FLUSH_ERR",	 "MW_BIND_ERR",	      "BAD_RESP_ERR",
		"LOC_ACCESS_ERR",   "REM_INV_REQ_ERR",	 "REM_ACCESS_ERR",    "REM_OP_ERR",
		"RETRY_EXC_ERR",    "RNR_RETRY_EXC_ERR", "LOC_RDD_VIOL_ERR",  "REM_INV_RD_REQ_ERR",
		"REM_ABORT_ERR",    "INV_EECN_ERR",	 "INV_EEC_STATE_ERR", "FATAL_ERR",
		"RESP_TIMEOUT_ERR", "GENERAL_ERR",
	};

	return status < G_N_ELEMENTS(names) ? names[status] : "UNKNOWN";
}

const char *field_value_name(const struct field *field, uint32_t value)
{
	return value < field->name_count ? field->names[value] : "unknown";
}

/* Such a name is safe as it stands in JSON, in CTF and on a terminal. */
static bool is_name(const char *text)
{
	const size_t length = strspn(text, "abcdefghijklmnopqrstuvwxyz0123456789_");

	return g_ascii_islower(text[0]) && !text[length] && length < TRACE_NAME_MAX;
}

static int index_of(const char *text, const char *const *names, int count)
{
	while (count-- > 0 && strcmp(text, names[count]) != 0)
		continue;
	return count;
}

static bool parse_place(char *text, struct place *place)
{
	static const char *const words[WORD_COUNT] = {"cid", "xid", "a", "b", "c"};
	const int word = index_of(strsep(&text, "."), words, WORD_COUNT);
	const bool high = text && !strcmp(text, "high");

	*place = (struct place){text ? UINT16_MAX : UINT32_MAX, (uint8_t)word, high ? 16 : 0};
	return word >= 0 && (!text || high || !strcmp(text, "low"));
}

static bool parse_format(char *text, struct field *field)
{
	static const char *const formats[FORMAT_NAMES] = {"decimal", "hex", "errno", "wc_status"};

	if (!strchr(text, '|')) {
		/* A format that a later build has added still shows its number. */
		field->format = (enum field_format)MAX(index_of(text, formats, FORMAT_NAMES), 0);
		return is_name(text);
	}
	field->format = FORMAT_NAMES;
	field->names = g_new(const char *, MAX_VALUE_NAMES);
	for (const char *name; (name = strsep(&text, "|"));) {
		if (!is_name(name) || field->name_count == MAX_VALUE_NAMES)
			return false;
		field->names[field->name_count++] = g_intern_string(name);
	}
	return true;
}

static bool parse_field(char *text, struct event_type *type)
{
	struct field *field = &type->fields[type->field_count++];
	const char *name = strsep(&text, ":");
	char *place = strsep(&text, ":");
	int key;

	if (!text || !is_name(name) || !parse_place(place, &field->place) ||
	    !parse_format(text, field))
		return false;
	for (const struct field *earlier = type->fields; earlier < field; earlier++)
		if (!strcmp(name, earlier->name))
			return false;
	field->name_length = (uint8_t)g_strlcpy(field->name, name, sizeof(field->name));
	if (field->place.word == WORD_CID)
		type->flags |= EVENT_CID;
	if (field->place.word == WORD_XID)
		type->flags |= EVENT_XID;
	key = index_of(name, key_names, KEY_COUNT);
	if (key >= 0)
		type->keys[key] = field->place;
	if (key == KEY_CAUSE)
		type->cause = field;
	return true;
}

static void name_type(struct event_type *type, const char *name)
{
	type->name = g_intern_string(name);
	type->name_length = (uint8_t)strlen(name);
	type->flags = EVENT_CQ | (g_str_has_suffix(name, "_err") ? EVENT_ERROR : 0);
	for (size_t i = 0; i < G_N_ELEMENTS(meanings); i++) {
		if (!strcmp(name, meanings[i].name)) {
			type->step = meanings[i].step;
			type->flags |= meanings[i].flags;
		}
	}
}

struct event_type *event_type_parse(const char *line)
{
	char **items = g_strsplit(line, " ", EVENT_MAX_FIELDS + 1);
	struct event_type *type = g_new0(struct event_type, 1);
	bool good = items[0] && is_name(items[0]);

	if (good)
		name_type(type, items[0]);
	for (size_t i = 1; good && items[i]; i++)
		good = parse_field(items[i], type);
	g_strfreev(items);
	if (good)
		return type;
	event_type_free(type);
	return NULL;
}

void event_type_free(void *type)
{
	struct event_type *freed = type;

	for (uint32_t i = 0; freed && i < freed->field_count; i++)
		g_free(freed->fields[i].names);
	g_free(freed);
}
