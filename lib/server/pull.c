/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * Pulling Read chunks (RFC 8166 3.4.5). By default each lands at its own place in a buffer that
 * holds the whole arguments, and only the inline bytes around it are copied. A position-zero chunk
 * is pulled first, and then stands in for the inline message.
 */
#include "server/server.h"

static enum wait read_pieces(struct request *request)
{
	return transfer_continue(request, &message_of(request)->retiree) ? WAIT_NONE
									 : WAIT_SEND_QUEUE;
}

/* Reads into the request's pieces, then runs @pulled. Returns as a step does. */
static enum wait start_reads(struct request *request, const struct chunk *chunks, uint32_t count,
			     uint32_t piece_count, void (*pulled)(struct retiree *, bool))
{
	if (unlikely(transfer_prepare(request, WORK_READ, chunks, count, piece_count))) {
		rpcrdma_refuse(&request->pub, RPCRDMA_SYSTEM_ERR);
		return WAIT_NONE;
	}
	if (unlikely(request->transfer.left == 0)) {
		pulled(&message_of(request)->retiree, true);
		return WAIT_NONE;
	}
	message_of(request)->retiree.retire = pulled;
	request->step = read_pieces;
	return read_pieces(request);
}

/* A handler may not run for a connection that has gone: its client may be resending the call. */
static struct request *survivor(struct retiree *retiree, bool done)
{
	struct request *request = request_retired(retiree);

	retiree->retire = NULL;
	if (likely(done && request->responder->endpoint->state == ENDPOINT_UP))
		return request;
	request_discard(request, -ECONNRESET);
	return NULL;
}

static void data_pulled(struct retiree *retiree, bool done)
{
	struct request *request = survivor(retiree, done);

	if (request)
		request_dispatch(request);
}

static enum wait read_data(struct request *request, uint32_t piece_count)
{
	return start_reads(request, request->header.reads + request->first_data,
			   request->header.read_count - request->first_data, piece_count,
			   data_pulled);
}

/* Copies the inline arguments to their places at @to, and makes pieces of the gaps. */
static uint32_t rebuild(struct request *request, uint8_t *to)
{
	struct rpcrdma_request *pub = &request->pub;
	const uint8_t *from = pub->args.next;
	const uint32_t count = pub->chunk_count;
	uint32_t copied = 0;
	uint8_t *at = to;

	pub->region = request->responder->endpoint->queue->pools[POOL_ARGS].region;
	for (uint32_t i = 0; i < count; i++) {
		const struct rpcrdma_chunk chunk = pub->chunks[i];

		copy_bytes(at, from + copied, chunk.offset - copied);
		at += chunk.offset - copied;
		copied = chunk.offset;
		request->pieces[i] = (struct rpcrdma_buf){at, chunk.len, RPCRDMA_DATA, pub->region};
		at += rpcrdma_padded(chunk.len);
		if (chunk.len % 4)
			rpcrdma_put_u32(at - 4, 0);
	}
	copy_bytes(at, from + copied, rpcrdma_remaining(&pub->args) - copied);
	pub->args = (struct rpcrdma_reader){to, to + request->args_len, false};
	pub->chunk_count = 0;
	return count;
}

static FLATTEN enum wait pull_into_pool(struct request *request)
{
	/* So that the first item starts a page, as direct I/O wants. */
	const uint32_t lead = -request->pub.chunks[0].offset % POOL_PAGE;
	uint8_t *room = request->rebuild_at;

	if (!room) {
		if (!request_take_buffer(request, POOL_ARGS,
					 MAX((size_t)lead + request->args_len, 1)))
			return WAIT_ARGS_POOL;
		room = request->args_buffer.addr;
	}
	return read_data(request, rebuild(request, room + lead));
}

static void pull_by_default(struct request *request)
{
	request_run(request, pull_into_pool,
		    request->rebuild_at ? WAIT_SEND_QUEUE : WAIT_ARGS_POOL);
}

static enum wait pull_into_pieces(struct request *request)
{
	return read_data(request, request->piece_count);
}

/* Makes pieces of the handler's buffers, cutting each item to its chunk and the reverse. */
static int place(struct request *request, const struct rpcrdma_buf *bufs, uint32_t count)
{
	struct chunk *chunks = request->header.reads + request->first_data;
	struct outline outline;
	const int status = outline_make(&outline, bufs, count, UINT32_MAX, false);

	if (status)
		return status;
	if (outline.item_count != request->pub.chunk_count)
		return fail(-EINVAL, "the call has %u Read chunks, and needs a data item for each",
			    request->pub.chunk_count);
	request->piece_count = 0;
	for (uint32_t i = 0; i < outline.item_count; i++) {
		const struct item *item = &outline.items[i];
		uint32_t left = MIN(item->len, chunks[i].length);

		if (rpcrdma_padded(item->len) < chunks[i].length)
			return fail(-EMSGSIZE, "Read chunk %u has %u bytes, but its place only %u",
				    i, chunks[i].length, item->len);
		chunks[i].length = left;
		for (const struct rpcrdma_buf *buf = item->bufs; left; buf++) {
			struct rpcrdma_buf *piece = &request->pieces[request->piece_count++];

			*piece = *buf;
			piece->len = MIN(buf->len, left);
			left -= piece->len;
		}
	}
	return 0;
}

int rpcrdma_request_pull(struct rpcrdma_request *pub, const struct rpcrdma_buf *bufs,
			 uint32_t count)
{
	struct request *request = request_of(pub);
	int status = 0;

	if (!request->has_lists || !request->awaits_pull)
		status = fail(-EINVAL, "the request has no Read chunks left to pull");
	else if (count)
		status = place(request, bufs, count);
	if (status) {
		rpcrdma_refuse(pub, RPCRDMA_GARBAGE_ARGS);
		return status;
	}
	request->awaits_pull = false;
	if (count == 0) {
		pull_by_default(request);
		return 0;
	}
	/* What the device cannot reach is the handler's mistake, so it hears of it at once. */
	status = transfer_prepare(request, WORK_READ, NULL, 0, request->piece_count);
	if (status)
		rpcrdma_refuse(pub, RPCRDMA_SYSTEM_ERR);
	else
		request_run(request, pull_into_pieces, WAIT_SEND_QUEUE);
	return status;
}

/* Turns positions in the whole RPC message into offsets in the inline arguments. */
static bool locate_chunks(struct request *request, uint32_t rpc_header_len)
{
	const struct transport_header *header = &request->header;
	struct rpcrdma_request *pub = &request->pub;
	const size_t inline_len = rpcrdma_remaining(&pub->args);
	uint32_t removed = 0;
	uint32_t offset = 0;

	for (uint32_t i = request->first_data; i < header->read_count; i++) {
		const struct chunk *chunk = &header->reads[i];
		const uint32_t before = rpc_header_len + removed;

		if (chunk->position < before + offset || chunk->position - before > inline_len ||
		    pub->chunk_count == RPCRDMA_MAX_CHUNKS)
			return false;
		offset = chunk->position - before;
		pub->chunks[pub->chunk_count++] = (struct rpcrdma_chunk){offset, chunk->length};
		removed += (uint32_t)rpcrdma_padded(chunk->length);
	}
	request->args_len = (uint32_t)inline_len + removed;
	return true;
}

/* pub.args holds the RPC message without its data chunks. */
static void examine_message(struct request *request)
{
	struct rpcrdma_request *pub = &request->pub;
	const uint8_t *start = pub->args.next;

	if (!request_identify(request))
		return;
	if (unlikely(!locate_chunks(request, (uint32_t)(pub->args.next - start)))) {
		request_reject(request, ERR_CHUNK);
	} else if (pub->chunk_count == 0) {
		request_dispatch(request);
	} else if (request->program->place) {
		request->awaits_pull = true;
		request->program->place(pub, request->program->context);
	} else {
		pull_by_default(request);
	}
}

static void message_pulled(struct retiree *retiree, bool done)
{
	struct request *request = survivor(retiree, done);

	if (request)
		examine_message(request);
}

/* Both buffers are taken as one, or holders of the first could wait for ever for the second. */
static NOINLINE enum wait pull_message(struct request *request)
{
	const struct chunk *whole = request->header.reads;
	const size_t own_room = align_up(MAX(whole->length, 1), POOL_PAGE);
	const size_t rebuild_room =
		request->header.read_count > 1 ? (size_t)POOL_PAGE + request->args_len : 0;
	struct rpcrdma_request *pub = &request->pub;
	uint8_t *room;

	if (!request_take_buffer(request, POOL_ARGS, own_room + rebuild_room))
		return WAIT_ARGS_POOL;
	room = request->args_buffer.addr;
	request->rebuild_at = room + own_room;
	pub->region = request->responder->endpoint->queue->pools[POOL_ARGS].region;
	pub->args = (struct rpcrdma_reader){room, room + whole->length, false};
	request->pieces[0] = (struct rpcrdma_buf){room, whole->length, RPCRDMA_XDR, pub->region};
	return start_reads(request, whole, 1, 1, message_pulled);
}

void request_start_pull(struct request *request)
{
	const struct transport_header *header = &request->header;
	const struct endpoint *endpoint = request->responder->endpoint;
	const bool whole = header->proc == RDMA_NOMSG;
	const size_t inline_len = whole ? 0 : rpcrdma_remaining(&request->pub.args);
	uint64_t chunk_len = 0;

	for (uint32_t i = 0; i < header->read_count; i++)
		chunk_len += rpcrdma_padded(header->reads[i].length);
	if (unlikely(inline_len + chunk_len > endpoint->queue->engine->options.max_message)) {
		request_reject(request, ERR_CHUNK);
		return;
	}
	endpoint_trace(endpoint, TRACE_REQUEST_PULL, request->receive, request->pub.xid,
		       (uint32_t)chunk_len, header->read_count, 0);
	request->first_data = whole;
	request->rebuild_at = NULL;
	request->args_len = (uint32_t)chunk_len; /* a bound, until the RPC header is known */
	if (unlikely(whole))
		request_run(request, pull_message, WAIT_ARGS_POOL);
	else
		examine_message(request);
}
