/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * soak SECONDS [PAUSE_MS]: one process is client and server at once, with a second thread that
 * answers deferred requests, while it and its two peers meet random faults. Between rounds it must
 * hold exactly the allocations, mappings and descriptors that it did before the first.
 *
 * Random calls go on reaching untouched pages of the fixed buffers for many minutes, which would
 * look like a leak. So those are resident from the start, and any growth is the heap's.
 */
#include <fcntl.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "shm/stage.h"

enum {
	OURS,
	THEIRS,
	PLACES,
	FAULTS_PER_ROUND = 40,
	SPELL_MS = 10,	       /* of load between two faults, at most */
	GROWTH_MAX_KIB = 4096, /* room for what the allocator keeps, stacks and code */
};

/* A peer that calls our place, or serves the other. */
static struct peer {
	const char *role;
	pid_t pid;
	bool frozen;
} peers[PLACES] = {[OURS] = {.role = "call"}, [THEIRS] = {.role = "serve"}};

static struct host host;
static struct traffic traffics[PLACES];
static int handoff[2];
static _Atomic uint32_t handed_off;

static void *answer_requests(void *unused)
{
	for (void *request; read(handoff[0], &request, sizeof(request)) > 0; handed_off--)
		service_answer(&host.service, request);
	return unused;
}

static void run_spell(void)
{
	for (const uint64_t end_ms = stage_now_ms() + roll(SPELL_MS); stage_now_ms() <= end_ms;) {
		for (int place = 0; place < PLACES; place++)
			traffic_top_up(&traffics[place]);
		stage_poll(&host, 1);
		while (host.service.deferred_count) {
			const void *request = service_take_deferred(&host.service);

			handed_off++;
			require(write(handoff[1], &request, sizeof(request)) > 0, "%m");
		}
	}
}

static void start_peer(int place)
{
	peers[place].pid = actor_start(peers[place].role, stage_url(place));
	peers[place].frozen = false;
}

static void replace_peer(int place)
{
	actor_kill(peers[place].pid);
	start_peer(place);
}

static void freeze_or_resume_peer(int place)
{
	(peers[place].frozen ? actor_resume : actor_freeze)(peers[place].pid);
	peers[place].frozen ^= true;
}

static void replace_client(int place)
{
	rpcrdma_client_close(traffics[place].client);
	traffics[place].client = stage_open(&host, stage_url(place));
}

static void replace_listener(int place)
{
	(void)place;
	rpcrdma_listener_close(host.listener);
	require_ok(host_listen(&host));
}

static void hurry_calls(int place)
{
	traffics[place].hasty_odds = 10;
	run_spell();
	traffics[place].hasty_odds = 0;
}

static void run_out_of_memory(int place)
{
	replace_client(place);
	heap_odds = 5;
	run_spell();
	heap_odds = 0;
}

static void run_round(uint32_t pause_ms)
{
	static void (*const faults[])(int place) = {
		replace_peer,	  freeze_or_resume_peer, freeze_or_resume_peer, replace_client,
		replace_listener, hurry_calls,		 run_out_of_memory,
	};

	for (int place = 0; place < PLACES; place++) {
		start_peer(place);
		traffics[place].client = stage_open(&host, stage_url(place));
	}
	for (int i = 0; i < FAULTS_PER_ROUND; i++) {
		run_spell();
		usleep(pause_ms * 1000);
		faults[roll(ARRAY_SIZE(faults))]((int)roll(PLACES));
	}
	for (int place = 0; place < PLACES; place++) {
		actor_kill(peers[place].pid);
		rpcrdma_client_close(traffics[place].client);
	}
	stage_until(&host, handed_off == 0);
	stage_await_vacancy(&host);
}

static uint64_t resident_kib(void)
{
	FILE *file = fopen("/proc/self/statm", "re");
	char line[128];

	require(file && fgets(line, sizeof(line), file), "cannot read statm: %m");
	fclose(file);
	return strtoull(strchr(line, ' '), NULL, 10) * (uint64_t)getpagesize() / KIB;
}

static void report(uint64_t elapsed_ms, uint64_t first_kib)
{
	const uint64_t kib = resident_kib();
	uint64_t finished = 0;
	uint64_t failed = 0;

	for (int place = 0; place < PLACES; place++) {
		finished += traffics[place].finished;
		failed += traffics[place].failed + traffics[place].lost;
	}
	printf("%4ju s: %ju calls made, %ju ended by faults, %ju served; resident %ju KiB\n",
	       (uintmax_t)elapsed_ms / 1000, (uintmax_t)finished, (uintmax_t)failed,
	       (uintmax_t)host.service.served, (uintmax_t)kib);
	fflush(stdout);
	/* A sanitizer holds on to what has been freed. */
	require(SANITIZED || kib <= first_kib + GROWTH_MAX_KIB, "resident memory began at %ju KiB",
		(uintmax_t)first_kib);
}

int main(int argc, char **argv)
{
	const uint64_t start_ms = stage_now_ms();
	struct footprint baseline;
	uint64_t first_kib;
	pthread_t answerer;

	require(argc > 1, "usage: soak SECONDS [PAUSE_MS]");
	require_ok(pipe2(handoff, O_CLOEXEC));
	heap_prefaults = true;
	stage_start(&host, stage_url(OURS));
	baseline = stage_warm_up(&host);
	heap_prefaults = false;
	first_kib = resident_kib();
	for (int place = 0; place < PLACES; place++)
		traffics[place] = (struct traffic){&host, .depth = 32, .max_len = STAGE_MAX_LEN};
	require_ok(pthread_create(&answerer, NULL, answer_requests, NULL));
	do {
		run_round(argc > 2 ? (uint32_t)strtoul(argv[2], NULL, 10) : 0);
		stage_until(&host, footprint_is(baseline));
		report(stage_now_ms() - start_ms, first_kib);
	} while (stage_now_ms() - start_ms < strtoul(argv[1], NULL, 10) * 1000);
	close(handoff[1]);
	require_ok(pthread_join(answerer, NULL));
	host_stop(&host);
	return 0;
}
