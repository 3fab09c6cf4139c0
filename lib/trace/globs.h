/* SPDX-License-Identifier: BSD-3-Clause */
/* Lists of event globs, such as "call_*,-call_wait": applied in order, '-' switching off. */
#pragma once

#include <stdbool.h>

/* Returns -EINVAL, with a message, unless @globs is such a list. */
int trace_globs_check(const char *globs);

/* What @globs makes of the event @name, which is now @on or off. */
bool trace_globs_apply(const char *globs, const char *name, bool on);

/* The same from scratch: all events are off, or on if the list begins by switching some off. */
bool trace_globs_match(const char *globs, const char *name);
