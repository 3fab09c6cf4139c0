/* SPDX-License-Identifier: BSD-3-Clause */
/* The RDMA Reads and Writes of a request: one work request wherever a piece meets a segment. */
#include "server/server.h"

static COLD int fail_mapping(const struct request *request, uint32_t piece_count)
{
	endpoint_trace_rare(request->responder->endpoint, TRACE_DMA_MAP_RW_ERR, 0, request->pub.xid,
			    (uint32_t)-EFAULT, piece_count);
	return fail(-EFAULT, "RDMA needs each of the %u buffers in a region that %s can reach",
		    piece_count, request->responder->endpoint->device_name);
}

int transfer_prepare(struct request *request, enum work_op op, const struct chunk *chunks,
		     uint32_t chunk_count, uint32_t piece_count)
{
	const uint32_t device = request->responder->endpoint->port->device_index;
	uint32_t len = 0;

	for (uint32_t i = 0; i < piece_count; i++) {
		const struct rpcrdma_buf *piece = &request->pieces[i];

		if (unlikely(piece->len &&
			     (!piece->region || !piece->region->devices[device].handle)))
			return fail_mapping(request, piece_count);
	}
	for (uint32_t i = 0; i < chunk_count; i++)
		len += chunks[i].length;
	request->transfer = (struct transfer){
		.chunk = chunks, .piece = request->pieces, .left = len, .len = len, .op = op};
	return 0;
}

/* Steps over whatever is used up or empty. Bytes are left, so all three have more. */
static ALWAYS_INLINE struct segment advance(struct transfer *transfer)
{
	struct segment segment;

	while (transfer->piece_done == transfer->piece->len) {
		transfer->piece++;
		transfer->piece_done = 0;
	}
	while (transfer->chunk_done == transfer->chunk->length) {
		transfer->chunk++;
		transfer->chunk_done = transfer->segment = transfer->segment_done = 0;
	}
	while (segment = chunk_segment(transfer->chunk, transfer->segment),
	       transfer->segment_done == segment.length) {
		transfer->segment++;
		transfer->segment_done = 0;
	}
	return segment;
}

bool transfer_continue(struct request *request, struct retiree *retiree)
{
	struct endpoint *endpoint = request->responder->endpoint;
	struct transfer *transfer = &request->transfer;
	const bool reads = transfer->op == WORK_READ;

	while (transfer->left) {
		struct segment segment;
		struct work *work;
		uint32_t len;

		if (unlikely(endpoint_room(endpoint) == 0))
			return false;
		segment = advance(transfer);
		len = MIN(
			MIN(transfer->piece->len - transfer->piece_done,
			    transfer->chunk->length - transfer->chunk_done),
			MIN(segment.length - transfer->segment_done, endpoint->link->max_transfer));
		transfer->left -= len;
		work = endpoint_queue_work(endpoint, transfer->left ? NULL : retiree);
		work->addr = (uint8_t *)transfer->piece->addr + transfer->piece_done;
		work->len = len;
		work->lkey = transfer->piece->region->devices[endpoint->port->device_index].lkey;
		work->op = (uint8_t)transfer->op;
		work->flags = 0;
		work->rkey = segment.handle;
		work->remote = segment.offset + transfer->segment_done;
		if (retiree && transfer->left == 0)
			endpoint_want_completion(endpoint, work, transfer->len);
		transfer->piece_done += len;
		transfer->chunk_done += len;
		transfer->segment_done += len;
		*(reads ? &endpoint->counters.bytes_read : &endpoint->counters.bytes_written) +=
			len;
		endpoint_trace(endpoint, reads ? TRACE_POST_READ : TRACE_POST_WRITE,
			       (uint32_t)work->id, request->pub.xid, len, segment.handle, 0);
	}
	return true;
}
