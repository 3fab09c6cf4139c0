/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * The data path through libibverbs, and the driver table.
 *
 * It keeps to ibv_post_send() and ibv_poll_cq(), which every provider has. Soft-RoCE's versions of
 * the newer ibv_wr_* and ibv_start_poll() are broken in the releases that distributions ship.
 */
#include "verbs/verbs.h"

enum {
	POST_BURST = 128,
	POLL_BURST = 64,
	UNARMED_SLEEP_MS = 1,
};

_Static_assert((int)COMPLETION_FLUSHED == (int)IBV_WC_WR_FLUSH_ERR &&
		       (int)COMPLETION_GENERAL == (int)IBV_WC_GENERAL_ERR,
	       "a status is passed on as it is");

static ALWAYS_INLINE void translate(const struct verbs_port *port, const struct ibv_wc *wc,
				    struct completion *completion)
{
	/* Of a failure only the id, the queue pair and the vendor's code are valid. */
	const bool failed = wc->status != IBV_WC_SUCCESS;
	struct verbs_link *link;

	*completion = (struct completion){.id = wc->wr_id};
	if (!failed && !(wc->opcode & IBV_WC_RECV))
		return;
	link = verbs_find_link(port, wc->qp_num);
	completion->link = link ? &link->base : NULL;
	if (unlikely(failed)) {
		completion->status = (uint8_t)wc->status;
		completion->vendor_error = wc->vendor_err;
	} else if (unlikely(wc->opcode != IBV_WC_RECV)) {
		/* A Write With Immediate takes a Receive, but puts its bytes elsewhere. */
		completion->status = COMPLETION_REMOTE_INVALID_REQUEST;
	} else {
		completion->len = wc->byte_len;
		completion->invalidated = wc->wc_flags & port->invalidated_flag;
		completion->invalidated_key = wc->invalidated_rkey;
	}
}

static uint32_t verbs_poll(struct port *base, struct completion *completions, uint32_t max)
{
	const struct verbs_port *port = to_verbs_port(base);
	struct ibv_wc wcs[POLL_BURST];
	uint32_t total = 0;
	int count;

	do {
		count = ibv_poll_cq(port->cq, (int)MIN(max - total, POLL_BURST), wcs);
		for (int i = 0; i < count; i++)
			translate(port, &wcs[i], &completions[total++]);
	} while (count == POLL_BURST && total < max);
	return total;
}

static ALWAYS_INLINE void prepare_send(const struct verbs_link *link, const struct work *work,
				       struct ibv_send_wr *wr)
{
	wr->opcode = IBV_WR_SEND;
	if (work->op == WORK_SEND_INVALIDATE) {
		wr->opcode = IBV_WR_SEND_WITH_INV;
		wr->invalidate_rkey = work->rkey;
	}
	if (work->len <= link->max_inline)
		wr->send_flags |= IBV_SEND_INLINE;
}

static ALWAYS_INLINE void prepare_transfer(const struct verbs_link *link, const struct work *work,
					   struct ibv_send_wr *wr)
{
	wr->opcode = work->op == WORK_READ ? IBV_WR_RDMA_READ : IBV_WR_RDMA_WRITE;
	wr->wr.rdma.remote_addr = work->remote;
	wr->wr.rdma.rkey = work->rkey;
	if (work->op == WORK_WRITE && work->len <= link->max_inline)
		wr->send_flags |= IBV_SEND_INLINE;
}

/* False if the window has been revoked. */
static ALWAYS_INLINE bool prepare_window(const struct verbs_link *link, const struct work *work,
					 struct ibv_send_wr *wr)
{
	const struct verbs_window *window = &link->windows[work->window];

	wr->num_sge = 0;
	if (work->op == WORK_INVALIDATE) {
		wr->opcode = IBV_WR_LOCAL_INV;
		wr->invalidate_rkey = work->rkey;
	} else {
		wr->opcode = IBV_WR_BIND_MW;
		wr->bind_mw.mw = window->mw;
		wr->bind_mw.rkey = work->rkey;
		wr->bind_mw.bind_info = (struct ibv_mw_bind_info){
			.mr = window->mr,
			.addr = (uintptr_t)work->addr,
			.length = work->len,
			.mw_access_flags = verbs_remote_access(work),
		};
	}
	return window->mw != NULL;
}

static int post_burst(struct verbs_link *link, const struct work *work, uint32_t count)
{
	struct ibv_send_wr wrs[POST_BURST];
	struct ibv_sge sges[POST_BURST];
	struct ibv_send_wr *refused;
	bool has_windows = false;

	/* Requests are large, so only the fields that an opcode uses are set. */
	for (uint32_t i = 0; i < count; i++) {
		struct ibv_send_wr *wr = &wrs[i];

		sges[i] = (struct ibv_sge){(uintptr_t)work[i].addr, work[i].len, work[i].lkey};
		wr->wr_id = work[i].id;
		wr->next = i + 1 < count ? wr + 1 : NULL;
		wr->sg_list = &sges[i];
		wr->num_sge = work[i].len != 0;
		wr->send_flags = work[i].flags & WORK_SIGNALLED ? IBV_SEND_SIGNALED : 0;
		wr->invalidate_rkey = 0;
		if (likely(work[i].op <= WORK_SEND_INVALIDATE))
			prepare_send(link, &work[i], wr);
		else if (work[i].op <= WORK_WRITE)
			prepare_transfer(link, &work[i], wr);
		else if (likely(prepare_window(link, &work[i], wr)))
			has_windows = true;
		else
			return -EKEYREVOKED;
	}
	if (unlikely(ibv_post_send(link->qp, wrs, &refused)))
		return -EIO;
	/* The library names a window by mw->rkey in its next bind, but leaves updating it to us. */
	for (uint32_t i = 0; has_windows && i < count; i++)
		if (work[i].op == WORK_BIND)
			link->windows[work[i].window].mw->rkey = work[i].rkey;
	return 0;
}

static int verbs_post(struct link *link, const struct work *work, uint32_t count)
{
	for (uint32_t done = 0; done < count; done += POST_BURST) {
		const int status =
			post_burst(to_verbs_link(link), work + done, MIN(count - done, POST_BURST));

		if (unlikely(status))
			return status;
	}
	return (int)count;
}

static uint32_t post_receive_burst(const struct verbs_port *port, const uint32_t *indexes,
				   uint32_t count)
{
	const struct port_config *config = &port->config;
	struct ibv_recv_wr wrs[POST_BURST];
	struct ibv_sge sges[POST_BURST];
	struct ibv_recv_wr *refused = wrs;

	for (uint32_t i = 0; i < count; i++) {
		sges[i] = (struct ibv_sge){
			.addr = (uintptr_t)config->receive_base +
				(uint64_t)indexes[i] * config->receive_stride,
			.length = config->receive_size,
			.lkey = config->lkey,
		};
		wrs[i] = (struct ibv_recv_wr){
			.wr_id = work_id(config->queue_id, indexes[i]),
			.next = i + 1 < count ? &wrs[i + 1] : NULL,
			.sg_list = &sges[i],
			.num_sge = 1,
		};
	}
	if (unlikely(ibv_post_srq_recv(port->srq, wrs, &refused)))
		return (uint32_t)(refused - wrs);
	return count;
}

static uint32_t verbs_post_receives(struct port *port, const uint32_t *indexes, uint32_t count)
{
	uint32_t done = 0;
	uint32_t taken = POST_BURST;

	while (done < count && taken == POST_BURST) {
		taken = post_receive_burst(to_verbs_port(port), indexes + done,
					   MIN(count - done, POST_BURST));
		done += taken;
	}
	return done;
}

static int verbs_arm(struct port *port)
{
	return ibv_req_notify_cq(to_verbs_port(port)->cq, 0) ? UNARMED_SLEEP_MS : -1;
}

static void verbs_disarm(struct port *port)
{
	verbs_port_take_events(to_verbs_port(port));
}

static int open_plain(const struct driver_config *config, struct driver **driver)
{
	static const struct verbs_variant plain = {
		.ops = &verbs_driver,
		.port_size = sizeof(struct verbs_port),
		.link_size = sizeof(struct verbs_link),
	};

	return verbs_open(config, &plain, driver);
}

const struct driver_ops verbs_driver = {
	.name = "verbs",
	.open = open_plain,
	.poll = verbs_poll,
	.post = verbs_post,
	.post_receives = verbs_post_receives,
	.arm = verbs_arm,
	.disarm = verbs_disarm,
	.link_join = verbs_link_join,
	VERBS_SHARED_OPS,
};
