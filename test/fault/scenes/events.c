/* SPDX-License-Identifier: BSD-3-Clause */
/* Each failure of a device has its own event, and the connection recovers from it. */
#include "scenes/scene.h"

static void start(void)
{
	world_reset(SCENE_MAX_MESSAGE);
	scene_start();
}

TestSuite(accept, .init = start);
TestSuite(failure, .init = start);

/* The server records @event and nothing else, and takes the client's next attempt. */
static void check_refused_once(const char *event)
{
	struct rpcrdma_client *refused = scene_open(client, server, OPTIONS());

	world_run_until(events(server, "*_err"));
	nic.model.read_depth = 1;
	nic.model.fabric = FABRIC_INFINIBAND;
	cr_assert_eq(scene_call(client, refused, plan_moving(CHUNK_LEN, CHUNK_LEN, 0)), 0);
	cr_assert_eq(events(server, event), 1);
	cr_assert_eq(events(server, "*_err"), 1);
	cr_assert_eq(events(client, "connect_err"), 1);
	scene_close(client, refused);
	scene_end();
}

Test(accept, on_an_unsupported_fabric)
{
	nic.model.fabric = FABRIC_UNSUPPORTED;
	check_refused_once("fabric_err");
}

Test(accept, with_no_read_depth)
{
	nic.model.read_depth = 0;
	check_refused_once("initdepth_err");
}

/* The client takes each of these steps first. */
Test(accept, with_no_protection_domain)
{
	nic.countdown[NIC_DEVICE_OPEN] = 2;
	check_refused_once("pd_err");
}

Test(accept, with_no_queue_pair)
{
	nic.countdown[NIC_ATTACH] = 2;
	check_refused_once("qp_err");
}

Test(accept, with_a_failed_handshake)
{
	nic.countdown[NIC_ESTABLISH] = 2;
	check_refused_once("accept_err");
}

static void place_out_of_reach(struct rpcrdma_request *request, void *context)
{
	static uint8_t unregistered[CHUNK_LEN];
	const struct rpcrdma_buf buf = {unregistered, CHUNK_LEN, RPCRDMA_DATA, NULL};

	(void)context;
	cr_assert_eq(rpcrdma_request_pull(request, &buf, 1), -EFAULT);
}

Test(failure, to_map_a_transfer_fails_only_its_call)
{
	struct rpcrdma_client *connected;

	rpcrdma_listener_close(server->listener);
	server->service.program.place = place_out_of_reach;
	require_ok(host_listen(server));
	connected = scene_connect(client, OPTIONS());
	cr_assert_eq(scene_call(client, connected, plan_moving(CHUNK_LEN, 0, 0)), -EREMOTEIO);
	cr_assert_eq(events(server, "dma_map_rw_err"), 1);
	cr_assert_eq(events(server, "*_err"), 1);
	cr_assert_eq(scene_call(client, connected, plan_moving(0, CHUNK_LEN, 0)), 0);
	cr_assert_eq(host_stats(client).reconnects, 0);
	scene_close(client, connected);
	scene_end();
}

/* Connects and makes a call with chunks both ways. Returns whether the fault came. */
static bool survive(enum nic_fault fault, uint32_t nth, const char *event)
{
	const struct plan plan = plan_moving(CHUNK_LEN, CHUNK_LEN, PLAN_IDEMPOTENT | PLAN_LEND);
	struct rpcrdma_client *connected;
	bool came;
	int status;

	world_reset(SCENE_MAX_MESSAGE);
	client->options.no_windows = fault == NIC_REVOKE;
	scene_start();
	nic.countdown[fault] = nth;
	connected = scene_open(client, server, OPTIONS());
	status = scene_call(client, connected, plan);
	world_run_for(0);
	came = nic.countdown[fault] == 0;
	nic.countdown[fault] = 0;

	cr_assert(status == 0 || (came && fault == NIC_EXPOSE && status == -ENOMEM),
		  "fault %d, time %u: %d", fault, nth, status);
	cr_assert_eq(events(client, event) + events(server, event) > 0, came,
		     "fault %d, time %u: %s", fault, nth, event);
	cr_assert_eq(scene_call(client, connected, plan), 0);
	scene_close(client, connected);
	scene_end();
	return came;
}

Test(any_step, can_fail_each_time_it_is_taken)
{
	static const char *const expected[NIC_FAULT_COUNT] = {
		[NIC_CONNECT] = "connect_err",
		[NIC_DEVICE_OPEN] = "pd_err",
		[NIC_REGISTER] = "[pq][dp]_err",
		[NIC_PORT_CREATE] = "qp_err",
		[NIC_ATTACH] = "qp_err",
		[NIC_JOIN] = "capacity_err",
		[NIC_ESTABLISH] = "connect_err",
		[NIC_POST] = "post_err",
		[NIC_EXPOSE] = "expose_err",
		[NIC_REVOKE] = "invalidate_err",
		[NIC_LOSE_REQUEST] = "wc_err",
		[NIC_LOSE_ACK] = "wc_err",
		[NIC_RECEIVE] = "wc_err",
		[NIC_POST_SOME_RECEIVES] = "post_recv_err",
		[NIC_REPEAT_COMPLETION] = "stale_wc_err",
	};

	for (enum nic_fault fault = 0; fault < NIC_FAULT_COUNT; fault++) {
		uint32_t nth = 1;

		while (expected[fault] && survive(fault, nth, expected[fault]))
			nth++;
		cr_assert(!expected[fault] || nth > 1, "fault %d never came", fault);
	}
}

Test(failure, to_register_memory_leaves_nothing_behind)
{
	struct rpcrdma_client *connected = scene_connect(client, OPTIONS());
	const uint32_t objects = nic.objects;
	struct rpcrdma_region *region;

	nic.countdown[NIC_REGISTER] = 1;
	cr_assert_eq(rpcrdma_region_alloc(client->engine, MIB, &region), -ENOMEM);
	cr_assert_eq(events(client, "register_err"), 1);
	cr_assert_eq(nic.objects, objects);
	scene_close(client, connected);
	scene_end();
}

Test(failure, of_a_device_lasts_only_until_its_return)
{
	struct traffic traffic = {client, scene_connect(client, OPTIONS()), .depth = 32,
				  .max_len = CHUNK_LEN, .flags = PLAN_IDEMPOTENT};

	for (struct host *host = server; host <= client; host++) {
		scene_run(&traffic, 100);
		nic_remove_device(world_driver(host));
		world_run_for(5000);
		cr_assert_eq(events(host, "device_err"), 1);
		cr_assert_eq(events(host, "listen_err"), 1);
		nic_restore_device(world_driver(host));
	}
	scene_run(&traffic, 100);
	scene_drain(&traffic);
	cr_assert_eq(traffic.failed, 0);
	scene_end();
}
