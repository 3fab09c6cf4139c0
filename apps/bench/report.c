/* SPDX-License-Identifier: BSD-3-Clause */
#include "report.h"

#include <inttypes.h>
#include <jansson.h>
#include <stdio.h>
#include <unistd.h>

enum {
	PROGRESS_WIDTH = 72,
};

void result_add(struct result *sum, const struct result *part)
{
	sum->ops += part->ops;
	sum->bytes += part->bytes;
	sum->total_calls += part->total_calls;
	sum->errors += part->errors;
	sum->reconnects += part->reconnects;
#define ADD(name) sum->counters.name += part->counters.name;
	RPCRDMA_COUNTERS(ADD)
#undef ADD
	histogram_merge(&sum->latency, &part->latency);
}

static double seconds(uint64_t ticks)
{
	return (double)ticks / (double)rpcrdma_ticks_per_second();
}

static double per_second(const struct result *result, uint64_t amount)
{
	return result->ticks ? (double)amount / seconds(result->ticks) : 0;
}

static double latency_us(const struct result *result, uint32_t per_mille)
{
	return seconds(histogram_quantile(&result->latency, per_mille)) * 1e6;
}

static json_int_t latency_ns(const struct result *result, uint32_t per_mille)
{
	return (json_int_t)(latency_us(result, per_mille) * 1e3 + 0.5);
}

static void set_count(json_t *object, const char *key, uint64_t value)
{
	json_object_set_new(object, key, json_integer((json_int_t)value));
}

static void describe_result(json_t *object, const struct result *result)
{
	json_t *counters = json_object();

	set_count(object, "ops", result->ops);
	set_count(object, "errors", result->errors);
	json_object_set_new(object, "seconds", json_real(seconds(result->ticks)));
	json_object_set_new(object, "ops_per_s", json_real(per_second(result, result->ops)));
	json_object_set_new(object, "bytes_per_s", json_real(per_second(result, result->bytes)));
	set_count(object, "reconnects", result->reconnects);
	set_count(object, "total_calls", result->total_calls);
	json_object_set_new(object, "latency_ns",
			    json_pack("{sI sI sI sI sI}", "p50", latency_ns(result, 500), "p99",
				      latency_ns(result, 990), "p999", latency_ns(result, 999),
				      "max", latency_ns(result, 1000), "samples",
				      (json_int_t)result->latency.count));
#define SET(name) set_count(counters, #name, result->counters.name);
	RPCRDMA_COUNTERS(SET)
#undef SET
	json_object_set_new(object, "counters", counters);
}

static const char *op_name(const struct report *report, const struct point *point)
{
	return report->load->workload->ops[point->op];
}

static json_t *describe_point(const struct report *report, const struct point *point,
			      const struct result *result)
{
	json_t *object = json_pack("{ss}", "op", op_name(report, point));

	set_count(object, "size", point->size);
	set_count(object, "depth", point->depth);
	describe_result(object, result);
	json_object_set_new(object, "connection_ops",
			    json_pack("{sI sI}", "min", (json_int_t)result->fewest_ops, "max",
				      (json_int_t)result->most_ops));
	return object;
}

static const char *plural(uint64_t count)
{
	return count == 1 ? "" : "s";
}

void report_begin(struct report *report)
{
	const uint32_t connections = report->load->connections;

	if (report->load->json) {
		report->points = must_have(json_array());
		return;
	}
	printf("driver %s, %zu KiB pages, %u connection%s, %u core%s; times are round trips\n\n",
	       report->driver, report->page_size >> 10, connections, plural(connections),
	       report->cores, plural(report->cores));
	printf("%-7s %8s %5s %11s %9s %9s %9s %9s %9s\n", "op", "size", "depth", "calls/s", "MB/s",
	       "p50 us", "p99 us", "p99.9 us", "max us");
	fflush(stdout);
}

/* Leaves the cursor at the start of the line, where any other output can cover it. */
static void show_status(const char *text)
{
	if (isatty(STDERR_FILENO))
		fprintf(stderr, "%-*s\r", PROGRESS_WIDTH, text);
}

void report_progress(const struct report *report, size_t index, const struct point *point,
		     uint64_t calls)
{
	char text[PROGRESS_WIDTH + 1];

	snprintf(text, sizeof(text), "[%zu/%zu] %s %s, depth %u: %" PRIu64 " calls", index + 1,
		 report->load->point_count, op_name(report, point),
		 format_quantity(SETTING_SIZE, point->size).text, point->depth, calls);
	show_status(text);
}

void report_point(struct report *report, const struct point *point, const struct result *result)
{
	show_status("");
	result_add(&report->total, result);
	report->total.ticks += result->ticks;
	if (report->points) {
		json_array_append_new(report->points, describe_point(report, point, result));
		return;
	}
	printf("%-7s %8s %5u %11.0f %9.1f %9.2f %9.2f %9.2f %9.2f%s\n", op_name(report, point),
	       format_quantity(SETTING_SIZE, point->size).text, point->depth,
	       per_second(result, result->ops), per_second(result, result->bytes) / 1e6,
	       latency_us(result, 500), latency_us(result, 990), latency_us(result, 999),
	       latency_us(result, 1000), result->errors ? "  FAILED" : "");
	fflush(stdout);
}

static void print_json(const struct report *report, uint64_t error_events)
{
	json_t *object = must_have(json_pack("{ss}", "driver", report->driver));

	set_count(object, "page_size", report->page_size);
	set_count(object, "connections", report->load->connections);
	set_count(object, "cores", report->cores);
	describe_result(object, &report->total);
	set_count(object, "error_events", error_events);
	json_object_set_new(object, "points", report->points);
	json_dumpf(object, stdout, JSON_REAL_PRECISION(12));
	putchar('\n');
	json_decref(object);
}

int report_end(struct report *report, uint64_t error_events)
{
	const struct result *total = &report->total;

	if (report->points)
		print_json(report, error_events);
	else
		printf("\n%" PRIu64 " call%s%s, %" PRIu64 " error%s, %" PRIu64 " reconnect%s\n",
		       total->ops, plural(total->ops),
		       report->load->points[0].verify ? " verified" : "", total->errors,
		       plural(total->errors), total->reconnects, plural(total->reconnects));
	if (fflush(stdout) || ferror(stdout))
		return complain(EXIT_FAILED, "cannot write the results: %m");
	return EXIT_OK;
}
