/* SPDX-License-Identifier: BSD-3-Clause */
/* Peers that die, freeze, say nothing or belong to another user. */
#include <criterion/criterion.h>
#include <unistd.h>

#include "shm/shm.h"
#include "shm/stage.h"

enum {
	OURS,
	THEIRS,
	SPARE,
	ROUNDS = 20,
	LONG_LEN = 200 * KIB,
	WHILE_MS = 200,
};

static struct host host;
static struct footprint baseline;

static void start(void)
{
	stage_start(&host, stage_url(OURS));
	baseline = stage_warm_up(&host);
}

static void finish(void)
{
	stage_await_vacancy(&host);
	stage_until(&host, footprint_is(baseline));
	host_stop(&host);
}

TestSuite(peers, .init = start);

static struct traffic traffic_to(unsigned int place)
{
	return (struct traffic){&host, stage_open(&host, stage_url(place)), .depth = 32,
				.max_len = STAGE_MAX_LEN};
}

/* Long enough for anything that is going to happen by mistake to have a fair chance. */
static void wait_a_while(void)
{
	stage_until(&host, stage_now_ms() - start_ms > WHILE_MS);
}

static void await_requests(uint32_t count)
{
	const uint64_t target = host.service.served + count;

	stage_until(&host, host.service.served >= target);
}

Test(peers, a_server_is_killed_under_load)
{
	struct traffic traffic = traffic_to(THEIRS);

	for (int round = 0; round <= ROUNDS; round++) {
		const pid_t server = actor_start("serve", stage_url(THEIRS));

		stage_run(&traffic, 100 + roll(200));
		if (round == ROUNDS)
			stage_drain(&traffic);
		actor_kill(server);
	}
	cr_assert_eq(traffic.failed, 0);
	cr_assert_eq(rpcrdma_trace_count(host.engine, "call_lost_err"), traffic.lost);
	cr_assert_eq(host_stats(&host).reconnects, ROUNDS);
	finish();
}

Test(peers, a_server_is_frozen_under_load)
{
	const pid_t server = actor_start("serve", stage_url(THEIRS));
	struct traffic traffic = traffic_to(THEIRS);
	struct traffic other = traffic_to(OURS);

	for (int round = 0; round < ROUNDS; round++) {
		stage_run(&traffic, 100 + roll(200));
		actor_freeze(server);
		traffic_top_up(&traffic);
		/* They share the staging pool, which the frozen server's calls may have emptied. */
		other.max_len = 100;
		stage_run(&other, 100);
		actor_resume(server);
	}
	stage_drain(&traffic);
	stage_drain(&other);
	cr_assert_eq(traffic.failed + traffic.lost + other.failed + other.lost, 0);
	cr_assert_eq(rpcrdma_trace_count(host.engine, "*_err"), 0);
	actor_kill(server);
	finish();
}

Test(peers, a_client_is_frozen_or_killed_under_load)
{
	struct traffic other = traffic_to(OURS);

	/* However the frozen client has cut up a pool, a run this short is left. */
	other.max_len = 4 * KIB;
	for (int round = 0; round < ROUNDS; round++) {
		const pid_t client = actor_start("call", host.url);

		stage_until(&host, other.in_flight == 0);
		await_requests(1 + roll(200));
		if (round % 2) {
			actor_freeze(client);
			stage_run(&other, 100);
			actor_resume(client);
			stage_until(&host, other.in_flight == 0);
			await_requests(100);
		}
		actor_kill(client);
		stage_run(&other, 100);
	}
	stage_drain(&other);
	cr_assert_eq(other.failed + other.lost, 0);
	finish();
}

Test(peers, leaving_a_frozen_server_takes_one_pass)
{
	const pid_t frozen = actor_start("serve", stage_url(THEIRS));
	const pid_t spare = actor_start("serve", stage_url(SPARE));
	struct rpcrdma_client *client = stage_open(&host, stage_url(THEIRS));
	const struct job *plain;
	const struct job *keyed;

	cr_assert_eq(stage_call(&host, client, (struct plan){0}), 0);
	actor_freeze(frozen);
	plain = stage_submit(&host, client, (struct plan){0});
	keyed = stage_submit(&host, client, plan_moving(LONG_LEN, LONG_LEN, 0));
	rpcrdma_queue_poll(host.queues[0]);
	cr_assert_eq(host_stats(&host).counters.binds, 2);

	rpcrdma_client_close(client);
	client = stage_open(&host, stage_url(SPARE));
	rpcrdma_queue_poll(host.queues[0]);
	cr_assert_eq(host_stats(&host).connections, 0);
	cr_assert(!plain->busy && plain->status == -ECANCELED);
	stage_until(&host, !keyed->busy);
	cr_assert_eq(keyed->status, -ECANCELED);

	/* The server wakes to a call whose keys are dead; finish() looks at its buffers. */
	actor_resume(frozen);
	cr_assert_eq(stage_call(&host, client, (struct plan){0}), 0);
	wait_a_while();
	rpcrdma_client_close(client);
	actor_kill(frozen);
	actor_kill(spare);
	finish();
}

Test(peers, a_frozen_server_lets_a_new_connection_time_out)
{
	const pid_t server = actor_start("serve", stage_url(THEIRS));
	struct rpcrdma_client *client;

	actor_freeze(server);
	client = stage_open(&host, stage_url(THEIRS));
	cr_assert_eq(rpcrdma_client_wait(client, STAGE_LONG_MS), -ETIMEDOUT);
	cr_assert(strstr(rpcrdma_last_error(), "is its server stopped?"));
	actor_resume(server);
	cr_assert_eq(stage_call(&host, client, (struct plan){0}), 0);
	rpcrdma_client_close(client);
	actor_kill(server);
	finish();
}

static struct {
	pid_t server;
	struct rpcrdma_client *client;
	struct job *job;
} copy;

static void freeze_in_a_copy(void)
{
	start();
	copy.server = actor_start("freeze", stage_url(THEIRS));
	copy.client = stage_open(&host, stage_url(THEIRS));
	copy.job =
		stage_submit(&host, copy.client, plan_moving(0, LONG_LEN, PLAN_DEFER | PLAN_LEND));
	stage_until(&host, actor_has_frozen(copy.server));
}

TestSuite(mid_copy, .init = freeze_in_a_copy);

/* The call waits, and the rest of the queue does not. */
static void check_waits(void)
{
	struct traffic other = traffic_to(OURS);

	stage_run(&other, 100);
	stage_drain(&other);
	wait_a_while();
	cr_assert(copy.job->busy);
}

static void check_ends_cancelled(void)
{
	stage_until(&host, !copy.job->busy);
	cr_assert_eq(copy.job->status, -ECANCELED);
	wait_a_while();
}

Test(mid_copy, a_cancelled_call_waits_until_the_server_resumes)
{
	rpcrdma_call_cancel(copy.client, &copy.job->given.call);
	check_waits();
	actor_resume(copy.server);
	check_ends_cancelled();
	rpcrdma_client_close(copy.client);
	actor_kill(copy.server);
	finish();
}

Test(mid_copy, a_closed_client_waits_until_the_server_dies)
{
	rpcrdma_client_close(copy.client);
	check_waits();
	actor_kill(copy.server);
	check_ends_cancelled();
	finish();
}

Test(mid_copy, an_engine_is_too_busy_to_be_destroyed)
{
	cr_assert_eq(rpcrdma_engine_destroy(host.engine), -EBUSY);
	cr_assert(copy.job->busy);
	actor_resume(copy.server);
	check_ends_cancelled();
	host_stop(&host);
	actor_kill(copy.server);
}

static bool has_hung_up(int socket)
{
	char nothing;

	return recv(socket, &nothing, 1, MSG_DONTWAIT) == 0;
}

Test(peers, one_that_says_nothing_is_dropped)
{
	const int silent = socket_open(host.url + strlen("shm://"), false);
	struct traffic traffic = traffic_to(OURS);

	cr_assert_geq(silent, 0);
	stage_run(&traffic, 100);
	stage_drain(&traffic);
	cr_assert_eq(traffic.failed + traffic.lost, 0);
	stage_until(&host, has_hung_up(silent));
	close(silent);
	finish();
}

Test(peers, a_server_refuses_another_user)
{
	const pid_t server = actor_start("distrust", stage_url(THEIRS));
	struct rpcrdma_client *client = stage_open(&host, stage_url(THEIRS));

	cr_assert_neq(rpcrdma_client_wait(client, STAGE_LONG_MS), 0);
	cr_assert_gt(rpcrdma_trace_count(host.engine, "connect_err"), 0);
	rpcrdma_client_close(client);
	actor_kill(server);
	finish();
}

Test(peers, a_client_refuses_another_user)
{
	struct rpcrdma_client *client;

	rpcrdma_listener_close(host.listener);
	pretend_other_user = true;
	require_ok(host_listen(&host));
	client = stage_open(&host, host.url);
	cr_assert_eq(rpcrdma_client_wait(client, STAGE_LONG_MS), -EACCES);
	rpcrdma_client_close(client);
	pretend_other_user = false;
	host_stop(&host);
}

Test(peers, ten_thousand_connections_leave_nothing_behind)
{
	for (int cycle = 0; cycle < 10000; cycle++) {
		struct rpcrdma_client *client = stage_open(&host, host.url);
		const struct plan plan = plan_moving(KIB, KIB, PLAN_LEND);

		/* Some leave before they have connected, and some with a call in flight. */
		if (cycle % 10)
			cr_assert_eq(stage_call(&host, client, plan), 0);
		if (cycle % 4 == 0)
			stage_submit(&host, client, plan);
		rpcrdma_queue_poll(host.queues[0]);
		rpcrdma_client_close(client);
	}
	finish();
}
