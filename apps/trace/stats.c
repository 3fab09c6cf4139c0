/* SPDX-License-Identifier: BSD-3-Clause */
/* The stats command: one pass that gathers, in memory that does not grow with the trace. */
#include "stats.h"

#include "print.h"

enum {
	/* A peer can call any number of procedures. The rest are counted as one. */
	MAX_GROUPS = 256,
};

static struct tally *tally(struct map *tallies, const char *name)
{
	struct tally *found = map_get(tallies, (uintptr_t)name);

	if (!found) {
		found = g_new0(struct tally, 1);
		found->name = name;
		map_set(tallies, (uintptr_t)name, found);
	}
	found->count++;
	return found;
}

static struct group *add_group(struct findings *findings, const struct call *call, char *name)
{
	struct group *group = g_new0(struct group, 1);

	group->name = name;
	group->side = call->side;
	group->kernel = call->source->state == SOURCE_KERNEL;
	g_ptr_array_add(findings->groups, group);
	return group;
}

static void free_group(void *pointer)
{
	struct group *group = pointer;

	for (int stage = 0; stage < STAGE_COUNT; stage++)
		g_free(group->stages[stage]);
	g_free(group->name);
	g_free(group);
}

static struct group *find_group(struct findings *findings, const struct call *call)
{
	const bool kernel = call->source->state == SOURCE_KERNEL;
	struct map *index = &findings->group_index[call->side][kernel];
	struct group **unnamed = &findings->unnamed[call->side][kernel];
	struct group *group = call->named ? map_get(index, call->procedure) : *unnamed;

	if (G_LIKELY(group))
		return group;
	if (call->named && findings->groups->len < MAX_GROUPS) {
		group = add_group(findings, call, procedure_name(call));
		map_set(index, call->procedure, group);
		return group;
	}
	if (!*unnamed)
		*unnamed = add_group(findings, call, g_strdup("unknown"));
	return *unnamed;
}

static void rank(struct findings *findings, const struct call *call)
{
	GArray *slowest = findings->slowest;
	guint at = slowest->len;

	while (at &&
	       call_duration(&g_array_index(slowest, struct call, at - 1)) < call_duration(call))
		at--;
	g_array_insert_vals(slowest, at, call, 1);
	if (slowest->len <= findings->options->top)
		return;
	findings->slow_threshold_ns =
		call_duration(&g_array_index(slowest, struct call, slowest->len - 1));
	g_array_set_size(slowest, slowest->len - 1);
}

static void count_call(void *context, const struct call *call)
{
	struct findings *findings = context;
	struct group *group = find_group(findings, call);

	group->calls++;
	if (G_UNLIKELY(call->status)) {
		group->failed++;
		tally(&findings->statuses[call->side], status_name(call->status));
	} else if (G_UNLIKELY(!call->answered && call->side == SIDE_SERVER)) {
		group->dropped++;
	}
	if (G_UNLIKELY(call->untimed))
		return;
	histogram_add(&group->total, (uint64_t)call_duration(call));
	for (unsigned int left = call->visited; left; left &= left - 1) {
		const int stage = __builtin_ctz(left);

		if (G_UNLIKELY(!group->stages[stage]))
			group->stages[stage] = g_new0(struct histogram, 1);
		histogram_add(group->stages[stage], call->durations[stage]);
	}
	if (G_UNLIKELY(call_duration(call) > findings->slow_threshold_ns))
		rank(findings, call);
}

static void count_stall(void *context, const struct call *call, uint64_t ns)
{
	struct tally *stall = tally(&((struct findings *)context)->stalls[call->side], call->cause);

	stall->total_ns += ns;
	stall->max_ns = MAX(stall->max_ns, ns);
}

static void count_completion(void *context, uint64_t ns)
{
	histogram_add(&((struct findings *)context)->completion, ns);
}

static void count_trouble(struct findings *findings, const struct event *event)
{
	const uint64_t duration_ns = (uint64_t)event_key(event, KEY_DURATION_US) * NS_PER_US;

	if (event->flags & EVENT_ERROR) {
		tally(&findings->errors, event->type->name);
		return;
	}
	if (!findings->slow_passes++ || duration_ns > findings->slowest_pass.duration_ns)
		findings->slowest_pass = (struct slow_pass){event->source, event->ns, duration_ns};
}

static void count_run(struct findings *findings, struct run run)
{
	struct source_totals *totals = &findings->sources[run.begin->source->index];
	int64_t last_ns = totals->events ? totals->last_ns : INT64_MIN;
	uint64_t timestamps = 0;

	for (const struct event *event = run.begin; event < run.end; event++) {
		timestamps += event->ns != last_ns;
		last_ns = event->ns;
		tracker_feed(&findings->tracker, event);
		if (G_UNLIKELY(event->flags & (EVENT_ERROR | EVENT_SLOW_PASS)))
			count_trouble(findings, event);
	}
	if (!totals->events)
		totals->first_ns = run.begin->ns;
	totals->last_ns = last_ns;
	totals->events += (uint64_t)(run.end - run.begin);
	totals->timestamps += timestamps;
}

static struct findings *findings_new(const struct trace_input *input,
				     const struct stats_options *options)
{
	struct findings *findings = g_new0(struct findings, 1);

	findings->input = input;
	findings->options = options;
	findings->sources = g_new0(struct source_totals, input->sources->len);
	findings->groups = g_ptr_array_new_with_free_func(free_group);
	findings->slowest = g_array_new(false, false, sizeof(struct call));
	findings->slow_threshold_ns = -1;
	for (int side = 0; side < SIDE_COUNT; side++) {
		map_init(&findings->group_index[side][false]);
		map_init(&findings->group_index[side][true]);
		map_init(&findings->stalls[side]);
		map_init(&findings->statuses[side]);
	}
	map_init(&findings->errors);
	tracker_init(&findings->tracker, input,
		     (struct tracker_hooks){count_call, count_stall, count_completion, findings});
	return findings;
}

static void findings_free(struct findings *findings)
{
	tracker_clear(&findings->tracker);
	for (int side = 0; side < SIDE_COUNT; side++) {
		map_clear(&findings->group_index[side][false], NULL);
		map_clear(&findings->group_index[side][true], NULL);
		map_clear(&findings->stalls[side], g_free);
		map_clear(&findings->statuses[side], g_free);
	}
	map_clear(&findings->errors, g_free);
	g_array_unref(findings->slowest);
	g_ptr_array_unref(findings->groups);
	g_free(findings->sources);
	g_free(findings);
}

void stats(struct trace_input *input, const struct stats_options *options, FILE *out)
{
	struct findings *findings = findings_new(input, options);
	struct merge merge;
	json_t *report;

	merge_open(&merge, input, NULL, options->window);
	for (struct run run; merge_next(&merge, &run);)
		count_run(findings, run);
	merge_close(&merge);
	tracker_finish(&findings->tracker);
	report = report_build(findings);
	if (options->json) {
		json_dumpf(report, out, JSON_INDENT(2) | JSON_REAL_PRECISION(6));
		fputc('\n', out);
	} else {
		report_print(report, out);
	}
	json_decref(report);
	findings_free(findings);
}
