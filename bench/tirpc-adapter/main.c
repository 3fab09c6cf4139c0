/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * One libtirpc echo program, over loopback TCP and over the adapter on shm.
 *
 * usage: tirpc-adapter [SIZE]...
 *
 * One server process serves both from svc_run(). The client makes one call at a time, and takes
 * turns between the transports so that both meet the same conditions. TCP is tried with the client
 * on the server's CPU and on another, since either can be the faster. Each figure is the median of
 * the rounds' mean round trips. TCP has TCP_NODELAY and libtirpc's largest buffers.
 */
#include <err.h>
#include <sched.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <unistd.h>

#include <rpcrdma/queue.h>
#include <rpcrdma/tirpc.h>

#include "../peers/peer.h"

enum {
	PROGRAM = 0x20000098,
	ECHO = 1,
	MAX_SIZE = 16 << 20,
	TCP_BUFFER = 256 << 10,
	ROUNDS = 9,
	ROUND_MS = 100,
};

struct blob {
	char *bytes; /* MAX_SIZE of them, so that decoding allocates nothing */
	u_int len;
};

static char sent[MAX_SIZE], received[MAX_SIZE];
static size_t client_cpu, server_cpu;

static bool_t xdr_blob(XDR *xdr, struct blob *blob)
{
	return xdr_bytes(xdr, &blob->bytes, &blob->len, MAX_SIZE);
}

static void dispatch(struct svc_req *request, SVCXPRT *transport)
{
	struct blob blob = {.bytes = received};

	if (request->rq_proc == ECHO && svc_getargs(transport, (xdrproc_t)xdr_blob, &blob))
		svc_sendreply(transport, (xdrproc_t)xdr_blob, &blob);
	else
		svcerr_decode(transport);
}

static void choose_cpus(void)
{
	cpu_set_t allowed;

	if (sched_getaffinity(0, sizeof(allowed), &allowed) || CPU_COUNT(&allowed) < 2)
		errx(1, "two CPUs are needed");
	for (size_t cpu = 0; cpu < CPU_SETSIZE; cpu++) {
		if (CPU_ISSET(cpu, &allowed)) {
			client_cpu = server_cpu;
			server_cpu = cpu;
		}
	}
}

static void serve(int listener, const char *url, int ready)
{
	prctl(PR_SET_PDEATHSIG, SIGKILL);
	peer_pin(server_cpu);
	if (!svc_vc_create(listener, TCP_BUFFER, TCP_BUFFER) ||
	    !rpcrdma_svc_create(dispatch, PROGRAM, 1, url, NULL))
		errx(1, "cannot serve: %s", rpcrdma_last_error());
	close(ready);
	svc_run();
	exit(1);
}

static void start_server(const char *url, struct sockaddr_in *address)
{
	const int listener = peer_tcp_socket();
	socklen_t len = sizeof(*address);
	int ready[2];
	char byte;

	if (bind(listener, (struct sockaddr *)address, len) || listen(listener, 1) ||
	    getsockname(listener, (struct sockaddr *)address, &len) || pipe(ready))
		err(1, "cannot listen");
	if (fork() == 0)
		serve(listener, url, ready[1]);
	close(ready[1]);
	if (read(ready[0], &byte, 1) != 0)
		err(1, "read");
}

static double round_trip_us(CLIENT *client, size_t cpu, u_int size)
{
	const uint64_t ticks_per_ms = rpcrdma_ticks_per_second() / 1000;
	struct blob args = {sent, size}, results = {received, 0};
	uint64_t start, spent, calls = 0;

	peer_pin(cpu);
	memset(received, 0, size);
	start = rpcrdma_ticks();
	do {
		if (clnt_call(client, ECHO, (xdrproc_t)xdr_blob, &args, (xdrproc_t)xdr_blob,
			      &results, (struct timeval){.tv_sec = 25}) != RPC_SUCCESS)
			errx(1, "%s", clnt_sperror(client, "echo"));
		calls++;
		spent = rpcrdma_ticks() - start;
	} while (spent < ROUND_MS * ticks_per_ms);
	if (results.len != size || memcmp(sent, received, size) != 0)
		errx(1, "the echo of %u bytes differs", size);
	return 1000 * (double)spent / (double)ticks_per_ms / (double)calls;
}

static int ascending(const void *first, const void *second)
{
	return (*(const double *)first > *(const double *)second) -
	       (*(const double *)first < *(const double *)second);
}

static double median(double samples[ROUNDS])
{
	qsort(samples, ROUNDS, sizeof(samples[0]), ascending);
	return samples[ROUNDS / 2];
}

static void compare(CLIENT *tcp, CLIENT *rdma, const char *size_text)
{
	double apart[ROUNDS], together[ROUNDS], adapter[ROUNDS];
	char *end;
	const unsigned long size = strtoul(size_text, &end, 10);

	if (end == size_text || *end || size > MAX_SIZE)
		errx(2, "a size is a number of bytes up to %d", MAX_SIZE);
	for (int round = 0; round < ROUNDS; round++) {
		together[round] = round_trip_us(tcp, server_cpu, (u_int)size);
		apart[round] = round_trip_us(tcp, client_cpu, (u_int)size);
		adapter[round] = round_trip_us(rdma, client_cpu, (u_int)size);
	}
	printf("%8lu %11.2f %14.2f %6.1f %14.2f %6.1f\n", size, median(adapter), median(apart),
	       median(apart) / median(adapter), median(together),
	       median(together) / median(adapter));
}

int main(int argc, char **argv)
{
	static const char *const sizes[] = {"64", "1024", "65536", "1048576", "16777216", NULL};
	struct sockaddr_in address = {AF_INET, .sin_addr.s_addr = htonl(INADDR_LOOPBACK)};
	const struct netbuf server = {sizeof(address), sizeof(address), &address};
	CLIENT *tcp, *rdma;
	char url[64];

	snprintf(url, sizeof(url), "shm://tirpc-adapter-%d", getpid());
	choose_cpus();
	start_server(url, &address);
	for (size_t i = 0; i < MAX_SIZE; i++)
		sent[i] = (char)(i % 251 + 1);
	tcp = clnt_vc_create(peer_tcp_socket(), &server, PROGRAM, 1, TCP_BUFFER, TCP_BUFFER);
	rdma = tcp ? rpcrdma_clnt_create(url, PROGRAM, 1, NULL) : NULL;
	if (!rdma)
		errx(1, "%s", clnt_spcreateerror("cannot connect"));

	puts("   bytes  adapter_us  tcp_2_cpus_us  ratio   tcp_1_cpu_us  ratio");
	for (const char *const *size = argc > 1 ? (const char **)argv + 1 : sizes; *size; size++)
		compare(tcp, rdma, *size);
	clnt_destroy(tcp);
	clnt_destroy(rdma);
	return 0;
}
