/* SPDX-License-Identifier: BSD-3-Clause */
/* Splits lines of "TASK-PID [CPU] FLAGS SECONDS: EVENT: FIELDS". kernel.c says what they mean. */
#include "ftrace.h"

#include <string.h>

#include "common/message.h"
#include "kernel.h"

enum {
	CHUNK_BYTES = 64 * 1024,
	MAX_LINE = 2048,
	MAX_NAME = 64,
	MAX_TYPES = 4096,
	TYPICAL_LINE = 120,
};

#define BYTE_ORDER_MARK "\xef\xbb\xbf"
#define HEADER_COUNTS "# entries-in-buffer/entries-written: "

struct ftrace_file {
	struct source source;
	GHashTable *types; /* struct kernel_type, by name */
};

struct lines {
	const struct source *source;
	uint64_t offset; /* of the next line */
	char *next;
	char *end;
	char chunk[CHUNK_BYTES + 1];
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

struct parsed_line {
	struct kernel_line detail;
	const char *name;
	uint64_t ns;
	uint32_t resolution_ns; /* NS_PER_S if there was no fraction */
};

static void replace(char *text, size_t length, char from, char to)
{
	for (char *at = text; (at = memchr(at, from, length - (size_t)(at - text)));)
		*at = to;
}

/* Reads on from the next line. Earlier ones are then gone. */
static bool load(struct lines *lines)
{
	size_t length = source_read(lines->source, lines->chunk, CHUNK_BYTES, lines->offset);
	const char *last;

	replace(lines->chunk, length, '\r', '\n');
	replace(lines->chunk, length, '\t', ' ');
	last = memrchr(lines->chunk, '\n', length);
	if (last)
		length = (size_t)(last + 1 - lines->chunk);
	lines->next = lines->chunk;
	lines->end = lines->chunk + length;
	return length;
}

/* The next line that is loaded, trimmed and printable; NULL if there is none. */
static char *take_line(struct lines *lines)
{
	char *line = lines->next;
	char *end;

	if (line == lines->end)
		return NULL;
	end = memchr(line, '\n', (size_t)(lines->end - line));
	lines->next = end ? end + 1 : lines->end;
	lines->offset += (uint64_t)(lines->next - line);
	end = end ? end : lines->end;
	*end = '\0';
	if (g_str_has_prefix(line, BYTE_ORDER_MARK))
		line += strlen(BYTE_ORDER_MARK);
	while (end > line && end[-1] == ' ')
		*--end = '\0';
	make_printable(line, (size_t)(end - line));
	return line + strspn(line, " ");
}

static bool parse_time(char **text, struct parsed_line *parsed)
{
	char *at = *text;
	uint64_t seconds = 0;

	parsed->ns = 0;
	parsed->resolution_ns = NS_PER_S;
	while (g_ascii_isdigit(*at))
		seconds = seconds * 10 + (uint64_t)(*at++ - '0');
	if (at == *text)
		return false;
	for (at += *at == '.'; g_ascii_isdigit(*at) && parsed->resolution_ns > 1; at++) {
		parsed->resolution_ns /= 10;
		parsed->ns += (uint64_t)(*at - '0') * parsed->resolution_ns;
	}
	if (*at != ':')
		return false;
	parsed->ns += seconds * NS_PER_S;
	*text = at + 1;
	return true;
}

/* @line up to @end is "TASK-PID", perhaps followed by "(TGID)". */
static bool parse_task(char *line, char *end, struct kernel_line *detail)
{
	char *dash;

	while (end > line && end[-1] == ' ')
		end--;
	if (end > line && end[-1] == ')')
		end = memrchr(line, '(', (size_t)(end - line));
	dash = end ? memrchr(line, '-', (size_t)(end - line)) : NULL;
	if (!dash || !g_ascii_isdigit(dash[1]) || dash - line > MAX_NAME)
		return false;
	*dash = '\0';
	detail->task = line;
	detail->pid = (uint32_t)strtoul(dash + 1, NULL, 10);
	return true;
}

/* Finds "[CPU] ", since a task's name may hold anything, brackets too. */
static char *find_core(char *line, char **after)
{
	for (char *at = line; (at = strchr(at, '[')); at++) {
		*after = at + 1 + strspn(at + 1, "0123456789");
		if (*after > at + 3 && **after == ']' && at > line && at[-1] == ' ')
			return at;
	}
	return NULL;
}

static bool parse_line(char *line, struct parsed_line *parsed)
{
	char *at;
	char *core = strlen(line) < MAX_LINE ? find_core(line, &at) : NULL;
	size_t length;

	if (!core || !parse_task(line, core, &parsed->detail))
		return false;
	parsed->detail.core = (uint32_t)strtoul(core + 1, NULL, 10);
	at += 1 + strspn(at + 1, " ");
	if (!parse_time(&at, parsed)) {
		at += strcspn(at, " "); /* the flags */
		at += strspn(at, " ");
		if (!parse_time(&at, parsed))
			return false;
	}
	at += strspn(at, " ");
	for (length = 0; g_ascii_isalnum(at[length]) || at[length] == '_'; length++)
		continue;
	if (!length || length > MAX_NAME || at[length] != ':')
		return false;
	at[length] = '\0';
	parsed->name = at;
	parsed->detail.text = at + length + 1 + strspn(at + length + 1, " ");
	return true;
}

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

static const struct kernel_type *find_type(struct ftrace_file *file, const char *name)
{
	struct kernel_type *type = g_hash_table_lookup(file->types, name);

	if (!type && g_hash_table_size(file->types) < MAX_TYPES) {
		type = kernel_type_new(name);
		g_hash_table_insert(file->types, (char *)type->type.name, type);
	}
	return type;
}

static bool read_event(struct ftrace_stream *stream, char *line, size_t index)
{
	struct source *source = &stream->file->source;
	struct event *event = &stream->stream.batch[index];
	const struct kernel_type *type = NULL;
	struct parsed_line parsed = {0};

	if (line[0] != '#' && parse_line(line, &parsed))
		type = find_type(stream->file, parsed.name);
	if (!type) {
		if (!read_remark(stream, line)) {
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
		char *line = take_line(&stream->lines);

		if (line)
			count += read_event(stream, line, count);
		else if (count || !load(&stream->lines))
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
	load(lines);
	for (char *line; !resolution_ns && (line = take_line(lines));) {
		*has_header |= g_str_has_prefix(line, "# tracer:");
		if (line[0] != '#' && parse_line(line, &parsed))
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
		fault = "ftrace text without events: were events/rpcrdma enabled?";
	else if (resolution_ns == NS_PER_S)
		fault = "its timestamps are counts, not seconds: record with trace_clock local or "
			"mono";
	if (fault) {
		input_fault(input, found->path, "%s", fault);
		return NULL;
	}
	if (!ends_in_newline(found))
		say("%s: perhaps truncated: its last line has no end", found->path);
	file = g_new(struct ftrace_file, 1);
	file->source = *found;
	file->source.ops = &ftrace_ops;
	file->source.state = SOURCE_KERNEL;
	file->source.resolution_ns = resolution_ns;
	file->source.size = (uint64_t)found->info.st_size / TYPICAL_LINE;
	g_strlcpy(file->source.process, "linux", sizeof(file->source.process));
	g_snprintf(file->source.host, sizeof(file->source.host), "%s", basename(found->path));
	make_printable(file->source.host, strlen(file->source.host));
	file->source.timebase = input_add_timebase(
		input,
		&(struct timebase){.source = &file->source, .scale = INT64_C(1) << TIMEBASE_SHIFT});
	file->types = g_hash_table_new_full(g_str_hash, g_str_equal, NULL, g_free);
	return &file->source;
}
