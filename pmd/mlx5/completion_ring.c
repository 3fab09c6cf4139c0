/* SPDX-License-Identifier: BSD-3-Clause */
/* Turns CQEs into completions, and arms the queue. */
#include "mlx5/completion_ring.h"

#include <string.h>

#include "mlx5/barrier.h"
#include "mlx5/mlx5.h"

enum {
	RECORD_CONSUMED = 0,
	RECORD_ARM = 1,
	FIELD_24_BITS = 0xffffff, /* QP numbers and the consumer index */
	OPCODE_SHIFT = 4,
	ARM_SEQUENCE_SHIFT = 28,
	ARM_SEQUENCE_MASK = 3,
};

static ALWAYS_INLINE struct mlx5_cqe64 *cqe_at(const struct completion_ring *ring, uint32_t index)
{
	return (void *)(ring->cqes + (size_t)(index & (ring->count - 1)) * ring->entry_size);
}

void completion_ring_init(struct completion_ring *ring, const struct mlx5dv_cq *cq)
{
	*ring = (struct completion_ring){
		.cqes = (uint8_t *)cq->buf + cq->cqe_size - sizeof(struct mlx5_cqe64),
		.entry_size = cq->cqe_size,
		.count = cq->cqe_cnt,
		.cqn = cq->cqn,
		.record = cq->dbrec,
		.doorbell = (void *)((uint8_t *)cq->cq_uar + MLX5_CQ_DOORBELL),
	};
	/* As if left from a lap before the first, so that polling need test only the owner bit. */
	for (uint32_t i = 0; i < ring->count; i++)
		cqe_at(ring, i)->op_own = MLX5_CQE_INVALID << OPCODE_SHIFT | MLX5_CQE_OWNER_MASK;
}

/* NULL if the NIC has not got that far. */
static ALWAYS_INLINE struct mlx5_cqe64 *written_cqe(const struct completion_ring *ring,
						    uint32_t index)
{
	struct mlx5_cqe64 *cqe = cqe_at(ring, index);
	const bool owner = *(volatile uint8_t *)&cqe->op_own & MLX5_CQE_OWNER_MASK;

	if (owner != !!(index & ring->count))
		return NULL;
	dma_read_barrier();
	return cqe;
}

static ALWAYS_INLINE uint32_t qpn_of(const struct mlx5_cqe64 *cqe)
{
	return be32toh(cqe->sop_drop_qpn) & FIELD_24_BITS;
}

/*
 * False if the link has left, and its ids with it. A Read's data is never in the CQE: the kernel
 * allows that only on queue pairs that signal every request.
 */
static ALWAYS_INLINE bool parse_send(struct verbs_link *link, const struct mlx5_cqe64 *cqe,
				     struct completion *completion)
{
	if (unlikely(!link))
		return false;
	*completion = (struct completion){
		.id = send_ring_retire(&to_mlx5_link(&link->base)->sends, cqe->wqe_counter),
	};
	return true;
}

/* Returns the index of the Receive's buffer. */
static ALWAYS_INLINE uint32_t retire_receive(struct receive_ring *receives, struct verbs_link *link,
					     const struct mlx5_cqe64 *cqe,
					     struct completion *completion)
{
	const uint32_t index = receive_ring_retire(receives, cqe->wqe_counter);

	*completion = (struct completion){
		.id = receives->first_id | index,
		.link = link ? &link->base : NULL,
	};
	return index;
}

/* A message of up to half an entry arrives in that entry, which saves the NIC a write. */
static NOINLINE void copy_scattered(uint8_t *buffer, const struct mlx5_cqe64 *cqe)
{
	memcpy(buffer, cqe->op_own & MLX5_INLINE_SCATTER_32 ? cqe : cqe - 1,
	       be32toh(cqe->byte_cnt));
}

static ALWAYS_INLINE void parse_receive(struct receive_ring *receives, struct verbs_link *link,
					const struct mlx5_cqe64 *cqe, struct completion *completion)
{
	const uint8_t op_own = cqe->op_own;
	const uint32_t index = retire_receive(receives, link, cqe, completion);

	completion->len = be32toh(cqe->byte_cnt);
	completion->invalidated = op_own >> OPCODE_SHIFT == MLX5_CQE_RESP_SEND_INV;
	completion->invalidated_key = be32toh(cqe->imm_inval_pkey);
	if (unlikely(op_own & (MLX5_INLINE_SCATTER_32 | MLX5_INLINE_SCATTER_64)))
		copy_scattered(receive_ring_buffer(receives, index), cqe);
}

static void parse_syndrome(const struct mlx5_cqe64 *cqe, struct completion *completion)
{
	static const uint8_t statuses[UINT8_MAX + 1] = {
		[MLX5_CQE_SYNDROME_LOCAL_LENGTH_ERR] = IBV_WC_LOC_LEN_ERR,
		[MLX5_CQE_SYNDROME_LOCAL_QP_OP_ERR] = IBV_WC_LOC_QP_OP_ERR,
		[MLX5_CQE_SYNDROME_LOCAL_PROT_ERR] = IBV_WC_LOC_PROT_ERR,
		[MLX5_CQE_SYNDROME_WR_FLUSH_ERR] = IBV_WC_WR_FLUSH_ERR,
		[MLX5_CQE_SYNDROME_MW_BIND_ERR] = IBV_WC_MW_BIND_ERR,
		[MLX5_CQE_SYNDROME_BAD_RESP_ERR] = IBV_WC_BAD_RESP_ERR,
		[MLX5_CQE_SYNDROME_LOCAL_ACCESS_ERR] = IBV_WC_LOC_ACCESS_ERR,
		[MLX5_CQE_SYNDROME_REMOTE_INVAL_REQ_ERR] = IBV_WC_REM_INV_REQ_ERR,
		[MLX5_CQE_SYNDROME_REMOTE_ACCESS_ERR] = IBV_WC_REM_ACCESS_ERR,
		[MLX5_CQE_SYNDROME_REMOTE_OP_ERR] = IBV_WC_REM_OP_ERR,
		[MLX5_CQE_SYNDROME_TRANSPORT_RETRY_EXC_ERR] = IBV_WC_RETRY_EXC_ERR,
		[MLX5_CQE_SYNDROME_RNR_RETRY_EXC_ERR] = IBV_WC_RNR_RETRY_EXC_ERR,
		[MLX5_CQE_SYNDROME_REMOTE_ABORTED_ERR] = IBV_WC_REM_ABORT_ERR,
	};
	const uint8_t *bytes = (const uint8_t *)cqe;
	const uint8_t status = statuses[bytes[offsetof(struct mlx5_err_cqe, syndrome)]];

	completion->status = status ? status : COMPLETION_GENERAL;
	completion->vendor_error = bytes[offsetof(struct mlx5_err_cqe, vendor_err_synd)];
}

/* False if there is nothing to report. */
static COLD bool parse_rare(struct receive_ring *receives, struct verbs_link *link,
			    const struct mlx5_cqe64 *cqe, struct completion *completion)
{
	switch (cqe->op_own >> OPCODE_SHIFT) {
	case MLX5_CQE_REQ_ERR:
		if (!parse_send(link, cqe, completion))
			return false;
		parse_syndrome(cqe, completion);
		return true;
	case MLX5_CQE_RESP_ERR:
		retire_receive(receives, link, cqe, completion);
		parse_syndrome(cqe, completion);
		return true;
	case MLX5_CQE_RESP_WR_IMM:
		/* It uses up a Receive without filling it, and its length is the Write's. */
		retire_receive(receives, link, cqe, completion);
		completion->status = COMPLETION_REMOTE_INVALID_REQUEST;
		return true;
	default:
		return false;
	}
}

static ALWAYS_INLINE bool parse(struct mlx5_port *port, const struct mlx5_cqe64 *cqe,
				struct completion *completion)
{
	struct verbs_link *link = verbs_find_link(&port->verbs, qpn_of(cqe));

	switch (cqe->op_own >> OPCODE_SHIFT) {
	case MLX5_CQE_REQ:
		return parse_send(link, cqe, completion);
	case MLX5_CQE_RESP_SEND:
	case MLX5_CQE_RESP_SEND_IMM:
	case MLX5_CQE_RESP_SEND_INV:
		parse_receive(&port->receives, link, cqe, completion);
		return true;
	default:
		return parse_rare(&port->receives, link, cqe, completion);
	}
}

static NOINLINE uint32_t poll_burst(struct mlx5_port *port, struct completion *completions,
				    uint32_t max)
{
	struct completion_ring *ring = &port->completions;
	struct completion *next = completions;
	uint32_t consumed = ring->consumed;
	const struct mlx5_cqe64 *cqe;

	while (next < completions + max && (cqe = written_cqe(ring, consumed))) {
		consumed++;
		if (likely(parse(port, cqe, next)))
			next++;
	}
	ring->consumed = consumed;
	dma_release_barrier();
	ring->record[RECORD_CONSUMED] = htobe32(consumed & FIELD_24_BITS);
	return (uint32_t)(next - completions);
}

/* Most polls find nothing, and those neither save registers nor touch the record. */
uint32_t completion_ring_poll(struct mlx5_port *port, struct completion *completions, uint32_t max)
{
	const struct completion_ring *ring = &port->completions;

	return written_cqe(ring, ring->consumed) ? poll_burst(port, completions, max) : 0;
}

/* The sequence number lets the NIC ignore an arm that has crossed an event on its way to us. */
void completion_ring_arm(const struct completion_ring *ring)
{
	const uint32_t arm = (ring->events & ARM_SEQUENCE_MASK) << ARM_SEQUENCE_SHIFT |
			     MLX5_CQ_DB_REQ_NOT | (ring->consumed & FIELD_24_BITS);

	ring->record[RECORD_ARM] = htobe32(arm);
	doorbell_barrier();
	*ring->doorbell = htobe64((uint64_t)arm << 32 | ring->cqn);
	doorbell_barrier();
}

void completion_ring_forget(const struct completion_ring *ring, uint32_t qpn)
{
	struct mlx5_cqe64 *cqe;

	for (uint32_t i = ring->consumed; (cqe = written_cqe(ring, i)); i++) {
		const uint8_t opcode = mlx5dv_get_cqe_opcode(cqe);

		/* No reliable queue pair has the number 0. */
		if (qpn_of(cqe) == qpn && (opcode == MLX5_CQE_REQ || opcode == MLX5_CQE_REQ_ERR))
			cqe->sop_drop_qpn = 0;
	}
}
