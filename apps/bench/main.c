/* SPDX-License-Identifier: BSD-3-Clause */
/* rpcrdma-bench: hands the command line to the command that it names. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "nfs.h"
#include "run.h"
#include "selftest.h"
#include "server.h"
#include "tour.h"

static const struct {
	const char *name;
	const char *operands;
	const char *summary;
	int (*main)(int argc, char **argv);
} commands[] = {
	{"serve", "URL", "answer calls", serve_main},
	{"run", "URL", "make calls, and report their rate and latency", run_main},
	{"nfs", "URL", "do the same to an NFSv3 server", nfs_main},
	{"selftest", "URL", "check a ConnectX NIC with the verbs and mlx5 drivers", selftest_main},
	{0},
};

/* The caller frees it. */
static char *describe_commands(void)
{
	char *text;
	size_t len;
	FILE *out = must_have(open_memstream(&text, &len));

	fputs("rpcrdma-bench [COMMAND] [OPTION]...\n\n", out);
	for (size_t i = 0; commands[i].name; i++)
		fprintf(out, "  %-8s %-4s %s\n", commands[i].name, commands[i].operands,
			commands[i].summary);
	fputs("\nA URL is shm://NAME or rdma://HOST[:PORT]. Each command has its own --help.\n"
	      "With no command, starts a server on shm and prints a short sweep; the first of\n"
	      "--cores A,B is then the server's.",
	      out);
	fclose(out);
	return must_have(text);
}

int main(int argc, char **argv)
{
	char *usage;
	int status;

	if (argc > 1 && argv[1][0] != '-') {
		for (size_t i = 0; commands[i].name; i++)
			if (strcmp(argv[1], commands[i].name) == 0)
				return commands[i].main(argc - 1, argv + 1);
		return complain(EXIT_USAGE, "unknown command '%s': see --help", argv[1]);
	}
	usage = describe_commands();
	status = tour_main(usage, argc, argv);
	free(usage);
	return status;
}
