/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * What the hardware allows with no protocol at all. Prints operations per second for MODE:
 *
 *   ping       one cache line there and one back
 *   ring       an echo of 192-byte messages over bare shared rings, DEPTH in flight
 *   copy       memcpy of SIZE bytes, in turn between DEPTH sources and DEPTH destinations
 */
#include <stdatomic.h>
#include <string.h>
#include <sys/mman.h>

#include "peer.h"

enum {
	SLOTS = 1024,
	MESSAGE = 192,
	BURST = 32,
	BATCH = 4096,
	HUGEPAGE = 2 << 20,
};

/* Two lines apart, since CPUs fetch lines in pairs. */
struct counter {
	_Alignas(128) _Atomic size_t value;
};

struct ring {
	struct counter head;
	char slots[SLOTS][MESSAGE];
};

static struct {
	struct counter pings[SLOTS];
	struct counter pongs[SLOTS];
	struct ring calls;
	struct ring replies;
} * shared;

static char *copy_area;

static size_t load(const struct counter *counter)
{
	return atomic_load_explicit(&counter->value, memory_order_acquire);
}

static void store(struct counter *counter, size_t value)
{
	atomic_store_explicit(&counter->value, value, memory_order_release);
}

static _Noreturn void answer_pings(void)
{
	for (size_t serial = 1;; serial++) {
		while (load(&shared->pings[serial % SLOTS]) != serial)
			;
		store(&shared->pongs[serial % SLOTS], serial);
	}
}

static size_t ping(const struct peer_run *run)
{
	static size_t serial;

	(void)run;
	for (int i = 0; i < BATCH; i++) {
		serial++;
		store(&shared->pings[serial % SLOTS], serial);
		while (load(&shared->pongs[serial % SLOTS]) != serial)
			;
	}
	return BATCH;
}

static _Noreturn void answer_ring(void)
{
	for (size_t done = 0;;) {
		const size_t head = load(&shared->calls.head);

		if (head == done)
			continue;
		for (int i = 0; i < BURST && done < head; i++, done++)
			memcpy(shared->replies.slots[done % SLOTS],
			       shared->calls.slots[done % SLOTS], MESSAGE);
		store(&shared->replies.head, done);
	}
}

static size_t call_ring(const struct peer_run *run)
{
	static size_t total_sent, total_done;
	const size_t first = total_done, depth = run->depth;
	size_t sent = total_sent, done = total_done;
	char message[MESSAGE] = {1};

	while (done - first < BATCH) {
		const size_t before = sent;
		size_t head;

		for (int i = 0; i < BURST && sent - done < depth; i++, sent++)
			memcpy(shared->calls.slots[sent % SLOTS], message, MESSAGE);
		if (sent != before)
			store(&shared->calls.head, sent);
		head = load(&shared->replies.head);
		for (int i = 0; i < BURST && done < head; i++, done++) {
			memcpy(message, shared->replies.slots[done % SLOTS], MESSAGE);
			__asm__ volatile("" : : "r"(message) : "memory");
		}
	}
	total_sent = sent;
	total_done = done;
	return done - first;
}

static size_t copy(const struct peer_run *run)
{
	for (size_t i = 0; i < run->depth; i++) {
		memcpy(copy_area + (run->depth + i) * run->size, copy_area + i * run->size,
		       run->size);
		__asm__ volatile("" : : : "memory");
	}
	return run->depth;
}

static void measure_copy(const struct peer_run *run)
{
	const size_t size = (2 * run->size * run->depth / HUGEPAGE + 1) * HUGEPAGE;

	peer_pin(run->server_cpu);
	copy_area = aligned_alloc(HUGEPAGE, size);
	if (!copy_area)
		err(1, "cannot allocate %zu bytes", size);
	madvise(copy_area, size, MADV_HUGEPAGE);
	memset(copy_area, 1, size);
	peer_measure(run, copy);
}

static void measure_pair(const struct peer_run *run, void (*server)(void),
			 size_t (*client)(const struct peer_run *))
{
	shared = mmap(NULL, sizeof(*shared), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1,
		      0);
	if (shared == MAP_FAILED)
		err(1, "cannot map the rings");
	if (peer_fork(run))
		server();
	peer_measure(run, client);
}

int main(int argc, char **argv)
{
	const struct peer_run run = peer_parse(argc, argv);

	if (run.depth < 1 || run.depth > SLOTS)
		errx(2, "the depth is from 1 to %d", SLOTS);
	if (strcmp(run.mode, "ping") == 0)
		measure_pair(&run, answer_pings, ping);
	else if (strcmp(run.mode, "ring") == 0)
		measure_pair(&run, answer_ring, call_ring);
	else if (strcmp(run.mode, "copy") == 0)
		measure_copy(&run);
	else
		errx(2, "the modes are ping, ring and copy");
	return 0;
}
