/* SPDX-License-Identifier: BSD-3-Clause */
/* Reading the text of Linux's tracefs, or of trace-cmd report. */
#pragma once

#include "source.h"

bool ftrace_recognise(const struct source *file);

/* Takes over @found's path and descriptor, unless it returns NULL after saying why. */
struct source *ftrace_open(struct trace_input *input, const struct source *found);
