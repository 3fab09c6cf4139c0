/* SPDX-License-Identifier: BSD-3-Clause */
/* A libbabeltrace2 graph of two components: our events as one stream, into its sink.ctf.fs. */
#include <errno.h>
#include <string.h>
#include <unistd.h>

#include "commands.h"
#include "common/message.h"
#include "ctf_classes.h"
#include "map.h"

enum {
	/* The sink maps a packet anew for each 32 KiB that it grows by. Its own are of 4 MiB. */
	PACKET_EVENTS = 1024,
};

enum phase {
	PHASE_BEGIN,
	PHASE_EVENTS,
	PHASE_DONE,
};

struct ctf_source {
	struct merge merge;
	struct run run;
	enum phase phase;
	int64_t origin_ns;
	bt_stream *stream;
	bt_packet *packet; /* NULL between two */
	uint32_t packet_events;
	uint64_t ticks;		  /* of the latest message */
	struct map event_classes; /* by type */
};

static bt_component_class_initialize_method_status
initialize(bt_self_component_source *self, bt_self_component_source_configuration *configuration,
	   const bt_value *parameters, void *data)
{
	struct ctf_source *source = data;
	bt_self_component *component = bt_self_component_source_as_self_component(self);
	bt_trace_class *trace_class = created(bt_trace_class_create(component));
	bt_clock_class *clock_class = created(bt_clock_class_create(component));
	bt_stream_class *stream_class;
	bt_trace *trace;

	(void)configuration;
	(void)parameters;
	/* Its ticks are nanoseconds, and unsigned. */
	bt_clock_class_set_offset(clock_class, source->origin_ns / NS_PER_S, 0);
	stream_class = ctf_stream_class(trace_class, clock_class);
	trace = created(bt_trace_create(trace_class));
	source->stream = created(bt_stream_create(stream_class, trace));
	bt_trace_put_ref(trace);
	bt_stream_class_put_ref(stream_class);
	bt_clock_class_put_ref(clock_class);
	bt_trace_class_put_ref(trace_class);
	bt_self_component_set_data(component, source);
	return bt_self_component_source_add_output_port(self, "out", NULL, NULL)
		       ? BT_COMPONENT_CLASS_INITIALIZE_METHOD_STATUS_ERROR
		       : BT_COMPONENT_CLASS_INITIALIZE_METHOD_STATUS_OK;
}

static uint64_t ticks_of(const struct ctf_source *source, const struct event *event)
{
	return (uint64_t)(event->ns - source->origin_ns);
}

static bt_message *begin_packet(bt_self_message_iterator *iterator, struct ctf_source *source)
{
	source->packet = created(bt_packet_create(source->stream));
	source->packet_events = 0;
	return created(bt_message_packet_beginning_create_with_default_clock_snapshot(
		iterator, source->packet, ticks_of(source, source->run.begin)));
}

static bt_message *end_packet(bt_self_message_iterator *iterator, struct ctf_source *source)
{
	bt_message *message = created(bt_message_packet_end_create_with_default_clock_snapshot(
		iterator, source->packet, source->ticks));

	BT_PACKET_PUT_REF_AND_RESET(source->packet);
	return message;
}

static bt_message *event_message(bt_self_message_iterator *iterator, struct ctf_source *source,
				 const struct event *event)
{
	bt_event_class *class = map_get(&source->event_classes, (uintptr_t)event->type);
	bt_message *message;

	if (!class) {
		class = ctf_event_class(bt_stream_borrow_class(source->stream), event);
		map_set(&source->event_classes, (uintptr_t)event->type, class);
	}
	source->packet_events++;
	source->ticks = ticks_of(source, event);
	message = created(bt_message_event_create_with_packet_and_default_clock_snapshot(
		iterator, class, source->packet, source->ticks));
	ctf_fill_event(bt_message_event_borrow_event(message), event);
	return message;
}

static bt_message *next_message(bt_self_message_iterator *iterator, struct ctf_source *source)
{
	const bool more =
		source->run.begin != source->run.end || merge_next(&source->merge, &source->run);

	if (source->phase == PHASE_BEGIN) {
		source->phase = PHASE_EVENTS;
		return created(bt_message_stream_beginning_create(iterator, source->stream));
	}
	if (source->packet && (!more || source->packet_events == PACKET_EVENTS))
		return end_packet(iterator, source);
	if (more)
		return source->packet ? event_message(iterator, source, source->run.begin++)
				      : begin_packet(iterator, source);
	source->phase = PHASE_DONE;
	return created(bt_message_stream_end_create(iterator, source->stream));
}

static bt_message_iterator_class_next_method_status next(bt_self_message_iterator *iterator,
							 bt_message_array_const messages,
							 uint64_t capacity, uint64_t *count)
{
	struct ctf_source *source =
		bt_self_component_get_data(bt_self_message_iterator_borrow_component(iterator));

	for (*count = 0; *count < capacity && source->phase != PHASE_DONE;)
		messages[(*count)++] = next_message(iterator, source);
	return *count ? BT_MESSAGE_ITERATOR_CLASS_NEXT_METHOD_STATUS_OK
		      : BT_MESSAGE_ITERATOR_CLASS_NEXT_METHOD_STATUS_END;
}

static bool run_graph(struct ctf_source *source, const bt_component_class_sink *sink_class,
		      const char *directory)
{
	bt_message_iterator_class *iterator_class = created(bt_message_iterator_class_create(next));
	bt_component_class_source *class =
		created(bt_component_class_source_create("rpcrdma", iterator_class));
	bt_value *parameters = created(bt_value_map_create());
	bt_graph *graph = created(bt_graph_create(0));
	const bt_component_source *from;
	const bt_component_sink *to;
	bool failed;

	bt_component_class_source_set_initialize_method(class, initialize);
	failed = bt_value_map_insert_string_entry(parameters, "path", directory) ||
		 bt_value_map_insert_bool_entry(parameters, "assume-single-trace", true) ||
		 bt_value_map_insert_bool_entry(parameters, "quiet", true) ||
		 bt_graph_add_source_component_with_initialize_method_data(
			 graph, class, "rpcrdma", NULL, source, BT_LOGGING_LEVEL_NONE, &from) ||
		 bt_graph_add_sink_component(graph, sink_class, "ctf", parameters,
					     BT_LOGGING_LEVEL_ERROR, &to) ||
		 bt_graph_connect_ports(
			 graph, bt_component_source_borrow_output_port_by_index_const(from, 0),
			 bt_component_sink_borrow_input_port_by_index_const(to, 0), NULL) ||
		 bt_graph_run(graph);
	bt_current_thread_clear_error();
	bt_graph_put_ref(graph);
	bt_value_put_ref(parameters);
	bt_component_class_source_put_ref(class);
	bt_message_iterator_class_put_ref(iterator_class);
	return !failed;
}

static void put_event_class(void *class)
{
	bt_event_class_put_ref(class);
}

bool export_ctf(struct trace_input *input, struct window window, const char *directory)
{
	struct ctf_source source = {0};
	const bt_plugin *plugin = NULL;
	bool written;

	/* The sink wants to make the directory itself. */
	if ((mkdir(directory, S_IRWXU) && errno != EEXIST) || rmdir(directory))
		return complain(false,
				"%s: %s: CTF needs a new or empty directory in an existing one",
				directory, strerror(errno));
	if (bt_plugin_find("ctf", true, true, true, true, false, &plugin))
		return complain(false, "libbabeltrace2's ctf plugin is missing: install "
				       "babeltrace2's plugins, or set BABELTRACE_PLUGIN_PATH");
	map_init(&source.event_classes);
	merge_open(&source.merge, input, NULL, window);
	if (merge_next(&source.merge, &source.run) && source.run.begin->ns < 0)
		source.origin_ns = (source.run.begin->ns / NS_PER_S - 1) * NS_PER_S;
	written = run_graph(&source,
			    bt_plugin_borrow_sink_component_class_by_name_const(plugin, "fs"),
			    directory);
	merge_close(&source.merge);
	map_clear(&source.event_classes, put_event_class);
	bt_packet_put_ref(source.packet);
	bt_stream_put_ref(source.stream);
	bt_plugin_put_ref(plugin);
	return written || complain(false, "%s: libbabeltrace2 could not write it", directory);
}
