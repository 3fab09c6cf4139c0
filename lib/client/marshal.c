/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * Choosing how a call and its reply travel, and writing the message (RFC 8166 3.5).
 *
 * The reply comes first, because its chunks take room in the call's header: Write chunks for the
 * sinks if the reply might not fit inline, and a Reply chunk if the rest still might not. Then data
 * items leave the call as Read chunks, the largest first, until it fits; failing that, the whole
 * call goes as a position-zero chunk.
 */
#include "client/client.h"

struct span {
	uint32_t first; /* piece */
	uint32_t count;
	uint32_t position;
};

struct plan {
	struct layout layout;
	uint32_t header_len;
	uint32_t write_count;
	uint32_t read_count;
	uint32_t omitted; /* from the inline stream: a bit per item */
	bool whole;	  /* position zero */
	bool fits;
	struct span reply;
	struct span writes[RPCRDMA_MAX_CHUNKS];
	struct span reads[RPCRDMA_MAX_CHUNKS];
	struct rpcrdma_buf pieces[MAX_PIECES];
};

static int check_sinks(const struct outline *sinks)
{
	uint32_t in_items = 0;

	for (uint32_t i = 0; i < sinks->item_count; i++)
		in_items += sinks->items[i].count;
	if (in_items != sinks->count)
		return fail(-EINVAL, "sinks are up to %d data items, and no XDR",
			    RPCRDMA_MAX_CHUNKS);
	return 0;
}

int call_check(const struct rpcrdma_client *client, const struct rpcrdma_call *call,
	       struct call_outline *outline)
{
	const uint32_t max_message = client->queue->engine->options.max_message;
	const bool needs_fd = client->usable && client->usable->endpoint->link->exposes_only_fds;
	int status;

	if (call->auth &&
	    MAX(call->auth->credential.len, call->auth->verifier.len) > RPCRDMA_MAX_AUTH)
		return fail(-EINVAL, "a credential or verifier has at most %d bytes",
			    RPCRDMA_MAX_AUTH);
	status = outline_make(&outline->args, call->args, call->arg_count,
			      max_message - rpc_call_size(call->auth), needs_fd);
	if (status == 0)
		status = outline_make(&outline->sinks, call->sinks, call->sink_count, max_message,
				      needs_fd);
	return status ? status : check_sinks(&outline->sinks);
}

static ALWAYS_INLINE bool is_worth_a_chunk(const struct item *item, const struct link *link)
{
	return item->direct && item->len >= link->chunk_worthwhile;
}

static bool wants_write_chunks(const struct endpoint *endpoint, const struct call *call,
			       const struct outline *sinks, uint64_t rest)
{
	if (call->wants_write_chunks ||
	    TRANSPORT_PLAIN_SIZE + rest + sinks->len > endpoint->receive_inline)
		return sinks->len;
	for (uint32_t i = 0; i < sinks->item_count; i++)
		if (is_worth_a_chunk(&sinks->items[i], endpoint->link))
			return true;
	return false;
}

static void plan_reply(struct plan *plan, const struct endpoint *endpoint, struct call *call,
		       const struct outline *sinks)
{
	const struct rpcrdma_call *pub = public_call(call);
	const bool has_verifier = pub->auth && pub->auth->credential.flavor > RPCRDMA_AUTH_SYS;
	/* A refusal may be longer than the shortest results. */
	const uint64_t rest = RPC_REPLY_SIZE + MAX(rpcrdma_padded(pub->results_max), 8) +
			      (has_verifier ? RPCRDMA_MAX_AUTH : 0);
	struct layout *layout = &plan->layout;

	if (wants_write_chunks(endpoint, call, sinks, rest))
		plan->write_count = sinks->item_count;
	for (uint32_t i = 0; i < plan->write_count; i++) {
		struct span *chunk = &plan->writes[i];

		chunk->first = layout->count;
		layout_item(layout, &sinks->items[i], false);
		chunk->count = layout->count - chunk->first;
		plan->header_len += WRITE_CHUNK_SIZE + chunk->count * SEGMENT_SIZE;
	}
	if (plan->header_len + rest > endpoint->receive_inline) {
		plan->reply = (struct span){layout->count, 1, 0};
		plan->header_len += REPLY_CHUNK_SIZE + SEGMENT_SIZE;
		/* The whole reply is within max_message, so both fit in a pool with the call. */
		layout_reserve(layout,
			       (uint32_t)MIN(rest, endpoint->queue->engine->options.max_message -
							   layout->staged + RPC_REPLY_MAX) &
				       ~3U);
	}
	plan->fits = plan->header_len <= endpoint->receive_inline;
}

/* Returns the item's index, or -1. */
static int largest_inline_item(const struct outline *args, uint32_t omitted)
{
	uint32_t largest_len = 0;
	int largest = -1;

	for (uint32_t i = 0; i < args->item_count; i++) {
		if (!(omitted & 1U << i) && args->items[i].len > largest_len) {
			largest_len = args->items[i].len;
			largest = (int)i;
		}
	}
	return largest;
}

/* Sets plan->omitted, and returns whether what is left fits. */
static bool choose_read_chunks(struct plan *plan, const struct endpoint *endpoint,
			       const struct outline *args, uint32_t rpc_len)
{
	/* Linux's server, known by its clear R bit, rebuilds a call with several chunks wrongly. */
	uint32_t allowed = endpoint->peer_invalidates ? RPCRDMA_MAX_CHUNKS : 1;
	uint32_t len = plan->header_len + rpc_len + args->len;

	for (int index; allowed && (index = largest_inline_item(args, plan->omitted)) >= 0;
	     allowed--) {
		const struct item *item = &args->items[index];
		const bool direct = item->direct && !plan->layout.stage_all;

		if (len <= endpoint->send_inline &&
		    !(direct && is_worth_a_chunk(item, endpoint->link)))
			break;
		plan->omitted |= 1U << index;
		len -= (uint32_t)rpcrdma_padded(item->len);
		len += READ_ENTRY_SIZE * (direct ? item->count : 1);
	}
	return len <= endpoint->send_inline;
}

static void end_read_chunk(struct plan *plan, uint32_t first, uint32_t position)
{
	const uint32_t count = plan->layout.count - first;

	plan->reads[plan->read_count++] = (struct span){first, count, position};
	plan->header_len += count * READ_ENTRY_SIZE;
}

static NOINLINE void plan_whole_call(struct plan *plan, const struct rpcrdma_call *pub,
				     const struct outline *args)
{
	const uint32_t first = plan->layout.count;
	uint8_t header[RPC_CALL_MAX];

	layout_stream(&plan->layout, header, (uint32_t)(call_put_rpc_header(header, pub) - header),
		      args, 0);
	end_read_chunk(plan, first, 0);
	plan->whole = true;
}

static void plan_args(struct plan *plan, const struct endpoint *endpoint,
		      const struct rpcrdma_call *pub, const struct outline *args)
{
	const uint32_t rpc_len = rpc_call_size(pub->auth);

	if (unlikely(!choose_read_chunks(plan, endpoint, args, rpc_len))) {
		plan_whole_call(plan, pub, args);
		plan->fits &= plan->header_len <= endpoint->send_inline;
		return;
	}
	for (uint32_t left = plan->omitted; left; left &= left - 1) {
		const struct item *item = &args->items[__builtin_ctz(left)];
		const uint32_t first = plan->layout.count;

		layout_item(&plan->layout, item, true);
		end_read_chunk(plan, first, rpc_len + item->offset);
	}
}

/* Run again with a staging buffer, it makes the same choices and copies what it must. */
static bool make_plan(struct plan *plan, const struct endpoint *endpoint, struct call *call,
		      const struct call_outline *outline)
{
	const struct link *link = endpoint->link;

	plan->layout.count = 0;
	plan->layout.staged = 0;
	plan->header_len = TRANSPORT_PLAIN_SIZE;
	plan->write_count = plan->read_count = plan->omitted = plan->reply.count = 0;
	plan->whole = false;
	plan->fits = true;
	if (link->window_count)
		plan_reply(plan, endpoint, call, &outline->sinks);
	plan_args(plan, endpoint, public_call(call), &outline->args);
	return plan->fits && plan->layout.count <= MIN(link->window_count, MAX_PIECES) &&
	       plan->layout.count < endpoint_max_burst(endpoint);
}

static uint8_t *put_write_chunk(uint8_t *at, const struct requester *requester, uint32_t xid,
				const struct exposure *exposures, const struct span *span,
				enum trace_event event)
{
	at = write_chunk_put(at, span->count);
	for (uint32_t i = span->first; i < span->first + span->count; i++)
		at = segment_put(at, trace_exposure(requester, event, xid, &exposures[i], 0));
	return at;
}

static uint8_t *put_header(uint8_t *at, const struct requester *requester, uint32_t xid,
			   const struct plan *plan, const struct exposure *exposures)
{
	at = transport_put_fixed(at, xid, requester->credits, plan->whole ? RDMA_NOMSG : RDMA_MSG);
	for (const struct span *span = plan->reads; span < plan->reads + plan->read_count; span++)
		for (uint32_t i = span->first; i < span->first + span->count; i++)
			at = read_entry_put(at, span->position,
					    trace_exposure(requester, TRACE_CHUNK_READ, xid,
							   &exposures[i], span->position));
	at = rpcrdma_put_u32(at, false);
	for (uint32_t i = 0; i < plan->write_count; i++)
		at = put_write_chunk(at, requester, xid, exposures, &plan->writes[i],
				     TRACE_CHUNK_WRITE);
	at = rpcrdma_put_u32(at, false);
	if (plan->reply.count)
		return put_write_chunk(at, requester, xid, exposures, &plan->reply,
				       TRACE_CHUNK_REPLY);
	return rpcrdma_put_u32(at, false);
}

static void name_chunks(const struct plan *plan, struct exposure *exposures)
{
	uint32_t piece = 0;

	for (uint32_t chunk = 0; chunk < plan->write_count; chunk++)
		for (uint32_t i = 0; i < plan->writes[chunk].count; i++)
			exposures[piece++].chunk = (uint8_t)chunk;
	if (plan->reply.count)
		exposures[piece++].chunk = IN_REPLY_CHUNK;
	while (piece < plan->layout.count)
		exposures[piece++].chunk = IN_READ_CHUNK;
}

static NOINLINE bool stage(struct plan *plan, struct requester *requester, struct call *call,
			   const struct call_outline *outline)
{
	struct endpoint *endpoint = requester->endpoint;
	struct rpcrdma_queue *queue = endpoint->queue;
	struct pool_buffer *staging = &call->staging;

	if (!queue_take_buffer(queue, POOL_CALLS, plan->layout.staged,
			       &requester->client->pool_pages, staging))
		return false;
	/* A Reply chunk alone is no copy: results are read where they land. */
	if (plan->layout.staged > (plan->reply.count ? plan->pieces[plan->reply.first].len : 0))
		endpoint->counters.copies++;
	plan->layout.stage = staging->addr;
	plan->layout.stage_region = queue->pools[POOL_CALLS].region;
	make_plan(plan, endpoint, call, outline);
	return true;
}

static int expose(struct requester *requester, struct call *call, struct plan *plan,
		  const struct call_outline *outline, struct exposure *exposures)
{
	int status;

	if (plan->layout.staged && !stage(plan, requester, call, outline))
		return STALL_BUFFER;
	name_chunks(plan, exposures);
	status = keys_expose(requester, call, plan->pieces, exposures, plan->layout.count);
	if (likely(status == 0))
		return STALL_NONE;
	client_give_staging(requester->client, &call->staging);
	if (status != -EAGAIN)
		return status;
	/* Left to the scan: waiting for a buffer would be woken by our own staging, and spin. */
	client_scan_soon(requester->client);
	return STALL_CONNECTION;
}

int call_marshal(struct requester *requester, struct call *call, const struct call_outline *outline)
{
	const struct rpcrdma_call *pub = public_call(call);
	struct endpoint *endpoint = requester->endpoint;
	struct exposure exposures[MAX_PIECES];
	struct message *message;
	struct plan plan;
	uint8_t *at;
	int result;

	if (unlikely(endpoint->state != ENDPOINT_UP))
		return STALL_CONNECTION;
	plan.layout = (struct layout){.pieces = plan.pieces,
				      .needs_fd = endpoint->link->exposes_only_fds};
	while (unlikely(!make_plan(&plan, endpoint, call, outline))) {
		if (plan.layout.stage_all)
			return fail(-EMSGSIZE,
				    "the call needs more chunks than its connection carries");
		plan.layout.stage_all = true;
	}
	if (endpoint_room(endpoint) <= plan.layout.count)
		return STALL_SEND_QUEUE;
	if (requester->windows_left < plan.layout.count)
		return STALL_BUFFER;
	message = port_take_message(endpoint->port);
	if (!message)
		return STALL_BUFFER;
	result = expose(requester, call, &plan, outline, exposures);
	if (unlikely(result)) {
		port_give_message(endpoint->port, message);
		return result;
	}
	call->sinks_offered = (uint8_t)plan.write_count;
	at = put_header(message->bytes, requester, pub->xid, &plan, exposures);
	if (!plan.whole)
		at = outline_gather(&outline->args, plan.omitted, call_put_rpc_header(at, pub));
	call_send(requester, call, message, at);
	return STALL_NONE;
}
