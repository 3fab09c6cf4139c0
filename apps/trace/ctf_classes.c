/* SPDX-License-Identifier: BSD-3-Clause */
/* Each field keeps its name. Who wrote an event goes in the context that all events have. */
#include "ctf_classes.h"

#include "common/message.h"

enum context_member {
	CONTEXT_HOST,
	CONTEXT_PROCESS,
	CONTEXT_PID,
	CONTEXT_CORE,
	CONTEXT_CONN,
	CONTEXT_CQ_ID,
	CONTEXT_COUNT,
};

static const struct field kernel_fields[] = {
	{"cid", .format = FORMAT_DECIMAL, .place = {UINT32_MAX, WORD_CID, 0}},
	{"xid", .format = FORMAT_HEX, .place = {UINT32_MAX, WORD_XID, 0}},
};

static const struct field *fields_of(const struct event *event, uint32_t *count)
{
	*count = event->kernel ? G_N_ELEMENTS(kernel_fields) : event->type->field_count;
	return event->kernel ? kernel_fields : event->type->fields;
}

static bt_field_class *enumeration_class(bt_trace_class *trace_class, const struct field *field)
{
	bt_field_class *class = created(bt_field_class_enumeration_unsigned_create(trace_class));

	for (uint32_t value = 0; value < field->name_count; value++) {
		bt_integer_range_set_unsigned *range;

		if (bt_field_class_enumeration_unsigned_borrow_mapping_by_label_const(
			    class, field->names[value]))
			continue;
		range = created(bt_integer_range_set_unsigned_create());
		bt_integer_range_set_unsigned_add_range(range, value, value);
		bt_field_class_enumeration_unsigned_add_mapping(class, field->names[value], range);
		bt_integer_range_set_unsigned_put_ref(range);
	}
	return class;
}

static bt_field_class *integer_class(bt_trace_class *trace_class, const struct field *field)
{
	bt_field_class *class;

	if (field->format == FORMAT_NAMES)
		class = enumeration_class(trace_class, field);
	else if (field->format == FORMAT_ERRNO)
		class = created(bt_field_class_integer_signed_create(trace_class));
	else
		class = created(bt_field_class_integer_unsigned_create(trace_class));
	bt_field_class_integer_set_field_value_range(class, 32);
	if (field->format == FORMAT_HEX)
		bt_field_class_integer_set_preferred_display_base(
			class, BT_FIELD_CLASS_INTEGER_PREFERRED_DISPLAY_BASE_HEXADECIMAL);
	return class;
}

/* @field NULL: a string. */
static void add_member(bt_trace_class *trace_class, bt_field_class *structure, const char *name,
		       const struct field *field)
{
	bt_field_class *member = field ? integer_class(trace_class, field)
				       : created(bt_field_class_string_create(trace_class));

	bt_field_class_structure_append_member(structure, name, member);
	bt_field_class_put_ref(member);
}

bt_stream_class *ctf_stream_class(bt_trace_class *trace_class, bt_clock_class *clock_class)
{
	static const char *const names[CONTEXT_COUNT] = {"host", "process", "pid",
							 "core", "conn",    "cq_id"};
	static const struct field number = {.format = FORMAT_DECIMAL};
	bt_stream_class *class = created(bt_stream_class_create(trace_class));
	bt_field_class *context = created(bt_field_class_structure_create(trace_class));

	for (int member = 0; member < CONTEXT_COUNT; member++)
		add_member(trace_class, context, names[member],
			   member < CONTEXT_PID ? NULL : &number);
	bt_stream_class_set_default_clock_class(class, clock_class);
	bt_stream_class_set_supports_packets(class, true, true, true);
	bt_stream_class_set_event_common_context_field_class(class, context);
	bt_field_class_put_ref(context);
	return class;
}

bt_event_class *ctf_event_class(bt_stream_class *stream_class, const struct event *event)
{
	bt_trace_class *trace_class = bt_stream_class_borrow_trace_class(stream_class);
	bt_event_class *class = created(bt_event_class_create(stream_class));
	bt_field_class *payload = created(bt_field_class_structure_create(trace_class));
	uint32_t count;
	const struct field *fields = fields_of(event, &count);

	for (uint32_t i = 0; i < count; i++)
		add_member(trace_class, payload, fields[i].name, &fields[i]);
	if (event->kernel)
		add_member(trace_class, payload, "text", NULL);
	bt_event_class_set_name(class, event->type->name);
	bt_event_class_set_payload_field_class(class, payload);
	bt_field_class_put_ref(payload);
	return class;
}

static bt_field *member(bt_field *structure, uint64_t index)
{
	return bt_field_structure_borrow_member_field_by_index(structure, index);
}

static void fill_context(bt_field *context, const struct event *event)
{
	const struct kernel_line *line = event->kernel;
	const struct source *source = event->source;

	bt_field_string_set_value(member(context, CONTEXT_HOST), source->host);
	bt_field_string_set_value(member(context, CONTEXT_PROCESS),
				  line ? line->task : source->process);
	bt_field_integer_unsigned_set_value(member(context, CONTEXT_PID),
					    line ? line->pid : source->pid);
	bt_field_integer_unsigned_set_value(member(context, CONTEXT_CORE),
					    line ? line->core : source->core);
	bt_field_integer_unsigned_set_value(member(context, CONTEXT_CONN), event->conn);
	bt_field_integer_unsigned_set_value(member(context, CONTEXT_CQ_ID), event->cq);
}

void ctf_fill_event(bt_event *out, const struct event *event)
{
	bt_field *payload = bt_event_borrow_payload_field(out);
	uint32_t count;
	const struct field *fields = fields_of(event, &count);

	fill_context(bt_event_borrow_common_context_field(out), event);
	for (uint32_t i = 0; i < count; i++) {
		const uint32_t value = event_value(event, fields[i].place);

		if (fields[i].format == FORMAT_ERRNO)
			bt_field_integer_signed_set_value(member(payload, i), (int32_t)value);
		else
			bt_field_integer_unsigned_set_value(member(payload, i), value);
	}
	if (event->kernel)
		bt_field_string_set_value(member(payload, count), event->kernel->text);
}
