/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * Posting. Each burst goes through libmlx5, is undone, and goes through the direct driver onto the
 * same queue pair. The whole ring, the record and the doorbell register must come out the same.
 */
#include <stdlib.h>

#include "oracle.h"
#include "verbs/verbs.h"

enum {
	REQUESTS = 100000,
	MAX_BURST = 16,
	WINDOWS = MAX_BURST, /* a burst binds each at most once */
	BLOCK = MLX5_SEND_WQE_BB,
	RING_MAX = 64 * KIB,
	LONGEST_WQE_BLOCKS = 6,
	REGISTER_SIZE = 512,
	WORK_OPS = WORK_INVALIDATE + 1,
};

/* All that a post may change. */
struct image {
	uint8_t ring[RING_MAX];
	uint8_t reg[REGISTER_SIZE];
	__be32 record[2];
	uint32_t window_keys[WINDOWS];
};

static struct pair pair;
static struct port_rings port;
static struct link_rings rings;

static void set_up(void)
{
	open_oracle();
	pair = connect_pair();
	port = rings_of_port(&client);
	rings = rings_of_link(pair.client);
	cr_assert_eq(rings.qp.sq.wqe_cnt * BLOCK, RING_MAX);
	cr_assert_eq(2 * rings.qp.bf.size, REGISTER_SIZE);
	/* So that a byte left alone differs from one cleared. */
	randomize(rings.qp.sq.buf, RING_MAX);
	randomize(client.data, MIB);
}

static void tear_down(void)
{
	close_pair(pair);
}

TestSuite(wqes, .init = set_up, .fini = tear_down);

static struct ibv_mw *window(size_t index)
{
	return to_verbs_link(pair.client)->windows[index].mw;
}

static void save(struct image *image)
{
	memcpy(image->ring, rings.qp.sq.buf, sizeof(image->ring));
	memcpy(image->reg, rings.qp.bf.reg, sizeof(image->reg));
	memcpy(image->record, rings.qp.dbrec, sizeof(image->record));
	for (size_t i = 0; i < WINDOWS; i++)
		image->window_keys[i] = window(i)->rkey;
}

static void restore(const struct image *image)
{
	memcpy(rings.qp.sq.buf, image->ring, sizeof(image->ring));
	memcpy(rings.qp.bf.reg, image->reg, sizeof(image->reg));
	memcpy(rings.qp.dbrec, image->record, sizeof(image->record));
	for (size_t i = 0; i < WINDOWS; i++)
		window(i)->rkey = image->window_keys[i];
}

/* Mostly about the inline limit, where WQEs vary in size. */
static uint32_t random_length(void)
{
	return random_below(4) ? random_below(to_verbs_link(pair.client)->max_inline + 20)
			       : random_below(MIB);
}

static struct work random_work(uint16_t window_index)
{
	const enum work_op op = random_below(WORK_OPS);
	const bool may_be_empty = op <= WORK_SEND_INVALIDATE || op == WORK_WRITE;
	struct work work =
		make_work(&client, op, random_below(MIB), random_length() + !may_be_empty);

	work.flags = random_below(2) ? WORK_SIGNALLED : 0;
	work.window = window_index;
	randomize(&work.rkey, sizeof(work.rkey));
	randomize(&work.remote, sizeof(work.remote));
	if (op == WORK_BIND) {
		work.flags |= random_below(4) * WORK_REMOTE_READ;
		assert_ok(mlx5_driver.expose(pair.client, &client.region, &work));
	} else {
		randomize(&work.lkey, sizeof(work.lkey));
	}
	return work;
}

static void post_both_ways(const struct work *burst, uint32_t count)
{
	static struct image library;
	static struct image direct;

	save(&direct);
	cr_assert_eq(verbs_driver.post(pair.client, burst, count), (int)count);
	save(&library);
	restore(&direct);
	cr_assert_eq(mlx5_driver.post(pair.client, burst, count), (int)count);
	save(&direct);
	if (!memcmp(&direct, &library, sizeof(direct)))
		return;
	for (size_t at = 0; at < sizeof(direct); at++)
		cr_assert_eq(((uint8_t *)&direct)[at], ((uint8_t *)&library)[at],
			     "byte %zu of the image differs, in the burst from request %#jx", at,
			     (uintmax_t)burst->id);
}

static uint16_t blocks_of(uint16_t counter)
{
	const struct mlx5_wqe_ctrl_seg *control =
		(const void *)((uint8_t *)rings.qp.sq.buf + (size_t)counter * BLOCK % RING_MAX);

	return howmany(be32toh(control->qpn_ds) & UINT8_MAX, BLOCK / 16);
}

static void assert_completes(const struct driver_ops *ops, uint64_t id)
{
	struct completion completion;

	cr_assert(ops->poll(client.port, &completion, 1) == 1 && completion.id == id);
}

Test(wqes, random_requests_give_the_librarys_bytes)
{
	uint32_t split_by_op[WORK_OPS] = {0};
	uint32_t blocks = 0;

	for (uint32_t posted = 0; posted < REQUESTS;) {
		const uint32_t count = random_below(4) ? 1 + random_below(MAX_BURST) : 1;
		struct work burst[MAX_BURST] = {0};
		uint16_t last = 0;

		for (uint32_t i = 0; i < count; i++)
			burst[i] = random_work((posted + i) % WINDOWS);
		post_both_ways(burst, count);
		for (uint32_t i = 0; i < count; i++) {
			last = (uint16_t)blocks;
			blocks += blocks_of(last);
			split_by_op[burst[i].op] +=
				last * BLOCK % RING_MAX + blocks_of(last) * BLOCK > RING_MAX;
		}
		complete(&port, &rings, last, plain_entry(MLX5_CQE_REQ));
		assert_completes(&verbs_driver, burst[count - 1].id);
		assert_completes(&mlx5_driver, burst[count - 1].id);
		posted += count;
	}
	cr_assert_gt(blocks, 2 * UINT16_MAX, "the counter wraps");
	for (int op = 0; op < WORK_OPS; op++)
		cr_assert(split_by_op[op] || op == WORK_READ, "no op %d met the ring's end", op);
}

/* Returns how many of the longest WQEs the ring takes. */
static uint32_t fill_ring(void)
{
	const uint32_t longest = to_verbs_link(pair.client)->max_inline;
	struct work burst[MAX_BURST];
	uint32_t total = 0;
	int taken;

	do {
		for (uint32_t i = 0; i < MAX_BURST; i++)
			burst[i] = make_work(&client, WORK_WRITE, 0, longest);
		taken = mlx5_driver.post(pair.client, burst, MAX_BURST);
		cr_assert_geq(taken, 0);
		total += taken;
		cr_assert_leq(total * LONGEST_WQE_BLOCKS, RING_MAX / BLOCK);
	} while (taken);
	return total;
}

Test(wqes, a_full_ring_takes_no_more_until_work_completes)
{
	const uint64_t first_id = work_id(client.queue_id, client.next_id);
	const uint32_t held = fill_ring();

	cr_assert_geq(held, pair.client->send_depth);
	cr_assert_eq(next_counter(&rings), held * LONGEST_WQE_BLOCKS);
	complete(&port, &rings, (held - 1) * LONGEST_WQE_BLOCKS, plain_entry(MLX5_CQE_REQ));
	assert_completes(&mlx5_driver, first_id + held - 1);
	cr_assert_geq(fill_ring(), pair.client->send_depth);
}

Test(wqes, a_revoked_window_never_reaches_the_nic)
{
	struct work bind = make_work(&client, WORK_BIND, 0, KIB);

	assert_ok(mlx5_driver.expose(pair.client, &client.region, &bind));
	assert_ok(mlx5_driver.revoke(pair.client, bind.window, bind.rkey));
	cr_assert_eq(mlx5_driver.post(pair.client, &bind, 1), -EKEYREVOKED);
	cr_assert_eq(next_counter(&rings), 0);
}

Test(wqes, links_of_a_port_take_turns_at_its_doorbell)
{
	const struct pair other = connect_pair();
	const struct link_rings other_rings = rings_of_link(other.client);
	const struct work send = make_work(&client, WORK_SEND, 0, KIB);
	const uint8_t *reg = rings.qp.bf.reg;

	cr_assert_eq(other_rings.qp.bf.reg, reg);
	cr_assert_eq(mlx5_driver.post(pair.client, &send, 1), 1);
	cr_assert_eq(mlx5_driver.post(other.client, &send, 1), 1);
	cr_assert_arr_eq(reg, rings.qp.sq.buf, BLOCK);
	cr_assert_arr_eq(reg + REGISTER_SIZE / 2, other_rings.qp.sq.buf, BLOCK);
	disconnect_pair(other);
}

/* One lap only: after that, releases of libmlx5 differ in which free slot they use next. */
Test(wqes, receives_give_the_librarys_bytes)
{
	uint8_t before[RECEIVES * 32];
	uint8_t library[sizeof(before)];
	uint32_t indexes[RECEIVES];

	for (uint32_t i = 0; i < RECEIVES; i++)
		indexes[i] = random_below(RECEIVES);
	memcpy(before, port.srq.buf, sizeof(before));
	cr_assert_eq(verbs_driver.post_receives(client.port, indexes, RECEIVES), RECEIVES);
	memcpy(library, port.srq.buf, sizeof(library));
	memcpy(port.srq.buf, before, sizeof(before));
	*port.srq.dbrec = 0;
	cr_assert_eq(mlx5_driver.post_receives(client.port, indexes, RECEIVES), RECEIVES);
	cr_assert_arr_eq(port.srq.buf, library, sizeof(library));
	cr_assert_eq(be32toh(*port.srq.dbrec), RECEIVES);
}

Test(wqes, a_full_receive_queue_keeps_its_last_slot_free)
{
	static const uint32_t indexes[4 * RECEIVES];

	cr_assert_eq(mlx5_driver.post_receives(client.port, indexes, ARRAY_SIZE(indexes)),
		     port.srq.tail);
	cr_assert_eq(mlx5_driver.post_receives(client.port, indexes, 1), 0);
	cr_assert_eq(be32toh(*port.srq.dbrec), port.srq.tail);
}
