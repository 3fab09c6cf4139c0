/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * A completion queue. The NIC flips the owner bit that it writes on each lap of the ring, so an
 * entry is new when its bit matches the lap that we are on.
 */
#pragma once

#include <infiniband/mlx5dv.h>

#include "driver/work.h"

struct mlx5_port;

struct completion_ring {
	uint8_t *cqes; /* the last 64 bytes of the first entry; entries may be 128 long */
	uint32_t entry_size;
	uint32_t count;	   /* a power of two */
	uint32_t consumed; /* ever */
	uint32_t events;   /* ever taken from the channel */
	uint32_t cqn;
	volatile __be32 *record;
	volatile __be64 *doorbell;
};

/* @cq must be new: from here on libmlx5 may not poll, arm or resize it. */
void completion_ring_init(struct completion_ring *ring, const struct mlx5dv_cq *cq);

/* As driver_ops.poll. It frees the send and receive rings' entries as it goes. */
uint32_t completion_ring_poll(struct mlx5_port *port, struct completion *completions, uint32_t max);

/* Asks for an event at the first entry that has not been polled. */
void completion_ring_arm(const struct completion_ring *ring);

/* Disowns the send completions not yet polled that name @qpn. */
void completion_ring_forget(const struct completion_ring *ring, uint32_t qpn);
