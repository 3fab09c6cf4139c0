/* SPDX-License-Identifier: BSD-3-Clause */
/* A second pass, which collects the events of the calls that the first found worth listing. */
#include "follower.h"
#include "print.h"
#include "stats.h"

enum {
	/* A long timeline keeps this many events from each of its ends. */
	TIMELINE_HALF = 24,
};

struct timeline {
	struct printer *printer;
	json_t *call;
	json_t *events;
	json_int_t omitted;
};

static void add_event(void *owner, const struct event *event)
{
	struct timeline *timeline = owner;
	char line[PRINT_MAX];
	const size_t length = (size_t)(print_event(timeline->printer, line, event) - line);

	json_array_append_new(timeline->events, timeline->printer->json
							? json_loadb(line, length, 0, NULL)
							: json_stringn(line, length));
	if (json_array_size(timeline->events) <= (size_t)2 * TIMELINE_HALF)
		return;
	json_array_remove(timeline->events, TIMELINE_HALF);
	json_object_set_new(timeline->call, "omitted_events", json_integer(++timeline->omitted));
}

void timelines_add(const struct findings *findings, const json_t *calls)
{
	const size_t count = json_array_size(calls);
	struct timeline *timelines;
	struct follower follower;
	struct printer printer;
	struct merge merge;

	if (!count)
		return;
	timelines = g_new(struct timeline, count);
	printer_init(&printer, findings->input, findings->options->json);
	follower_init(&follower, add_event);
	/* Both ends of a call may be listed. The first then has the timeline. */
	for (size_t i = 0; i < count; i++) {
		json_t *call = json_array_get(calls, i);
		const uint32_t xid = (uint32_t)json_integer_value(json_object_get(call, "xid"));

		if (map_get(&follower.owners, xid))
			continue;
		timelines[i] = (struct timeline){&printer, call, json_array(), 0};
		json_object_set_new(call, "timeline", timelines[i].events);
		follower_add(&follower, xid, &timelines[i]);
	}
	merge_open(&merge, findings->input, NULL, findings->options->window);
	for (struct run run; merge_next(&merge, &run);)
		for (const struct event *event = run.begin; event < run.end; event++)
			follower_feed(&follower, event);
	merge_close(&merge);
	follower_clear(&follower);
	printer_clear(&printer);
	g_free(timelines);
}
