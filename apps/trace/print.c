/* SPDX-License-Identifier: BSD-3-Clause */
/* Text follows Linux's layout and wording: "TASK-PID [CPU] EVENT: cq.id=3 cid=17 ...". */
#include "print.h"

#include <stdio.h>
#include <string.h>
#include <time.h>

#include "schema.h"
#include "text.h"

enum {
	MAX_ERRNO = 4095,
	FRACTION_DIGITS = 9,
};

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

static char *put_writer(const struct printer *printer, char *out, const struct source *source,
			const char *process, uint32_t pid, uint32_t core)
{
	if (printer->json) {
		out = put_quoted(put_literal(out, "\"host\":"), source->host);
		out = put_quoted(put_literal(out, ",\"process\":"), process);
		out = put_decimal(put_literal(out, ",\"pid\":"), pid);
		return put_decimal(put_literal(out, ",\"core\":"), core);
	}
	if (printer->hosts)
		out = put_literal(stpcpy(out, source->host), " ");
	out = put_decimal(put_literal(stpcpy(out, process), "-"), pid);
	out = put_literal(out, " [");
	return put_literal(core < 1000 ? put_digits(out, core, 3) : put_decimal(out, core), "]");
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
	return put_quoted(put_literal(out, ",\"text\":"), event->kernel->text);
}

static char *put_nanoseconds(char *out, int64_t ns)
{
	*out = '-';
	return put_decimal64(out + (ns < 0), (uint64_t)ABS(ns));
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
