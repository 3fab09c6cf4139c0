/* SPDX-License-Identifier: BSD-3-Clause */
/* Sets clocks against each other, by the calls that both ends recorded. */
#pragma once

#include "source.h"

void align_timebases(struct trace_input *input);

/* What was done to @timebase, in a line for g_free(); NULL for the one that the others follow. */
char *align_describe(const struct trace_input *input, const struct timebase *timebase);
