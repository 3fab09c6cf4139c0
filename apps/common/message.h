/* SPDX-License-Identifier: BSD-3-Clause */
/* How the tools speak to their user, and how they end. */
#pragma once

enum exit_status {
	EXIT_OK = 0,
	EXIT_FAILED = 1,
	EXIT_USAGE = 2,
};

/* Prints "PROGRAM: ..." as one line on stderr, with control characters made harmless. */
__attribute__((format(printf, 1, 2))) void say(const char *format, ...);

/* Says why, and yields @status. */
#define complain(status, ...) (say(__VA_ARGS__), (status))

/* Returns @memory, just allocated; if there was none, says so and exits. */
__attribute__((returns_nonnull)) void *must_have(void *memory);
