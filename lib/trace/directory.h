/* SPDX-License-Identifier: BSD-3-Clause */
/* Where an engine's trace files go. */
#pragma once

#include <limits.h>
#include <stdbool.h>

struct trace_directory {
	char path[PATH_MAX]; /* absolute */
	int lock;	     /* held on a temporary directory; -1 on the user's own */
};

/* Finds or makes the directory of this user's temporary traces, which nobody else can reach. */
int trace_runtime_directory(char path[PATH_MAX]);

/* Uses @path, making it if need be; or, given NULL, makes a temporary directory. */
int trace_directory_open(struct trace_directory *directory, const char *path);
void trace_directory_close(const struct trace_directory *directory);

static inline bool trace_directory_temporary(const struct trace_directory *directory)
{
	return directory->lock >= 0;
}
