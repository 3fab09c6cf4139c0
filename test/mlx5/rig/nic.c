/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * The NIC: a thread that watches the doorbell records, executes each WQE whole and in order, checks
 * its keys, moves its bytes and writes CQEs. It reads the rings by byte offset and shares no header
 * with pmd/mlx5. Stock libmlx5 passing the same tests on it is what shows that it reads them right.
 */
#include <endian.h>
#include <signal.h>
#include <string.h>

#include <rdma/ib_user_ioctl_verbs.h>
#include <rdma/ib_user_verbs.h>

#include "base/clock.h"
#include "nic.h"

enum {
	BLOCK = 64,
	SEGMENT = 16,
	WQE_MAX = 64 * SEGMENT,
	WQES_PER_TURN = 32,
	RNR_FOREVER = 7,
	RETRY_NS = 100 * 1000 * 1000, /* how long a peer that has gone is waited for */
	NAP_NS = 50 * 1000,
};

enum wqe_opcode {
	OP_SEND_INVALIDATE = 0x01,
	OP_WRITE = 0x08,
	OP_SEND = 0x0a,
	OP_READ = 0x10,
	OP_UMR = 0x25,
};

enum cqe_opcode {
	CQE_REQUESTER = 0,
	CQE_RECEIVE = 2,
	CQE_RECEIVE_INVALIDATE = 4,
	CQE_RESIZE = 5,
	CQE_REQUESTER_ERROR = 13,
	CQE_RESPONDER_ERROR = 14,
};

/* How a WQE ended: a CQE's syndrome, or NOT_YET. */
enum outcome {
	DONE = 0,
	LOCAL_LENGTH = 0x01,
	LOCAL_PROTECTION = 0x04,
	FLUSHED = 0x05,
	BIND_FAILED = 0x06,
	REMOTE_INVALID_REQUEST = 0x12,
	REMOTE_ACCESS = 0x13,
	REMOTE_OPERATION = 0x14,
	RETRIES_EXCEEDED = 0x15,
	RNR_RETRIES_EXCEEDED = 0x16,
	NOT_YET = 0x100,
};

/* Numbered as enum ibv_event_type. */
enum async_event {
	QP_ACCESS_ERROR = 3,
	LAST_WQE_REACHED = 16,
};

struct wqe {
	uint8_t bytes[WQE_MAX];
	uint32_t size;
};

struct span {
	uint8_t *memory; /* NULL if the key does not allow it */
	uint32_t len;
};

struct cqe {
	enum cqe_opcode opcode;
	enum outcome syndrome;
	uint8_t wqe_opcode;
	uint16_t counter;
	uint32_t key;
	uint32_t len;
	const uint8_t *scatter; /* @len bytes to carry in the entry itself */
};

static bool unplugged;

static uint64_t get(const uint8_t *bytes, size_t width)
{
	uint64_t value = 0;

	while (width--)
		value = value << 8 | *bytes++;
	return value;
}

static void put(uint8_t *bytes, size_t width, uint64_t value)
{
	for (; width--; value >>= 8)
		bytes[width] = (uint8_t)value;
}

static void write_cqe(struct cq *cq, const struct qp *qp, const struct cqe *cqe)
{
	uint8_t *entry = cq->entries + (size_t)(cq->produced % cq->count) * cq->entry_size;
	uint8_t *last = entry + cq->entry_size - BLOCK;
	uint8_t op_own = (uint8_t)(cqe->opcode << 4 | (cq->produced / cq->count & 1));

	if (((cq->produced - be32toh(cq->record[0])) & 0xffffff) >= cq->count)
		rig_abort("CQ overrun");
	memset(entry, 0, cq->entry_size - 1);
	if (cqe->scatter) {
		memcpy(cqe->len <= 32 ? last : entry, cqe->scatter, cqe->len);
		op_own |= cqe->len <= 32 ? 0x04 : 0x08;
	}
	put(last + 32, 4, qp->user_index);
	put(last + 36, 4, cqe->key);
	put(last + 44, 4, cqe->len);
	last[55] = (uint8_t)cqe->syndrome;
	last[56] = cqe->wqe_opcode;
	put(last + 57, 3, qp->object.handle);
	put(last + 60, 2, cqe->counter);
	atomic_store_explicit((_Atomic uint8_t *)&last[63], op_own, memory_order_release);
	cq->produced++;
}

/* A last entry in the old ring tells the library how much to carry over. */
void cq_move(struct cq *cq, uint8_t *entries, uint32_t count)
{
	write_cqe(cq, &(struct qp){0}, &(struct cqe){.opcode = CQE_RESIZE});
	cq->entries = entries;
	cq->count = count;
}

/* An arm that repeats the sequence number of an event already raised is ignored. */
static void run_cq(struct cq *cq)
{
	const uint32_t arm = be32toh(atomic_exchange(&cq->record[1], ARM_RECORD_READ));

	if (arm != ARM_RECORD_READ && (arm >> 28 & 3) == (cq->events_raised & 3)) {
		cq->armed = true;
		cq->armed_at = arm & 0xffffff;
	}
	if (!cq->armed || cq->armed_at == (cq->produced & 0xffffff))
		return;
	cq->armed = false;
	cq->events_raised++;
	counts.cq_events++;
	event_post(&cq->events, &cq->user_handle, sizeof(cq->user_handle));
}

static void raise_event(struct qp *qp, enum async_event type)
{
	const struct ib_uverbs_async_event_desc event = {qp->user_handle, type, 0};

	event_post(&qp->events, &event, sizeof(event));
}

void qp_fail(struct qp *qp)
{
	if (qp->state != QP_ERROR)
		raise_event(qp, LAST_WQE_REACHED);
	qp->state = QP_ERROR;
}

static struct key *find_key(enum object_kind kind, const struct qp *qp, uint32_t value)
{
	struct key *key = object_find(kind, value >> 8);

	return key && key->memory && key->tag == (uint8_t)value && key->pd == qp->pd ? key : NULL;
}

static struct key *find_window(const struct qp *qp, uint32_t value)
{
	struct key *window = find_key(OBJECT_WINDOW, qp, value);

	return window && window->qpn == qp->object.handle ? window : NULL;
}

static uint8_t *reach(const struct key *key, uint64_t addr, uint64_t len, uint32_t access)
{
	if (!key || (key->access & access) != access || addr < key->start || len > key->len ||
	    addr - key->start > key->len - len)
		return NULL;
	return key->memory + (addr - key->start);
}

static struct span data_segment(const struct qp *qp, const uint8_t *segment, uint32_t access)
{
	const struct key *region = find_key(OBJECT_REGION, qp, get(segment + 4, 4));
	const uint32_t len = get(segment, 4);

	return (struct span){reach(region, get(segment + 8, 8), len, access), len};
}

/* The local side of a WQE: nothing, inline bytes or one data segment, from @offset to its end. */
static struct span payload(const struct qp *qp, struct wqe *wqe, uint32_t offset, uint32_t access)
{
	uint8_t *segment = wqe->bytes + offset;
	const uint32_t len = get(segment, 4) & INT32_MAX;

	if (wqe->size == offset)
		return (struct span){segment, 0};
	if (!(segment[0] & 0x80) && wqe->size == offset + SEGMENT)
		return data_segment(qp, segment, access);
	if (!(segment[0] & 0x80) || access || wqe->size != align_up(offset + 4 + len, SEGMENT))
		rig_abort("a WQE's size of %u does not fit its segments", wqe->size);
	return (struct span){segment + 4, len};
}

static enum outcome wait_for_peer(struct qp *qp, uint64_t limit_ns, enum outcome failure)
{
	const uint64_t now = clock_ns(CLOCK_MONOTONIC);

	if (!qp->waiting_since_ns)
		qp->waiting_since_ns = now;
	return now - qp->waiting_since_ns < limit_ns ? NOT_YET : failure;
}

/* Takes the next WQE of a shared receive queue, which is a linked list. */
static const uint8_t *take_receive(struct srq *srq, uint16_t *slot)
{
	const uint8_t *wqe = srq->wqes + (size_t)srq->next * srq->stride;

	if (srq->consumed == (uint16_t)be32toh(srq->record[0]))
		return NULL;
	if (srq->next >= srq->count)
		rig_abort("the SRQ's list leads to slot %u of %u", srq->next, srq->count);
	*slot = srq->next;
	srq->next = get(wqe + 2, 2);
	srq->consumed++;
	return wqe + SEGMENT;
}

static enum outcome refuse_send(struct qp *peer, uint16_t slot, enum outcome syndrome)
{
	const struct cqe cqe = {
		.opcode = CQE_RESPONDER_ERROR, .syndrome = syndrome, .counter = slot};

	write_cqe(peer->receive_cq, peer, &cqe);
	qp_fail(peer);
	return syndrome == LOCAL_PROTECTION ? REMOTE_OPERATION : REMOTE_INVALID_REQUEST;
}

static enum outcome run_send(struct qp *qp, struct qp *peer, struct wqe *wqe)
{
	const struct span from = payload(qp, wqe, SEGMENT, 0);
	struct cqe cqe = {.opcode = CQE_RECEIVE, .len = from.len};
	const uint8_t *receive;
	struct span to;

	if (!from.memory)
		return LOCAL_PROTECTION;
	receive = take_receive(peer->srq, &cqe.counter);
	if (!receive)
		return wait_for_peer(qp,
				     qp->rnr_retry == RNR_FOREVER
					     ? UINT64_MAX
					     : (uint64_t)qp->rnr_retry * RETRY_NS,
				     RNR_RETRIES_EXCEEDED);
	to = data_segment(peer, receive, IB_UVERBS_ACCESS_LOCAL_WRITE);
	if (!to.memory || from.len > to.len)
		return refuse_send(peer, cqe.counter, to.memory ? LOCAL_LENGTH : LOCAL_PROTECTION);
	if (wqe->bytes[3] == OP_SEND_INVALIDATE) {
		struct key *window = find_window(peer, get(wqe->bytes + 12, 4));

		if (!window)
			return refuse_send(peer, cqe.counter, BIND_FAILED);
		window->memory = NULL;
		cqe.opcode = CQE_RECEIVE_INVALIDATE;
		cqe.key = get(wqe->bytes + 12, 4);
		counts.remote_invalidations++;
	}
	if (peer->scatters_to_cqe && from.len <= peer->receive_cq->entry_size / 2) {
		cqe.scatter = from.memory;
		counts.scattered_to_cqe++;
	} else {
		memmove(to.memory, from.memory, from.len);
	}
	write_cqe(peer->receive_cq, peer, &cqe);
	counts.sends++;
	counts.inline_sends += wqe->bytes[SEGMENT] >> 7;
	return DONE;
}

static enum outcome run_rdma(struct qp *qp, struct qp *peer, struct wqe *wqe)
{
	const bool reading = wqe->bytes[3] == OP_READ;
	const uint32_t access =
		reading ? IB_UVERBS_ACCESS_REMOTE_READ : IB_UVERBS_ACCESS_REMOTE_WRITE;
	const struct span local =
		payload(qp, wqe, 2 * SEGMENT, reading ? IB_UVERBS_ACCESS_LOCAL_WRITE : 0);
	const uint32_t rkey = get(wqe->bytes + 24, 4);
	const struct key *key = find_window(peer, rkey);
	uint8_t *remote;

	if (!local.memory)
		return LOCAL_PROTECTION;
	if (!key || !find_key(OBJECT_REGION, peer, key->parent))
		key = find_key(OBJECT_REGION, peer, rkey);
	remote = reach(key, get(wqe->bytes + 16, 8), local.len, access);
	/* No bytes need no key: InfiniBand Architecture Specification C9-88. */
	if ((!remote && local.len) || !(peer->access & access)) {
		raise_event(peer, QP_ACCESS_ERROR);
		qp_fail(peer);
		return REMOTE_ACCESS;
	}
	if (local.len)
		memmove(reading ? local.memory : remote, reading ? remote : local.memory,
			local.len);
	counts.reads += reading;
	counts.writes += !reading;
	return DONE;
}

static enum outcome bind_window(const struct qp *qp, struct key *window, const uint8_t *wqe)
{
	const uint32_t access = (wqe[66] & 0x10 ? IB_UVERBS_ACCESS_REMOTE_READ : 0) |
				(wqe[66] & 0x20 ? IB_UVERBS_ACCESS_REMOTE_WRITE : 0);
	const struct span target = data_segment(
		qp, wqe + 128,
		IB_UVERBS_ACCESS_MW_BIND | (wqe[66] & 0x20 ? IB_UVERBS_ACCESS_LOCAL_WRITE : 0));

	if (window->memory || !target.memory || get(wqe + 88, 8) != target.len)
		return BIND_FAILED;
	window->access = access;
	window->qpn = get(wqe + 68, 3);
	window->tag = wqe[71];
	window->start = get(wqe + 80, 8);
	window->len = target.len;
	window->memory = target.memory;
	window->parent = get(wqe + 132, 4);
	counts.binds++;
	return DONE;
}

/* Of all that a UMR can do, only libmlx5's bind and local invalidate are modelled. */
static enum outcome run_umr(const struct qp *qp, const struct wqe *wqe)
{
	const uint8_t *bytes = wqe->bytes;
	const uint64_t mask = get(bytes + 24, 8);
	struct key *window = object_find(OBJECT_WINDOW, get(bytes + 12, 3));

	if (!window || window->pd != qp->pd)
		return BIND_FAILED;
	if (wqe->size == 3 * BLOCK && get(bytes + 16, 8) == 0xb000000000040000 &&
	    mask == 0x203c6041 && !bytes[64])
		return bind_window(qp, window, bytes);
	if (wqe->size != 2 * BLOCK || get(bytes + 16, 8) != 0x9800000000000000 ||
	    mask != 0x20006000 || bytes[64] != 0x40)
		rig_abort("a UMR is neither a bind nor a local invalidate");
	if (!window->memory || window->qpn != qp->object.handle)
		return BIND_FAILED;
	window->memory = NULL;
	counts.local_invalidations++;
	return DONE;
}

static enum outcome run_wqe(struct qp *qp, struct wqe *wqe)
{
	struct qp *peer = object_find(OBJECT_QP, qp->peer_qpn);
	const uint8_t opcode = wqe->bytes[3];

	if (qp->state == QP_ERROR)
		return FLUSHED;
	if (qp->needs_fence && !(wqe->bytes[11] & 0xe0))
		rig_abort("the WQE after a UMR has no fence");
	if (opcode == OP_UMR)
		return run_umr(qp, wqe);
	if (!peer || peer->state == QP_ERROR)
		return wait_for_peer(qp, RETRY_NS, RETRIES_EXCEEDED);
	if (peer->state < QP_RTR)
		return NOT_YET;
	if (opcode == OP_SEND || opcode == OP_SEND_INVALIDATE)
		return run_send(qp, peer, wqe);
	if (opcode == OP_READ || opcode == OP_WRITE)
		return run_rdma(qp, peer, wqe);
	rig_abort("WQE opcode %#x is not modelled", opcode);
}

/* Copies out the next WQE, which may go round the ring's end, and returns its blocks. */
static uint16_t fetch_wqe(const struct qp *qp, uint16_t posted, struct wqe *wqe)
{
	const uint8_t *first = qp->blocks + (size_t)(qp->consumed % qp->block_count) * BLOCK;
	const uint16_t blocks = (first[7] + 3) / 4;

	wqe->size = first[7] * SEGMENT;
	if (get(first, 3) != qp->consumed || get(first + 4, 3) != qp->object.handle || !blocks ||
	    wqe->size > WQE_MAX || blocks > posted || posted > qp->block_count)
		rig_abort("block %u of QP %#x, of %u posted, starts no WQE", qp->consumed,
			  qp->object.handle, posted);
	for (size_t i = 0; i < blocks; i++)
		memcpy(wqe->bytes + i * BLOCK,
		       qp->blocks + (qp->consumed + i) % qp->block_count * BLOCK, BLOCK);
	return blocks;
}

static bool run_next_wqe(struct qp *qp)
{
	const uint16_t posted = (uint16_t)(be32toh(qp->record[1]) - qp->consumed);
	struct cqe cqe = {.counter = qp->consumed};
	struct wqe wqe = {0};
	uint16_t blocks;

	if (!posted)
		return false;
	if (qp->state < QP_RTS)
		rig_abort("work was posted to a QP that is not ready to send");
	blocks = fetch_wqe(qp, posted, &wqe);
	cqe.syndrome = run_wqe(qp, &wqe);
	if (cqe.syndrome == NOT_YET)
		return false;
	cqe.opcode = cqe.syndrome ? CQE_REQUESTER_ERROR : CQE_REQUESTER;
	cqe.wqe_opcode = wqe.bytes[3];
	if (cqe.syndrome || wqe.bytes[11] & 0x08)
		write_cqe(qp->send_cq, qp, &cqe);
	if (cqe.syndrome && qp->state != QP_ERROR) {
		counts.failures++;
		qp_fail(qp);
	}
	qp->consumed += blocks;
	qp->needs_fence = cqe.wqe_opcode == OP_UMR;
	qp->waiting_since_ns = 0;
	return true;
}

static void *run_nic(void *unused)
{
	for (;;) {
		pthread_mutex_lock(&kernel_lock);
		list_for_each(node, object_list(OBJECT_QP)) {
			for (int i = 0; i < WQES_PER_TURN && run_next_wqe((struct qp *)node); i++)
				;
		}
		list_for_each(node, object_list(OBJECT_CQ))
			run_cq((struct cq *)node);
		pthread_mutex_unlock(&kernel_lock);
		nanosleep(&(struct timespec){.tv_nsec = NAP_NS}, NULL);
	}
	return unused;
}

void rig_unplug_nic(void)
{
	unplugged = true;
}

/* Like real hardware, the thread lasts as long as the process and takes none of its signals. */
void nic_start(void)
{
	static bool started;
	pthread_attr_t attributes;
	pthread_t thread;
	sigset_t all;

	if (started || unplugged)
		return;
	started = true;
	sigfillset(&all);
	if (pthread_attr_init(&attributes) || pthread_attr_setsigmask_np(&attributes, &all) ||
	    pthread_create(&thread, &attributes, run_nic, NULL))
		rig_abort("cannot start the NIC's thread");
	pthread_detach(thread);
	pthread_attr_destroy(&attributes);
}
