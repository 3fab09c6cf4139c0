/* SPDX-License-Identifier: BSD-3-Clause */
/* Meson gives the paths of the programs and fixtures in the environment. */
#include "support.h"

#include <sys/wait.h>
#include <unistd.h>

#include "base/error.h"
#include "trace/file.h"

#define EPOCH_NS INT64_C(1000000000000)

static char *scratch;
static struct outcome outcome;

void enter_scratch(void)
{
	scratch = g_dir_make_tmp("rpcrdma-trace-test-XXXXXX", NULL);
	cr_assert(scratch && !chdir(scratch));
	cr_assert(!setenv("XDG_RUNTIME_DIR", scratch, true));
}

void leave_scratch(void)
{
	shell("rm -rf '%s'", scratch);
}

static void set_clock(struct trace_header *header)
{
	header->ticks_per_second = 1000000000;
	header->anchor_ticks = 0;
	header->epoch_ns = EPOCH_NS;
	header->cpu = 3;
}

void writer_open(struct writer *writer, const char *directory, uint32_t records)
{
	cr_assert(!trace_set_create(directory, NULL, records, &writer->set) &&
			  !trace_open(writer->set, 1, &writer->trace),
		  "%s", rpcrdma_last_error());
	writer->header = writer->trace.file->header;
	writer->path = g_intern_string(writer->trace.file->path);
	set_clock(writer->header);
}

void writer_close(struct writer *writer)
{
	struct trace_header header;
	FILE *file;

	trace_close(&writer->trace);
	trace_set_destroy(writer->set);
	file = fopen(writer->path, "r+e");
	cr_assert(file && fread(&header, sizeof(header), 1, file) == 1);
	set_clock(&header);
	rewind(file);
	cr_assert(fwrite(&header, sizeof(header), 1, file) == 1 && !fclose(file));
}

#define RING_DATA false
#define RING_RARE true
#define IS_RARE(NAME, name, ring, ...) RING_##ring,

void record(struct writer *writer, uint64_t us, enum trace_event event, const uint32_t words[6])
{
	static const bool rare[] = {TRACE_EVENTS(IS_RARE)};
	struct trace *trace = &writer->trace;

	trace->now = us * 1000;
	trace_write(trace, event < TRACE_EVENT_COUNT && rare[event] ? &trace->rare : &trace->data,
		    event, words[0], words[1], words[2], words[3], words[4], words[5]);
}

const struct outcome *shell(const char *format, ...)
{
	const char *argv[] = {"bash", "-o", "pipefail", "-c", NULL, NULL};
	va_list args;
	int status;

	va_start(args, format);
	argv[4] = g_strdup_vprintf(format, args);
	va_end(args);
	g_free(outcome.out);
	g_free(outcome.err);
	cr_assert(g_spawn_sync(NULL, (char **)argv, NULL, G_SPAWN_SEARCH_PATH, NULL, NULL,
			       &outcome.out, &outcome.err, &status, NULL));
	g_free((char *)argv[4]);
	outcome.status = WIFEXITED(status) ? WEXITSTATUS(status) : -1;
	return &outcome;
}

void expect_line(FILE *output, const char *part)
{
	char line[512];

	cr_assert(fgets(line, sizeof(line), output), "no line with %s", part);
	assert_contains(line, part);
}
