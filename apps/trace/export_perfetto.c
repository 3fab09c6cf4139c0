/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * Chrome's trace event JSON, which Perfetto reads. Slices on one track must nest, so each source's
 * calls are spread over as many tracks as were open at once.
 */
#include <inttypes.h>

#include "commands.h"
#include "print.h"
#include "text.h"
#include "tracker.h"

enum {
	OBJECT_MAX = PRINT_MAX + 1024, /* bytes */
};

struct track {
	int64_t free_ns;
	uint32_t id;
};

struct exporter {
	FILE *out;
	struct printer printer;
	GTree *(*tracks)[SIDE_COUNT]; /* by source: struct track as the key */
	uint32_t track_count;
	int64_t origin_ns;
	bool started;
	struct call named; /* the last whose procedure was looked up */
	char *name;
	char object[OBJECT_MAX];
};

/*
 * Perfetto multiplies by 1000 as a double, and some versions then round down. A tenth of a
 * nanosecond more keeps the result exact, so that a stage still ends within its call.
 */
static char *put_microseconds(char *out, int64_t ns)
{
	const uint32_t fraction = (uint32_t)(ABS(ns) % NS_PER_US);

	*out = '-';
	out = put_decimal64(out + (ns < 0), (uint64_t)ABS(ns) / NS_PER_US);
	return fraction ? put_literal(put_digits(put_literal(out, "."), fraction, 3), "1") : out;
}

/* Sources stand in for processes, since pids may repeat across hosts. Also their first track. */
static uint32_t process_of(const struct source *source)
{
	return source->index + 1;
}

/* Returns where the object's other members go. */
static char *begin_object(struct exporter *exporter, char phase, const char *name,
			  const struct source *source, uint32_t track)
{
	char *out = exporter->started ? put_literal(exporter->object, ",") : exporter->object;

	exporter->started = true;
	out = put_literal(out, "\n{\"ph\":\"");
	*out++ = phase;
	out = put_quoted(put_literal(out, "\",\"name\":"), name);
	out = put_decimal(put_literal(out, ",\"pid\":"), process_of(source));
	return put_decimal(put_literal(out, ",\"tid\":"), track);
}

static void end_object(struct exporter *exporter, char *end)
{
	*end++ = '}';
	fwrite_unlocked(exporter->object, 1, (size_t)(end - exporter->object), exporter->out);
}

static char *put_time(const struct exporter *exporter, char *out, int64_t ns)
{
	return put_microseconds(put_literal(out, ",\"ts\":"), ns - exporter->origin_ns);
}

static void emit_name(struct exporter *exporter, const char *kind, const struct source *source,
		      uint32_t track, const char *name)
{
	char *out = begin_object(exporter, 'M', kind, source, track);

	out = put_quoted(put_literal(out, ",\"args\":{\"name\":"), name);
	end_object(exporter, put_literal(out, "}"));
}

/* The one that falls free last comes first. */
static int compare_tracks(const void *left, const void *right, void *context)
{
	const struct track *one = left;
	const struct track *other = right;

	(void)context;
	if (one->free_ns != other->free_ns)
		return one->free_ns > other->free_ns ? -1 : 1;
	return (one->id > other->id) - (one->id < other->id);
}

/* Takes the track that fell free last, which leaves earlier ones for calls that began earlier. */
static uint32_t choose_track(struct exporter *exporter, const struct call *call, int64_t end_ns)
{
	GTree *tracks = exporter->tracks[call->source->index][call->side];
	GTreeNode *available =
		g_tree_lower_bound(tracks, &(struct track){.free_ns = call->begin_ns});
	struct track *track;

	if (available) {
		track = g_tree_node_key(available);
		g_tree_steal(tracks, track);
	} else {
		track = g_new(struct track, 1);
		track->id = ++exporter->track_count;
		emit_name(exporter, "thread_name", call->source, track->id, side_names[call->side]);
	}
	track->free_ns = end_ns + 1;
	g_tree_insert(tracks, track, NULL);
	return track->id;
}

static char *begin_slice(struct exporter *exporter, const struct call *call, uint32_t track,
			 const char *name, int64_t begin_ns, int64_t ns)
{
	char *out = begin_object(exporter, 'X', name, call->source, track);

	out = put_quoted(put_literal(out, ",\"cat\":"), side_names[call->side]);
	return put_microseconds(put_literal(put_time(exporter, out, begin_ns), ",\"dur\":"), ns);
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
			end_object(exporter, begin_slice(exporter, call, track, stage_names[stage],
							 at_ns, (int64_t)ns));
		at_ns += (int64_t)ns;
	}
}

static const char *name_of(struct exporter *exporter, const struct call *call)
{
	const struct call *last = &exporter->named;

	if (!exporter->name || call->named != last->named || call->procedure != last->procedure ||
	    call->source->state != last->source->state) {
		g_free(exporter->name);
		exporter->name = procedure_name(call);
		exporter->named = *call;
	}
	return exporter->name;
}

/* Both ends' spans have one id, which draws an arrow from the client's to the server's. */
static char *put_flow(char *out, const struct call *call)
{
	out = put_literal(put_hex(put_literal(out, ",\"bind_id\":\""), (uint32_t)call->link), "\"");
	return call->side == SIDE_CLIENT ? put_literal(out, ",\"flow_out\":true")
					 : put_literal(out, ",\"flow_in\":true");
}

static void emit_call(struct exporter *exporter, const struct call *call, int64_t end_ns, bool open)
{
	const uint32_t track = choose_track(exporter, call, end_ns);
	char *out = begin_slice(exporter, call, track, name_of(exporter, call), call->begin_ns,
				end_ns - call->begin_ns);

	out = put_hex(put_literal(out, ",\"args\":{\"xid\":\""), call->xid);
	out = put_decimal(put_literal(out, "\",\"conn\":"), call->conn);
	out = put_signed(put_literal(out, ",\"status\":"), call->status);
	if (open)
		out = put_quoted(put_literal(out, ",\"open_in\":"), stage_names[call->stage]);
	out = put_literal(out, "}");
	end_object(exporter, call->link ? put_flow(out, call) : out);
	emit_stages(exporter, call, track);
}

static void emit_ended(void *context, const struct call *call)
{
	emit_call(context, call, call->stage_ns, false);
}

/* Connections, errors and the host's events: what belongs to no stage. */
static void emit_mark(struct exporter *exporter, const struct event *event)
{
	char *out = begin_object(exporter, 'i', event->type->name, event->source,
				 process_of(event->source));

	out = put_literal(put_time(exporter, out, event->ns), ",\"s\":\"t\",\"args\":");
	end_object(exporter, print_event(&exporter->printer, out, event));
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

		emit_name(&exporter, "process_name", source, process_of(source), name);
		emit_name(&exporter, "thread_name", source, process_of(source), "events");
		g_free(name);
		for (int side = 0; side < SIDE_COUNT; side++)
			exporter.tracks[i][side] =
				g_tree_new_full(compare_tracks, NULL, g_free, NULL);
	}
	emit_events(&exporter, input, window);
	fprintf(out, "\n],\"otherData\":{\"origin_ns\":\"%" PRId64 "\"}}\n", exporter.origin_ns);
	for (guint i = 0; i < sources; i++)
		for (int side = 0; side < SIDE_COUNT; side++)
			g_tree_unref(exporter.tracks[i][side]);
	g_free(exporter.tracks);
	g_free(exporter.name);
	printer_clear(&exporter.printer);
}
