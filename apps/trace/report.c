/* SPDX-License-Identifier: BSD-3-Clause */
/* Turns the findings into the JSON object that docs/tracing.md describes. */
#include <string.h>

#include "align.h"
#include "print.h"
#include "stats.h"

enum {
	BUCKETS_PER_DOUBLING = 1 << HISTOGRAM_BITS,
};

struct builder {
	const struct findings *findings;
	struct printer printer;
};

static json_int_t number(uint64_t value)
{
	return (json_int_t)MIN(value, INT64_MAX);
}

static json_t *take_string(char *text)
{
	json_t *string = json_string(text);

	g_free(text);
	return string;
}

static json_t *time_text(struct builder *builder, const struct source *source, int64_t ns)
{
	char text[2 * TIME_TEXT_MAX];

	return json_stringn(text, (size_t)(print_time(&builder->printer, text, source, ns) - text));
}

static json_t *writer(const struct source *source)
{
	return take_string(source_name(source));
}

static json_t *describe_source(struct builder *builder, const struct source *source)
{
	static const char *const states[] = {"closed", "live", "not closed", "ftrace"};
	const struct source_totals *totals = &builder->findings->sources[source->index];
	char *path = g_utf8_make_valid(source->path, -1);
	json_t *object = json_pack(
		"{so ss so ss sI sI sI sf sI sb}", "path", take_string(path), "host", source->host,
		"writer", writer(source), "state", states[source->state], "events",
		number(totals->events), "overwritten", number(source->overwritten), "damaged",
		number(source->damaged), "resolution_ns", source->resolution_ns, "timestamps",
		number(totals->timestamps), "events_off", source->calls_off || source->work_off);

	if (totals->events) {
		json_object_set_new(object, "first", time_text(builder, source, totals->first_ns));
		json_object_set_new(object, "last", time_text(builder, source, totals->last_ns));
	}
	return object;
}

static json_t *describe_clocks(const struct trace_input *input)
{
	json_t *clocks = json_array();

	for (guint i = 0; i < input->timebases->len; i++) {
		const struct timebase *timebase = input->timebases->pdata[i];
		char *summary = align_describe(input, timebase);

		if (!summary)
			continue;
		json_array_append_new(
			clocks, json_pack("{ss sI sI sI sf so}", "host", timebase->source->host,
					  "matched_calls", number(timebase->matches), "offset_ns",
					  (json_int_t)timebase->offset_ns, "error_ns",
					  (json_int_t)timebase->error_ns, "drift_ppm",
					  timebase->drift_ppm, "summary", take_string(summary)));
	}
	return clocks;
}

/* Counts by doublings, from the lowest that has any to the highest. */
static json_t *describe_doublings(const struct histogram *histogram)
{
	json_t *rows = json_array();
	uint64_t seen = 0;

	for (unsigned int row = 0; seen < histogram->count; row++) {
		const uint64_t from_ns = histogram_lowest(row * BUCKETS_PER_DOUBLING);
		uint64_t count = 0;

		for (unsigned int i = 0; i < BUCKETS_PER_DOUBLING; i++)
			count += histogram->buckets[row * BUCKETS_PER_DOUBLING + i];
		seen += count;
		if (seen)
			json_array_append_new(rows, json_pack("{sI sI}", "from_ns", number(from_ns),
							      "count", number(count)));
	}
	return rows;
}

static json_t *describe_latency(const struct histogram *histogram)
{
	return json_pack("{sI sI sI sI sI sI so}", "count", number(histogram->count), "p50",
			 number(histogram_quantile(histogram, 500)), "p90",
			 number(histogram_quantile(histogram, 900)), "p99",
			 number(histogram_quantile(histogram, 990)), "p999",
			 number(histogram_quantile(histogram, 999)), "max", number(histogram->max),
			 "histogram", describe_doublings(histogram));
}

static json_t *describe_group(const struct group *group)
{
	json_t *stages = json_object();

	for (int stage = 0; stage < STAGE_COUNT; stage++)
		if (group->stages[stage])
			json_object_set_new(stages, stage_names[stage],
					    describe_latency(group->stages[stage]));
	return json_pack("{ss sb ss sI sI sI so so}", "side", side_names[group->side], "linux",
			 group->kernel, "procedure", group->name, "calls", number(group->calls),
			 "failed", number(group->failed), "dropped", number(group->dropped),
			 "latency_ns", describe_latency(&group->total), "stages_ns", stages);
}

static int compare_groups(const void *left, const void *right)
{
	const struct group *one = *(struct group *const *)left;
	const struct group *other = *(struct group *const *)right;

	if (one->side != other->side)
		return one->side < other->side ? -1 : 1;
	return strverscmp(one->name, other->name);
}

static void add_procedures(json_t *report, const struct findings *findings)
{
	json_t *procedures = json_array();
	uint64_t calls[SIDE_COUNT] = {0};

	g_ptr_array_sort(findings->groups, compare_groups);
	for (guint i = 0; i < findings->groups->len; i++) {
		const struct group *group = findings->groups->pdata[i];

		calls[group->side] += group->calls;
		json_array_append_new(procedures, describe_group(group));
	}
	json_object_set_new(report, "calls",
			    json_pack("{sI sI sI sI}", "client", number(calls[SIDE_CLIENT]),
				      "server", number(calls[SIDE_SERVER]), "joined",
				      number(findings->tracker.links), "begun_earlier",
				      number(findings->tracker.unpaired)));
	json_object_set_new(report, "procedures", procedures);
}

static int compare_tallies(const void *left, const void *right)
{
	return strcmp((*(struct tally *const *)left)->name, (*(struct tally *const *)right)->name);
}

static json_t *describe_tallies(const struct map *tallies, bool timed)
{
	GPtrArray *sorted = map_values(tallies, g_ptr_array_new());
	json_t *object = json_object();

	g_ptr_array_sort(sorted, compare_tallies);
	for (guint i = 0; i < sorted->len; i++) {
		const struct tally *tally = sorted->pdata[i];

		json_object_set_new(object, tally->name,
				    timed ? json_pack("{sI sI sI}", "count", number(tally->count),
						      "total_ns", number(tally->total_ns), "max_ns",
						      number(tally->max_ns))
					  : json_integer(number(tally->count)));
	}
	g_ptr_array_unref(sorted);
	return object;
}

static json_t *describe_sides(const struct map tallies[SIDE_COUNT], bool timed)
{
	return json_pack("{so so}", "client", describe_tallies(&tallies[SIDE_CLIENT], timed),
			 "server", describe_tallies(&tallies[SIDE_SERVER], timed));
}

static json_t *describe_call(struct builder *builder, const struct call *call, enum stage stage,
			     int64_t end_ns)
{
	json_t *stages = json_object();

	for (int i = 0; i < STAGE_COUNT; i++)
		if (call->visited & 1U << i)
			json_object_set_new(stages, stage_names[i],
					    json_integer(number(call->durations[i])));
	return json_pack("{sI ss so so sI so sI ss ss* si so}", "xid", (json_int_t)call->xid,
			 "side", side_names[call->side], "procedure",
			 take_string(procedure_name(call)), "writer", writer(call->source), "conn",
			 (json_int_t)call->conn, "begin",
			 time_text(builder, call->source, call->begin_ns), "duration_ns",
			 (json_int_t)(end_ns - call->begin_ns), "stage", stage_names[stage],
			 "cause", call->cause, "status", call->status, "stages_ns", stages);
}

static json_t *describe_slowest(struct builder *builder)
{
	const GArray *slowest = builder->findings->slowest;
	json_t *calls = json_array();

	for (guint i = 0; i < slowest->len; i++) {
		const struct call *call = &g_array_index(slowest, struct call, i);
		int longest = __builtin_ctz(call->visited);

		for (int stage = longest; stage < STAGE_COUNT; stage++)
			if (call->visited & 1U << stage &&
			    call->durations[stage] > call->durations[longest])
				longest = stage;
		json_array_append_new(
			calls, describe_call(builder, call, (enum stage)longest, call->stage_ns));
	}
	return calls;
}

/* When the source's process was last known to run. Other traces may be of a later run. */
static int64_t end_of_trace(const struct builder *builder, const struct source *source)
{
	const struct findings *findings = builder->findings;
	int64_t end_ns = TIME_MIN;

	if (source->state == SOURCE_LIVE)
		end_ns = MIN(g_get_real_time() * NS_PER_US, findings->options->window.until_ns);
	for (guint i = 0; i < findings->input->sources->len; i++) {
		const struct source *other = input_source(findings->input, i);

		if (other->timebase == source->timebase && other->pid == source->pid &&
		    findings->sources[i].events)
			end_ns = MAX(end_ns, findings->sources[i].last_ns);
	}
	return end_ns;
}

static json_t *describe_open_calls(struct builder *builder)
{
	GPtrArray *open = tracker_open_calls(&builder->findings->tracker);
	json_t *oldest = json_array();
	json_t *stages = json_object();
	json_int_t count = 0;

	for (guint i = 0; i < open->len; i++) {
		const struct call *call = open->pdata[i];
		const char *stage = stage_names[call->stage];

		if (!call_surely_open(call))
			continue;
		json_object_set_new(
			stages, stage,
			json_integer(json_integer_value(json_object_get(stages, stage)) + 1));
		if (count++ < builder->findings->options->top)
			json_array_append_new(oldest,
					      describe_call(builder, call, call->stage,
							    end_of_trace(builder, call->source)));
	}
	stages = json_pack("{sI sI so so}", "count", count, "end_unknown", open->len - count,
			   "by_stage", stages, "oldest", oldest);
	g_ptr_array_unref(open);
	return stages;
}

/* An unsignalled request that reached the device may stay so for ever, and is not open. */
static void add_open_work(struct builder *builder, const struct send_queue *queue, json_t *listed,
			  uint64_t *count)
{
	const struct source *source = queue->source;
	const int64_t whole_ns = MAX(source->whole_since_ns[TRACE_RING_DATA],
				     source->whole_since_ns[TRACE_RING_RARE]);

	for (uint64_t index = queue->head; index < queue->tail; index++) {
		const struct work_request *entry = send_queue_at(queue, index);

		if ((index >= queue->due && index < queue->rung) || entry->ns < whole_ns ||
		    send_queue_shares(queue, index) ||
		    (*count)++ >= builder->findings->options->top)
			continue;
		json_array_append_new(
			listed,
			json_pack("{ss so sI sI sI so sI ss}", "event", entry->type->name, "writer",
				  writer(source), source->state == SOURCE_KERNEL ? "cq_id" : "conn",
				  (json_int_t)queue->id, "cid", (json_int_t)entry->cid, "xid",
				  (json_int_t)entry->xid, "posted",
				  time_text(builder, source, entry->ns), "age_ns",
				  (json_int_t)(end_of_trace(builder, source) - entry->ns), "awaits",
				  index < queue->rung ? "completion" : "doorbell"));
	}
}

static json_t *describe_work(struct builder *builder)
{
	const struct tracker *tracker = &builder->findings->tracker;
	json_t *listed = json_array();
	uint64_t count = 0;

	for (uint32_t i = 0; i < tracker->source_count; i++) {
		size_t at = 0;

		for (struct send_queue *queue;
		     (queue = map_next(&tracker->sources[i].send_queues, &at));)
			add_open_work(builder, queue, listed, &count);
	}
	return json_pack("{sI sI sI so sI so}", "posts", number(tracker->posts), "doorbells",
			 number(tracker->doorbells), "completions", number(tracker->completions),
			 "latency_ns", describe_latency(&builder->findings->completion), "open",
			 number(count), "open_list", listed);
}

static json_t *describe_slow_passes(struct builder *builder)
{
	const struct slow_pass *pass = &builder->findings->slowest_pass;

	if (!builder->findings->slow_passes)
		return json_pack("{si}", "count", 0);
	return json_pack("{sI sI so so}", "count", number(builder->findings->slow_passes), "max_ns",
			 number(pass->duration_ns), "writer", writer(pass->source), "end",
			 time_text(builder, pass->source, pass->end_ns));
}

json_t *report_build(const struct findings *findings)
{
	struct builder builder = {.findings = findings};
	json_t *sources = json_array();
	json_t *listed = json_array();
	json_t *report = json_object();
	json_t *slowest;
	json_t *open;
	uint64_t events = 0;

	printer_init(&builder.printer, findings->input, false);
	for (guint i = 0; i < findings->input->sources->len; i++) {
		json_array_append_new(sources,
				      describe_source(&builder, input_source(findings->input, i)));
		events += findings->sources[i].events;
	}
	json_object_set_new(report, "events", json_integer(number(events)));
	json_object_set_new(report, "sources", sources);
	json_object_set_new(report, "clocks", describe_clocks(findings->input));
	json_object_set_new(report, "slow_passes", describe_slow_passes(&builder));
	add_procedures(report, findings);
	json_object_set_new(report, "stalls", describe_sides(findings->stalls, true));
	json_object_set_new(report, "errors", describe_tallies(&findings->errors, false));
	json_object_set_new(report, "failed_calls", describe_sides(findings->statuses, false));
	json_object_set_new(report, "work_requests", describe_work(&builder));
	json_object_set_new(report, "slowest", slowest = describe_slowest(&builder));
	json_object_set_new(report, "open_calls", open = describe_open_calls(&builder));
	json_array_extend(listed, slowest);
	json_array_extend(listed, json_object_get(open, "oldest"));
	timelines_add(findings, listed);
	json_decref(listed);
	printer_clear(&builder.printer);
	return report;
}
