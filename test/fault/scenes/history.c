/* SPDX-License-Identifier: BSD-3-Clause */
/* Faults that other RDMA transports have shipped. */
#include "heap.h"
#include "scenes/scene.h"

static void reset(void)
{
	world_reset(SCENE_MAX_MESSAGE);
}

TestSuite(history, .init = reset);

static void restart(struct host *host)
{
	host_stop(host);
	require_ok(world_start(host));
}

/* scene_end() finds any Send that met no Receive. */
Test(history, receives_are_posted_before_a_grant_is_used)
{
	struct rpcrdma_client *connected;

	server->options.receive_buffers = client->options.receive_buffers = 1024;
	scene_start();
	connected = scene_connect(client, OPTIONS(.max_sends = UINT8_MAX));
	for (uint32_t round = 0; round < 1000; round++) {
		const uint32_t credits = round / 10 % 2 ? 1 : 128;
		uint32_t widest = 0;

		if (round % 10 == 0) {
			server->options.credits = credits;
			restart(server);
		}
		cut_all_links();
		for (uint32_t batch = 0; batch < (round % 10 ? 1 : 2); batch++) {
			for (uint32_t i = 0; i < 128; i++)
				scene_submit(client, connected,
					     (struct plan){.flags = PLAN_IDEMPOTENT | PLAN_DEFER},
					     (struct scatter){0});
			while (host_busy_jobs(client)) {
				world_run_until(server->service.deferred_count);
				world_run_for(0);
				widest = MAX(widest, server->service.deferred_count);
				scene_answer_all(server);
				world_run_for(0);
			}
		}
		cr_assert(round % 10 || widest == credits, "%u calls at once", widest);
	}
	cr_assert_geq(host_stats(client).reconnects, 1000);
	cr_assert_eq(events(client, "call_lost_err"), 0);
	scene_close(client, connected);
	scene_end();
}

Test(history, chunks_may_start_beyond_a_first_page)
{
	struct rpcrdma_client *connected;

	scene_start();
	connected = scene_connect(client, OPTIONS());
	/* The filler lies before the items in the job's memory. */
	for (uint32_t filler = 4000; filler < 13000; filler += 44) {
		struct plan plan = plan_moving(CHUNK_LEN, CHUNK_LEN, 0);

		plan.halves[ARGS].filler = filler;
		cr_assert_eq(scene_call(client, connected, plan), 0);
	}
	scene_close(client, connected);
	scene_end();
}

static void break_the_link(struct rpcrdma_request *request)
{
	(void)request;
	cut_all_links();
}

Test(history, a_call_that_always_breaks_the_link_gives_up)
{
	const struct plan poison = {.flags = PLAN_IDEMPOTENT | PLAN_CALL_BACK};
	struct rpcrdma_client *connected;

	scene_start();
	server->service.call_back = break_the_link;
	connected = scene_connect(client, OPTIONS(.max_sends = 5));
	cr_assert_eq(scene_call(client, connected, poison), -ECONNRESET);
	cr_assert_eq(plan_runs(&client->jobs[0].plan), 5);
	cr_assert_eq(events(client, "call_lost_err"), 1);
	cr_assert_eq(scene_call(client, connected, (struct plan){0}), 0);
	scene_close(client, connected);
	scene_end();
}

Test(history, a_chunk_may_be_longer_than_the_send_queue_and_the_read_depth)
{
	struct rpcrdma_client *connected;
	const struct job *job;

	nic.model.server_send_depth = 4;
	nic.model.read_depth = 1;
	scene_start();
	connected = scene_connect(client, OPTIONS());
	job = scene_submit(client, connected, plan_moving(60000, 0, 0),
			   (struct scatter){.pieces = 64});
	world_run_until(!job->busy);
	cr_assert_eq(job->status, 0);
	cr_assert_eq(host_stats(client).counters.binds, 64);
	scene_close(client, connected);
	scene_end();
}

Test(history, teardown_needs_no_flush_completions)
{
	struct footprint baseline = {0};
	uint32_t objects = 0;

	nic.model.flushes = false;
	scene_start();
	for (uint32_t round = 0; round <= 1000; round++) {
		struct rpcrdma_client *connected = scene_connect(client, OPTIONS());

		for (int i = 0; i < 4; i++)
			scene_submit(client, connected,
				     plan_moving(CHUNK_LEN, CHUNK_LEN, PLAN_LEND),
				     (struct scatter){0});
		for (uint32_t steps = round % 8; steps; steps--)
			world_step(world_ms);
		if (round % 3)
			nic_cut(round % 3 - 1);
		scene_close(client, connected);
		nic_expire_cut_links();
		world_run_for(0);
		if (round == 0) {
			baseline = footprint();
			objects = nic.objects;
		}
		cr_assert(nic.objects == objects && nic.keys == 0);
	}
	cr_assert(footprint_is(baseline));
	scene_end();
}

/* The model NIC completes work only when nothing else can happen, and checks each post's room. */
Test(history, replies_do_not_make_room_in_a_send_queue)
{
	struct traffic traffic = {client, .depth = 64, .max_len = CHUNK_LEN};

	nic.model.client_send_depth = 8;
	nic.model.server_send_depth = 4;
	scene_start();
	traffic.client = scene_connect(client, OPTIONS());
	scene_run(&traffic, 3000);
	scene_drain(&traffic);
	cr_assert_eq(traffic.failed + traffic.lost, 0);
	for (const struct host *host = server; host <= client; host++) {
		cr_assert_gt(host_stats(host).counters.send_queue_stalls, 0);
		cr_assert_eq(events(host, "*_err"), 0);
	}
	scene_end();
}

/* The model NIC also checks that no Send's buffer is used again before its completion. */
Test(history, a_buffer_is_kept_until_its_own_completion)
{
	struct rpcrdma_client *connected;

	scene_start();
	connected = scene_connect(client, OPTIONS());
	for (uint32_t call = 1; call <= SERVICE_LOANS; call++) {
		cr_assert_eq(scene_call(client, connected, plan_moving(0, CHUNK_LEN, PLAN_LEND)),
			     0);
		cr_assert_eq(service_loans_out(&server->service), call);
	}
	world_run_until(service_loans_out(&server->service) == 0);
	scene_close(client, connected);
	scene_end();
}

Test(history, a_client_may_die_at_any_stage_of_a_transfer)
{
	struct traffic traffic = {bystander, .depth = 4, .max_len = CHUNK_LEN};
	bool finished = false;
	uint32_t stages = 0;

	world_reset(2 * MIB);
	nic.model.server_send_depth = 4;
	nic.model.max_transfer = 64 * KIB;
	scene_start();
	traffic.client = scene_connect(bystander, OPTIONS());
	for (; !finished; stages++) {
		const struct plan plan =
			plan_moving(MIB, MIB, stages % 2 ? PLAN_PLACE | PLAN_LEND : 0);
		const struct job *job = scene_submit(client, scene_connect(client, OPTIONS()), plan,
						     (struct scatter){0});

		for (uint32_t steps = stages / 2; steps; steps--)
			world_step(world_ms);
		finished = !job->busy;
		restart(client);
		scene_run(&traffic, 10);
	}
	cr_assert_gt(stages, 2 * 16);
	scene_drain(&traffic);
	cr_assert_eq(traffic.failed + traffic.lost + events(bystander, "*_err"), 0);
	scene_end();
}

Test(history, an_engine_can_be_made_again_under_load)
{
	struct traffic traffic = {client, .depth = 64, .max_len = CHUNK_LEN};

	scene_start();
	for (int round = 0; round < 10; round++) {
		traffic.client = scene_connect(client, OPTIONS());
		traffic.failed = 0;
		for (int i = 0; i < 5; i++) {
			scene_run(&traffic, 100);
			restart(server);
		}
		scene_run(&traffic, 100);
		cr_assert_eq(traffic.failed, 0);
		restart(client);
		cr_assert_eq(traffic.in_flight, 0);
	}
	cr_assert_gt(traffic.lost, 0);
	scene_end();
}
