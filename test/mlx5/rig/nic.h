/* SPDX-License-Identifier: BSD-3-Clause */
/* The NIC's objects, which uverbs.c makes and nic.c runs. */
#pragma once

#include <stdatomic.h>

#include "kernel.h"

/* A memory region, or a type 2 window. */
struct key {
	struct object object;
	struct object *pd;
	uint8_t tag;	 /* the key's low byte */
	uint32_t access; /* IB_UVERBS_ACCESS_* */
	uint64_t start;	 /* as work requests address it */
	uint64_t len;
	uint8_t *memory; /* NULL in a window that is not bound */
	uint32_t qpn;	 /* windows: bound through this queue pair */
	uint32_t parent; /* windows: the region's key */
};

/* A doorbell record, which is big-endian. */
typedef _Atomic uint32_t record_t;

struct cq {
	struct object object;
	uint64_t user_handle;
	struct event_source events;
	uint8_t *entries;
	record_t *record;
	uint32_t count;
	uint32_t entry_size;
	uint32_t produced;
	uint32_t events_raised;
	bool armed;
	uint32_t armed_at;
};

struct srq {
	struct object object;
	struct object *pd;
	const uint8_t *wqes;
	record_t *record;
	uint32_t count;
	uint32_t stride;
	uint16_t consumed;
	uint16_t next;
};

/* Numbered as in the uverbs ABI. */
enum qp_state {
	QP_RESET = 0,
	QP_INIT = 1,
	QP_RTR = 2,
	QP_RTS = 3,
	QP_ERROR = 6,
};

/* The bits of a MODIFY_QP that the model heeds. */
enum qp_attribute {
	QP_SET_STATE = 1 << 0,
	QP_SET_ACCESS = 1 << 3,
	QP_SET_RNR_RETRY = 1 << 11,
	QP_SET_PEER = 1 << 20,
};

struct qp {
	struct object object;
	uint64_t user_handle;
	struct event_source events;
	struct object *pd;
	struct cq *send_cq;
	struct cq *receive_cq;
	struct srq *srq;
	const uint8_t *blocks;
	record_t *record;
	uint32_t block_count;
	uint32_t user_index;
	bool scatters_to_cqe;

	enum qp_state state;
	uint32_t access;
	uint32_t peer_qpn;
	uint8_t rnr_retry;

	uint16_t consumed;
	bool needs_fence;
	uint64_t waiting_since_ns; /* for the peer; 0 when not */
};

/* What the NIC leaves in a CQ's arm record once it has read it, so that it sees the next write. */
#define ARM_RECORD_READ UINT32_MAX

void nic_start(void);
void cq_move(struct cq *cq, uint8_t *entries, uint32_t count);
void qp_fail(struct qp *qp);
