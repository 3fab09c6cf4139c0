/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * A shared receive queue. Its slots form one linked list: the NIC follows it through the posted
 * slots, and from @head to @tail it is our free list. Receives complete in any order, and each
 * slot goes back on the tail. The tail itself is never posted, since the NIC reads its link.
 */
#pragma once

#include <infiniband/mlx5dv.h>

#include "driver/driver.h"

struct receive_wqe {
	struct mlx5_wqe_srq_next_seg link;
	struct mlx5_wqe_data_seg data;
};

struct receive_ring {
	struct receive_wqe *wqes;
	uint32_t *buffers; /* by slot: the index of the buffer posted there */
	volatile __be32 *record;
	uint8_t *base;
	uint64_t first_id;
	uint32_t stride;
	uint16_t posted; /* wraps, as the NIC's count does */
	uint32_t head;
	uint32_t tail;
};

/* @srq must be new: from here on libmlx5 may not post to it. */
int receive_ring_init(struct receive_ring *ring, const struct mlx5dv_srq *srq,
		      const struct port_config *config);
void receive_ring_fini(struct receive_ring *ring);

/* As driver_ops.post_receives. */
uint32_t receive_ring_post(struct receive_ring *ring, const uint32_t *indexes, uint32_t count);

static inline uint8_t *receive_ring_buffer(const struct receive_ring *ring, uint32_t index)
{
	return ring->base + (size_t)index * ring->stride;
}

/* Frees a slot that has completed, and returns the index of its buffer. */
static inline uint32_t receive_ring_retire(struct receive_ring *ring, __be16 wqe_counter)
{
	const uint32_t slot = be16toh(wqe_counter);

	ring->wqes[ring->tail].link.next_wqe_index = wqe_counter;
	ring->tail = slot;
	return ring->buffers[slot];
}
