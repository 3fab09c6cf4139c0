/* SPDX-License-Identifier: BSD-3-Clause */
/* Lists of event globs, such as "call_*,-call_wait": applied in order, '-' switching off. */
#pragma once

#include <stdbool.h>

/* Returns -EINVAL, with a message, unless @globs is such a list. */
int trace_globs_check(const char *globs);

/* Whether @globs switches the event @name; if so, sets *@on. */
bool trace_globs_name(const char *globs, const char *name, bool *on);

/* Whether @globs leaves it on, when all start off, or on if the list begins with a '-'. */
bool trace_globs_match(const char *globs, const char *name);
