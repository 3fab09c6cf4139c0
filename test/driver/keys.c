/* SPDX-License-Identifier: BSD-3-Clause */
/* Conformance: what a key lets the peer do, and for how long. */
#include "fixture.h"

enum {
	READ_WRITE = WORK_REMOTE_READ | WORK_REMOTE_WRITE,
	OFFSET = 5000, /* of the usual chunk in client.data */
	LENGTH = 300,
	UNTOUCHED = 1, /* seeds */
	INTRUDER = 2,
};

static struct pair pair;

static void with_and_without_windows(void (*check)(void))
{
	for (int no_windows = 0; no_windows <= 1; no_windows++) {
		pair = open_pair(no_windows);
		check();
		close_pair(pair);
	}
}

#define KEY_TEST(name)                          \
	static void name(void);                 \
	Test(keys, name)                        \
	{                                       \
		with_and_without_windows(name); \
	}                                       \
	static void name(void)

static struct work expose(uint16_t window, size_t offset, uint32_t len, uint8_t access)
{
	struct work bind = make_work(&client, WORK_BIND, offset, len);
	int status;

	bind.window = window;
	bind.flags = access;
	pump_until((status = client.ops->expose(pair.client, &client.region, &bind)) != -EAGAIN);
	assert_ok(status);
	return bind;
}

/* As in a call: the Send that tells the peer of a key follows its bind in one burst. */
static struct work open_key(uint16_t window, size_t offset, uint32_t len, uint8_t access)
{
	struct work burst[2];
	const int skipped = !pair.client->has_windows;

	burst[0] = expose(window, offset, len, access);
	burst[1] = make_work(&client, WORK_SEND, 0, 4);
	cr_assert_eq(run(&client, pair.client, burst + skipped, 2 - skipped), COMPLETION_SUCCESS);
	post_receives(&server, (uint32_t)await_receive(&server).id, 1);
	return burst[0];
}

static void revoke_key(const struct work *key)
{
	int status;

	pump_until((status = client.ops->revoke(pair.client, key->window, key->rkey)) != -EAGAIN);
	assert_ok(status);
}

static void close_key(const struct work *key)
{
	struct work invalidate = make_work(&client, WORK_INVALIDATE, 0, 0);

	if (!pair.client->has_windows) {
		revoke_key(key);
		return;
	}
	invalidate.window = key->window;
	invalidate.rkey = key->rkey;
	cr_assert_eq(run(&client, pair.client, &invalidate, 1), COMPLETION_SUCCESS);
}

static void invalidate_remotely(const struct work *key)
{
	struct work reply = make_work(&server, WORK_SEND_INVALIDATE, 0, 28);
	struct completion received;

	reply.rkey = key->rkey;
	cr_assert_eq(run(&server, pair.server, &reply, 1), COMPLETION_SUCCESS);
	received = await_receive(&client);
	cr_assert(received.status == COMPLETION_SUCCESS && received.len == 28);
	cr_assert(received.invalidated);
	cr_assert_eq(received.invalidated_key, key->rkey);
}

static struct work make_transfer(enum work_op op, const struct work *key, int64_t at, uint32_t len)
{
	struct work transfer = make_work(&server, op, 3, len);

	transfer.rkey = key->rkey;
	transfer.remote = key->remote + at;
	return transfer;
}

static void check_read(const struct work *key, uint32_t at, uint32_t len)
{
	struct work read = make_transfer(WORK_READ, key, at, len);

	fill(key->addr + at, len, (uint32_t)read.id);
	cr_assert_eq(run(&server, pair.server, &read, 1), COMPLETION_SUCCESS);
	cr_assert(is_filled(read.addr, len, (uint32_t)read.id));
}

/* As in a reply: the bytes are in place once the Send behind them has arrived. */
static void check_write(const struct work *key, uint32_t at, uint32_t len)
{
	struct work burst[2];

	burst[0] = make_transfer(WORK_WRITE, key, at, len);
	burst[1] = make_work(&server, WORK_SEND, 0, 1);
	fill(burst[0].addr, len, (uint32_t)burst[0].id);
	fill(key->addr + at - 8, 8, UNTOUCHED);
	fill(key->addr + at + len, 8, UNTOUCHED);
	post(&server, pair.server, burst, 2);
	post_receives(&client, (uint32_t)await_receive(&client).id, 1);
	cr_assert(is_filled(key->addr + at, len, (uint32_t)burst[0].id));
	cr_assert(is_filled(key->addr + at - 8, 8, UNTOUCHED));
	cr_assert(is_filled(key->addr + at + len, 8, UNTOUCHED));
	pump_until(server.retired == burst[1].id);
}

/* The transfer fails and moves no byte. That ends the link, so a new one takes its place. */
static void check_denied(enum work_op op, const struct work *key, int64_t at, uint32_t len)
{
	struct work transfer = make_transfer(op, key, at, len);

	fill(key->addr, key->len, UNTOUCHED);
	fill(transfer.addr, len, INTRUDER);
	cr_assert_eq(run(&server, pair.server, &transfer, 1), COMPLETION_REMOTE_ACCESS);
	cr_assert_eq(server.failure.id, transfer.id);
	cr_assert(is_filled(key->addr, key->len, UNTOUCHED));
	cr_assert(is_filled(transfer.addr, len, INTRUDER));
	disconnect_pair(pair);
	client.receive_count = 0;
	pair = connect_pair();
}

static void check_dies_by(void (*kill)(const struct work *key))
{
	for (enum work_op op = WORK_READ; op <= WORK_WRITE; op++) {
		const struct work key = open_key(1, OFFSET, LENGTH, READ_WRITE);

		check_read(&key, 0, LENGTH);
		kill(&key);
		check_denied(op, &key, 0, LENGTH);
	}
}

KEY_TEST(reads_and_writes_move_the_right_bytes)
{
	static const uint32_t sizes[] = {1, 3, 255, 257, 4096, 4097, 64 * KIB + 1, MIB};

	for (size_t i = 0; i < ARRAY_SIZE(sizes); i++) {
		const struct work source = open_key(0, OFFSET + i, sizes[i], WORK_REMOTE_READ);
		const struct work sink = open_key(1, OFFSET + i, sizes[i], WORK_REMOTE_WRITE);

		check_read(&source, 0, sizes[i]);
		check_write(&sink, 0, sizes[i]);
		check_read(&source, sizes[i] - 1, 1);
		check_write(&sink, sizes[i] - 1, 1);
		close_key(&source);
		close_key(&sink);
	}
}

KEY_TEST(every_window_can_be_open_at_once)
{
	const uint16_t count = pair.client->window_count;
	struct work keys[MAX_WINDOWS];

	for (uint16_t i = 0; i < count; i++)
		keys[i] = open_key(i, OFFSET + i * LENGTH, LENGTH, WORK_REMOTE_READ);
	for (uint16_t i = 0; i < count; i++)
		check_read(&keys[i], 0, LENGTH);
}

KEY_TEST(reads_past_the_read_depth_wait)
{
	const struct work key = open_key(0, OFFSET, 64 * KIB, WORK_REMOTE_READ);
	const uint32_t count = MIN(pair.server->send_depth, 256);
	struct work reads[256];

	fill(key.addr, count * 100, INTRUDER);
	for (uint32_t i = 0; i < count; i++) {
		reads[i] = make_transfer(WORK_READ, &key, i * 100, 100);
		reads[i].addr += i * 100;
	}
	cr_assert_eq(run(&server, pair.server, reads, count), COMPLETION_SUCCESS);
	cr_assert(is_filled(reads[0].addr, count * 100, INTRUDER));
}

KEY_TEST(a_closed_key_is_dead)
{
	check_dies_by(close_key);
}

KEY_TEST(a_revoked_key_is_dead)
{
	check_dies_by(revoke_key);
}

Test(keys, a_key_that_the_peer_invalidated_is_dead)
{
	struct work key;

	pair = open_pair(false);
	cr_assert(pair.client->has_windows);
	check_dies_by(invalidate_remotely);

	/* Its window can be bound again, or revoked by a cancel that lost the race. */
	for (int i = 0; i < 2; i++) {
		key = open_key(0, OFFSET, LENGTH, READ_WRITE);
		check_write(&key, 0, LENGTH);
		invalidate_remotely(&key);
	}
	revoke_key(&key);
	check_send(&server, pair.server, &client, 100);
	close_pair(pair);
}

KEY_TEST(a_key_can_be_revoked_before_its_bind)
{
	const struct work key = expose(0, OFFSET, LENGTH, READ_WRITE);

	revoke_key(&key);
	check_send(&client, pair.client, &server, 100);
	check_denied(WORK_WRITE, &key, 0, LENGTH);
}

KEY_TEST(a_reused_window_does_not_revive_its_old_key)
{
	struct work old = open_key(0, OFFSET, LENGTH, READ_WRITE);
	struct work key = old;

	/* More often than the eight bits that change in a window's key can count. */
	for (int i = 0; i < 260; i++) {
		old = key;
		close_key(&old);
		key = open_key(0, OFFSET, LENGTH, READ_WRITE);
		cr_assert_neq(key.rkey, old.rkey);
	}
	check_read(&key, 0, LENGTH);
	check_denied(WORK_WRITE, &old, 0, LENGTH);
}

KEY_TEST(a_key_gives_only_the_access_asked_for)
{
	struct work key = open_key(0, OFFSET, LENGTH, WORK_REMOTE_READ);

	check_denied(WORK_WRITE, &key, 0, LENGTH);
	key = open_key(0, OFFSET, LENGTH, WORK_REMOTE_WRITE);
	check_denied(WORK_READ, &key, 0, LENGTH);
}

KEY_TEST(a_key_reaches_only_its_range)
{
	const bool exact = suite_checks_window_bounds() || !pair.client->has_windows;
	/* Otherwise only the end of the region can be tested. */
	const size_t offset = exact ? OFFSET : DATA_SIZE - LENGTH;
	const int64_t before = exact ? -1 : -(int64_t)client.region.size;
	const int64_t starts[] = {1, LENGTH, before, INT64_C(1) << 32};

	for (size_t i = 0; i < ARRAY_SIZE(starts); i++) {
		for (enum work_op op = WORK_READ; op <= WORK_WRITE; op++) {
			const struct work key = open_key(0, offset, LENGTH, READ_WRITE);

			check_denied(op, &key, starts[i], LENGTH);
		}
	}
}

KEY_TEST(a_region_has_no_key_of_its_own)
{
	struct work key = open_key(0, OFFSET, LENGTH, READ_WRITE);

	close_key(&key);
	key.rkey = client.region.devices[client.device->index].lkey;
	check_denied(WORK_WRITE, &key, 0, LENGTH);
}

static void check_probe(struct end *end, struct link *link)
{
	struct work probe = {.id = make_work(end, WORK_WRITE, 0, 0).id, .op = WORK_WRITE};

	if (link->needs_probes)
		cr_assert_eq(run(end, link, &probe, 1), COMPLETION_SUCCESS);
}

KEY_TEST(a_probe_needs_no_key_and_takes_no_receive)
{
	check_probe(&client, pair.client);
	check_probe(&server, pair.server);
	check_send(&client, pair.client, &server, 100);
	check_send(&server, pair.server, &client, 100);
	cr_assert_eq(client.receive_count + server.receive_count, 0);
}

KEY_TEST(a_client_cannot_write_to_its_server)
{
	struct work write = make_work(&client, WORK_WRITE, 0, LENGTH);

	/* Only a link that takes probes lets a client post a Write at all. */
	if (!pair.client->needs_probes)
		return;
	write.rkey = server.region.devices[server.device->index].lkey;
	write.remote = (uintptr_t)server.data;
	fill(server.data, LENGTH, UNTOUCHED);
	fill(write.addr, LENGTH, INTRUDER);
	cr_assert_eq(run(&client, pair.client, &write, 1), COMPLETION_REMOTE_ACCESS);
	cr_assert(is_filled(server.data, LENGTH, UNTOUCHED));
}

Test(keys, a_window_serves_only_its_link)
{
	const struct pair owner = pair = open_pair(false);
	const struct work key = open_key(0, OFFSET, LENGTH, READ_WRITE);

	pair = connect_pair();
	check_denied(WORK_WRITE, &key, 0, LENGTH);
	disconnect_pair(pair);
	pair = owner;
	check_write(&key, 0, LENGTH);
	close_pair(pair);
}

KEY_TEST(keys_die_with_the_stop_of_their_link)
{
	const struct pair stopped = pair;
	const struct work key = open_key(0, OFFSET, LENGTH, READ_WRITE);

	client.ops->link_leave(stopped.client);
	stop(&client, stopped.client);
	pair = connect_pair();
	check_denied(WORK_WRITE, &key, 0, LENGTH);
	client.ops->link_destroy(stopped.client);
	disconnect(&server, stopped.server);
}

Test(keys, a_stopped_link_leaves_memory_alone)
{
	struct work key;
	struct work write;

	pair = open_pair(false);
	key = open_key(0, OFFSET, MIB, READ_WRITE);
	write = make_transfer(WORK_WRITE, &key, 0, MIB);
	fill(write.addr, MIB, INTRUDER);
	post(&server, pair.server, &write, 1);
	client.ops->link_leave(pair.client);
	stop(&client, pair.client);

	fill(key.addr, MIB, UNTOUCHED);
	write = make_transfer(WORK_WRITE, &key, 0, MIB);
	server.ops->post(pair.server, &write, 1);
	pump_until(server.event_count);
	pump_a_while();
	cr_assert(is_filled(key.addr, MIB, UNTOUCHED));
	client.ops->link_destroy(pair.client);
	disconnect(&server, pair.server);
	close_ends();
}
