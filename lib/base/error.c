/* SPDX-License-Identifier: BSD-3-Clause */
#include "base/error.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

static _Thread_local char last_error[ERROR_MAX];

void error_format(const char *format, ...)
{
	const int saved_errno = errno;
	char text[ERROR_MAX];
	va_list args;

	va_start(args, format);
	vsnprintf(text, sizeof(text), format, args);
	va_end(args);

	/* Messages quote addresses and names from outside, and end up on terminals. */
	for (char *at = text; *at; at++)
		if ((unsigned char)*at < ' ' || *at == '\x7f')
			*at = '?';
	memcpy(last_error, text, strlen(text) + 1);
	errno = saved_errno;
}

const char *rpcrdma_last_error(void)
{
	return last_error;
}
