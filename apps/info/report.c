/* SPDX-License-Identifier: BSD-3-Clause */
/* Prints findings and remedies in columns, so that a remedy can be pasted as it stands. */
#include "report.h"

#include <ctype.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

static bool any_problem;

static void print_line(const char *label, const char *format, va_list args)
	__attribute__((format(printf, 2, 0)));

static void print_line(const char *label, const char *format, va_list args)
{
	printf("  %-9s", label);
	vprintf(format, args);
	putchar('\n');
}

void finding(enum verdict verdict, const char *format, ...)
{
	static const char *const labels[] = {
		[VERDICT_OK] = "ok", [VERDICT_ADVICE] = "advice", [VERDICT_PROBLEM] = "PROBLEM"};
	va_list args;

	any_problem |= verdict == VERDICT_PROBLEM;
	va_start(args, format);
	print_line(labels[verdict], format, args);
	va_end(args);
}

void remedy(const char *format, ...)
{
	va_list args;

	va_start(args, format);
	print_line("             ", format, args);
	va_end(args);
}

bool problems_found(void)
{
	return any_problem;
}

struct word shell_word(const char *name)
{
	bool plain = *name;
	struct word word;
	char *out = word.text;

	for (const char *at = name; *at; at++)
		plain &= isalnum((unsigned char)*at) || strchr("._-", *at);
	if (!plain)
		out = stpcpy(out, "$'");
	for (; *name && out < word.text + sizeof(word.text) - sizeof("\\xff'"); name++) {
		if (plain || isalnum((unsigned char)*name))
			*out++ = *name;
		else
			out += sprintf(out, "\\x%02x", (unsigned char)*name);
	}
	stpcpy(out, plain ? "" : "'");
	return word;
}
