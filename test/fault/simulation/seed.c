/* SPDX-License-Identifier: BSD-3-Clause */
/* One seed's run: a storm of random steps, a calm in which all must finish, and the final count. */
#include <pthread.h>
#include <stdarg.h>
#include <stdio.h>

#include "heap.h"
#include "simulation/simulation.h"

enum {
	MAX_MESSAGE = 64 * KIB,
	/* Longer than any delay before reconnecting or listening again. */
	RECOVERY_MS = 3000,
	SHORT_STALL_MS = 200,
};

struct simulation simulation;

void narrate(const char *format, ...)
{
	va_list args;

	if (!simulation.verbose)
		return;
	fprintf(stderr, "%7ju ms  ", (uintmax_t)world_ms);
	va_start(args, format);
	vfprintf(stderr, format, args);
	va_end(args);
	fputc('\n', stderr);
}

static void narrate_log(enum rpcrdma_log_level level, const char *line, void *host)
{
	(void)level;
	narrate("%s: %s", ((const struct host *)host)->url, line);
}

static struct host *any_host(void)
{
	return &hosts[roll(SIMULATED_HOSTS)];
}

static void start_host(struct host *host)
{
	while (world_start(host))
		require(simulation.disturbed, "%s", rpcrdma_last_error());
	host->service.call_back = open_reverse_caller;
}

static void poll_queue(void)
{
	struct host *host = any_host();

	world_poll(host, roll(host->queue_count));
}

static void run_control(void)
{
	world_control(any_host());
}

static void carry_out_work(void)
{
	for (uint32_t tries = roll(nic.links + 1); tries; tries--)
		nic_carry_out(roll(nic.links), PICK(1, 3, UINT32_MAX));
}

static void complete_work(void)
{
	for (uint32_t tries = roll(nic.links + 1); tries; tries--)
		nic_complete(roll(nic.links), PICK(1, 3, UINT32_MAX));
}

static void pass_time(void)
{
	world_pass_time(one_in(20) ? 300 : 1);
}

static void submit_calls(void)
{
	const struct caller *caller = any_caller(NULL);

	for (uint32_t count = 1 + roll(simulation.burst); count; count--)
		submit_call(caller, false);
}

static void *answer_elsewhere(void *request)
{
	service_answer(&world_host(rpcrdma_request_queue(request))->service, request);
	return NULL;
}

static void answer_deferred(struct host *host)
{
	struct rpcrdma_request *request = service_take_deferred(&host->service);
	pthread_t thread;

	if (one_in(40)) {
		require_ok(pthread_create(&thread, NULL, answer_elsewhere, request));
		require_ok(pthread_join(thread, NULL));
		return;
	}
	world_wake(rpcrdma_request_queue(request));
	service_answer(&host->service, request);
}

static void answer_some(void)
{
	struct host *host = any_host();

	for (uint32_t count = roll(host->service.deferred_count + 1); count; count--)
		answer_deferred(host);
}

static void cancel_one(void)
{
	cancel_call(NULL);
}

static void close_one(void)
{
	close_caller(any_caller(NULL));
}

static void cut_link(void)
{
	if (nic.links)
		nic_cut(roll(nic.links));
	if (one_in(2))
		nic_expire_cut_links();
}

static void clog_links(void)
{
	nic_clog(world_driver(any_host()), one_in(2));
}

static void remove_device(void)
{
	struct host *host = any_host();
	const bool removes = one_in(3);

	narrate("%s: its device is %s", host->url, removes ? "removed" : "there");
	(removes ? nic_remove_device : nic_restore_device)(world_driver(host));
}

static void replace_listener(void)
{
	struct host *host = any_host();

	narrate("%s: its listener is replaced", host->url);
	rpcrdma_listener_close(host->listener);
	host->listener = NULL;
	host_listen(host);
}

static void restart_host(void)
{
	struct host *host = any_host();

	narrate("%s restarts", host->url);
	for (struct caller *caller = simulation.callers; caller < simulation.callers + MAX_CALLERS;
	     caller++)
		if (caller->host == host)
			caller->client = NULL;
	simulation.stopping = host;
	host_stop(host);
	simulation.stopping = NULL;
	start_host(host);
	open_caller();
}

static const struct action {
	void (*act)(void);
	uint32_t weight;
	bool disturbs;
} actions[] = {
	{poll_queue, 400, false},    {run_control, 100, false},	  {carry_out_work, 300, false},
	{complete_work, 200, false}, {pass_time, 20, false},	  {submit_calls, 50, false},
	{answer_some, 50, false},    {open_caller, 2, false},	  {cancel_one, 10, true},
	{close_one, 3, true},	     {cut_link, 4, true},	  {clog_links, 3, true},
	{remove_device, 4, true},    {replace_listener, 1, true}, {restart_host, 1, true},
};

static void choose_devices(void)
{
	nic.model.client_send_depth = PICK(4, 16, 16, 64, 256);
	nic.model.server_send_depth = PICK(4, 5, 16, 256);
	nic.model.signal_interval = PICK(1, 4, 32);
	nic.model.max_transfer = PICK(1000, 4096, MIB, MIB);
	nic.model.chunk_worthwhile = PICK(512, UINT32_MAX);
	nic.model.window_count = PICK(3, 8, 32, 32, 128);
	nic.model.packs = one_in(2);
	nic.model.needs_probes = one_in(2);
	nic.model.retries_for_ever = one_in(4);
	nic.model.flushes = one_in(2);
	nic.model.immediate = one_in(8);
}

static void choose_options(struct host *host, const char *trace_dir)
{
	host->queue_count = PICK(1, 1, 2);
	host->options.inline_size = PICK(1024, 4096, 4096);
	host->options.credits = PICK(1, 2, 8, 128, 128);
	host->options.no_windows = one_in(4);
	host->options.stall_timeout_ms = FOREVER_MS;
	host->options.log = narrate_log;
	host->options.log_context = host;
	host->options.trace_dir = trace_dir;
	if (trace_dir)
		host->options.trace_records = 0;
}

static void choose_faults(bool harmful)
{
	for (enum nic_fault fault = 0; fault < NIC_FAULT_COUNT; fault++) {
		if (fault >= NIC_FIRST_HARMLESS && one_in(3))
			nic.odds[fault] = PICK(2, 3, 20);
		else if (harmful && one_in(8))
			nic.odds[fault] = fault < NIC_POST ? PICK(3, 10) : PICK(30, 300);
	}
	if (!harmful)
		return;
	heap_odds = one_in(6) ? PICK(20, 50) : 0;
	simulation.short_of_memory = heap_odds || nic.odds[NIC_EXPOSE];
	simulation.hasty_odds = PICK(0, 0, 3, 30);
	simulation.drop_odds = PICK(0, 0, 0, 4, 40);
	simulation.meddling_odds = PICK(0, 0, 0, 3, 30);
	simulation.disturbed = true;
	for (size_t i = 0; i < SIMULATED_HOSTS; i++)
		hosts[i].options.stall_timeout_ms = PICK(SHORT_STALL_MS, FOREVER_MS);
}

static void storm(bool harmful)
{
	uint32_t limits[ARRAY_SIZE(actions)];
	uint32_t total = 0;

	for (size_t i = 0; i < ARRAY_SIZE(actions); i++) {
		if (!actions[i].disturbs || (harmful && one_in(3)))
			total += actions[i].weight * PICK(1, 4, 4, 12);
		limits[i] = total;
	}
	for (uint32_t count = 1 + roll(6); count; count--)
		open_caller();
	for (uint32_t steps = PICK(300, 1000, 1000, 3000); steps; steps--) {
		const uint32_t choice = roll(total);
		size_t i = 0;

		while (choice >= limits[i])
			i++;
		actions[i].act();
	}
}

static void end_faults(void)
{
	narrate("the calm begins");
	simulation.calm = true;
	heap_odds = 0;
	memset(nic.odds, 0, sizeof(nic.odds));
	for (struct host *host = hosts; host < hosts + SIMULATED_HOSTS; host++) {
		/* Otherwise the hosts must find the cut links by themselves. */
		if (!nic.model.needs_probes || host->options.stall_timeout_ms != SHORT_STALL_MS)
			nic_expire_cut_links();
		nic_restore_device(world_driver(host));
		nic_clog(world_driver(host), false);
		if (!host->listener)
			require_ok(host_listen(host));
	}
}

/* Answers one request that waits, if there is any, and returns whether all is done. */
static bool all_calls_are_done(void)
{
	uint32_t left = 0;

	for (struct host *host = hosts; host < hosts + SIMULATED_HOSTS; host++) {
		left += host_busy_jobs(host) + host->service.deferred_count;
		while (host->service.deferred_count)
			answer_deferred(host);
	}
	return left == 0;
}

static void settle(void)
{
	do {
		world_run_until(all_calls_are_done());
		world_run_for(RECOVERY_MS);
	} while (!all_calls_are_done());
}

/* After the storm each client works as well as ever, and holds nothing between calls. */
static void check_recovery(void)
{
	uint32_t connections = 0;

	settle();
	for (struct caller *caller = simulation.callers; caller < simulation.callers + MAX_CALLERS;
	     caller++)
		connections += caller->client && !caller->reverse ? caller->connections : 0;
	require(nic.links == 2 * connections, "%u links for %u connections", nic.links,
		connections);
	simulation.disturbed = simulation.short_of_memory = false;
	for (struct caller *caller = simulation.callers; caller < simulation.callers + MAX_CALLERS;
	     caller++)
		if (caller->client && !caller->reverse)
			submit_call(caller, true);
	settle();
	require(nic.keys == 0, "%u keys outlive their calls", nic.keys);
	for (struct host *host = hosts; host < hosts + SIMULATED_HOSTS; host++)
		require(host_is_idle(host), "%s holds buffers with no call open", host->url);
}

static void check_vacancy(void)
{
	for (struct caller *caller; (caller = any_caller(NULL));)
		close_caller(caller);
	world_run_for(0);
	require(nic.links == 0, "%u links outlive their clients", nic.links);
	for (struct host *host = hosts; host < hosts + SIMULATED_HOSTS; host++)
		require(host_is_vacant(host), "%s holds something with no client left", host->url);
}

/* Two correct peers never accuse each other, whatever the network does. */
static void check_events(void)
{
	static const char *const accusations[] = {"credit_err", "header_err", "version_err",
						  "chunk_err",	"reply_err",  "dma_map_rw_err"};

	for (struct host *host = hosts; host < hosts + SIMULATED_HOSTS; host++)
		for (size_t i = 0; i < ARRAY_SIZE(accusations); i++)
			require(rpcrdma_trace_count(host->engine, accusations[i]) == 0,
				"%s recorded %s", host->url, accusations[i]);
}

void simulate(uint32_t seed, bool verbose, const char *trace_dir)
{
	bool harmful;

	world_reset(MAX_MESSAGE);
	dice_seed(seed);
	harmful = !one_in(5);
	simulation = (struct simulation){.verbose = verbose};
	simulation.max_len = PICK(100, 5000, 16000, 16000);
	simulation.burst = PICK(1, 4, 40);
	simulation.follow_up_odds = PICK(0, 1, 3);
	choose_devices();
	for (size_t i = 0; i < SIMULATED_HOSTS; i++)
		choose_options(&hosts[i], trace_dir);
	choose_faults(harmful);
	for (size_t i = 0; i < SIMULATED_HOSTS; i++)
		start_host(&hosts[i]);

	storm(harmful);
	end_faults();
	check_recovery();
	check_vacancy();
	check_events();
	world_end();
}
