/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * A ConnectX NIC and its kernel driver, inside the process that links this. Unmodified libibverbs,
 * librdmacm and libmlx5 find one device, mlx5_0, which has the loopback addresses. The rig starts
 * by itself, and aborts the process when it is given what no NIC would accept.
 */
#pragma once

#include <stdint.h>

/* Keeps the NIC from running, so that the caller can read the rings and write CQEs itself. Call it
 * before the first verb. */
void rig_unplug_nic(void);

/* The user index that libmlx5 expects in the CQEs of a queue pair. */
uint32_t rig_user_index(uint32_t qpn);

/* What the NIC has done since the process began. */
struct rig_counts {
	uint64_t sends;
	uint64_t inline_sends;
	uint64_t scattered_to_cqe;
	uint64_t reads;
	uint64_t writes;
	uint64_t binds;
	uint64_t local_invalidations;
	uint64_t remote_invalidations;
	uint64_t cq_events;
	uint64_t failures;
	uint64_t objects; /* alive now */
};

struct rig_counts rig_counts(void);
