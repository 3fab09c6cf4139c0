/* SPDX-License-Identifier: BSD-3-Clause */
/* The message behind rpcrdma_last_error(). */
#pragma once

#include <errno.h>

#include <rpcrdma/api.h>

#include "base/compiler.h"

enum {
	ERROR_MAX = 320,
};

/* The arguments may include rpcrdma_last_error() itself. Leaves errno alone. */
COLD void error_format(const char *format, ...) PRINTF(1, 2);

/* Records the cause and remedy for this thread, and yields @status, a negative errno value. */
#define fail(status, ...) (error_format(__VA_ARGS__), (status))

/* -errno after a failed call, and never 0. */
static inline int negative_errno(void)
{
	const int status = -errno;

	return status < 0 ? status : -EIO;
}
