/* SPDX-License-Identifier: BSD-3-Clause */
/* What the two fuzz targets share. */
#pragma once

#include "source.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

void fuzz_add_file(struct trace_input *input, const void *data, size_t size);

/* Runs every analysis on @input, and clears it. */
void fuzz_analyse(struct trace_input *input, bool json);
