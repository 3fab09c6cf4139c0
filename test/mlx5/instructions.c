/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * The workload behind count-instructions. Under callgrind it dumps one count for each operation
 * and each way to do it, labelled OPERATION WAY ITEMS. libmlx5 gets its best case: a thread domain
 * and a single-threaded CQ, so that it takes no lock, and work requests that are ready made.
 */
#include <err.h>
#include <stdio.h>
#include <stdlib.h>

#include <valgrind/callgrind.h>

#include "mlx5/mlx5.h"
#include "rig/rig.h"
#include "rings.h"

enum {
	BURST = 16,
	ROUNDS = 256,
	DEPTH = 128,
	MAX_INLINE = 256,
	INLINE_LEN = 128,
	BUFFER_SIZE = 4096,
	LKEY = 0x1234,
	RECEIVE_ID = 1 << 16,
};

/* Each returns how many of its burst it dealt with. */
struct way {
	const char *name;
	uint32_t (*post_sends)(uint32_t len);
	uint32_t (*post_receives)(void);
	uint32_t (*poll)(void);
};

static uint8_t buffers[BURST][BUFFER_SIZE];
static struct ibv_cq_ex *cq;
static struct mlx5_port port;
static struct mlx5_link sender;
static struct port_rings nic_port;
static struct link_rings nic_link;

/* Counting is switched on only inside the steps whose cost is wanted. */
static bool counting;

#define STEP(statement)                           \
	do {                                      \
		if (counting)                     \
			CALLGRIND_TOGGLE_COLLECT; \
		statement;                        \
		if (counting)                     \
			CALLGRIND_TOGGLE_COLLECT; \
	} while (0)

static uint32_t direct_post_sends(uint32_t len)
{
	struct work work[BURST];
	int taken;

	for (uint32_t i = 0; i < BURST; i++)
		work[i] =
			(struct work){i, buffers[i], len, LKEY, WORK_SEND, .flags = WORK_SIGNALLED};
	STEP(taken = send_ring_post(&sender.sends, work, BURST));
	return taken;
}

static uint32_t direct_post_receives(void)
{
	uint32_t indexes[BURST];
	uint32_t taken;

	for (uint32_t i = 0; i < BURST; i++)
		indexes[i] = i;
	STEP(taken = receive_ring_post(&port.receives, indexes, BURST));
	return taken;
}

static uint32_t direct_poll(void)
{
	struct completion completions[BURST];
	uint32_t count;

	STEP(count = completion_ring_poll(&port, completions, BURST));
	return count;
}

static uint32_t classic_post_sends(uint32_t len)
{
	struct ibv_send_wr wrs[BURST];
	struct ibv_sge sges[BURST];
	struct ibv_send_wr *refused;
	int error;

	for (uint32_t i = 0; i < BURST; i++) {
		sges[i] = (struct ibv_sge){(uintptr_t)buffers[i], len, LKEY};
		wrs[i] = (struct ibv_send_wr){
			.wr_id = i,
			.next = i + 1 < BURST ? &wrs[i + 1] : NULL,
			.sg_list = &sges[i],
			.num_sge = 1,
			.opcode = IBV_WR_SEND,
			.send_flags = IBV_SEND_SIGNALED | (len <= MAX_INLINE ? IBV_SEND_INLINE : 0),
		};
	}
	STEP(error = ibv_post_send(sender.verbs.qp, wrs, &refused));
	return error ? 0 : BURST;
}

static uint32_t classic_post_receives(void)
{
	struct ibv_recv_wr wrs[BURST];
	struct ibv_sge sges[BURST];
	struct ibv_recv_wr *refused;
	int error;

	for (uint32_t i = 0; i < BURST; i++) {
		sges[i] = (struct ibv_sge){(uintptr_t)buffers[i], BUFFER_SIZE, LKEY};
		wrs[i] = (struct ibv_recv_wr){RECEIVE_ID | i, i + 1 < BURST ? &wrs[i + 1] : NULL,
					      &sges[i], 1};
	}
	STEP(error = ibv_post_srq_recv(port.verbs.srq, wrs, &refused));
	return error ? 0 : BURST;
}

static uint32_t classic_poll(void)
{
	struct ibv_wc wcs[BURST];
	int count;

	STEP(count = ibv_poll_cq(port.verbs.cq, BURST, wcs));
	return count;
}

static int build_and_post(struct ibv_qp_ex *qp, uint32_t len)
{
	ibv_wr_start(qp);
	for (uint32_t i = 0; i < BURST; i++) {
		qp->wr_id = i;
		qp->wr_flags = IBV_SEND_SIGNALED;
		ibv_wr_send(qp);
		if (len <= MAX_INLINE)
			ibv_wr_set_inline_data(qp, buffers[i], len);
		else
			ibv_wr_set_sge(qp, LKEY, (uintptr_t)buffers[i], len);
	}
	return ibv_wr_complete(qp);
}

static uint32_t extended_post_sends(uint32_t len)
{
	struct ibv_qp_ex *qp = ibv_qp_to_qp_ex(sender.verbs.qp);
	int error;

	STEP(error = build_and_post(qp, len));
	return error ? 0 : BURST;
}

/* Reads only what the engine needs of each kind of completion. */
static uint32_t iterate(volatile struct ibv_wc *wcs)
{
	uint32_t count = 0;

	if (ibv_start_poll(cq, &(struct ibv_poll_cq_attr){0}))
		return 0;
	do {
		volatile struct ibv_wc *wc = &wcs[count++];

		wc->wr_id = cq->wr_id;
		wc->status = cq->status;
		if (cq->wr_id & RECEIVE_ID) {
			wc->byte_len = ibv_wc_read_byte_len(cq);
			wc->qp_num = ibv_wc_read_qp_num(cq);
			wc->wc_flags = ibv_wc_read_wc_flags(cq);
		}
	} while (count < BURST && !ibv_next_poll(cq));
	ibv_end_poll(cq);
	return count;
}

static uint32_t extended_poll(void)
{
	struct ibv_wc wcs[BURST];
	uint32_t count;

	STEP(count = iterate(wcs));
	return count;
}

static void *created(void *object)
{
	if (!object)
		err(EXIT_FAILURE, "cannot create a verbs object");
	return object;
}

static struct ibv_pd *lockless_domain(struct ibv_context *context)
{
	struct ibv_parent_domain_init_attr parent = {
		.pd = created(ibv_alloc_pd(context)),
		.td = created(ibv_alloc_td(context, &(struct ibv_td_init_attr){0})),
	};

	return created(ibv_alloc_parent_domain(context, &parent));
}

static void create_qp(struct ibv_pd *pd)
{
	struct ibv_qp_init_attr_ex attr = {
		.send_cq = port.verbs.cq,
		.recv_cq = port.verbs.cq,
		.srq = port.verbs.srq,
		.cap = {.max_send_wr = DEPTH, .max_send_sge = 1, .max_inline_data = MAX_INLINE},
		.qp_type = IBV_QPT_RC,
		.comp_mask = IBV_QP_INIT_ATTR_PD | IBV_QP_INIT_ATTR_SEND_OPS_FLAGS,
		.pd = pd,
		.send_ops_flags = IBV_QP_EX_WITH_SEND,
	};

	sender.verbs.qp = created(ibv_create_qp_ex(pd->context, &attr));
	sender.verbs.qp_num = sender.verbs.qp->qp_num;
	sender.verbs.max_inline = MAX_INLINE;
	port.verbs.links[sender.verbs.qp_num % VERBS_LINK_BUCKETS] = &sender.verbs;
	if (ibv_modify_qp(sender.verbs.qp, &(struct ibv_qp_attr){.qp_state = IBV_QPS_RTS},
			  IBV_QP_STATE))
		errx(EXIT_FAILURE, "cannot start a queue pair");
}

/* New rings, for either owner. They last until the process ends. */
static void create_rings(struct ibv_pd *pd)
{
	const struct port_config config = {
		.receive_size = BUFFER_SIZE,
		.receive_stride = BUFFER_SIZE,
		.receive_base = buffers[0],
	};
	struct ibv_cq_init_attr_ex cq_attr = {
		.cqe = 2 * DEPTH,
		.wc_flags = IBV_WC_EX_WITH_BYTE_LEN | IBV_WC_EX_WITH_QP_NUM,
		.comp_mask = IBV_CQ_INIT_ATTR_MASK_FLAGS,
		.flags = IBV_CREATE_CQ_ATTR_SINGLE_THREADED,
	};

	cq = created(ibv_create_cq_ex(pd->context, &cq_attr));
	port.verbs.cq = ibv_cq_ex_to_cq(cq);
	port.verbs.srq =
		created(ibv_create_srq(pd, &(struct ibv_srq_init_attr){.attr = {DEPTH, 1}}));
	create_qp(pd);
	nic_port = reveal_port(port.verbs.cq, port.verbs.srq);
	nic_link = reveal_link(sender.verbs.qp);
	port.doorbell = (struct doorbell){nic_link.qp.bf.reg, nic_link.qp.bf.size, 0};
	completion_ring_init(&port.completions, &nic_port.cq);
	if (receive_ring_init(&port.receives, &nic_port.srq, &config) ||
	    send_ring_init(&sender.sends, &nic_link.qp, &sender.verbs, &port.doorbell))
		errx(EXIT_FAILURE, "%s", rpcrdma_last_error());
}

struct operation {
	const char *name;
	uint32_t send_len; /* 0 for Receives */
	bool polling;	   /* count the poll rather than the post */
};

static void complete_sends(uint16_t first)
{
	const uint16_t blocks = (uint16_t)(next_counter(&nic_link) - first) / BURST;
	struct entry entry = plain_entry(MLX5_CQE_REQ);

	entry.cqe.sop_drop_qpn = htobe32(MLX5_OPCODE_SEND << 24);
	for (uint32_t i = 0; i < BURST; i++)
		complete(&nic_port, &nic_link, first + i * blocks, entry);
}

static void complete_receives(void)
{
	struct entry entry = plain_entry(MLX5_CQE_RESP_SEND);
	struct mlx5_wqe_data_seg segment;

	entry.cqe.byte_cnt = htobe32(INLINE_LEN);
	for (uint32_t i = 0; i < BURST; i++)
		complete(&nic_port, &nic_link, take_receive(&nic_port, &segment), entry);
}

static void measure(const struct way *way, const struct operation *operation)
{
	char label[64];

	for (uint32_t round = 0; round < ROUNDS; round++) {
		const uint16_t first = next_counter(&nic_link);
		const uint32_t len = operation->send_len;

		counting = !operation->polling;
		if ((len ? way->post_sends(len) : way->post_receives()) != BURST)
			errx(EXIT_FAILURE, "%s did not post a whole burst", way->name);
		if (len)
			complete_sends(first);
		else
			complete_receives();
		counting = operation->polling;
		if (way->poll() != BURST)
			errx(EXIT_FAILURE, "%s did not poll a whole burst", way->name);
	}
	snprintf(label, sizeof(label), "%s %s %d", operation->name, way->name, ROUNDS * BURST);
	CALLGRIND_DUMP_STATS_AT(label);
}

int main(void)
{
	static const struct way ways[] = {
		{"direct", direct_post_sends, direct_post_receives, direct_poll},
		{"classic", classic_post_sends, classic_post_receives, classic_poll},
		{"extended", extended_post_sends, classic_post_receives, extended_poll},
	};
	static const struct operation operations[] = {
		{"post-send", BUFFER_SIZE, false}, {"post-inline-send", INLINE_LEN, false},
		{"post-receive", 0, false},	   {"poll-send", BUFFER_SIZE, true},
		{"poll-receive", 0, true},
	};
	struct ibv_device **devices;
	struct ibv_pd *pd;

	rig_unplug_nic();
	devices = created(ibv_get_device_list(NULL));
	pd = lockless_domain(created(ibv_open_device(created(devices[0]))));
	for (size_t way = 0; way < ARRAY_SIZE(ways); way++) {
		create_rings(pd);
		for (size_t i = 0; i < ARRAY_SIZE(operations); i++)
			measure(&ways[way], &operations[i]);
	}
	return EXIT_SUCCESS;
}
