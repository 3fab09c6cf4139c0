/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * Turns work requests into WQEs, and tells the NIC. It stores the bytes that libmlx5 would, and
 * leaves alone those that libmlx5 does, so that the two can be compared exactly.
 */
#include "mlx5/send_ring.h"

#include <stdlib.h>
#include <string.h>

#include "base/error.h"
#include "mlx5/barrier.h"

enum {
	BLOCK = MLX5_SEND_WQE_BB,
	SEGMENT = 16, /* the unit of a WQE's size */
	SEGMENTS_PER_BLOCK = BLOCK / SEGMENT,
	INLINE_HEADER = sizeof(struct mlx5_wqe_inl_data_seg),
	BIND_BLOCKS = 3,
	INVALIDATE_BLOCKS = 2,
	NO_QPN = 0xffffff,
};

int send_ring_init(struct send_ring *ring, const struct mlx5dv_qp *qp,
		   const struct verbs_link *link, struct doorbell *doorbell)
{
	const size_t longest_inline = 2 * SEGMENT + INLINE_HEADER + (size_t)link->max_inline;

	*ring = (struct send_ring){
		.blocks = qp->sq.buf,
		.end = (uint8_t *)qp->sq.buf + (size_t)qp->sq.wqe_cnt * BLOCK,
		.ids = calloc(qp->sq.wqe_cnt, sizeof(*ring->ids)),
		.mask = qp->sq.wqe_cnt - 1,
		.qpn_field = link->qp_num << 8,
		.max_inline = link->max_inline,
		.max_blocks = (uint32_t)MAX(howmany(longest_inline, BLOCK), BIND_BLOCKS),
		.record = &qp->dbrec[MLX5_SND_DBR],
		.doorbell = doorbell,
		.windows = link->windows,
	};
	return ring->ids ? 0 : fail(-ENOMEM, "no memory for a connection's send queue");
}

void send_ring_fini(struct send_ring *ring)
{
	free(ring->ids);
}

static ALWAYS_INLINE void *block_at(const struct send_ring *ring, uint32_t counter)
{
	return ring->blocks + (size_t)(counter & ring->mask) * BLOCK;
}

/* Returns the WQE's blocks. @segments counts those after the control segment. */
static ALWAYS_INLINE uint32_t write_control(const struct send_ring *ring, const struct work *work,
					    uint32_t head, uint32_t opcode, uint32_t key,
					    uint32_t segments)
{
	__be32 *control = block_at(ring, head); /* struct mlx5_wqe_ctrl_seg, by words */

	control[0] = htobe32((uint32_t)(uint16_t)head << 8 | opcode);
	control[1] = htobe32(ring->qpn_field | (segments + 1));
	control[2] = htobe32(work->flags & WORK_SIGNALLED ? MLX5_WQE_CTRL_CQ_UPDATE : 0);
	control[3] = htobe32(key);
	return segments / SEGMENTS_PER_BLOCK + 1;
}

static ALWAYS_INLINE void *segment_at(const struct send_ring *ring, uint32_t head, size_t index)
{
	return (uint8_t *)block_at(ring, head) + index * SEGMENT;
}

static NOINLINE void copy_round_end(const struct send_ring *ring, uint8_t *to,
				    const struct work *work)
{
	const size_t before_end = (size_t)(ring->end - to);

	memcpy(to, work->addr, before_end);
	memcpy(ring->blocks, work->addr + before_end, work->len - before_end);
}

static ALWAYS_INLINE void write_inline(const struct send_ring *ring, const struct work *work,
				       uint32_t len, struct mlx5_wqe_inl_data_seg *header)
{
	uint8_t *bytes = (uint8_t *)(header + 1);

	header->byte_count = htobe32(MLX5_INLINE_SEG | len);
	if (likely(bytes + len <= ring->end))
		memcpy(bytes, work->addr, len);
	else
		copy_round_end(ring, bytes, work);
}

/*
 * A WQE that moves data, whose segment follows @headers others. Short data goes in the WQE itself,
 * which saves the NIC a read over PCIe.
 */
static ALWAYS_INLINE uint32_t write_transfer(const struct send_ring *ring, const struct work *work,
					     uint32_t head, uint32_t opcode, uint32_t key,
					     uint32_t headers)
{
	void *data = segment_at(ring, head, 1 + headers);
	const uint32_t len = work->len;
	uint32_t blocks;

	if (len > ring->max_inline || opcode == MLX5_OPCODE_RDMA_READ) {
		blocks = write_control(ring, work, head, opcode, key, headers + 1);
		mlx5dv_set_data_seg(data, len, work->lkey, (uintptr_t)work->addr);
	} else if (likely(len)) {
		blocks = write_control(ring, work, head, opcode, key,
				       headers + howmany(INLINE_HEADER + len, SEGMENT));
		write_inline(ring, work, len, data);
	} else {
		blocks = write_control(ring, work, head, opcode, key, headers);
	}
	return blocks;
}

static ALWAYS_INLINE uint32_t write_rdma(const struct send_ring *ring, const struct work *work,
					 uint32_t head, uint32_t opcode)
{
	struct mlx5_wqe_raddr_seg *remote = segment_at(ring, head, 1);

	*remote = (struct mlx5_wqe_raddr_seg){htobe64(work->remote), htobe32(work->rkey), 0};
	return write_transfer(ring, work, head, opcode, 0, 1);
}

/*
 * Windows are changed by a UMR: a control part that says which fields of the key's context to set
 * and what to check first, a block with that context, and for a bind a block that names the memory.
 */
static uint32_t write_bind(const struct send_ring *ring, const struct work *work, uint32_t head,
			   struct ibv_mw *window)
{
	struct mlx5_wqe_umr_ctrl_seg *umr = segment_at(ring, head, 1);
	const uint32_t old_key = window->rkey;
	struct mlx5_wqe_mkey_context_seg *context = block_at(ring, head + 1);
	struct mlx5_wqe_umr_klm_seg *target = block_at(ring, head + 2);

	*umr = (struct mlx5_wqe_umr_ctrl_seg){
		.flags = MLX5_WQE_UMR_CTRL_FLAG_INLINE | MLX5_WQE_UMR_CTRL_FLAG_TRNSLATION_OFFSET |
			 MLX5_WQE_UMR_CTRL_FLAG_CHECK_FREE,
		.klm_octowords = htobe16(SEGMENTS_PER_BLOCK),
		.mkey_mask = htobe64(
			MLX5_WQE_UMR_CTRL_MKEY_MASK_FREE | MLX5_WQE_UMR_CTRL_MKEY_MASK_MKEY |
			MLX5_WQE_UMR_CTRL_MKEY_MASK_QPN | MLX5_WQE_UMR_CTRL_MKEY_MASK_LEN |
			MLX5_WQE_UMR_CTRL_MKEY_MASK_START_ADDR |
			MLX5_WQE_UMR_CTRL_MKEY_MASK_ACCESS_LOCAL_WRITE |
			MLX5_WQE_UMR_CTRL_MKEY_MASK_ACCESS_REMOTE_READ |
			MLX5_WQE_UMR_CTRL_MKEY_MASK_ACCESS_REMOTE_WRITE |
			MLX5_WQE_UMR_CTRL_MKEY_MASK_ACCESS_ATOMIC),
	};
	context->free = 0;
	context->access_flags =
		(work->flags & WORK_REMOTE_READ ? MLX5_WQE_MKEY_CONTEXT_ACCESS_FLAGS_REMOTE_READ
						: 0) |
		(work->flags & WORK_REMOTE_WRITE ? MLX5_WQE_MKEY_CONTEXT_ACCESS_FLAGS_REMOTE_WRITE
						 : 0);
	context->qpn_mkey = htobe32(ring->qpn_field | (uint8_t)work->rkey);
	context->start_addr = htobe64(work->remote);
	context->len = htobe64(work->len);
	memset(target, 0, BLOCK);
	*target = (struct mlx5_wqe_umr_klm_seg){htobe32(work->len), htobe32(work->lkey),
						htobe64((uintptr_t)work->addr)};
	window->rkey = work->rkey;
	return write_control(ring, work, head, MLX5_OPCODE_UMR, old_key,
			     BIND_BLOCKS * SEGMENTS_PER_BLOCK - 1);
}

static uint32_t write_invalidate(const struct send_ring *ring, const struct work *work,
				 uint32_t head)
{
	struct mlx5_wqe_umr_ctrl_seg *umr = segment_at(ring, head, 1);
	struct mlx5_wqe_mkey_context_seg *context = block_at(ring, head + 1);

	*umr = (struct mlx5_wqe_umr_ctrl_seg){
		.flags = MLX5_WQE_UMR_CTRL_FLAG_INLINE | MLX5_WQE_UMR_CTRL_FLAG_TRNSLATION_OFFSET |
			 MLX5_WQE_UMR_CTRL_FLAG_CHECK_QPN,
		.mkey_mask =
			htobe64(MLX5_WQE_UMR_CTRL_MKEY_MASK_FREE |
				MLX5_WQE_UMR_CTRL_MKEY_MASK_MKEY | MLX5_WQE_UMR_CTRL_MKEY_MASK_QPN),
	};
	context->free = MLX5_WQE_MKEY_CONTEXT_FREE;
	context->qpn_mkey = htobe32((uint32_t)NO_QPN << 8);
	return write_control(ring, work, head, MLX5_OPCODE_UMR, work->rkey,
			     INVALIDATE_BLOCKS * SEGMENTS_PER_BLOCK - 1);
}

/* Returns the blocks used, or 0 if the request names a revoked window. */
static NOINLINE uint32_t write_any(struct send_ring *ring, const struct work *work, uint32_t head)
{
	struct mlx5_wqe_ctrl_seg *control = block_at(ring, head);
	const bool umr = work->op == WORK_BIND || work->op == WORK_INVALIDATE;
	struct ibv_mw *window = umr ? ring->windows[work->window].mw : NULL;
	uint32_t blocks = 0;

	switch ((enum work_op)work->op) {
	case WORK_SEND:
		blocks = write_transfer(ring, work, head, MLX5_OPCODE_SEND, 0, 0);
		break;
	case WORK_SEND_INVALIDATE:
		blocks = write_transfer(ring, work, head, MLX5_OPCODE_SEND_INVAL, work->rkey, 0);
		break;
	case WORK_READ:
		blocks = write_rdma(ring, work, head, MLX5_OPCODE_RDMA_READ);
		break;
	case WORK_WRITE:
		blocks = write_rdma(ring, work, head, MLX5_OPCODE_RDMA_WRITE);
		break;
	case WORK_BIND:
		blocks = window ? write_bind(ring, work, head, window) : 0;
		break;
	case WORK_INVALIDATE:
		blocks = window ? write_invalidate(ring, work, head) : 0;
		break;
	}
	/* Without a fence, the WQE after a UMR could tell the peer of a key not yet changed. */
	control->fm_ce_se |= ring->fence;
	ring->fence = umr ? MLX5_WQE_CTRL_INITIATOR_SMALL_FENCE : 0;
	return blocks;
}

/* Write combining makes one PCIe write of a block only if it is stored in order and at one go,
 * which memcpy() does not promise. */
static ALWAYS_INLINE void copy_block_to_device(void *to, const void *from)
{
	typedef uint64_t lane_t __attribute__((vector_size(16), may_alias));
	const lane_t *source = from;
	const lane_t first = source[0], second = source[1], third = source[2], fourth = source[3];
	volatile lane_t *device = to;

	device[0] = first;
	device[1] = second;
	device[2] = third;
	device[3] = fourth;
}

/*
 * The doorbell is the start of the last WQE. BlueFlame is the whole of a lone WQE in its place,
 * which the NIC can then execute without fetching it.
 */
static ALWAYS_INLINE void ring_doorbell(const struct send_ring *ring, uint32_t last_blocks,
					bool lone)
{
	struct doorbell *doorbell = ring->doorbell;
	uint8_t *reg = doorbell->reg + doorbell->offset;
	const uint32_t last = ring->head - last_blocks;

	dma_write_barrier();
	*ring->record = htobe32(ring->head);
	doorbell_barrier();
	if (lone && last_blocks * BLOCK <= doorbell->half_size) {
		for (uint32_t i = 0; i < last_blocks; i++)
			copy_block_to_device(reg + (size_t)i * BLOCK, block_at(ring, last + i));
	} else {
		*(volatile __be64 *)(void *)reg = *(const __be64 *)block_at(ring, last);
	}
	doorbell_barrier();
	doorbell->offset ^= doorbell->half_size;
}

int send_ring_post(struct send_ring *ring, const struct work *work, uint32_t count)
{
	const uint32_t room = ring->mask + 1 - (uint16_t)(ring->head - ring->tail);
	uint32_t head = ring->head;
	uint32_t blocks = 0;

	if (unlikely((uint64_t)count * ring->max_blocks > room))
		count = room / ring->max_blocks;
	if (unlikely(!count))
		return 0;
	for (const struct work *end = work + count; work < end; work++) {
		ring->ids[head & ring->mask] = work->id;
		if (likely(work->op == WORK_SEND && !ring->fence)) {
			blocks = write_transfer(ring, work, head, MLX5_OPCODE_SEND, 0, 0);
		} else {
			blocks = write_any(ring, work, head);
			if (unlikely(!blocks))
				return -EKEYREVOKED;
		}
		head += blocks;
	}
	ring->head = (uint16_t)head;
	ring_doorbell(ring, blocks, count == 1);
	return (int)count;
}
