/* SPDX-License-Identifier: BSD-3-Clause */
/* rpcrdma-info: what this host offers the library, and how to mend what it lacks. */
#include <getopt.h>
#include <stdio.h>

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
	static const struct option flags[] = {
		{.name = "help", .val = 'h'}, {.name = "version", .val = 'V'}, {0}};
	const int flag = getopt_long(argc, argv, "-:h", flags, NULL);
	bool have_device;

	if (flag == 'h') {
		fputs(help, stdout);
		return EXIT_OK;
	}
	if (flag != 'V' && argc > 1)
		return complain(EXIT_USAGE, "unexpected argument '%s': see --help", argv[1]);
	printf("librpcrdma %s\n", rpcrdma_version());
	if (flag == 'V')
		return EXIT_OK;

	have_device = check_devices();
	check_hugepages();
	check_locked_memory(have_device);
	check_cores();
	return problems_found() ? EXIT_FAILED : EXIT_OK;
}
