/* SPDX-License-Identifier: BSD-3-Clause */
/* rpcrdma-trace: decodes the engine's traces, and Linux's. It needs no EAL and no device. */
#include <errno.h>
#include <rpcrdma/api.h>
#include <string.h>
#include <sys/resource.h>

#include "align.h"
#include "common/message.h"
#include "options.h"
#include "ring.h"
#include "trace/directory.h"

static bool select_events(const struct trace_input *input, const char *globs)
{
	unsigned int live = 0;
	int most = 0;

	for (guint i = 0; i < input->sources->len; i++) {
		const struct source *source = input_source(input, i);
		const int named = source->state == SOURCE_LIVE ? ring_select(source, globs) : 0;

		if (named < 0)
			return complain(false, "%s: %s", source->path, strerror(-named));
		live += source->state == SOURCE_LIVE;
		most = MAX(most, named);
	}
	if (!live)
		return complain(false, "none of these traces belongs to a running program: start "
				       "it with --trace-events instead");
	return most ||
	       complain(false, "no event matches '%s': use the names that show prints", globs);
}

static bool finish_output(FILE *out, const char *name)
{
	const bool failed = ferror(out);

	if (fclose(out) || failed)
		return complain(false, "cannot write %s: %s", name, strerror(errno));
	return true;
}

static bool is_a_source(const struct trace_input *input, const char *path)
{
	struct stat info;

	if (stat(path, &info))
		return false;
	for (guint i = 0; i < input->sources->len; i++)
		if (input_source(input, i)->info.st_dev == info.st_dev &&
		    input_source(input, i)->info.st_ino == info.st_ino)
			return true;
	return false;
}

static bool export(struct trace_input *input, const struct options *options)
{
	FILE *out;

	/* An export is as private as the trace. */
	umask(S_IRWXG | S_IRWXO);
	if (options->format == EXPORT_CTF)
		return export_ctf(input, options->window, options->output);
	if (!strcmp(options->output, "-")) {
		export_perfetto(input, options->window, stdout);
		return true;
	}
	if (is_a_source(input, options->output))
		return complain(false, "%s is one of the traces: give another --output",
				options->output);
	out = fopen(options->output, "we");
	if (!out)
		return complain(false, "cannot write %s: %s", options->output, strerror(errno));
	export_perfetto(input, options->window, out);
	return finish_output(out, options->output);
}

static void explain_clocks(const struct trace_input *input)
{
	for (guint i = 0; i < input->timebases->len; i++) {
		char *text = align_describe(input, input->timebases->pdata[i]);

		if (text)
			say("%s", text);
		g_free(text);
	}
}

static bool decode(struct trace_input *input, const struct options *options)
{
	bool done = true;

	align_timebases(input);
	if (options->command != COMMAND_STATS)
		explain_clocks(input);
	if (options->command == COMMAND_SHOW)
		show(input, &options->show, stdout);
	else if (options->command == COMMAND_STATS)
		stats(input, &options->stats, stdout);
	else
		done = export(input, options);
	input_report_damage(input);
	return done;
}

static bool run(struct trace_input *input, const struct options *options)
{
	input->following = options->follow;
	for (char **path = options->sources; *path; path++)
		input_add(input, strcmp(*path, "-") ? *path : "/dev/stdin");
	if (options->follow) {
		show_live(input, options->sources, &options->show, stdout);
		return true;
	}
	if (!input->sources->len) {
		if (!input->faulty)
			say("there are no traces in %s: run a program with --trace DIR, and give "
			    "that DIR",
			    options->sources[0]);
		return false;
	}
	if (options->command == COMMAND_SELECT)
		return select_events(input, options->globs);
	return decode(input, options);
}

/* Every file stays open, and a large host has hundreds. */
static void allow_many_files(void)
{
	struct rlimit limit;

	if (getrlimit(RLIMIT_NOFILE, &limit))
		return;
	limit.rlim_cur = limit.rlim_max;
	setrlimit(RLIMIT_NOFILE, &limit);
}

int main(int argc, char **argv)
{
	char runtime[PATH_MAX];
	char *defaults[] = {runtime, NULL};
	struct trace_input input;
	struct options options;
	bool done;

	options_parse(&options, argc, argv);
	if (!options.sources[0]) {
		if (trace_runtime_directory(runtime))
			return complain(EXIT_FAILED, "%s", rpcrdma_last_error());
		options.sources = defaults;
	}
	allow_many_files();
	input_init(&input);
	done = run(&input, &options) && !input.faulty;
	input_clear(&input);
	return finish_output(stdout, "the output") && done ? EXIT_OK : EXIT_FAILED;
}
