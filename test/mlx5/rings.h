/* SPDX-License-Identifier: BSD-3-Clause */
/* The NIC's side of the rings, for tests that unplug the model and play its part themselves. */
#pragma once

#include <infiniband/mlx5dv.h>

struct port_rings {
	struct mlx5dv_cq cq;
	struct mlx5dv_srq srq;
	uint32_t produced;
	uint16_t next_slot;
};

struct link_rings {
	struct mlx5dv_qp qp;
	uint32_t qpn;
	uint32_t user_index;
};

/* The first half of a 128-byte entry, then the CQE proper. A 64-byte entry has only that. */
struct entry {
	uint8_t padding[sizeof(struct mlx5_cqe64)];
	struct mlx5_cqe64 cqe;
};

struct port_rings reveal_port(struct ibv_cq *cq, struct ibv_srq *srq);
struct link_rings reveal_link(struct ibv_qp *qp);

/* The counter that the link's next WQE will have. */
uint16_t next_counter(const struct link_rings *link);

/* Takes the next posted Receive: returns its slot, and copies its data segment. */
uint16_t take_receive(struct port_rings *port, struct mlx5_wqe_data_seg *segment);

/* Appends @entry to the CQ, with the link's numbers, @counter and the owner bit filled in. */
void complete(struct port_rings *port, const struct link_rings *link, uint16_t counter,
	      struct entry entry);

static inline struct entry plain_entry(uint8_t opcode)
{
	return (struct entry){.cqe.op_own = (uint8_t)(opcode << 4)};
}
