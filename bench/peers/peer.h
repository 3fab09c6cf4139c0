/* SPDX-License-Identifier: BSD-3-Clause */
/* What the peers share: one command line, a clock, pinning, sockets, and a child process to call.
 */
#pragma once

#include <err.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <sched.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <time.h>
#include <unistd.h>

struct peer_run {
	const char *mode;
	size_t client_cpu;
	size_t server_cpu;
	size_t size;
	size_t depth;
	double seconds;
};

static inline struct peer_run peer_parse(int argc, char **argv)
{
	if (argc != 7)
		errx(2, "expected MODE CLIENT_CPU SERVER_CPU SIZE DEPTH SECONDS");
	return (struct peer_run){
		argv[1],
		strtoul(argv[2], NULL, 10),
		strtoul(argv[3], NULL, 10),
		strtoul(argv[4], NULL, 10),
		strtoul(argv[5], NULL, 10),
		strtod(argv[6], NULL),
	};
}

static inline double peer_now(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return (double)now.tv_sec + (double)now.tv_nsec * 1e-9;
}

static inline void peer_pin(size_t cpu)
{
	cpu_set_t only;

	CPU_ZERO(&only);
	CPU_SET(cpu, &only);
	if (sched_setaffinity(0, sizeof(only), &only))
		err(1, "cannot run on CPU %zu", cpu);
}

static inline int peer_tcp_socket(void)
{
	const int fd = socket(AF_INET, SOCK_STREAM, 0);

	if (fd < 0 || setsockopt(fd, IPPROTO_TCP, TCP_NODELAY, &(int){1}, sizeof(int)))
		err(1, "cannot make a socket");
	return fd;
}

/* Returns 1 in the server, which ends with the client, and 0 in the client. Both are pinned. */
static inline int peer_fork(const struct peer_run *run)
{
	const pid_t parent = getpid(), child = fork();

	if (child < 0)
		err(1, "cannot start the server");
	if (child == 0 && (prctl(PR_SET_PDEATHSIG, SIGKILL) || getppid() != parent))
		_exit(1);
	peer_pin(child ? run->client_cpu : run->server_cpu);
	return child == 0;
}

/* Repeats @batch, which returns the work it did, and prints the work per second after a warm-up. */
static inline void peer_measure(const struct peer_run *run,
				size_t (*batch)(const struct peer_run *))
{
	double start = peer_now(), elapsed;
	size_t work = 0;

	while (peer_now() - start < run->seconds / 10)
		batch(run);
	start = peer_now();
	do {
		work += batch(run);
		elapsed = peer_now() - start;
	} while (elapsed < run->seconds);
	printf("%.1f\n", (double)work / elapsed);
}
