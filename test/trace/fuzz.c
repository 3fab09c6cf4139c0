/* SPDX-License-Identifier: BSD-3-Clause */
/* Gives bytes to the readers as files, and throws away what the commands make of them. */
#include "fuzz.h"

#include <sys/mman.h>
#include <unistd.h>

#include "align.h"
#include "commands.h"

void fuzz_add_file(struct trace_input *input, const void *data, size_t size)
{
	const int fd = memfd_create("fuzz", MFD_CLOEXEC);
	char path[32];

	if (fd < 0 || write(fd, data, size) != (ssize_t)size)
		abort();
	snprintf(path, sizeof(path), "/proc/self/fd/%d", fd);
	input_add(input, path);
	close(fd);
}

void fuzz_analyse(struct trace_input *input, bool json)
{
	struct show_options everything = SHOW_EVERYTHING;
	FILE *out = fopen("/dev/null", "we");

	if (!out)
		abort();
	everything.json = json;
	align_timebases(input);
	show(input, &everything, out);
	stats(input, &(struct stats_options){WHOLE_TRACE, json, 2}, out);
	if (json)
		export_perfetto(input, WHOLE_TRACE, out);
	input_clear(input);
	fclose(out);
}
