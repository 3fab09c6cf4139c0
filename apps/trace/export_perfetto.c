/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * Chrome's trace event JSON, which Perfetto reads. Slices on one track must nest, so each source's
 * calls are spread over as many tracks as were open at once.
 */
#include <inttypes.h>
#include <jansson.h>

#include "commands.h"
#include "print.h"
#include "tracker.h"

struct track {
	int64_t free_ns;
	uint32_t id;
};

struct exporter {
	FILE *out;
	struct printer printer;
	GArray *(*tracks)[SIDE_COUNT]; /* by source: struct track, in order of free_ns */
	uint32_t track_count;
	int64_t origin_ns;
	bool started;
};

static double microseconds(int64_t ns)
{
	return (double)ns / NS_PER_US;
}

/* Sources stand in for processes, since pids may repeat across hosts. It is also their first track.
 */
static json_int_t process_of(const struct source *source)
{
	return (json_int_t)source->index + 1;
}

static void emit(struct exporter *exporter, json_t *object)
{
	fputs(exporter->started ? ",\n" : "\n", exporter->out);
	exporter->started = true;
	json_dumpf(object, exporter->out, JSON_COMPACT | JSON_REAL_PRECISION(15));
	json_decref(object);
}

static void emit_name(struct exporter *exporter, const char *kind, const struct source *source,
		      json_int_t track, json_t *name)
{
	emit(exporter, json_pack("{ss ss sI sI s{so}}", "ph", "M", "name", kind, "pid",
				 process_of(source), "tid", track, "args", "name", name));
}

/* How many of @tracks are free at @ns. */
static guint free_by(const GArray *tracks, int64_t ns)
{
	guint low = 0;

	for (guint high = tracks->len; low < high;) {
		const guint middle = (low + high) / 2;

		if (g_array_index(tracks, struct track, middle).free_ns <= ns)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

/* Takes the track that fell free last, which leaves earlier ones for calls that began earlier. */
static uint32_t choose_track(struct exporter *exporter, const struct call *call, int64_t end_ns)
{
	GArray *tracks = exporter->tracks[call->source->index][call->side];
	const guint available = free_by(tracks, call->begin_ns);
	struct track track = {.free_ns = end_ns + 1};

	if (available) {
		track.id = g_array_index(tracks, struct track, available - 1).id;
		g_array_remove_index(tracks, available - 1);
	} else {
		track.id = ++exporter->track_count;
		emit_name(exporter, "thread_name", call->source, track.id,
			  json_string(side_names[call->side]));
	}
	g_array_insert_val(tracks, free_by(tracks, track.free_ns), track);
	return track.id;
}

static json_t *slice(const struct exporter *exporter, const struct call *call, uint32_t track,
		     const char *name, int64_t begin_ns, int64_t ns)
{
	return json_pack("{ss ss ss sI sI sf sf}", "ph", "X", "name", name, "cat",
			 side_names[call->side], "pid", process_of(call->source), "tid",
			 (json_int_t)track, "ts", microseconds(begin_ns - exporter->origin_ns),
			 "dur", microseconds(ns));
}

static void emit_stages(struct exporter *exporter, const struct call *call, uint32_t track)
{
	int64_t at_ns = call->begin_ns;

	for (int stage = 0; stage < STAGE_COUNT; stage++) {
		uint64_t ns;

		if (!(call->visited & 1U << stage) || stage == STAGE_SERVER)
			continue;
		ns = call->durations[stage];
		if (stage == STAGE_WIRE && call->visited & 1U << STAGE_SERVER)
			ns += call->durations[STAGE_SERVER];
		if (ns)
			emit(exporter,
			     slice(exporter, call, track, stage_names[stage], at_ns, (int64_t)ns));
		at_ns += (int64_t)ns;
	}
}

static void emit_call(struct exporter *exporter, const struct call *call, int64_t end_ns, bool open)
{
	const uint32_t track = choose_track(exporter, call, end_ns);
	char *name = procedure_name(call);
	json_t *span = slice(exporter, call, track, name, call->begin_ns, end_ns - call->begin_ns);

	json_object_set_new(span, "args",
			    json_pack("{so sI si ss*}", "xid", json_sprintf("0x%08x", call->xid),
				      "conn", (json_int_t)call->conn, "status", call->status,
				      "open_in", open ? stage_names[call->stage] : NULL));
	if (call->link) {
		json_object_set_new(span, "bind_id", json_sprintf("0x%" PRIx64, call->link));
		json_object_set_new(span, call->side == SIDE_CLIENT ? "flow_out" : "flow_in",
				    json_true());
	}
	emit(exporter, span);
	emit_stages(exporter, call, track);
	g_free(name);
}

static void emit_ended(void *context, const struct call *call)
{
	emit_call(context, call, call->stage_ns, false);
}

/* Connections, errors and the host's events: what belongs to no stage. */
static void emit_mark(struct exporter *exporter, const struct event *event)
{
	char line[PRINT_MAX];
	const size_t length = (size_t)(print_event(&exporter->printer, line, event) - line);

	emit(exporter,
	     json_pack("{ss ss ss sI sI sf so*}", "ph", "i", "s", "t", "name", event->type->name,
		       "pid", process_of(event->source), "tid", process_of(event->source), "ts",
		       microseconds(event->ns - exporter->origin_ns), "args",
		       json_loadb(line, length, 0, NULL)));
}

static bool is_mark(const struct event *event)
{
	return event->flags & (EVENT_RARE | EVENT_ERROR) ||
	       (!event->kernel && !event->step && !(event->flags & EVENT_CID));
}

static void emit_events(struct exporter *exporter, const struct trace_input *input,
			struct window window)
{
	int64_t end_ns = INT64_MIN;
	struct tracker tracker;
	struct merge merge;
	GPtrArray *open;

	tracker_init(&tracker, input, (struct tracker_hooks){emit_ended, .context = exporter});
	merge_open(&merge, input, NULL, window);
	for (struct run run; !ferror(exporter->out) && merge_next(&merge, &run);) {
		if (end_ns == INT64_MIN)
			exporter->origin_ns = run.begin->ns;
		end_ns = run.end[-1].ns;
		for (const struct event *event = run.begin; event < run.end; event++) {
			tracker_feed(&tracker, event);
			if (is_mark(event))
				emit_mark(exporter, event);
		}
	}
	tracker_finish(&tracker);
	open = tracker_open_calls(&tracker);
	for (guint i = 0; i < open->len; i++)
		if (call_surely_open(open->pdata[i]))
			emit_call(exporter, open->pdata[i], end_ns, true);
	g_ptr_array_unref(open);
	merge_close(&merge);
	tracker_clear(&tracker);
}

void export_perfetto(struct trace_input *input, struct window window, FILE *out)
{
	const guint sources = input->sources->len;
	struct exporter exporter = {out, .tracks = g_malloc_n(sources, sizeof(*exporter.tracks)),
				    .track_count = sources};

	printer_init(&exporter.printer, input, true);
	fputs("{\"displayTimeUnit\":\"ns\",\"traceEvents\":[", out);
	for (guint i = 0; i < sources; i++) {
		const struct source *source = input_source(input, i);
		char *name = source_name(source);

		emit_name(&exporter, "process_name", source, process_of(source), json_string(name));
		emit_name(&exporter, "thread_name", source, process_of(source),
			  json_string("events"));
		g_free(name);
		for (int side = 0; side < SIDE_COUNT; side++)
			exporter.tracks[i][side] = g_array_new(false, false, sizeof(struct track));
	}
	emit_events(&exporter, input, window);
	fprintf(out, "\n],\"otherData\":{\"origin_ns\":\"%" PRId64 "\"}}\n", exporter.origin_ns);
	for (guint i = 0; i < sources; i++)
		for (int side = 0; side < SIDE_COUNT; side++)
			g_array_unref(exporter.tracks[i][side]);
	g_free(exporter.tracks);
	printer_clear(&exporter.printer);
}
