/* SPDX-License-Identifier: BSD-3-Clause */
/* Peers that vanish without a word, and peers that merely have nothing to say. */
#include "scenes/scene.h"

enum {
	STALL_MS = 10000, /* the default */
	PROBED_MS = STALL_MS * 6 / 10,
	CLIENTS_LINK = 0,
	SERVERS_LINK = 1,
};

static void reset(void)
{
	world_reset(SCENE_MAX_MESSAGE);
	for (size_t i = 0; i < WORLD_HOSTS; i++)
		hosts[i].options.stall_timeout_ms = 0;
}

TestSuite(silence, .init = reset);

/* Returns once the server holds the call, and nothing is unacknowledged. */
static const struct job *leave_with_server(struct rpcrdma_client *connected)
{
	const struct job *job = scene_submit(
		client, connected, plan_moving(CHUNK_LEN, CHUNK_LEN, PLAN_IDEMPOTENT | PLAN_DEFER),
		(struct scatter){0});

	world_run_until(server->service.deferred_count);
	world_run_for(0);
	return job;
}

static void finish(struct rpcrdma_client *connected, const struct job *job, uint32_t runs)
{
	cr_assert_eq(plan_runs(&job->plan), runs);
	scene_answer_all(server);
	world_run_until(!job->busy);
	cr_assert_eq(job->status, 0);
	scene_close(client, connected);
	scene_end();
}

Test(silence, a_slow_handler_keeps_its_connection)
{
	struct rpcrdma_client *connected;
	const struct job *job;

	scene_start();
	connected = scene_connect(client, OPTIONS());
	job = leave_with_server(connected);
	world_run_for(UINT64_C(30) * STALL_MS);
	cr_assert_eq(events(client, "*_err") + events(server, "*_err"), 0);
	finish(connected, job, 1);
}

static void check_resent_within(uint64_t ms, const char *event)
{
	struct rpcrdma_client *connected;
	const struct job *job;

	scene_start();
	connected = scene_connect(client, OPTIONS());
	job = leave_with_server(connected);
	nic_cut(SERVERS_LINK);
	world_run_for(ms);
	cr_assert_eq(events(client, event), 1);
	finish(connected, job, 2);
}

Test(silence, a_call_to_a_vanished_server_is_sent_again)
{
	check_resent_within(PROBED_MS, "wc_err");
}

Test(silence, a_device_that_never_gives_up_is_not_waited_for)
{
	nic.model.retries_for_ever = true;
	check_resent_within(PROBED_MS + STALL_MS + STALL_MS / 10, "stall_err");
}

Test(silence, a_server_frees_the_connection_of_a_vanished_client)
{
	struct rpcrdma_client *connected;

	scene_start();
	connected = scene_connect(client, OPTIONS());
	nic_cut(CLIENTS_LINK);
	scene_close(client, connected);
	world_run_for(0);
	cr_assert_eq(nic.links, 1);
	world_run_for(PROBED_MS);
	scene_end();
}
