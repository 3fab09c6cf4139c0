/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * Writing and reading small pieces of text, where printf, strtoul or jansson would take most of the
 * time. Each put_ function returns the end of what it wrote, and adds no terminator.
 */
#pragma once

#include <glib.h>
#include <stdint.h>
#include <string.h>

#define put_literal(out, text) ((char *)mempcpy(out, text, sizeof(text) - 1))

/* Writes exactly @count digits. */
static inline char *put_digits(char *out, uint32_t value, size_t count)
{
	for (size_t at = count; at-- > 0; value /= 10)
		out[at] = (char)('0' + value % 10);
	return out + count;
}

static inline char *put_decimal(char *out, uint32_t value)
{
	size_t count = 1;

	for (uint64_t limit = 10; value >= limit; limit *= 10)
		count++;
	return put_digits(out, value, count);
}

static inline char *put_signed(char *out, int32_t value)
{
	*out = '-';
	return put_decimal(out + (value < 0), value < 0 ? -(uint32_t)value : (uint32_t)value);
}

static inline char *put_hex(char *out, uint32_t value)
{
	out = put_literal(out, "0x");
	for (int shift = 28; shift >= 0; shift -= 4)
		*out++ = "0123456789abcdef"[value >> shift & 0xf];
	return out;
}

static inline char *put_decimal64(char *out, uint64_t value)
{
	const uint32_t billion = 1000000000;

	if (value <= UINT32_MAX)
		return put_decimal(out, (uint32_t)value);
	return put_digits(put_decimal64(out, value / billion), (uint32_t)(value % billion), 9);
}

/* '?' for all but printable ASCII. */
static inline char printable(char character)
{
	return (char)(character >= ' ' && character <= '~' ? character : '?');
}

/* Writes as much of @text as fits in @room, made printable. */
static inline char *put_printable(char *out, const char *text, size_t room)
{
	for (; room > 0 && *text; room--)
		*out++ = printable(*text++);
	return out;
}

/* Writes printable ASCII as a JSON string. */
static inline char *put_quoted(char *out, const char *text)
{
	*out++ = '"';
	for (;;) {
		const size_t plain = strcspn(text, "\"\\");

		out = mempcpy(out, text, plain);
		text += plain;
		if (!*text)
			return put_literal(out, "\"");
		*out++ = '\\';
		*out++ = *text++;
	}
}

/* These two move *@text past the digits that they read. Too many of them wrap around. */
static inline uint64_t take_decimal(const char **text)
{
	const char *at = *text;
	uint64_t value = 0;

	for (; g_ascii_isdigit(*at); at++)
		value = value * 10 + (uint64_t)(*at - '0');
	*text = at;
	return value;
}

static inline uint64_t take_hex(const char **text)
{
	const char *at = *text;
	uint64_t value = 0;

	for (; g_ascii_isxdigit(*at); at++)
		value = value << 4 | (uint64_t)((*at & 0xf) + 9 * (*at >> 6));
	*text = at;
	return value;
}
