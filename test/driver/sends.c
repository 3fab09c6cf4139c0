/* SPDX-License-Identifier: BSD-3-Clause */
/* Conformance: Sends, the shared Receives, completions and sleeping. */
#include "fixture.h"

Test(sends, every_size_arrives_both_ways)
{
	const struct pair pair = open_pair(false);

	/* Each side of every power of two: inline limits, packet sizes and scatter to the CQE. */
	for (uint32_t size = 2; size <= INLINE_SIZE; size *= 2) {
		for (uint32_t len = size - 1; len <= MIN(size + 1, INLINE_SIZE); len++) {
			check_send(&client, pair.client, &server, len);
			check_send(&server, pair.server, &client, len);
		}
	}
	close_pair(pair);
}

static uint32_t length_in_burst(uint32_t position)
{
	return 1 + position * 37 % 600;
}

static void post_burst(struct link *link, uint32_t count, uint32_t seed)
{
	struct work burst[RECEIVES];

	for (uint32_t i = 0; i < count; i++) {
		burst[i] = make_work(&client, WORK_SEND, i * KIB, length_in_burst(i));
		if ((i + 1) % link->signal_interval == 0)
			burst[i].flags = WORK_SIGNALLED;
		fill(burst[i].addr, burst[i].len, seed + i);
	}
	cr_assert_eq(run(&client, link, burst, count), COMPLETION_SUCCESS);
}

static void receive_burst(const struct link *link, uint32_t count, uint32_t seed)
{
	for (uint32_t i = 0; i < count; i++) {
		const struct completion received = await_receive(&server);

		cr_assert(received.status == COMPLETION_SUCCESS && received.link == link);
		cr_assert_eq(received.len, length_in_burst(i));
		cr_assert(is_filled(receive_buffer(&server, &received), received.len, seed + i));
		post_receives(&server, (uint32_t)received.id, 1);
	}
}

Test(sends, full_bursts_stay_in_order_as_the_rings_wrap)
{
	const struct pair pair = open_pair(false);
	const uint32_t count = MIN(pair.client->send_depth, RECEIVES);

	for (uint32_t sent = 0; sent < 5 * RECEIVES; sent += count) {
		post_burst(pair.client, count, sent);
		receive_burst(pair.server, count, sent);
	}
	close_pair(pair);
}

Test(sends, a_poll_returns_no_more_than_it_is_asked_for)
{
	const struct pair pair = open_pair(false);
	struct completion completions[3];
	struct work burst[7];
	uint32_t total = 0;

	for (size_t i = 0; i < ARRAY_SIZE(burst); i++)
		burst[i] = make_work(&client, WORK_SEND, 0, 8);
	post(&client, pair.client, burst, ARRAY_SIZE(burst));
	for (const uint64_t deadline = patience(); total < ARRAY_SIZE(burst);) {
		const uint32_t count = server.ops->poll(server.port, completions, 2);

		cr_assert_leq(count, 2);
		total += count;
		keep_waiting(deadline, "every Send arrives");
	}
	cr_assert_eq(total, ARRAY_SIZE(burst));
	close_pair(pair);
}

Test(sends, links_share_a_port)
{
	struct pair pairs[4];

	pairs[0] = open_pair(false);
	for (size_t i = 1; i < ARRAY_SIZE(pairs); i++)
		pairs[i] = connect_pair();
	disconnect_pair(pairs[1]);
	pairs[1] = connect_pair();
	for (size_t i = 0; i < ARRAY_SIZE(pairs); i++) {
		post_burst(pairs[i].client, 3, i);
		receive_burst(pairs[i].server, 3, i);
	}
	for (size_t i = 0; i < ARRAY_SIZE(pairs); i++)
		disconnect_pair(pairs[i]);
	close_ends();
}

Test(sends, a_send_without_a_receive_ends_the_link)
{
	struct work send;
	struct pair pair;

	open_ends(false);
	pair = connect_pair();
	post_receives(&server, 5, 3);
	post_burst(pair.client, 3, 0);
	send = make_work(&client, WORK_SEND, 0, 8);
	post(&client, pair.client, &send, 1);
	pump_until(client.failure.status || client.event_count);
	cr_assert_eq(server.receive_count, 3);
	for (uint32_t i = 0; i < 3; i++)
		cr_assert((uint32_t)await_receive(&server).id - 5 < 3, "a buffer never posted");
	close_pair(pair);
}

Test(sends, a_send_too_large_for_its_receive_ends_the_link)
{
	const uint32_t size = INLINE_SIZE / 2;
	struct work send;
	struct pair pair;

	open_ends(false);
	server.receive_size = size;
	pair = connect_pair();
	post_receives(&server, 0, 1);
	fill(server.region.addr + size, size, 1);
	send = make_work(&client, WORK_SEND, 0, size + 4);
	post(&client, pair.client, &send, 1);
	pump_until(client.failure.status || client.event_count);
	cr_assert(is_filled(server.region.addr + size, size, 1));
	while (server.receive_count)
		cr_assert_neq(await_receive(&server).status, COMPLETION_SUCCESS);
	close_pair(pair);
}

/* Takes the Receives that have completed, which must not have before. */
static uint32_t tick_off_receives(bool seen[RECEIVES], const struct link *link)
{
	const uint32_t count = server.receive_count;

	while (server.receive_count) {
		const struct completion received = await_receive(&server);

		cr_assert_eq(received.link, link);
		cr_assert_not(seen[(uint32_t)received.id]);
		seen[(uint32_t)received.id] = true;
	}
	return count;
}

Test(sends, no_receive_is_lost_with_a_link)
{
	struct pair pair = open_pair(false);
	bool seen[RECEIVES] = {false};
	uint32_t used = 0;

	/* The link stops with Sends on their way, and with completions not yet polled. */
	for (int round = 0; round < 4; round++) {
		struct work burst[16];

		for (size_t i = 0; i < ARRAY_SIZE(burst); i++)
			burst[i] = make_work(&client, WORK_SEND, 0, 1000);
		cr_assert_gt(client.ops->post(pair.client, burst, ARRAY_SIZE(burst)), 0);
		disconnect(&server, pair.server);
		used += tick_off_receives(seen, NULL);
		disconnect(&client, pair.client);
		pair = connect_pair();
	}
	while (used < RECEIVES) {
		const uint32_t count = MIN(RECEIVES - used, 16);

		post_burst(pair.client, count, 0);
		pump_until(server.receive_count == count);
		used += tick_off_receives(seen, pair.server);
	}
	close_pair(pair);
}

/* Arms a port that has nothing to do. */
static void arm(struct end *end)
{
	struct completion completion;

	pump_a_while();
	cr_assert_neq(end->ops->arm(end->port), 0);
	cr_assert_eq(end->ops->poll(end->port, &completion, 1), 0);
	cr_assert_not(is_readable(end->port->wake_fd));
}

static void check_wakes(struct end *from, struct link *link, struct end *sleeper)
{
	struct work send = make_work(from, WORK_SEND, 0, 64);
	struct completion completion;

	arm(sleeper);
	post(from, link, &send, 1);
	for (const uint64_t deadline = patience(); !is_readable(sleeper->port->wake_fd);) {
		from->ops->poll(from->port, &completion, 1);
		keep_waiting(deadline, "the sleeper is woken");
	}
	sleeper->ops->disarm(sleeper->port);
	cr_assert_not(is_readable(sleeper->port->wake_fd));
	cr_assert_eq(await_receive(sleeper).len, 64);
}

Test(sends, an_armed_port_wakes_every_time)
{
	const struct pair pair = open_pair(false);

	/* More often than a two-bit arming sequence number counts. */
	for (int i = 0; i < 6; i++) {
		check_wakes(&client, pair.client, &server);
		check_wakes(&server, pair.server, &client);
	}
	arm(&server);
	server.ops->disarm(server.port);
	check_wakes(&client, pair.client, &server);
	/* A port may be destroyed while armed. */
	arm(&client);
	close_pair(pair);
}
