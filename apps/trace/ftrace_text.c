/* SPDX-License-Identifier: BSD-3-Clause */
/* Most commands read a file several times over, so a chunk is cleaned only if it needs to be. */
#include "ftrace_text.h"

#include "text.h"

enum {
	MAX_LINE = 2048,
	MAX_NAME = 64,
};

#define BYTE_ORDER_MARK "\xef\xbb\xbf"

/* Has no early exit, so that the compiler can use vectors. */
static bool is_plain(const char *text, size_t length)
{
	uint8_t odd = 0;

	for (size_t i = 0; i < length; i++)
		odd |= (uint8_t)((uint8_t)(text[i] - ' ') > '~' - ' ') & (uint8_t)(text[i] != '\n');
	return !odd;
}

/* Leaves printable ASCII and newlines. */
static void clean(char *text, size_t length)
{
	const size_t mark = strlen(BYTE_ORDER_MARK);

	for (char *at = text;
	     (at = memmem(at, length - (size_t)(at - text), BYTE_ORDER_MARK, mark));)
		memset(at, ' ', mark);
	for (size_t i = 0; i < length; i++) {
		if (text[i] == '\r' || text[i] == '\n')
			text[i] = '\n';
		else if (text[i] == '\t')
			text[i] = ' ';
		else
			text[i] = printable(text[i]);
	}
}

bool lines_load(struct lines *lines)
{
	size_t length = source_read(lines->source, lines->chunk, LINES_CHUNK_BYTES, lines->offset);
	const char *last;

	if (!is_plain(lines->chunk, length))
		clean(lines->chunk, length);
	last = memrchr(lines->chunk, '\n', length);
	if (last)
		length = (size_t)(last + 1 - lines->chunk);
	lines->offset += length;
	lines->next = lines->chunk;
	lines->end = lines->chunk + length;
	return length;
}

static const char *skip_spaces(const char *text)
{
	while (*text == ' ')
		text++;
	return text;
}

struct line lines_take(struct lines *lines)
{
	char *start = lines->next;
	char *end;

	if (start == lines->end)
		return (struct line){0};
	end = memchr(start, '\n', (size_t)(lines->end - start));
	lines->next = end ? end + 1 : lines->end;
	end = end ? end : lines->end;
	while (end > start && end[-1] == ' ')
		end--;
	*end = '\0';
	return (struct line){start + strspn(start, " "), end};
}

/* Returns what follows "SECONDS:", or NULL. */
static const char *parse_time(const char *text, struct parsed_line *parsed)
{
	static const uint32_t units_ns[] = {NS_PER_S, 100000000, 10000000, 1000000, 100000,
					    10000,    1000,	 100,	   10,	    1};
	const char *fraction;
	uint64_t seconds;
	uint64_t units;

	if (!g_ascii_isdigit(*text))
		return NULL;
	seconds = take_decimal(&text);
	fraction = text += *text == '.';
	units = take_decimal(&text);
	if (*text != ':' || (size_t)(text - fraction) >= G_N_ELEMENTS(units_ns))
		return NULL;
	parsed->resolution_ns = units_ns[text - fraction];
	parsed->ns = seconds * NS_PER_S + units * parsed->resolution_ns;
	return text + 1;
}

/* @text up to @end is "TASK-PID", perhaps followed by "(TGID)". Returns its dash, or NULL. */
static const char *parse_task(const char *text, const char *end, struct kernel_line *detail)
{
	const char *dash;

	while (end > text && end[-1] == ' ')
		end--;
	if (end > text && end[-1] == ')')
		end = memrchr(text, '(', (size_t)(end - text));
	dash = end ? memrchr(text, '-', (size_t)(end - text)) : NULL;
	if (!dash || !g_ascii_isdigit(dash[1]) || dash - text > MAX_NAME)
		return NULL;
	detail->task = text;
	detail->pid = (uint32_t)take_decimal(&(const char *){dash + 1});
	return dash;
}

/* Finds "[CPU]", since a task's name may hold anything, brackets too. */
static const char *parse_core(const char *text, const char **after, struct kernel_line *detail)
{
	for (const char *at = text; (at = strchr(at, '[')); at++) {
		*after = at + 1;
		detail->core = (uint32_t)take_decimal(after);
		if (*after > at + 3 && *(*after)++ == ']' && at > text && at[-1] == ' ')
			return at;
	}
	return NULL;
}

/* Returns what follows "FLAGS SECONDS:", where the flags are optional; or NULL. */
static const char *parse_flags_and_time(const char *text, struct parsed_line *parsed)
{
	const char *after = parse_time(text, parsed);

	return after ? after : parse_time(skip_spaces(strchrnul(text, ' ')), parsed);
}

bool parse_line(struct line line, struct parsed_line *parsed)
{
	const char *core;
	const char *dash;
	const char *at;

	if (line.text[0] == '#' || line.end - line.text >= MAX_LINE)
		return false;
	core = parse_core(line.text, &at, &parsed->detail);
	dash = core ? parse_task(line.text, core, &parsed->detail) : NULL;
	at = dash ? parse_flags_and_time(skip_spaces(at), parsed) : NULL;
	if (!at)
		return false;
	parsed->name = skip_spaces(at);
	at = strchr(parsed->name, ':');
	if (!at)
		return false;
	parsed->name_length = (size_t)(at - parsed->name);
	parsed->detail.text = skip_spaces(at + 1);
	line.text[dash - line.text] = line.text[at - line.text] = '\0';
	return true;
}

bool is_event_name(const char *name)
{
	size_t length = 0;

	while (g_ascii_isalnum(name[length]) || name[length] == '_')
		length++;
	return length && length <= MAX_NAME && !name[length];
}
