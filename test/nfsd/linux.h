/* SPDX-License-Identifier: BSD-3-Clause */
/* Linux's nfsd, in the guest that these tests run in. */
#pragma once

#include "calls.h"

#define LINUX_EXPORT "/srv/export"

/* Connects and mounts. */
void connect_to_linux(void);

/* Asserts that no call has failed, and that the connection has lasted. */
void leave_linux(void);

/* Whether a line of the kernel's trace since connect_to_linux() matches the fnmatch(3) @pattern. */
bool linux_traced(const char *pattern);
