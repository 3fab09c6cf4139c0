/* SPDX-License-Identifier: BSD-3-Clause */
#include "message.h"

#include <ctype.h>
#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

void say(const char *format, ...)
{
	char line[1024];
	va_list args;

	va_start(args, format);
	vsnprintf(line, sizeof(line), format, args);
	va_end(args);
	for (char *at = line; *at; at++)
		if (iscntrl((unsigned char)*at))
			*at = '?';
	fprintf(stderr, "%s: %s\n", program_invocation_short_name, line);
}

void *must_have(void *memory)
{
	if (!memory)
		exit(complain(EXIT_FAILED, "out of memory"));
	return memory;
}
