/* SPDX-License-Identifier: BSD-3-Clause */
/* Text follows Linux's layout and wording: "TASK-PID [CPU] EVENT: cq.id=3 cid=17 ...". */
#include "print.h"

#include <inttypes.h>
#include <jansson.h>
#include <string.h>
#include <time.h>

#include "schema.h"

enum {
	MAX_ERRNO = 4095,
	FRACTION_DIGITS = 9,
};

#define put_literal(out, text) ((char *)mempcpy(out, text, sizeof(text) - 1))

static void free_writer(void *writer)
{
	if (writer)
		g_string_free(writer, true);
}

void printer_init(struct printer *printer, const struct trace_input *input, bool json)
{
	*printer =
		(struct printer){json, input->timebases->len > 1,
				 g_ptr_array_new_with_free_func(free_writer), .second = INT64_MIN};
}

void printer_clear(struct printer *printer)
{
	g_ptr_array_unref(printer->writers);
}

const char *status_name(int32_t status)
{
	const char *name = status < 0 && status >= -MAX_ERRNO ? strerrorname_np(-status) : NULL;

	return name ? name : "UNKNOWN";
}

/* Writes exactly @count digits. */
static char *put_digits(char *out, uint32_t value, size_t count)
{
	for (size_t at = count; at-- > 0; value /= 10)
		out[at] = (char)('0' + value % 10);
	return out + count;
}

static char *put_decimal(char *out, uint32_t value)
{
	size_t count = 1;

	for (uint64_t limit = 10; value >= limit; limit *= 10)
		count++;
	return put_digits(out, value, count);
}

static char *put_signed(char *out, int32_t value)
{
	*out = '-';
	return put_decimal(out + (value < 0), value < 0 ? -(uint32_t)value : (uint32_t)value);
}

static char *put_hex(char *out, uint32_t value)
{
	out = put_literal(out, "0x");
	for (int shift = 28; shift >= 0; shift -= 4)
		*out++ = "0123456789abcdef"[value >> shift & 0xf];
	return out;
}

char *print_time(struct printer *printer, char *out, const struct source *source, int64_t ns)
{
	const bool wall = source->timebase->wall && ns >= 0;
	const time_t second = ABS(ns) / NS_PER_S;
	struct tm date;

	if (second != printer->second || wall != printer->second_is_wall) {
		printer->second = second;
		printer->second_is_wall = wall;
		printer->second_length =
			wall ? strftime(printer->second_text, TIME_TEXT_MAX, "%FT%T.",
					gmtime_r(&second, &date))
			     : (size_t)sprintf(printer->second_text, "%jd.", (intmax_t)second);
	}
	*out = '-';
	out = mempcpy(out + (ns < 0), printer->second_text, printer->second_length);
	out = put_digits(out, (uint32_t)(ABS(ns) % NS_PER_S), FRACTION_DIGITS);
	*out = 'Z';
	return out + wall;
}

bool parse_time_text(const char *text, int64_t *ns)
{
	const char *point = strchr(text, '.');
	GTimeZone *utc = g_time_zone_new_utc();
	GDateTime *date = g_date_time_new_from_iso8601(text, utc);
	char *end = NULL;
	const int64_t seconds = date ? g_date_time_to_unix(date) : g_ascii_strtoll(text, &end, 10);
	const bool good =
		date || (end > text &&
			 (!*end || (end == point && !point[1 + strspn(point + 1, "0123456789")])));
	int64_t fraction = 0;

	for (int64_t unit = NS_PER_S / 10; point && g_ascii_isdigit(*++point); unit /= 10)
		fraction += (*point - '0') * unit;
	*ns = time_clamp((__int128)seconds * NS_PER_S + (*text == '-' ? -fraction : fraction));
	if (date)
		g_date_time_unref(date);
	g_time_zone_unref(utc);
	return good;
}

static json_t *describe_writer(const struct source *source, const char *process, uint32_t pid,
			       uint32_t core)
{
	return json_pack("{ss ss sI sI}", "host", source->host, "process", process, "pid",
			 (json_int_t)pid, "core", (json_int_t)core);
}

/* Writes the members of @object, and releases it. */
static char *put_members(char *out, json_t *object)
{
	const size_t length = json_dumpb(object, out, PRINT_MAX / 2, JSON_COMPACT | JSON_EMBED);

	json_decref(object);
	return out + (length <= PRINT_MAX / 2 ? length : 0);
}

static char *put_writer(const struct printer *printer, char *out, const struct source *source,
			const char *process, uint32_t pid, uint32_t core)
{
	if (printer->json)
		return put_members(out, describe_writer(source, process, pid, core));
	if (printer->hosts)
		out += sprintf(out, "%s ", source->host);
	return out + sprintf(out, "%s-%u [%03u]", process, pid, core);
}

static char *put_ring_writer(struct printer *printer, char *out, const struct source *source)
{
	const GString *writer;

	if (source->index >= printer->writers->len)
		g_ptr_array_set_size(printer->writers, (int)source->index + 1);
	writer = printer->writers->pdata[source->index];
	if (!writer) {
		const char *end = put_writer(printer, out, source, source->process, source->pid,
					     source->core);

		writer = printer->writers->pdata[source->index] = g_string_new_len(out, end - out);
	}
	return mempcpy(out, writer->str, writer->len);
}

/* Copies the name's whole array, which is quicker than copying its length. */
static char *put_name(char *out, const struct field *field)
{
	memcpy(out, field->name, sizeof(field->name));
	return out + field->name_length;
}

/* Returns the last field that it used: a completion's status takes the vendor's code with it. */
static const struct field *put_text_field(char **at, const struct event *event,
					  const struct field *field)
{
	const struct field *last = &event->type->fields[event->type->field_count - 1];
	const uint32_t value = event_value(event, field->place);
	char *out = put_name(put_literal(*at, " "), field);
	uint32_t vendor = 0;

	*out++ = '=';
	switch (field->format) {
	case FORMAT_DECIMAL:
		out = put_decimal(out, value);
		break;
	case FORMAT_HEX:
		out = put_hex(out, value);
		break;
	case FORMAT_ERRNO:
		out = put_signed(out, (int32_t)value);
		if (value)
			out += sprintf(out, " (%s)", status_name((int32_t)value));
		break;
	case FORMAT_WC_STATUS:
		if (field < last && !strcmp(field[1].name, "vendor"))
			vendor = event_value(event, (++field)->place);
		out = value || vendor ? out + sprintf(out, "%s (%u/0x%x)", wc_status_name(value),
						      value, vendor)
				      : put_literal(out, "SUCCESS (0/0x0)");
		break;
	case FORMAT_NAMES:
		out = stpcpy(out, field_value_name(field, value));
		break;
	}
	*at = out;
	return field;
}

static char *put_text_fields(char *out, const struct event *event)
{
	const struct field *end = event->type->fields + event->type->field_count;

	if (event->conn)
		out = put_decimal(put_literal(out, " conn="), event->conn);
	out = put_decimal(put_literal(out, " cq.id="), event->cq);
	for (const struct field *field = event->type->fields; field < end; field++)
		field = put_text_field(&out, event, field);
	return out;
}

static char *put_json_fields(char *out, const struct event *event)
{
	const struct field *end = event->type->fields + event->type->field_count;

	out = put_decimal(put_literal(out, ",\"conn\":"), event->conn);
	out = put_decimal(put_literal(out, ",\"cq_id\":"), event->cq);
	for (const struct field *field = event->type->fields; field < end; field++) {
		const uint32_t value = event_value(event, field->place);

		out = put_literal(put_name(put_literal(out, ",\""), field), "\":");
		if (field->format == FORMAT_NAMES) {
			out = stpcpy(put_literal(out, "\""), field_value_name(field, value));
			*out++ = '"';
		} else {
			out = field->format == FORMAT_ERRNO ? put_signed(out, (int32_t)value)
							    : put_decimal(out, value);
		}
	}
	return out;
}

static char *put_kernel_text(char *out, const struct event *event)
{
	out = stpcpy(put_literal(out, " "), event->kernel->text);
	if (event->flags & EVENT_XID && !strstr(event->kernel->text, "xid="))
		out = put_literal(put_hex(put_literal(out, " [xid="), event->words[WORD_XID]), "]");
	return out;
}

static char *put_kernel_json(char *out, const struct event *event)
{
	if (event->flags & EVENT_CQ)
		out = put_decimal(put_literal(out, ",\"cq_id\":"), event->cq);
	if (event->flags & EVENT_CID)
		out = put_decimal(put_literal(out, ",\"cid\":"), event->words[WORD_CID]);
	if (event->flags & EVENT_XID)
		out = put_decimal(put_literal(out, ",\"xid\":"), event->words[WORD_XID]);
	return put_members(put_literal(out, ","), json_pack("{ss}", "text", event->kernel->text));
}

static char *put_nanoseconds(char *out, int64_t ns)
{
	if (ns < NS_PER_S || ns / NS_PER_S > UINT32_MAX)
		return out + sprintf(out, "%" PRId64, ns);
	out = put_decimal(out, (uint32_t)(ns / NS_PER_S));
	return put_digits(out, (uint32_t)(ns % NS_PER_S), FRACTION_DIGITS);
}

static char *put_event_writer(struct printer *printer, char *out, const struct event *event)
{
	const struct kernel_line *line = event->kernel;

	return line ? put_writer(printer, out, event->source, line->task, line->pid, line->core)
		    : put_ring_writer(printer, out, event->source);
}

char *print_event(struct printer *printer, char *out, const struct event *event)
{
	const struct event_type *type = event->type;

	if (!printer->json) {
		out = print_time(printer, out, event->source, event->ns);
		out = put_event_writer(printer, put_literal(out, " "), event);
		out = put_literal(mempcpy(put_literal(out, " "), type->name, type->name_length),
				  ":");
		return event->kernel ? put_kernel_text(out, event) : put_text_fields(out, event);
	}
	out = print_time(printer, put_literal(out, "{\"time\":\""), event->source, event->ns);
	out = put_nanoseconds(put_literal(out, "\",\"time_ns\":"), event->ns);
	out = put_event_writer(printer, put_literal(out, ","), event);
	out = mempcpy(put_literal(out, ",\"event\":\""), type->name, type->name_length);
	out = put_literal(out, "\"");
	out = event->kernel ? put_kernel_json(out, event) : put_json_fields(out, event);
	return put_literal(out, "}");
}
