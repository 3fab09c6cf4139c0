/* SPDX-License-Identifier: BSD-3-Clause */
/* rpcrdma-info: what this host offers the library, and how to mend what it lacks. */
#include <stdio.h>
#include <string.h>

#include <rpcrdma/engine.h>

#include "checks.h"
#include "common/message.h"
#include "report.h"

static const char help[] =
	"Usage: rpcrdma-info\n"
	"\n"
	"Lists the RDMA devices, and checks hugepages, locked memory, cores and NUMA.\n"
	"\n"
	"  --help                  print this text\n"
	"  --version               print the version\n";

int main(int argc, char **argv)
{
	bool have_device;

	if (argc == 2 && (strcmp(argv[1], "--help") == 0 || strcmp(argv[1], "-h") == 0)) {
		fputs(help, stdout);
		return EXIT_OK;
	}
	if (argc > 1 && (argc > 2 || strcmp(argv[1], "--version") != 0))
		return complain(EXIT_USAGE, "unexpected argument '%s': see --help", argv[argc - 1]);
	printf("librpcrdma %s\n", rpcrdma_version());
	if (argc > 1)
		return EXIT_OK;

	have_device = check_devices();
	check_hugepages();
	check_locked_memory(have_device);
	check_cores();
	return problems_found() ? EXIT_FAILED : EXIT_OK;
}
