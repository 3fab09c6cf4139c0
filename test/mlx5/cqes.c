/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * Polling and arming. Both ends post the same work and are given the same random CQEs, and the
 * direct driver must report what ibv_poll_cq() does.
 */
#include <stdlib.h>

#include "oracle.h"

enum {
	ENTRIES = 300000, /* more than two laps of the direct driver's CQ */
	LINKS = 3,
	MAX_BURST = 16,
	SCATTER_MAX = sizeof(struct mlx5_cqe64),
	ODP_VENDOR_SYNDROME = 0x93, /* libmlx5 hides these, and we register no such memory */
};

struct twin {
	struct end *end;
	struct port_rings port;
	struct link *links[LINKS];
	struct link_rings rings[LINKS];
	uint16_t taken[MAX_BURST]; /* slots of Receives that the NIC is filling */
	struct completion polled[MAX_BURST];
};

static struct twin twins[SIDES] = {{.end = &client}, {.end = &server}};
static struct twin *const direct = &twins[CLIENT];
static struct twin *const library = &twins[SERVER];

/* Takes a Receive as the NIC would, and checks what was posted. */
static uint16_t take(struct twin *twin)
{
	const struct end *end = twin->end;
	struct mlx5_wqe_data_seg segment;
	const uint16_t slot = take_receive(&twin->port, &segment);

	if (be32toh(segment.byte_count) != INLINE_SIZE ||
	    be32toh(segment.lkey) != end->region.devices[end->device->index].lkey ||
	    !region_holds(&end->region, (void *)(uintptr_t)be64toh(segment.addr), INLINE_SIZE))
		cr_assert_fail("slot %u holds no Receive", slot);
	return slot;
}

static void open_twins(void)
{
	open_oracle();
	for (size_t i = 0; i < LINKS; i++) {
		const struct pair pair = connect_pair();

		direct->links[i] = pair.client;
		library->links[i] = pair.server;
	}
	for (struct twin *twin = twins; twin < twins + SIDES; twin++) {
		twin->port = rings_of_port(twin->end);
		for (size_t i = 0; i < LINKS; i++)
			twin->rings[i] = rings_of_link(twin->links[i]);
		post_receives(twin->end, 0, RECEIVES);
		for (size_t i = 0; i < MAX_BURST; i++)
			twin->taken[i] = take(twin);
	}
}

static void close_twins(void)
{
	for (size_t i = 0; i < LINKS; i++)
		disconnect_pair((struct pair){direct->links[i], library->links[i]});
	close_ends();
}

TestSuite(cqes, .fini = close_twins);

static struct entry random_entry(void)
{
	static const uint8_t opcodes[] = {
		MLX5_CQE_REQ,		MLX5_CQE_REQ_ERR,	MLX5_CQE_RESP_SEND,
		MLX5_CQE_RESP_SEND_INV, MLX5_CQE_RESP_SEND_IMM, MLX5_CQE_RESP_WR_IMM,
		MLX5_CQE_RESP_ERR,
	};
	const uint8_t opcode = opcodes[random_below(ARRAY_SIZE(opcodes))];
	const uint32_t len = random_below(random_below(2) ? SCATTER_MAX + 2 : INLINE_SIZE + 1);
	struct entry entry;
	uint8_t *bytes = (uint8_t *)&entry.cqe;

	randomize(&entry, sizeof(entry));
	entry.cqe.op_own = (uint8_t)(opcode << 4);
	entry.cqe.byte_cnt = htobe32(len);
	entry.cqe.sop_drop_qpn = htobe32(MLX5_OPCODE_SEND << 24);
	bytes[offsetof(struct mlx5_err_cqe, syndrome)] = random_below(0x28);
	bytes[offsetof(struct mlx5_err_cqe, vendor_err_synd)] = random_below(ODP_VENDOR_SYNDROME);
	if (opcode >= MLX5_CQE_RESP_SEND && opcode <= MLX5_CQE_RESP_SEND_INV &&
	    len <= direct->port.cq.cqe_size / 2)
		entry.cqe.op_own |= len <= 32 ? MLX5_INLINE_SCATTER_32 : MLX5_INLINE_SCATTER_64;
	return entry;
}

/* Returns the counter of a new Send. */
static uint16_t post_send(struct twin *twin, size_t link, uint32_t len)
{
	const uint16_t counter = next_counter(&twin->rings[link]);
	const struct work send = make_work(twin->end, WORK_SEND, 0, len);

	if (twin->end->ops->post(twin->links[link], &send, 1) != 1)
		cr_assert_fail("a Send was refused");
	return counter;
}

/* Receives finish out of order, as those of different links do. */
static void complete_on_both(void)
{
	const struct entry entry = random_entry();
	const uint8_t opcode = entry.cqe.op_own >> 4;
	const size_t link = random_below(LINKS);
	const size_t receive = random_below(MAX_BURST);
	const uint32_t len = random_below(400);

	for (struct twin *twin = twins; twin < twins + SIDES; twin++) {
		if (opcode == MLX5_CQE_REQ || opcode == MLX5_CQE_REQ_ERR) {
			complete(&twin->port, &twin->rings[link], post_send(twin, link, len),
				 entry);
		} else {
			complete(&twin->port, &twin->rings[link], twin->taken[receive], entry);
			twin->taken[receive] = take(twin);
		}
	}
}

static bool is_receive(const struct completion *completion)
{
	return (uint32_t)completion->id < FIRST_SEND_ID;
}

static bool same_receive(const struct completion *ours, const struct completion *theirs)
{
	size_t link = 0;

	while (link < LINKS - 1 && ours->link != direct->links[link])
		link++;
	return ours->link == direct->links[link] && theirs->link == library->links[link] &&
	       ours->len == theirs->len && ours->invalidated == theirs->invalidated &&
	       (!ours->invalidated || ours->invalidated_key == theirs->invalidated_key) &&
	       !memcmp(receive_buffer(&client, ours), receive_buffer(&server, theirs),
		       2 * SCATTER_MAX);
}

static bool same(const struct completion *ours, const struct completion *theirs)
{
	return ours->id == work_id(client.queue_id, (uint32_t)theirs->id) &&
	       ours->status == theirs->status &&
	       (!ours->status || ours->vendor_error == theirs->vendor_error) &&
	       (!is_receive(ours) || same_receive(ours, theirs));
}

/* Polls in two steps, the second of which finds the CQ's end. */
static void poll_and_repost(struct twin *twin, uint32_t first, uint32_t count)
{
	const struct end *end = twin->end;
	uint32_t indexes[MAX_BURST];
	uint32_t receives = 0;

	cr_assert_eq(end->ops->poll(end->port, twin->polled, first), first);
	cr_assert_eq(end->ops->poll(end->port, twin->polled + first, MAX_BURST - first),
		     count - first);
	for (uint32_t i = 0; i < count; i++)
		if (is_receive(&twin->polled[i]))
			indexes[receives++] = (uint32_t)twin->polled[i].id;
	cr_assert_eq(end->ops->post_receives(end->port, indexes, receives), receives);
}

static void compare_random_entries(uint32_t entry_size)
{
	open_twins();
	cr_assert_eq(direct->port.cq.cqe_size, entry_size);
	cr_assert_lt(2 * direct->port.cq.cqe_cnt, ENTRIES);
	while (direct->port.produced < ENTRIES) {
		const uint32_t count = 1 + random_below(MAX_BURST - 1);
		const uint32_t first = 1 + random_below(count);

		for (uint32_t i = 0; i < count; i++)
			complete_on_both();
		poll_and_repost(direct, first, count);
		poll_and_repost(library, first, count);
		for (uint32_t i = 0; i < count; i++)
			if (!same(&direct->polled[i], &library->polled[i]))
				cr_assert_fail("entry %u differs: status %u and %u",
					       direct->port.produced - count + i,
					       direct->polled[i].status, library->polled[i].status);
		cr_assert(direct->port.cq.dbrec[0] == library->port.cq.dbrec[0] &&
			  *direct->port.srq.dbrec == *library->port.srq.dbrec);
	}
}

Test(cqes, random_entries_parse_as_the_library_parses_them)
{
	compare_random_entries(64);
}

Test(cqes, so_do_entries_of_128_bytes)
{
	setenv("MLX5_CQE_SIZE", "128", 1);
	compare_random_entries(128);
}

static uint64_t arm(const struct twin *twin)
{
	const struct mlx5dv_cq *cq = &twin->port.cq;
	uint64_t doorbell;

	cr_assert_eq(twin->end->ops->arm(twin->end->port), -1);
	doorbell = be64toh(*(const __be64 *)((uint8_t *)cq->cq_uar + MLX5_CQ_DOORBELL));
	cr_assert_eq(doorbell, (uint64_t)be32toh(cq->dbrec[1]) << 32 | cq->cqn);
	return doorbell >> 32;
}

static void pass_entries(struct twin *twin, uint32_t count)
{
	const uint16_t counter = post_send(twin, 0, 0);

	for (uint32_t done = 0; done < count; done += MAX_BURST) {
		for (uint32_t i = 0; i < MAX_BURST; i++)
			complete(&twin->port, &twin->rings[0], counter, plain_entry(MLX5_CQE_REQ));
		if (twin->end->ops->poll(twin->end->port, twin->polled, MAX_BURST) != MAX_BURST)
			cr_assert_fail("entries from %u are lost", done);
	}
}

Test(cqes, arming_matches_the_library_across_the_wrap_of_its_index)
{
	open_twins();
	for (int step = 0; step < 3; step++) {
		pass_entries(direct, 6000000);
		pass_entries(library, 6000000);
		cr_assert_eq(direct->port.cq.dbrec[0], library->port.cq.dbrec[0]);
		cr_assert_eq(arm(direct), arm(library));
	}
	cr_assert_gt(direct->port.produced, 1 << 24);
}

/* Leaving and joining again stands for a new link that is given the old one's QP number. */
Test(cqes, a_departed_links_sends_are_dropped_and_its_receives_returned)
{
	open_twins();
	for (int rejoined = 0; rejoined < 2; rejoined++) {
		const uint16_t counter = post_send(direct, 0, 0);

		complete(&direct->port, &direct->rings[0], counter, plain_entry(MLX5_CQE_REQ));
		complete(&direct->port, &direct->rings[0], counter, plain_entry(MLX5_CQE_REQ_ERR));
		complete(&direct->port, &direct->rings[0], direct->taken[rejoined],
			 plain_entry(MLX5_CQE_RESP_ERR));
		complete(&direct->port, &direct->rings[1], post_send(direct, 1, 0),
			 plain_entry(MLX5_CQE_REQ));
		mlx5_driver.link_leave(direct->links[0]);
		if (rejoined)
			assert_ok(mlx5_driver.link_join(direct->links[0]));
		cr_assert_eq(mlx5_driver.poll(client.port, direct->polled, MAX_BURST), 2);
		cr_assert_eq(direct->polled[0].id, work_id(client.queue_id, rejoined));
		cr_assert_eq(direct->polled[1].id, work_id(client.queue_id, client.next_id - 1));
		if (!rejoined) {
			cr_assert_null(direct->polled[0].link);
			assert_ok(mlx5_driver.link_join(direct->links[0]));
		}
	}
}
