/* SPDX-License-Identifier: BSD-3-Clause */
/* Finds the rings through mlx5dv, takes Receives from them and writes CQEs to them. */
#include "rings.h"

#include <err.h>
#include <stdlib.h>

#include "rig/rig.h"

static void reveal(struct mlx5dv_obj objects, uint64_t kinds)
{
	if (mlx5dv_init_obj(&objects, kinds))
		errx(EXIT_FAILURE, "mlx5dv_init_obj failed");
}

struct port_rings reveal_port(struct ibv_cq *cq, struct ibv_srq *srq)
{
	struct port_rings port = {0};

	reveal((struct mlx5dv_obj){.cq = {cq, &port.cq}, .srq = {srq, &port.srq}},
	       MLX5DV_OBJ_CQ | MLX5DV_OBJ_SRQ);
	return port;
}

struct link_rings reveal_link(struct ibv_qp *qp)
{
	struct link_rings link = {.qpn = qp->qp_num, .user_index = rig_user_index(qp->qp_num)};

	reveal((struct mlx5dv_obj){.qp = {qp, &link.qp}}, MLX5DV_OBJ_QP);
	return link;
}

uint16_t next_counter(const struct link_rings *link)
{
	return (uint16_t)be32toh(link->qp.dbrec[MLX5_SND_DBR]);
}

uint16_t take_receive(struct port_rings *port, struct mlx5_wqe_data_seg *segment)
{
	const uint16_t slot = port->next_slot;
	const struct mlx5_wqe_srq_next_seg *wqe =
		(const void *)((uint8_t *)port->srq.buf + (size_t)slot * port->srq.stride);

	port->next_slot = be16toh(wqe->next_wqe_index);
	memcpy(segment, wqe + 1, sizeof(*segment));
	return slot;
}

void complete(struct port_rings *port, const struct link_rings *link, uint16_t counter,
	      struct entry entry)
{
	const struct mlx5dv_cq *cq = &port->cq;
	const uint32_t wqe_opcode = be32toh(entry.cqe.sop_drop_qpn) & 0xff000000;

	entry.cqe.srqn_uidx = htobe32(link->user_index);
	entry.cqe.sop_drop_qpn = htobe32(wqe_opcode | link->qpn);
	entry.cqe.wqe_counter = htobe16(counter);
	entry.cqe.op_own |= !!(port->produced & cq->cqe_cnt);
	memcpy((uint8_t *)cq->buf + (size_t)(port->produced++ & (cq->cqe_cnt - 1)) * cq->cqe_size,
	       (uint8_t *)(&entry + 1) - cq->cqe_size, cq->cqe_size);
}
