/* SPDX-License-Identifier: BSD-3-Clause */
/* Prints the report for a reader. It has nothing that --json lacks. */
#include <string.h>

#include "print.h"
#include "stats.h"

enum {
	BAR_WIDTH = 24,
};

struct duration_text {
	char text[24];
};

static json_int_t integer(const json_t *object, const char *key)
{
	return json_integer_value(json_object_get(object, key));
}

static const char *string(const json_t *object, const char *key)
{
	return json_string_value(json_object_get(object, key));
}

static struct duration_text format_ns(double ns)
{
	static const char *const units[] = {"ns", "us", "ms", "s"};
	struct duration_text result;
	size_t unit = 0;

	for (; ns >= 999.5 && unit + 1 < G_N_ELEMENTS(units); unit++)
		ns /= 1000;
	g_snprintf(result.text, sizeof(result.text), ns < 999.5 ? "%.3g %s" : "%.0f %s", ns,
		   units[unit]);
	return result;
}

static struct duration_text duration(const json_t *object, const char *key)
{
	return format_ns(json_number_value(json_object_get(object, key)));
}

static void print_source(FILE *out, const json_t *source)
{
	const json_int_t events = integer(source, "events");

	fprintf(out, "  %s (%s): %lld events, %lld overwritten", string(source, "writer"),
		string(source, "state"), events, integer(source, "overwritten"));
	if (integer(source, "damaged"))
		fprintf(out, ", %lld damaged", integer(source, "damaged"));
	fputc('\n', out);
	if (events)
		fprintf(out, "    %s to %s; clock step %s, %.1f events to a timestamp\n",
			string(source, "first"), string(source, "last"),
			duration(source, "resolution_ns").text,
			(double)events / (double)integer(source, "timestamps"));
	if (json_is_true(json_object_get(source, "events_off")))
		fputs("    some events are switched off, so what is open may not be known\n", out);
}

static void print_sources(FILE *out, const json_t *report)
{
	const json_t *passes = json_object_get(report, "slow_passes");
	const json_t *item;
	size_t i;

	fputs("Sources\n", out);
	json_array_foreach(json_object_get(report, "sources"), i, item)
		print_source(out, item);
	json_array_foreach(json_object_get(report, "clocks"), i, item)
		fprintf(out, "  %s\n", string(item, "summary"));
	if (integer(passes, "count"))
		fprintf(out,
			"  %lld slow poll passes shared one timestamp; the longest took %s, in %s, "
			"until %s\n",
			integer(passes, "count"), duration(passes, "max_ns").text,
			string(passes, "writer"), string(passes, "end"));
}

static void print_percentiles(FILE *out, const char *name, const json_t *latency)
{
	static const char *const columns[] = {"p50", "p90", "p99", "p999", "max"};

	fprintf(out, "  %-11s%10lld", name, integer(latency, "count"));
	for (size_t i = 0; i < G_N_ELEMENTS(columns); i++)
		fprintf(out, "%10s", duration(latency, columns[i]).text);
	fputc('\n', out);
}

static void print_columns(FILE *out)
{
	fprintf(out, "  %-11s%10s%10s%10s%10s%10s%10s\n", "", "count", "p50", "p90", "p99", "p99.9",
		"max");
}

static json_int_t count_from(const json_t *latency, json_int_t from_ns)
{
	const json_t *row;
	size_t i;

	json_array_foreach(json_object_get(latency, "histogram"), i, row)
		if (integer(row, "from_ns") == from_ns)
			return integer(row, "count");
	return 0;
}

/* A column for each stage, and a bar for the whole call. Rows with nothing in them are left out. */
static void print_histogram(FILE *out, const json_t *total, json_t *stages)
{
	const json_int_t calls = integer(total, "count");
	const json_t *stage;
	const char *name;

	fprintf(out, "  %-11s%10s", "from", "total");
	json_object_foreach(stages, name, stage)
		fprintf(out, " %9s", name);
	fputc('\n', out);
	for (uint64_t from = 0; from <= (uint64_t)integer(total, "max");
	     from = MAX(2 * from, 1 << HISTOGRAM_BITS)) {
		const json_int_t count = count_from(total, (json_int_t)from);
		json_int_t any = count;

		json_object_foreach(stages, name, stage)
			any |= count_from(stage, (json_int_t)from);
		if (!any)
			continue;
		fprintf(out, "  %-11s%10lld", format_ns((double)from).text, count);
		json_object_foreach(stages, name, stage)
			fprintf(out, "%10lld", count_from(stage, (json_int_t)from));
		fprintf(out, "%.*s\n", count ? 2 + (int)(count * (BAR_WIDTH - 1) / calls) : 0,
			" ########################");
	}
}

static void print_procedure(FILE *out, const json_t *group)
{
	const json_t *total = json_object_get(group, "latency_ns");
	json_t *stages = json_object_get(group, "stages_ns");
	const json_t *stage;
	const char *name;

	fprintf(out, "\n%s%s, %s: %lld calls, %lld failed",
		json_is_true(json_object_get(group, "linux")) ? "Linux " : "",
		string(group, "side"), string(group, "procedure"), integer(group, "calls"),
		integer(group, "failed"));
	if (integer(group, "dropped"))
		fprintf(out, ", %lld dropped unanswered", integer(group, "dropped"));
	fputc('\n', out);
	if (!integer(total, "count"))
		return;
	print_columns(out);
	print_percentiles(out, "total", total);
	json_object_foreach(stages, name, stage)
		print_percentiles(out, name, stage);
	print_histogram(out, total, stages);
}

static void print_counts(FILE *out, const char *prefix, json_t *counts)
{
	const json_t *count;
	const char *name;

	json_object_foreach(counts, name, count)
		fprintf(out, "  %s%s: %lld\n", prefix, name, json_integer_value(count));
}

static void print_stalls(FILE *out, const json_t *stalls)
{
	size_t kinds = 0;

	fputs("\nStalls\n", out);
	for (int side = 0; side < SIDE_COUNT; side++) {
		json_t *causes = json_object_get(stalls, side_names[side]);
		const json_t *stall;
		const char *cause;

		kinds += json_object_size(causes);
		json_object_foreach(causes, cause, stall)
			fprintf(out, "  %s, for %s: %lld, %s in all, the longest %s\n",
				side_names[side], cause, integer(stall, "count"),
				duration(stall, "total_ns").text, duration(stall, "max_ns").text);
	}
	if (!kinds)
		fputs("  none\n", out);
}

static void print_errors(FILE *out, const json_t *report)
{
	json_t *errors = json_object_get(report, "errors");
	json_t *client = json_object_get(json_object_get(report, "failed_calls"), "client");
	json_t *server = json_object_get(json_object_get(report, "failed_calls"), "server");

	fputs("\nErrors\n", out);
	print_counts(out, "", errors);
	print_counts(out, "client calls ending in ", client);
	print_counts(out, "server calls ending in ", server);
	if (!json_object_size(errors) && !json_object_size(client) && !json_object_size(server))
		fputs("  none\n", out);
}

static void print_work(FILE *out, const json_t *work)
{
	const json_t *latency = json_object_get(work, "latency_ns");
	const json_t *entry;
	size_t i;

	fprintf(out,
		"\nWork requests: %lld posts, %lld doorbells, %lld completions, %lld still open\n",
		integer(work, "posts"), integer(work, "doorbells"), integer(work, "completions"),
		integer(work, "open"));
	if (integer(latency, "count")) {
		print_columns(out);
		print_percentiles(out, "signalled", latency);
	}
	json_array_foreach(json_object_get(work, "open_list"), i, entry) {
		const bool ours = json_object_get(entry, "conn");

		fprintf(out, "  %s of %s %s=%lld cid=%lld xid=0x%08llx has awaited its %s for %s\n",
			string(entry, "event"), string(entry, "writer"), ours ? "conn" : "cq.id",
			integer(entry, ours ? "conn" : "cq_id"), integer(entry, "cid"),
			(unsigned long long)integer(entry, "xid"), string(entry, "awaits"),
			duration(entry, "age_ns").text);
	}
}

static void print_timeline(FILE *out, const json_t *call)
{
	const json_t *timeline = json_object_get(call, "timeline");
	const json_t *line;
	size_t i;

	json_array_foreach(timeline, i, line) {
		if (i == json_array_size(timeline) / 2 && integer(call, "omitted_events"))
			fprintf(out, "      ... %lld more\n", integer(call, "omitted_events"));
		fprintf(out, "      %s\n", json_string_value(line));
	}
}

static void print_call(FILE *out, const json_t *call, bool open)
{
	const int32_t status = (int32_t)integer(call, "status");
	json_t *stages = json_object_get(call, "stages_ns");
	const json_t *ns;
	const char *stage;

	fprintf(out, "  xid=0x%08llx %s, %s, %s: %s %s, %s stage %s",
		(unsigned long long)integer(call, "xid"), string(call, "side"),
		string(call, "procedure"), string(call, "writer"),
		open ? "open for at least" : "took", duration(call, "duration_ns").text,
		open ? "now in" : "longest in", string(call, "stage"));
	if (string(call, "cause"))
		fprintf(out, " for %s", string(call, "cause"));
	if (status)
		fprintf(out, ", ending in %s", status_name(status));
	fputc('\n', out);
	if (json_object_size(stages) > !open) {
		fputs("   ", out);
		json_object_foreach(stages, stage, ns)
			fprintf(out, " %s=%s", stage, format_ns(json_number_value(ns)).text);
		fputc('\n', out);
	}
	print_timeline(out, call);
}

static void print_calls(FILE *out, const json_t *report)
{
	const json_t *open = json_object_get(report, "open_calls");
	const json_t *slowest = json_object_get(report, "slowest");
	const json_t *call;
	size_t i;

	if (json_array_size(slowest))
		fputs("\nSlowest calls\n", out);
	json_array_foreach(slowest, i, call)
		print_call(out, call, false);
	fprintf(out, "\nCalls still open at the end: %lld\n", integer(open, "count"));
	print_counts(out, "in stage ", json_object_get(open, "by_stage"));
	if (integer(open, "end_unknown"))
		fprintf(out,
			"  %lld more have no end here, but it may be among the missing events\n",
			integer(open, "end_unknown"));
	json_array_foreach(json_object_get(open, "oldest"), i, call)
		print_call(out, call, true);
}

void report_print(const json_t *report, FILE *out)
{
	const json_t *calls = json_object_get(report, "calls");
	const json_t *group;
	size_t i;

	print_sources(out, report);
	fprintf(out,
		"\nCalls: %lld ended at a client, %lld at a server, %lld seen at both; %lld more "
		"began before the trace\n",
		integer(calls, "client"), integer(calls, "server"), integer(calls, "joined"),
		integer(calls, "begun_earlier"));
	json_array_foreach(json_object_get(report, "procedures"), i, group)
		print_procedure(out, group);
	print_stalls(out, json_object_get(report, "stalls"));
	print_errors(out, report);
	print_work(out, json_object_get(report, "work_requests"));
	print_calls(out, report);
}
