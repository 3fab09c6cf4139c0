/* SPDX-License-Identifier: BSD-3-Clause */
/* The show command: filters events and prints them. */
#include <inttypes.h>

#include "commands.h"
#include "common/message.h"
#include "follower.h"
#include "print.h"
#include "ring.h"
#include "trace/globs.h"

enum {
	OUTPUT_BYTES = 64 * 1024,
	FOLLOW_PERIOD_US = 20000,
	ROUNDS_PER_SCAN = 10,
};

struct viewer {
	const struct show_options *options;
	struct printer printer;
	struct follower follower;
	struct map verdicts; /* by type: &shown or &hidden */
	bool shown;
	bool hidden;
	FILE *out;
	char *end;
	char output[OUTPUT_BYTES + PRINT_MAX];
};

static void flush(struct viewer *viewer)
{
	fwrite(viewer->output, 1, (size_t)(viewer->end - viewer->output), viewer->out);
	viewer->end = viewer->output;
}

static bool type_passes(struct viewer *viewer, const struct event_type *type)
{
	bool *verdict = map_get(&viewer->verdicts, (uintptr_t)type);

	if (!verdict) {
		verdict = trace_globs_match(viewer->options->events, type->name) ? &viewer->shown
										 : &viewer->hidden;
		map_set(&viewer->verdicts, (uintptr_t)type, verdict);
	}
	return *verdict;
}

static bool number_passes(uint64_t wanted, bool present, uint32_t value)
{
	return wanted == ANY_NUMBER || (present && wanted == value);
}

static void view(void *context, const struct event *event)
{
	struct viewer *viewer = context;
	const struct show_options *options = viewer->options;
	const struct kernel_line *line = event->kernel;

	if (!number_passes(options->cid, event->flags & EVENT_CID, event->words[WORD_CID]) ||
	    !number_passes(options->cq, event->flags & EVENT_CQ, event->cq) ||
	    !number_passes(options->conn, !line, event->conn) ||
	    !number_passes(options->core, true, line ? line->core : event->source->core) ||
	    !number_passes(options->pid, true, line ? line->pid : event->source->pid) ||
	    (options->events && !type_passes(viewer, event->type)))
		return;
	viewer->end = print_event(&viewer->printer, viewer->end, event);
	*viewer->end++ = '\n';
	if (viewer->end - viewer->output >= OUTPUT_BYTES)
		flush(viewer);
}

static struct viewer *viewer_new(const struct trace_input *input,
				 const struct show_options *options, FILE *out)
{
	struct viewer *viewer = g_new0(struct viewer, 1);

	viewer->options = options;
	viewer->shown = true;
	viewer->out = out;
	viewer->end = viewer->output;
	printer_init(&viewer->printer, input, options->json);
	map_init(&viewer->verdicts);
	follower_init(&viewer->follower, view);
	follower_add(&viewer->follower, (uint32_t)options->xid, viewer);
	return viewer;
}

static void viewer_free(struct viewer *viewer)
{
	printer_clear(&viewer->printer);
	map_clear(&viewer->verdicts, NULL);
	follower_clear(&viewer->follower);
	g_free(viewer);
}

/* Tells of the records that were overwritten since it last did. */
static void report_overwritten(const struct trace_input *input)
{
	for (guint i = 0; i < input->sources->len; i++) {
		struct source *source = input_source(input, i);

		if (source->overwritten)
			say("%s: %" PRIu64 " earlier records were overwritten", source->path,
			    source->overwritten);
		source->overwritten = 0;
	}
}

static void view_all(struct viewer *viewer, const struct trace_input *input)
{
	const bool one_call = viewer->options->xid != ANY_NUMBER;
	struct merge merge;

	merge_open(&merge, input, NULL, viewer->options->window);
	for (struct run run; !ferror_unlocked(viewer->out) && merge_next(&merge, &run);) {
		for (const struct event *event = run.begin; event < run.end; event++) {
			if (one_call)
				follower_feed(&viewer->follower, event);
			else
				view(viewer, event);
		}
	}
	merge_close(&merge);
	flush(viewer);
	fflush(viewer->out);
	report_overwritten(input);
}

void show(struct trace_input *input, const struct show_options *options, FILE *out)
{
	struct viewer *viewer = viewer_new(input, options, out);

	view_all(viewer, input);
	viewer_free(viewer);
}

static bool any_live(const struct trace_input *input)
{
	for (guint i = 0; i < input->sources->len; i++)
		if (input_source(input, i)->state == SOURCE_LIVE)
			return true;
	return false;
}

void show_live(struct trace_input *input, char *const *paths, const struct show_options *options,
	       FILE *out)
{
	struct viewer *viewer = viewer_new(input, options, out);

	for (uint32_t round = 1; !ferror(out); round++) {
		view_all(viewer, input);
		input_report_damage(input);
		if (!any_live(input) && (input->sources->len || input->faulty))
			break;
		g_usleep(FOLLOW_PERIOD_US);
		for (guint i = 0; i < input->sources->len; i++)
			ring_advance(input, input_source(input, i));
		if (round % ROUNDS_PER_SCAN && any_live(input))
			continue;
		for (char *const *path = paths; *path; path++)
			if (g_file_test(*path, G_FILE_TEST_IS_DIR))
				input_add(input, *path);
	}
	viewer_free(viewer);
}
