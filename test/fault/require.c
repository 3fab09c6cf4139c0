/* SPDX-License-Identifier: BSD-3-Clause */
#include "require.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

void give_up(const char *file, int line, const char *format, ...)
{
	va_list args;

	fprintf(stderr, "%s:%d: ", file, line);
	va_start(args, format);
	vfprintf(stderr, format, args);
	va_end(args);
	fputc('\n', stderr);
	abort();
}
