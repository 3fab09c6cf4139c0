/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * Answers uverbs write() commands as mlx5_ib would. A command is a header, the core request and
 * then mlx5's part. A request that has a reply starts with the reply's address, and the reply too
 * has a core part and then mlx5's.
 */
#include <endian.h>
#include <errno.h>
#include <string.h>
#include <unistd.h>

#include <rdma/ib_user_verbs.h>
#include <rdma/mlx5-abi.h>

#include "nic.h"

enum {
	MAX_CONTEXT_FD = 16384,
	MAX_WQES = 32768,
	LOW_LATENCY_REGISTER = 28,
	CAP_WINDOWS = 1 << 17,
	CAP_MEMORY_MANAGEMENT = 1 << 21,
	CAP_WINDOW_TYPE_2B = 1 << 24,
};

struct call {
	int fd;
	const void *request;
	void *reply;
};

static int async_fds[MAX_CONTEXT_FD];

/* The libraries name only objects that they were given. */
static void *named(enum object_kind kind, uint32_t handle)
{
	void *object = object_find(kind, handle);

	if (!object)
		rig_abort("no object of kind %d has the handle %#x", kind, handle);
	return object;
}

static void *use(enum object_kind kind, uint32_t handle)
{
	struct object *object = named(kind, handle);

	object->users++;
	return object;
}

static void get_context(const struct call *call)
{
	struct ib_uverbs_get_context_resp *reply = call->reply;

	async_fds[call->fd] = file_create(FILE_EVENTS);
	reply->async_fd = async_fds[call->fd];
	reply->num_comp_vectors = 1;
	*(struct mlx5_ib_alloc_ucontext_resp *)(reply + 1) = (struct mlx5_ib_alloc_ucontext_resp){
		.qp_tab_size = 1 << 18,
		.bf_reg_size = 512,
		.tot_bfregs = 16,
		.cache_line_size = 64,
		.max_sq_desc_sz = 1024,
		.max_rq_desc_sz = 512,
		.max_send_wqebb = MAX_WQES,
		.max_recv_wr = MAX_WQES,
		.max_srq_recv_wr = MAX_WQES,
		.num_ports = 1,
		.response_length = sizeof(struct mlx5_ib_alloc_ucontext_resp),
		.cqe_version = 1,
		.log_uar_size = 12,
		.num_uars_per_page = sysconf(_SC_PAGESIZE) / 4096,
		.num_dyn_bfregs = 1024,
	};
	nic_start();
}

static void query_device(const struct call *call)
{
	*(struct ib_uverbs_query_device_resp *)call->reply = (struct ib_uverbs_query_device_resp){
		.node_guid = htobe64(NODE_GUID),
		.max_mr_size = UINT64_MAX,
		.vendor_id = 0x02c9,
		.vendor_part_id = 0x101d,
		.max_qp = 1 << 17,
		.max_qp_wr = MAX_WQES,
		.device_cap_flags = CAP_WINDOWS | CAP_MEMORY_MANAGEMENT | CAP_WINDOW_TYPE_2B,
		.max_sge = 30,
		.max_sge_rd = 30,
		.max_cq = 1 << 24,
		.max_cqe = (1 << 22) - 1,
		.max_mr = 1 << 24,
		.max_pd = 1 << 23,
		.max_qp_rd_atom = 16,
		.max_qp_init_rd_atom = 16,
		.max_mw = 1 << 24,
		.max_srq = 1 << 23,
		.max_srq_wr = MAX_WQES - 1,
		.max_srq_sge = 31,
		.phys_port_cnt = 1,
	};
}

/* An active Ethernet port with an MTU of 4096. */
static void query_port(const struct call *call)
{
	*(struct ib_uverbs_query_port_resp *)call->reply = (struct ib_uverbs_query_port_resp){
		.max_msg_sz = 1 << 30,
		.state = 4,
		.max_mtu = 5,
		.active_mtu = 5,
		.phys_state = 5,
		.link_layer = 2,
	};
}

static void alloc_pd(const struct call *call)
{
	struct ib_uverbs_alloc_pd_resp *reply = call->reply;
	const struct object *pd = object_create(OBJECT_PD, sizeof(*pd));

	reply->pd_handle = pd->handle;
	((struct mlx5_ib_alloc_pd_resp *)(reply + 1))->pdn = pd->handle;
}

static void dealloc_pd(const struct call *call)
{
	const struct ib_uverbs_dealloc_pd *request = call->request;

	object_destroy(named(OBJECT_PD, request->pd_handle));
}

static struct key *create_key(enum object_kind kind, uint32_t pd)
{
	struct key *key = object_create(kind, sizeof(*key));

	key->pd = use(OBJECT_PD, pd);
	key->tag = (uint8_t)(key->object.handle * 37);
	return key;
}

static void destroy_key(struct key *key)
{
	key->pd->users--;
	object_destroy(&key->object);
}

static void reg_mr(const struct call *call)
{
	const struct ib_uverbs_reg_mr *request = call->request;
	struct ib_uverbs_reg_mr_resp *reply = call->reply;
	struct key *region = create_key(OBJECT_REGION, request->pd_handle);

	region->access = request->access_flags;
	region->start = request->hca_va;
	region->len = request->length;
	region->memory = (uint8_t *)(uintptr_t)request->start;
	reply->mr_handle = region->object.handle;
	reply->lkey = region->object.handle << 8 | region->tag;
	reply->rkey = reply->lkey;
}

static void dereg_mr(const struct call *call)
{
	const struct ib_uverbs_dereg_mr *request = call->request;

	destroy_key(named(OBJECT_REGION, request->mr_handle));
}

static void alloc_mw(const struct call *call)
{
	const struct ib_uverbs_alloc_mw *request = call->request;
	struct ib_uverbs_alloc_mw_resp *reply = call->reply;
	const struct key *window = create_key(OBJECT_WINDOW, request->pd_handle);

	if (request->mw_type != 2)
		rig_abort("only type 2 windows are modelled");
	reply->mw_handle = window->object.handle;
	reply->rkey = window->object.handle << 8 | window->tag;
}

static void dealloc_mw(const struct call *call)
{
	const struct ib_uverbs_dealloc_mw *request = call->request;

	destroy_key(named(OBJECT_WINDOW, request->mw_handle));
}

static void create_comp_channel(const struct call *call)
{
	((struct ib_uverbs_create_comp_channel_resp *)call->reply)->fd = file_create(FILE_EVENTS);
}

static void create_cq(const struct call *call)
{
	const struct ib_uverbs_create_cq *request = call->request;
	const struct mlx5_ib_create_cq *mlx5 = (const void *)(request + 1);
	struct ib_uverbs_create_cq_resp *reply = call->reply;
	struct cq *cq = object_create(OBJECT_CQ, sizeof(*cq));

	cq->user_handle = request->user_handle;
	cq->events.fd = request->comp_channel;
	cq->entries = (uint8_t *)(uintptr_t)mlx5->buf_addr;
	cq->record = (record_t *)(uintptr_t)mlx5->db_addr;
	cq->record[1] = ARM_RECORD_READ;
	cq->count = request->cqe + 1;
	cq->entry_size = mlx5->cqe_size;
	reply->cq_handle = cq->object.handle;
	reply->cqe = request->cqe;
	((struct mlx5_ib_create_cq_resp *)(reply + 1))->cqn = cq->object.handle;
}

static void resize_cq(const struct call *call)
{
	const struct ib_uverbs_resize_cq *request = call->request;
	const struct mlx5_ib_resize_cq *mlx5 = (const void *)(request + 1);

	cq_move(named(OBJECT_CQ, request->cq_handle), (uint8_t *)(uintptr_t)mlx5->buf_addr,
		request->cqe + 1);
	((struct ib_uverbs_resize_cq_resp *)call->reply)->cqe = request->cqe;
}

static void destroy_cq(const struct call *call)
{
	const struct ib_uverbs_destroy_cq *request = call->request;
	struct ib_uverbs_destroy_cq_resp *reply = call->reply;
	struct cq *cq = named(OBJECT_CQ, request->cq_handle);

	reply->comp_events_reported = event_cancel(&cq->events);
	object_destroy(&cq->object);
}

static void create_srq(const struct call *call)
{
	const struct ib_uverbs_create_srq *request = call->request;
	const struct mlx5_ib_create_srq *mlx5 = (const void *)(request + 1);
	struct ib_uverbs_create_srq_resp *reply = call->reply;
	struct srq *srq = object_create(OBJECT_SRQ, sizeof(*srq));

	if (request->max_sge != 1)
		rig_abort("only Receives of one segment are modelled");
	srq->pd = use(OBJECT_PD, request->pd_handle);
	srq->wqes = (const uint8_t *)(uintptr_t)mlx5->buf_addr;
	srq->record = (record_t *)(uintptr_t)mlx5->db_addr;
	srq->count = request->max_wr + 1;
	srq->stride = 32;
	reply->srq_handle = srq->object.handle;
	reply->max_wr = request->max_wr;
	reply->max_sge = request->max_sge;
	((struct mlx5_ib_create_srq_resp *)(reply + 1))->srqn = srq->object.handle;
}

static void destroy_srq(const struct call *call)
{
	const struct ib_uverbs_destroy_srq *request = call->request;
	struct srq *srq = named(OBJECT_SRQ, request->srq_handle);

	srq->pd->users--;
	object_destroy(&srq->object);
}

static void create_qp(const struct call *call)
{
	const struct ib_uverbs_create_qp *request = call->request;
	const struct mlx5_ib_create_qp *mlx5 = (const void *)(request + 1);
	struct ib_uverbs_create_qp_resp *reply = call->reply;
	struct qp *qp = object_create(OBJECT_QP, sizeof(*qp));

	if (request->qp_type != IB_UVERBS_QPT_RC || !request->is_srq || request->sq_sig_all)
		rig_abort("only selectively signalled RC queue pairs with an SRQ are modelled");
	qp->user_handle = request->user_handle;
	qp->events.fd = async_fds[call->fd];
	qp->pd = use(OBJECT_PD, request->pd_handle);
	qp->send_cq = use(OBJECT_CQ, request->send_cq_handle);
	qp->receive_cq = use(OBJECT_CQ, request->recv_cq_handle);
	qp->srq = use(OBJECT_SRQ, request->srq_handle);
	qp->blocks = (const uint8_t *)(uintptr_t)mlx5->buf_addr +
		     (mlx5->rq_wqe_count << mlx5->rq_wqe_shift);
	qp->record = (record_t *)(uintptr_t)mlx5->db_addr;
	qp->block_count = mlx5->sq_wqe_count;
	qp->user_index = mlx5->uidx;
	qp->scatters_to_cqe = mlx5->flags & MLX5_QP_FLAG_SCATTER_CQE;
	*reply = (struct ib_uverbs_create_qp_resp){
		.qp_handle = qp->object.handle,
		.qpn = qp->object.handle,
		.max_send_wr = request->max_send_wr,
		.max_send_sge = request->max_send_sge,
		.max_inline_data = request->max_inline_data,
	};
	((struct mlx5_ib_create_qp_resp *)(reply + 1))->bfreg_index = LOW_LATENCY_REGISTER;
}

static void modify_qp(const struct call *call)
{
	const struct ib_uverbs_modify_qp *request = call->request;
	struct qp *qp = named(OBJECT_QP, request->qp_handle);

	if (request->attr_mask & QP_SET_ACCESS)
		qp->access = request->qp_access_flags;
	if (request->attr_mask & QP_SET_RNR_RETRY)
		qp->rnr_retry = request->rnr_retry;
	if (request->attr_mask & QP_SET_PEER)
		qp->peer_qpn = request->dest_qp_num;
	if (!(request->attr_mask & QP_SET_STATE))
		return;
	if (request->qp_state == QP_ERROR)
		qp_fail(qp);
	else if (qp->state != QP_ERROR)
		qp->state = request->qp_state;
}

static void destroy_qp(const struct call *call)
{
	const struct ib_uverbs_destroy_qp *request = call->request;
	struct ib_uverbs_destroy_qp_resp *reply = call->reply;
	struct qp *qp = named(OBJECT_QP, request->qp_handle);

	reply->events_reported = event_cancel(&qp->events);
	qp->pd->users--;
	qp->send_cq->object.users--;
	qp->receive_cq->object.users--;
	qp->srq->object.users--;
	object_destroy(&qp->object);
}

uint32_t rig_user_index(uint32_t qpn)
{
	uint32_t user_index;

	pthread_mutex_lock(&kernel_lock);
	user_index = ((const struct qp *)named(OBJECT_QP, qpn))->user_index;
	pthread_mutex_unlock(&kernel_lock);
	return user_index;
}

int uverbs_command(int fd, const void *command)
{
	static void (*const handlers[])(const struct call *) = {
		[IB_USER_VERBS_CMD_GET_CONTEXT] = get_context,
		[IB_USER_VERBS_CMD_QUERY_DEVICE] = query_device,
		[IB_USER_VERBS_CMD_QUERY_PORT] = query_port,
		[IB_USER_VERBS_CMD_ALLOC_PD] = alloc_pd,
		[IB_USER_VERBS_CMD_DEALLOC_PD] = dealloc_pd,
		[IB_USER_VERBS_CMD_REG_MR] = reg_mr,
		[IB_USER_VERBS_CMD_DEREG_MR] = dereg_mr,
		[IB_USER_VERBS_CMD_ALLOC_MW] = alloc_mw,
		[IB_USER_VERBS_CMD_DEALLOC_MW] = dealloc_mw,
		[IB_USER_VERBS_CMD_CREATE_COMP_CHANNEL] = create_comp_channel,
		[IB_USER_VERBS_CMD_CREATE_CQ] = create_cq,
		[IB_USER_VERBS_CMD_RESIZE_CQ] = resize_cq,
		[IB_USER_VERBS_CMD_DESTROY_CQ] = destroy_cq,
		[IB_USER_VERBS_CMD_CREATE_SRQ] = create_srq,
		[IB_USER_VERBS_CMD_DESTROY_SRQ] = destroy_srq,
		[IB_USER_VERBS_CMD_CREATE_QP] = create_qp,
		[IB_USER_VERBS_CMD_MODIFY_QP] = modify_qp,
		[IB_USER_VERBS_CMD_DESTROY_QP] = destroy_qp,
	};
	const struct ib_uverbs_cmd_hdr *header = command;
	struct call call = {.fd = fd, .request = header + 1};

	/* This refuses the extended commands too, and the libraries do without them. */
	if (header->command >= ARRAY_SIZE(handlers) || !handlers[header->command])
		return -EOPNOTSUPP;
	if (header->out_words) {
		call.reply = (void *)(uintptr_t)((const __u64 *)call.request)[0];
		memset(call.reply, 0, header->out_words * sizeof(uint32_t));
	}
	handlers[header->command](&call);
	return 0;
}
