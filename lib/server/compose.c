/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * Writing a reply (RFC 8166 3.4.6, 3.5.3). Data items take the offered Write chunks in order. The
 * rest goes inline if it fits, else in the Reply chunk. Every offered chunk is returned with the
 * lengths really written, and padding is never written to a Write chunk.
 *
 * This may run on any thread, so it touches only the request, unless it is on the queue's own.
 */
#include <stdlib.h>

#include "server/server.h"

struct draft {
	struct outline results;
	uint8_t rpc_header[RPC_REPLY_MAX];
	uint32_t rpc_len;
	uint32_t omitted; /* the items that go in Write chunks */
	uint32_t stream_len;
	bool whole; /* in the Reply chunk */
};

/* Cuts each offered Write chunk's length to that of its item. */
static int assign_write_chunks(struct draft *draft, struct transport_header *header)
{
	for (uint32_t i = 0; i < header->write_count; i++) {
		/* An empty chunk asks for its item inline. */
		const bool used = i < draft->results.item_count && header->writes[i].count;
		const uint32_t len = used ? draft->results.items[i].len : 0;

		if (unlikely(len > header->writes[i].length))
			return fail(-EMSGSIZE,
				    "a result of %u bytes does not fit in the client's %u", len,
				    header->writes[i].length);
		header->writes[i].length = len;
		if (used)
			draft->omitted |= 1U << i;
		draft->stream_len -= (uint32_t)rpcrdma_padded(len);
	}
	return 0;
}

static uint32_t header_len(const struct transport_header *header)
{
	uint32_t len = TRANSPORT_PLAIN_SIZE;

	for (uint32_t i = 0; i < header->write_count; i++)
		len += WRITE_CHUNK_SIZE + header->writes[i].count * (uint32_t)SEGMENT_SIZE;
	if (header->has_reply_chunk)
		len += REPLY_CHUNK_SIZE +
		       header->writes[header->write_count].count * (uint32_t)SEGMENT_SIZE;
	return len;
}

static int choose_form(struct request *request, struct draft *draft)
{
	const uint32_t threshold = request->responder->endpoint->send_inline;
	struct transport_header *header = &request->header;
	struct chunk *reply_chunk = &header->writes[header->write_count];
	const uint32_t offered = header->has_reply_chunk ? reply_chunk->length : 0;
	const uint32_t lists_len = header_len(header);

	draft->whole = lists_len + draft->stream_len > threshold;
	if (unlikely(draft->whole && (draft->stream_len > offered || lists_len > threshold)))
		return fail(-EMSGSIZE,
			    "a reply of %u bytes fits neither inline nor in the client's %u; it "
			    "must raise results_max",
			    draft->stream_len, offered);
	reply_chunk->length = draft->whole ? draft->stream_len : 0;
	request->reply_len = lists_len + (draft->whole ? 0 : draft->stream_len);
	return 0;
}

static uint8_t *put_returned_chunk(uint8_t *at, const struct chunk *chunk)
{
	uint32_t left = chunk->length;

	at = write_chunk_put(at, chunk->count);
	for (uint32_t i = 0; i < chunk->count; i++) {
		struct segment segment = chunk_segment(chunk, i);

		segment.length = MIN(segment.length, left);
		left -= segment.length;
		at = segment_put(at, segment);
	}
	return at;
}

/* The grant is filled in when the Send is queued. */
static ALWAYS_INLINE uint8_t *put_header(struct request *request, enum transport_proc proc)
{
	const struct transport_header *header = &request->header;
	uint8_t *at = transport_put_fixed(message_of(request)->bytes, request->pub.xid, 0, proc);

	at = rpcrdma_put_u32(at, false);
	for (uint32_t i = 0; i < header->write_count; i++)
		at = put_returned_chunk(at, &header->writes[i]);
	at = rpcrdma_put_u32(at, false);
	return header->has_reply_chunk
		       ? put_returned_chunk(at, &header->writes[header->write_count])
		       : rpcrdma_put_u32(at, false);
}

static void write_send(struct request *request, const struct draft *draft)
{
	uint8_t *at = put_header(request, draft->whole ? RDMA_NOMSG : RDMA_MSG);

	if (!draft->whole)
		outline_gather(&draft->results, draft->omitted,
			       mempcpy(at, draft->rpc_header, draft->rpc_len));
}

static void lay_out(struct layout *layout, const struct draft *draft)
{
	layout->count = 0;
	layout->staged = 0;
	for (uint32_t left = draft->omitted; left; left &= left - 1)
		layout_item(layout, &draft->results.items[__builtin_ctz(left)], true);
	if (draft->whole)
		layout_stream(layout, draft->rpc_header, draft->rpc_len, &draft->results,
			      draft->omitted);
}

/*
 * The handler's bytes must be copied before it gets control back: to the rest of the Send buffer,
 * to the pool, or, when that is empty or another thread's, to the heap until the pool has room.
 */
static NOINLINE int find_stage(struct request *request, struct layout *layout)
{
	struct responder *responder = request->responder;
	struct rpcrdma_queue *queue = responder->endpoint->queue;

	if (layout->staged <= queue->engine->options.inline_size - request->reply_len) {
		layout->stage = message_of(request)->bytes + request->reply_len;
		layout->stage_region = &responder->endpoint->port->buffers;
	} else if (queue_is_mine(queue) && list_empty(&responder->waiting[WAIT_RESULTS_POOL]) &&
		   request_take_buffer(request, POOL_RESULTS, layout->staged)) {
		layout->stage = request->results_buffer.addr;
		layout->stage_region = queue->pools[POOL_RESULTS].region;
	} else {
		layout->stage = request->spill = malloc(layout->staged);
	}
	return layout->stage
		       ? 0
		       : fail(-ENOMEM, "out of memory for %zu bytes of results", layout->staged);
}

static int make_pieces(struct request *request, const struct draft *draft)
{
	struct layout layout = {.pieces = request->pieces};

	lay_out(&layout, draft);
	if (unlikely(layout.count > MAX_PIECES)) {
		layout.stage_all = true;
		lay_out(&layout, draft);
	}
	if (unlikely(layout.staged)) {
		const int status = find_stage(request, &layout);

		if (status)
			return status;
		lay_out(&layout, draft);
	}
	request->piece_count = layout.count;
	request->staged = layout.staged;
	return 0;
}

static ALWAYS_INLINE int draft_rpc_header(struct draft *draft, const struct request *request,
					  const struct rpc_reply *reply)
{
	const uint8_t *end;

	if (likely(!reply))
		end = rpc_put_success(draft->rpc_header, request->pub.xid);
	else if (reply->verifier.len <= RPCRDMA_MAX_AUTH)
		end = rpc_put_reply(draft->rpc_header, request->pub.xid, reply);
	else
		return fail(-EINVAL, "a verifier has at most %d bytes", RPCRDMA_MAX_AUTH);
	draft->rpc_len = (uint32_t)(end - draft->rpc_header);
	return 0;
}

int reply_compose(struct request *request, const struct rpc_reply *reply,
		  const struct rpcrdma_buf *results, uint32_t count)
{
	const uint32_t max_message =
		request->responder->endpoint->queue->engine->options.max_message;
	struct draft draft;
	int status = draft_rpc_header(&draft, request, reply);

	if (!request->has_lists) {
		request->header.write_count = 0;
		request->header.has_reply_chunk = false;
		request->invalidates = false;
	}
	if (status == 0)
		status = outline_make(&draft.results, results, count, max_message - draft.rpc_len,
				      false);
	if (unlikely(status))
		return status;
	draft.omitted = 0;
	draft.stream_len = draft.rpc_len + draft.results.len;
	status = assign_write_chunks(&draft, &request->header);
	if (status == 0)
		status = choose_form(request, &draft);
	if (status == 0)
		status = make_pieces(request, &draft);
	if (unlikely(status))
		return status;
	write_send(request, &draft);
	request->status = reply ? rpc_outcome_status(reply->outcome) : 0;
	request->rejection = 0;
	return 0;
}

bool reply_compose_simple(struct request *request, const struct rpcrdma_buf *results,
			  uint32_t count)
{
	const struct endpoint *endpoint = request->responder->endpoint;
	struct transport_header *header = &request->header;
	uint8_t *const bytes = message_of(request)->bytes;
	const struct rpcrdma_buf *item = NULL;
	const uint32_t lists_len = header_len(header);
	uint8_t *gap;
	uint8_t *end;

	if (header->write_count) {
		item = first_simple_item(results, count);
		if (!item || header->write_count > 1 || item->len == 0 ||
		    item->len > header->writes[0].length ||
		    item->len >
			    endpoint->queue->engine->options.max_message - endpoint->send_inline)
			return false;
		request->pieces[0] = *item;
	}
	if (unlikely(lists_len + RPC_REPLY_SIZE > endpoint->send_inline))
		return false;
	end = gather_around(results, count, item,
			    rpc_put_success(bytes + lists_len, request->pub.xid),
			    bytes + endpoint->send_inline, &gap);
	if (unlikely(!end))
		return false;
	header->writes[0].length = item ? item->len : 0;
	header->writes[1].length = 0;
	put_header(request, RDMA_MSG);
	request->reply_len = (uint32_t)(end - bytes);
	request->piece_count = item != NULL;
	request->staged = 0;
	request->status = 0;
	return true;
}

void reply_compose_error(struct request *request, enum transport_error error)
{
	uint8_t *bytes = message_of(request)->bytes;
	const uint32_t version = error == ERR_VERS ? request->header.version : TRANSPORT_VERSION;

	request->reply_len =
		(uint32_t)(transport_put_error(bytes, request->pub.xid, version, error) - bytes);
	request->piece_count = 0;
	request->invalidates = false;
	request->status = error == ERR_VERS ? -EPROTO : -EMSGSIZE;
	request->rejection = (uint8_t)error;
}
