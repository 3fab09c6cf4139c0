/* SPDX-License-Identifier: BSD-3-Clause */
/* Features with a server of their own: the backchannel, and replies from another thread. */
#include <pthread.h>
#include <sched.h>
#include <stdlib.h>
#include <unistd.h>

#include <rte_ring.h>

#include "trial.h"

enum {
	HANDOVER_SLOTS = 1 << 17, /* more than a queue has Receives */
	HANDOVER_BURST = 32,
};

static void open_backchannel(struct rpcrdma_request *request, void *context)
{
	require(rpcrdma_backchannel_open(request, NULL, context));
	rpcrdma_reply(request, NULL, 0);
}

/* Waits for one client, and times echoes to it. */
double call_back(struct trial *trial, struct rpcrdma_queue *queue)
{
	static struct rpcrdma_client *client;

	trial->app.listener = listen_on(trial, queue, trial->url, open_backchannel, &client);
	announce_ready();
	while (!client && !app_signalled())
		poll_once(queue);
	return client ? echo_on(trial, queue, client) : 0;
}

double answer_callbacks(struct trial *trial, struct rpcrdma_queue *queue)
{
	const struct rpcrdma_program program = {BENCH_PROGRAM, BENCH_VERSION,
						.handler = answer_echo};
	struct rpcrdma_client *client = connect_to(queue, trial->url);

	require(rpcrdma_backchannel_serve(client, &program, 1, trial->depth));
	call_null(client);
	announce_ready();
	while (!app_signalled())
		poll_once(queue);
	return 0;
}

static void hand_over(struct rpcrdma_request *request, void *ring)
{
	require(rte_ring_sp_enqueue(ring, request));
}

/* It yields when it has nothing to do, since it may have to share a CPU. */
static void *answer_handed_over(void *ring)
{
	while (!app_signalled()) {
		void *requests[HANDOVER_BURST];
		const unsigned int count =
			rte_ring_sc_dequeue_burst(ring, requests, HANDOVER_BURST, NULL);

		for (unsigned int i = 0; i < count; i++)
			answer_echo(requests[i], NULL);
		if (count == 0)
			sched_yield();
	}
	return NULL;
}

/* The thread gets the main thread's CPUs, not this lcore's one. */
static pthread_t start_answering(struct rte_ring *ring)
{
	pthread_t thread;
	cpu_set_t cpus;

	require(-pthread_create(&thread, NULL, answer_handed_over, ring));
	require(sched_getaffinity(getpid(), sizeof(cpus), &cpus));
	require(-pthread_setaffinity_np(thread, sizeof(cpus), &cpus));
	return thread;
}

double serve_threaded(struct trial *trial, struct rpcrdma_queue *queue)
{
	/* Requests may reach the handler until the queue is destroyed. */
	static struct rte_ring *ring;
	pthread_t thread;

	ring = must_have(
		aligned_alloc(RTE_CACHE_LINE_SIZE, (size_t)rte_ring_get_memsize(HANDOVER_SLOTS)));
	require(rte_ring_init(ring, "handover", HANDOVER_SLOTS, RING_F_SP_ENQ | RING_F_SC_DEQ));
	thread = start_answering(ring);
	trial->app.listener = listen_on(trial, queue, trial->url, hand_over, ring);
	announce_ready();
	while (!app_signalled())
		poll_once(queue);
	pthread_join(thread, NULL);
	return 0;
}
