/* SPDX-License-Identifier: BSD-3-Clause */
/* An ftrace file as a source of events. ftrace_text.c splits the lines, and kernel.c reads them. */
#include "ftrace.h"

#include <string.h>

#include "common/message.h"
#include "ftrace_text.h"
#include "kernel.h"
#include "text.h"

enum {
	MAX_TYPES = 4096,
	RECENT_BITS = 10,
	TYPICAL_LINE = 120,
};

#define HEADER_COUNTS "# entries-in-buffer/entries-written: "

struct ftrace_file {
	struct source source;
	GHashTable *types; /* struct kernel_type, by name */
	const struct kernel_type
		*recent[1 << RECENT_BITS]; /* by name_hash(), to spare that table */
};

struct ftrace_stream {
	struct stream stream;
	struct ftrace_file *file;
	struct kernel_state state;
	int64_t last_ns;
	bool after_gap;
	struct kernel_line details[STREAM_BATCH];
	struct lines lines;
};

/* Heeds a line that is no event. False if it should not be there at all. */
static bool read_remark(struct ftrace_stream *stream, const char *line)
{
	struct source *source = &stream->file->source;
	const char *lost = g_str_has_prefix(line, "CPU:") ? strchr(line, '[') : NULL;
	char *end;

	if (g_str_has_prefix(line, HEADER_COUNTS)) {
		const uint64_t kept = g_ascii_strtoull(line + strlen(HEADER_COUNTS), &end, 10);
		const uint64_t written = *end ? g_ascii_strtoull(end + 1, NULL, 10) : 0;

		source->overwritten += written - MIN(written, kept);
	} else if (lost) {
		source->overwritten +=
			g_ascii_strtoull(lost + strcspn(lost, "0123456789"), NULL, 10);
	}
	/* Until each CPU's buffer has started, a call may seem to lack events that it had. */
	stream->after_gap |= lost || g_str_has_prefix(line, "##### CPU");
	return lost || !line[0] || line[0] == '#' || g_str_has_prefix(line, "cpus=") ||
	       g_str_has_prefix(line, "version = ") || g_str_has_suffix(line, " is empty");
}

/* Names begin alike, so this goes by the end. */
static size_t name_hash(const char *name, size_t length)
{
	uint64_t tail = 0;

	if (length >= sizeof(tail))
		memcpy(&tail, name + length - sizeof(tail), sizeof(tail));
	return (tail + length + (uint8_t)name[0]) * UINT64_C(0x9e3779b97f4a7c15) >>
	       (64 - RECENT_BITS);
}

static const struct kernel_type *find_type(struct ftrace_file *file,
					   const struct parsed_line *parsed)
{
	const struct kernel_type **recent =
		&file->recent[name_hash(parsed->name, parsed->name_length)];
	struct kernel_type *type;

	if (*recent && !strcmp((*recent)->type.name, parsed->name))
		return *recent;
	type = g_hash_table_lookup(file->types, parsed->name);
	if (!type && is_event_name(parsed->name) && g_hash_table_size(file->types) < MAX_TYPES) {
		type = kernel_type_new(parsed->name);
		g_hash_table_insert(file->types, (char *)type->type.name, type);
	}
	return *recent = type;
}

static bool read_event(struct ftrace_stream *stream, struct line line, size_t index)
{
	struct source *source = &stream->file->source;
	struct event *event = &stream->stream.batch[index];
	const struct kernel_type *type = NULL;
	struct parsed_line parsed = {0};

	if (parse_line(line, &parsed))
		type = find_type(stream->file, &parsed);
	if (!type) {
		if (!read_remark(stream, line.text)) {
			source->damaged++;
			stream->after_gap = true;
		}
		return false;
	}
	stream->last_ns = MAX(stream->last_ns, timebase_ns(source->timebase, parsed.ns));
	if (stream->after_gap)
		source->whole_since_ns[TRACE_RING_DATA] = stream->last_ns;
	stream->after_gap = false;
	stream->details[index] = parsed.detail;
	*event = (struct event){.ns = stream->last_ns, .source = source};
	kernel_interpret(&stream->state, type, &stream->details[index], event);
	return true;
}

static size_t fill(struct stream *base)
{
	struct ftrace_stream *stream = (struct ftrace_stream *)base;
	size_t count = 0;

	while (count < STREAM_BATCH) {
		const struct line line = lines_take(&stream->lines);

		if (line.text)
			count += read_event(stream, line, count);
		else if (count || !lines_load(&stream->lines))
			break;
	}
	return count;
}

static void destroy_stream(struct stream *stream)
{
	kernel_state_clear(&((struct ftrace_stream *)stream)->state);
	g_free(stream);
}

static void open_streams(struct source *source, GPtrArray *streams)
{
	struct ftrace_stream *stream = g_new0(struct ftrace_stream, 1);

	stream->stream.fill = fill;
	stream->stream.destroy = destroy_stream;
	stream->file = (struct ftrace_file *)source;
	stream->last_ns = TIME_MIN;
	stream->lines.source = source;
	kernel_state_init(&stream->state);
	source->overwritten = 0;
	g_ptr_array_add(streams, stream);
}

static void destroy(struct source *source)
{
	g_hash_table_unref(((struct ftrace_file *)source)->types);
	g_free(source);
}

static const struct source_ops ftrace_ops = {open_streams, destroy,
					     "lines that are not ftrace events"};

/* Looks through the file's start. Returns the resolution of its first event, or 0 if none. */
static uint32_t probe(const struct source *file, bool *has_header)
{
	struct lines *lines = g_new0(struct lines, 1);
	struct parsed_line parsed;
	uint32_t resolution_ns = 0;

	lines->source = file;
	lines_load(lines);
	for (struct line line; !resolution_ns && (line = lines_take(lines)).text;) {
		*has_header |= g_str_has_prefix(line.text, "# tracer:");
		if (parse_line(line, &parsed) && is_event_name(parsed.name))
			resolution_ns = parsed.resolution_ns;
	}
	g_free(lines);
	return resolution_ns;
}

bool ftrace_recognise(const struct source *file)
{
	bool has_header = false;

	return probe(file, &has_header) || has_header;
}

static bool ends_in_newline(const struct source *file)
{
	char last = '\0';

	source_read(file, &last, 1, (uint64_t)file->info.st_size - 1);
	return last == '\n' || last == '\r';
}

struct source *ftrace_open(struct trace_input *input, const struct source *found)
{
	bool has_header = false;
	const uint32_t resolution_ns = probe(found, &has_header);
	const char *fault = NULL;
	struct ftrace_file *file;

	if (input->following)
		fault = "--follow reads rings only, not ftrace text";
	else if (!resolution_ns)
		fault = "ftrace text without events: write 'rpcrdma:*' to tracefs's set_event, and "
			"run the load again";
	else if (resolution_ns == NS_PER_S)
		fault = "its timestamps are counts, not seconds: record with trace_clock local or "
			"mono";
	if (fault) {
		input_fault(input, found->path, "%s", fault);
		return NULL;
	}
	if (!ends_in_newline(found))
		say("%s: perhaps truncated: its last line has no end", found->path);
	file = g_new0(struct ftrace_file, 1);
	file->source = *found;
	file->source.ops = &ftrace_ops;
	file->source.state = SOURCE_KERNEL;
	file->source.resolution_ns = resolution_ns;
	file->source.size = (uint64_t)found->info.st_size / TYPICAL_LINE;
	g_strlcpy(file->source.process, "linux", sizeof(file->source.process));
	put_printable(file->source.host, basename(found->path), sizeof(file->source.host) - 1);
	file->source.timebase = input_add_timebase(
		input,
		&(struct timebase){.source = &file->source, .scale = INT64_C(1) << TIMEBASE_SHIFT});
	file->types = g_hash_table_new_full(g_str_hash, g_str_equal, NULL, g_free);
	return &file->source;
}
