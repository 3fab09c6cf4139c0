/* SPDX-License-Identifier: BSD-3-Clause */
/* Posting Receives. The NIC fetches them when it needs them, so there is no doorbell to ring. */
#include "mlx5/receive_ring.h"

#include <stdlib.h>

#include "base/error.h"
#include "mlx5/barrier.h"

int receive_ring_init(struct receive_ring *ring, const struct mlx5dv_srq *srq,
		      const struct port_config *config)
{
	const uint32_t slots = srq->tail + 1;

	if (srq->stride != sizeof(struct receive_wqe) || srq->head)
		return fail(-ENOTSUP, "this libmlx5 lays out its receive queues in a way that the "
				      "mlx5 driver does not know; use the verbs driver");
	*ring = (struct receive_ring){
		.wqes = srq->buf,
		.buffers = calloc(slots, sizeof(*ring->buffers)),
		.record = srq->dbrec,
		.base = config->receive_base,
		.first_id = work_id(config->queue_id, 0),
		.stride = config->receive_stride,
		.tail = srq->tail,
	};
	if (!ring->buffers)
		return fail(-ENOMEM, "no memory for a shared receive queue");
	/* All buffers have one size and one key, which leaves only the address to post. */
	for (uint32_t slot = 0; slot < slots; slot++)
		mlx5dv_set_data_seg(&ring->wqes[slot].data, config->receive_size, config->lkey, 0);
	return 0;
}

void receive_ring_fini(struct receive_ring *ring)
{
	free(ring->buffers);
}

uint32_t receive_ring_post(struct receive_ring *ring, const uint32_t *indexes, uint32_t count)
{
	const struct receive_ring fixed = *ring; /* so that the stores below cannot alias it */
	size_t head = fixed.head;
	size_t taken;

	for (taken = 0; taken < count && head != fixed.tail; taken++) {
		struct receive_wqe *wqe = &fixed.wqes[head];
		const uint32_t index = indexes[taken];

		wqe->data.addr = htobe64((uintptr_t)receive_ring_buffer(&fixed, index));
		fixed.buffers[head] = index;
		head = be16toh(wqe->link.next_wqe_index);
	}
	ring->head = (uint32_t)head;
	ring->posted = (uint16_t)(fixed.posted + taken);
	dma_write_barrier();
	*fixed.record = htobe32(ring->posted);
	return (uint32_t)taken;
}
