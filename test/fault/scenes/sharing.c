/* SPDX-License-Identifier: BSD-3-Clause */
/* A shortage holds up only those who caused it, and clears by itself. */
#include <rpcrdma/backchannel.h>

#include "scenes/scene.h"

enum {
	LARGE_LEN = 60000, /* nearly max_message */
	STALL_MS = 5000,
};

static void reset(void)
{
	world_reset(SCENE_MAX_MESSAGE);
	server->options.stall_timeout_ms = STALL_MS;
}

TestSuite(sharing, .init = reset);

/* Returns once the server has granted it all the credits that it will. */
static struct rpcrdma_client *connect_greedily(uint32_t connections)
{
	struct traffic traffic = {client,
				  scene_connect(client, OPTIONS(.connections = connections)),
				  .depth = HOST_JOBS, .max_len = 8};

	scene_run(&traffic, 5000);
	traffic.depth = 0;
	scene_run(&traffic, traffic.in_flight);
	for (size_t i = 0; i < HOST_JOBS; i++)
		client->jobs[i].status = 0;
	return traffic.client;
}

static void flood(struct rpcrdma_client *greedy, struct plan plan)
{
	while (host_busy_jobs(client) < HOST_JOBS)
		scene_submit(client, greedy, plan, (struct scatter){0});
	world_run_for(0);
}

/* A newcomer connects and is served, at every size, with no time passing. */
static void check_bystander_is_served(void)
{
	const uint64_t start_ms = world_ms;
	struct rpcrdma_client *connected = scene_connect(bystander, OPTIONS());

	for (uint32_t len = 0; len <= LARGE_LEN; len += LARGE_LEN / 6)
		cr_assert_eq(scene_call(bystander, connected, plan_moving(len, len, 0)), 0);
	cr_assert_eq(world_ms, start_ms);
	scene_close(bystander, connected);
}

static void answer_flood(void)
{
	while (host_busy_jobs(client)) {
		world_run_until(server->service.deferred_count || !host_busy_jobs(client));
		scene_answer_all(server);
	}
	for (size_t i = 0; i < HOST_JOBS; i++)
		cr_assert_eq(client->jobs[i].status, 0);
}

static void check_survives_flood(uint32_t connections, uint32_t len)
{
	struct rpcrdma_client *greedy;

	scene_start();
	greedy = connect_greedily(connections);
	flood(greedy, plan_moving(len, 0, PLAN_DEFER));
	cr_assert_eq(host_stats(server).counters.buffer_stalls > 0, len > 0);
	check_bystander_is_served();
	answer_flood();
	scene_close(client, greedy);
	scene_end();
}

Test(sharing, a_client_cannot_take_all_of_a_pool)
{
	check_survives_flood(1, CHUNK_LEN);
}

Test(sharing, a_client_cannot_take_all_the_receives)
{
	check_survives_flood(64, 0);
}

/* What it waits for can come only from its own requests. */
Test(sharing, a_client_that_has_cut_up_a_pool_waits_alone)
{
	const struct scatter whole = {0};
	struct service *service = &server->service;
	struct rpcrdma_client *greedy;
	struct rpcrdma_client *spacer;

	scene_start();
	greedy = connect_greedily(1);
	spacer = scene_connect(bystander, OPTIONS(.connections = 2));
	for (int i = 0; i < 2; i++) {
		scene_submit(bystander, spacer, plan_moving(40000, 0, PLAN_DEFER), whole);
		world_run_for(0);
		scene_submit(client, greedy, plan_moving(4080, 0, PLAN_DEFER), whole);
		world_run_for(0);
	}
	cr_assert_eq(service->deferred_count, 4);
	service_answer(service, service->deferred[0]);
	service_answer(service, service->deferred[2]);
	service->deferred[0] = service->deferred[3];
	service->deferred_count = 2;
	world_wake(server->queues[0]);
	scene_submit(client, greedy, plan_moving(50000, 0, 0), whole);
	world_run_for(0);
	cr_assert_eq(host_busy_jobs(client), 3);

	cr_assert_eq(scene_call(bystander, spacer, plan_moving(CHUNK_LEN, 0, 0)), 0);
	answer_flood();
	scene_close(client, greedy);
	scene_close(bystander, spacer);
	scene_end();
}

Test(sharing, a_silent_server_cannot_take_all_of_the_staging_pool)
{
	const struct scatter staged = {.unregistered_odds = 1};
	struct rpcrdma_client *unanswered;
	struct rpcrdma_client *other;
	const struct job *job;

	scene_start();
	unanswered = connect_greedily(1);
	other = scene_open(client, bystander, OPTIONS());
	for (int i = 0; i < 100; i++)
		scene_submit(client, unanswered, plan_moving(CHUNK_LEN, 0, PLAN_DEFER), staged);
	job = scene_submit(client, other, plan_moving(CHUNK_LEN, 0, 0), staged);
	world_run_until(!job->busy);
	answer_flood();
	scene_close(client, unanswered);
	scene_close(client, other);
	scene_end();
}

Test(sharing, a_stalled_client_holds_up_nobody_and_is_dropped)
{
	struct rpcrdma_client *stalled;

	scene_start();
	stalled = connect_greedily(1);
	nic_clog(world_driver(client), true);
	flood(stalled, plan_moving(0, CHUNK_LEN, PLAN_IDEMPOTENT));
	cr_assert_gt(host_stats(server).counters.buffer_stalls, 0);
	check_bystander_is_served();

	world_run_for(STALL_MS - 1);
	cr_assert_eq(events(server, "stall_err"), 0);
	answer_flood();
	cr_assert_eq(events(server, "stall_err"), 1);
	scene_close(client, stalled);
	scene_end();
}

Test(sharing, a_connection_past_the_limit_is_refused_until_there_is_room)
{
	struct rpcrdma_client *crowd[4];
	struct rpcrdma_client *late;
	const struct job *job;

	client->options.receive_buffers = 1024;
	scene_start();
	for (size_t i = 0; i < ARRAY_SIZE(crowd); i++)
		crowd[i] = scene_open(client, server, OPTIONS(.connections = 64));
	world_run_for(0);
	late = scene_open(bystander, server, OPTIONS());
	job = scene_submit(bystander, late, (struct plan){0}, (struct scatter){0});
	world_run_for(2000);
	cr_assert_eq(host_stats(server).connections, server->options.receive_buffers - 32);
	cr_assert(job->busy && events(server, "capacity_err"));

	for (size_t i = 0; i < ARRAY_SIZE(crowd); i++)
		scene_close(client, crowd[i]);
	world_run_until(!job->busy);
	cr_assert_eq(job->status, 0);
	scene_close(bystander, late);
	scene_end();
}

Test(sharing, a_call_wakes_for_a_buffer_while_its_other_connection_lacks_credit)
{
	const struct scatter staged = {.unregistered_odds = 1};
	struct rpcrdma_client *hoarder;
	struct rpcrdma_client *striped;
	const struct job *job;

	client->options.credits = 1;
	scene_start();
	hoarder = scene_open(client, bystander, OPTIONS());
	striped = scene_connect(client, OPTIONS(.connections = 2));
	scene_submit(client, hoarder, plan_moving(LARGE_LEN, LARGE_LEN, PLAN_DEFER), staged);
	scene_submit(client, striped, (struct plan){.flags = PLAN_DEFER}, staged);
	world_run_for(10);
	job = scene_submit(client, striped, plan_moving(LARGE_LEN, 0, 0), staged);
	world_run_for(10);
	cr_assert(job->busy);

	scene_answer_all(bystander);
	world_run_until(!job->busy);
	cr_assert_eq(job->status, 0);
	answer_flood();
	scene_close(client, hoarder);
	scene_close(client, striped);
	scene_end();
}

static struct rpcrdma_client *reverse;
static int reverse_status;

static void open_reverse(struct rpcrdma_request *request)
{
	reverse_status = rpcrdma_backchannel_open(request, NULL, &reverse);
}

Test(sharing, a_closed_reverse_client_keeps_its_credits_until_their_replies)
{
	const struct plan call_back = {.flags = PLAN_CALL_BACK};
	struct rpcrdma_client *forward;

	scene_start();
	server->service.call_back = open_reverse;
	forward = scene_connect(client, OPTIONS());
	require_ok(rpcrdma_backchannel_serve(forward, &client->service.program, 1, 1));
	cr_assert_eq(scene_call(client, forward, call_back), 0);
	scene_submit(server, reverse, (struct plan){.flags = PLAN_DEFER}, (struct scatter){0});
	world_run_for(0);
	scene_close(server, reverse);
	cr_assert_eq(scene_call(client, forward, call_back), 0);
	cr_assert_eq(reverse_status, -EEXIST);

	scene_answer_all(client);
	world_run_for(0);
	cr_assert_eq(scene_call(client, forward, call_back), 0);
	cr_assert_eq(reverse_status, 0);
	cr_assert_eq(scene_call(server, reverse, (struct plan){0}), 0);
	cr_assert_eq(events(client, "*_err") + events(server, "*_err"), 0);
	scene_close(server, reverse);
	scene_close(client, forward);
	scene_end();
}
