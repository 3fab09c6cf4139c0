/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * A queue pair's send queue: a ring of 64-byte blocks. A WQE takes one or more, and goes on at the
 * ring's start if it meets the end. Counters are in blocks and wrap at 65536, as the NIC's do.
 */
#pragma once

#include <infiniband/mlx5dv.h>

#include "verbs/verbs.h"

/* A register with two halves, used in turn. All queue pairs of one thread domain share it. */
struct doorbell {
	uint8_t *reg;
	uint32_t half_size; /* also the longest WQE it takes whole; 0 without BlueFlame */
	uint32_t offset;
};

struct send_ring {
	uint8_t *blocks;
	const uint8_t *end;
	uint64_t *ids; /* by a WQE's first block */
	uint32_t mask;
	uint32_t qpn_field; /* the QP number above a byte for something else */
	uint32_t max_inline;
	uint32_t max_blocks; /* in one WQE */
	uint16_t head;
	uint16_t tail;
	uint8_t fence; /* owed by the next WQE */
	volatile __be32 *record;
	struct doorbell *doorbell;
	const struct verbs_window *windows;
};

/* @qp must be new: from here on libmlx5 may not post to it. */
int send_ring_init(struct send_ring *ring, const struct mlx5dv_qp *qp,
		   const struct verbs_link *link, struct doorbell *doorbell);
void send_ring_fini(struct send_ring *ring);

/* As driver_ops.post. */
int send_ring_post(struct send_ring *ring, const struct work *work, uint32_t count);

/* Frees the ring up to the WQE that a CQE names, and returns its id. Its later blocks, if any, are
 * freed by the next completion: libmlx5 sizes a ring for longer WQEs than ours. */
static inline uint64_t send_ring_retire(struct send_ring *ring, __be16 wqe_counter)
{
	const uint32_t first = be16toh(wqe_counter);

	ring->tail = (uint16_t)(first + 1);
	return ring->ids[first & ring->mask];
}
