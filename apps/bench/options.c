/* SPDX-License-Identifier: BSD-3-Clause */
/* The options that every workload takes, and the points that they ask for. */
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "load.h"

enum {
	LIST_MAX = 4096,
	MAX_SIZE = 1 << 30,
	MAX_DEPTH = 65536,
	DEFAULT_TIME_US = 3000000,
	DEFAULT_WARMUP_US = 300000,
};

#define UNSET UINT64_MAX
#define WEEK_US (7 * 24 * 3600000000ULL)

struct list {
	uint32_t count;
	uint32_t values[LIST_MAX];
};

struct options {
	struct load load;
	struct point point; /* all but its size and depth */
	struct list sizes;
	struct list depths;
};

/* FIRST, FIRST-LAST, FIRST-LAST:STEP or FIRST-LAST:xFACTOR. */
struct range {
	uint64_t first;
	uint64_t last;
	uint64_t step;
	uint64_t factor;
};

static bool take_char(const char **text, char wanted)
{
	if (**text != wanted)
		return false;
	++*text;
	return true;
}

static bool take_range(const char **text, enum setting_type type, struct range *range)
{
	*range = (struct range){.step = 1, .factor = 1};
	if (!take_quantity(text, type, &range->first))
		return false;
	range->last = range->first;
	if (!take_char(text, '-'))
		return true;
	if (!take_quantity(text, type, &range->last))
		return false;
	if (!take_char(text, ':'))
		return true;
	if (!take_char(text, 'x'))
		return take_quantity(text, type, &range->step);
	range->step = 0;
	return take_quantity(text, SETTING_NUMBER, &range->factor) && range->factor > 0;
}

/* A range that never advances ends by filling the list. */
static bool parse_list(const char *text, enum setting_type type, uint32_t min, uint32_t max,
		       struct list *list)
{
	list->count = 0;
	do {
		struct range range;

		if (!take_range(&text, type, &range) || range.first < min ||
		    range.first > range.last ||
		    MAX(range.last, MAX(range.step, range.factor)) > max)
			return false;
		for (uint64_t at = range.first; at <= range.last;
		     at = at * range.factor + range.step) {
			if (list->count == LIST_MAX)
				return false;
			list->values[list->count++] = (uint32_t)at;
		}
	} while (take_char(&text, ','));
	return *text == '\0';
}

static bool parse_sizes(const char *text, void *field)
{
	return parse_list(text, SETTING_SIZE, 0, MAX_SIZE, field);
}

static bool parse_depths(const char *text, void *field)
{
	return parse_list(text, SETTING_NUMBER, 1, MAX_DEPTH, field);
}

#define OPTION(member) FIELD(struct options, member)

/* The first gets its choices from the workload. */
static const struct setting common_settings[] = {
	{"op", "NAME", "what each call does", SETTING_CHOICE, OPTION(point.op)},
	{"size", "LIST", "payload bytes: 4k (default), 0,1,1m, 3900-4200, 0-64k:4k or 1-16m:x2",
	 SETTING_CUSTOM, OPTION(sizes), .parse = parse_sizes,
	 .allowed = "up to 4096 sizes from 0 to 1g, such as 4k or 0,1,3900-4200,0-64k:4k,1-16m:x2"},
	{"depth", "LIST", "calls in flight on each connection (64)", SETTING_CUSTOM, OPTION(depths),
	 .parse = parse_depths,
	 .allowed = "up to 4096 numbers from 1 to 65536, such as 64 or 1,8-12,16-128:x2"},
	{"connections", "N", "spread over the cores (one each)", SETTING_NUMBER,
	 OPTION(load.connections), .min = 1, .max = 100000},
	{"time", "TIME", "how long to measure each size and depth (3s)", SETTING_TIME,
	 OPTION(load.time_us), .min = 1000, .max = WEEK_US},
	{"count", "N", "or how many calls to measure", SETTING_NUMBER, OPTION(load.count), .min = 1,
	 .max = 1000000000000},
	{"warmup", "TIME", "before each measurement (a tenth of --time, up to 300ms)", SETTING_TIME,
	 OPTION(load.warmup_us), .max = WEEK_US},
	{"rate", "N", "calls a second, each timed from when it was due", SETTING_NUMBER,
	 OPTION(load.rate), .min = 1, .max = 1000000000},
	{"timeout", "TIME", "deadline of each call (30s)", SETTING_TIME, OPTION(load.timeout_us),
	 .min = 1000, .max = WEEK_US, .step = 1000},
	{"memory", "SIZE", "for payload buffers; the depth is lowered to fit (256m)", SETTING_SIZE,
	 OPTION(load.memory), .min = 1, .max = 64ULL << 30},
	{"verify", NULL, "vary the content, and check every byte where it arrives", SETTING_SWITCH,
	 OPTION(point.verify)},
	{"touch", NULL, "have the receiver read every byte", SETTING_SWITCH, OPTION(point.touch)},
	{"json", NULL, "print one JSON object instead of a table", SETTING_SWITCH,
	 OPTION(load.json)},
	{0},
};

/* Every size at the first depth, then at the next. The caller frees them. */
static struct point *plan_points(struct options *options)
{
	struct point *points;
	size_t count = 0;

	if (options->load.workload->sizeless_ops >> options->point.op & 1)
		options->sizes = (struct list){1, {0}};
	points = must_have(
		calloc((size_t)options->sizes.count * options->depths.count, sizeof(*points)));
	for (uint32_t depth = 0; depth < options->depths.count; depth++) {
		for (uint32_t size = 0; size < options->sizes.count; size++, count++) {
			points[count] = options->point;
			points[count].size = options->sizes.values[size];
			points[count].depth = options->depths.values[depth];
		}
	}
	options->load.points = points;
	options->load.point_count = count;
	return points;
}

int workload_main(const struct workload *workload, int argc, char **argv)
{
	struct setting settings[sizeof(common_settings) / sizeof(common_settings[0])];
	struct options options = {
		.load = {.workload = workload, .warmup_us = UNSET},
		.sizes = {1, {4096}},
		.depths = {1, {64}},
	};
	struct load *load = &options.load;
	struct app app = {.options.engine.inline_size = workload->inline_size};
	struct command command = {
		.usage = workload->usage,
		.operand_name = "URL",
		.groups = {{.section = "bench", .settings = settings, .values = &options},
			   app_settings(&app.options),
			   workload->options},
	};
	struct point *points;
	int status;

	memcpy(settings, common_settings, sizeof(settings));
	settings[0].choices = workload->ops;
	command_parse(&command, argc, argv);

	load->url = command.operand;
	if (load->time_us == 0 && load->count == 0)
		load->time_us = DEFAULT_TIME_US;
	if (load->warmup_us == UNSET)
		load->warmup_us = MIN(load->time_us / 10, DEFAULT_WARMUP_US);
	points = plan_points(&options);
	status = load_run(&app, load);
	free(points);
	command_free(&command);
	return status;
}
