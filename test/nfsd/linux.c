/* SPDX-License-Identifier: BSD-3-Clause */
/* The script against-linux has switched on the trace events that are looked for. */
#include "linux.h"

#include <fnmatch.h>
#include <stdio.h>
#include <stdlib.h>

static const char trace_path[] = "/sys/kernel/tracing/trace";

void connect_to_linux(void)
{
	FILE *trace = fopen(trace_path, "w"); /* which empties it */
	char url[64];

	cr_assert(trace && getenv("ADDR"), "this test runs in a guest");
	fclose(trace);
	snprintf(url, sizeof(url), "rdma://%s", getenv("ADDR"));
	session_open(url);
	cr_assert(nfs_mount(&(struct nfs_export){url, LINUX_EXPORT, 0}, &session.root));
}

void leave_linux(void)
{
	cr_assert(session_stats().errors == 0 && session_stats().reconnects == 0);
	cr_assert_not(linux_traced("*svcrdma_*err*"));
	session_close();
}

bool linux_traced(const char *pattern)
{
	FILE *trace = fopen(trace_path, "r");
	bool found = false;
	char line[512];

	cr_assert(trace);
	while (!found && fgets(line, sizeof(line), trace))
		found = fnmatch(pattern, line, 0) == 0;
	fclose(trace);
	return found;
}
