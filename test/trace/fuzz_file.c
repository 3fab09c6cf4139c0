/* SPDX-License-Identifier: BSD-3-Clause */
/* Arbitrary bytes as files. From the fixtures as seeds, that is mostly ftrace text. */
#include <string.h>

#include "fuzz.h"

/* A second header starts a second file, so that clocks are aligned too. */
#define HEADER "\n# tracer"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	const uint8_t *second = memmem(data, size, HEADER, strlen(HEADER));
	const size_t first_size = second ? (size_t)(second - data) : size;
	struct trace_input input;

	input_init(&input);
	fuzz_add_file(&input, data, first_size);
	if (second)
		fuzz_add_file(&input, second, size - first_size);
	fuzz_analyse(&input, size % 2);
	return 0;
}
