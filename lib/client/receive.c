/* SPDX-License-Identifier: BSD-3-Clause */
/* From a reply's arrival to its call's completion. */
#include "client/client.h"

/* Takes the call that a reply is for out of its bucket. */
static ALWAYS_INLINE struct call *take_call(const struct requester *requester, uint32_t xid)
{
	struct call **place = client_find(requester->client, xid);
	struct call *call = *place;

	if (unlikely(!call || call->requester != requester))
		return NULL;
	*place = call->next;
	return call;
}

static ALWAYS_INLINE void note_grant(struct requester *requester, uint32_t granted)
{
	if (unlikely(granted != requester->granted))
		requester_regrant(requester, granted);
}

static ALWAYS_INLINE void return_credit(struct requester *requester)
{
	struct rpcrdma_client *client = requester->client;

	requester->in_flight--;
	if (unlikely(client->backed_up))
		task_soon(client->queue, &client->pump);
}

/* A late reply gives back the credit of a call that has ended. Any other is an error. */
static COLD void handle_unmatched(struct requester *requester, const struct completion *completion,
				  uint32_t xid, uint32_t granted)
{
	const uint32_t index = (uint32_t)completion->id;

	for (uint32_t i = 0; i < requester->abandoned_count; i++) {
		if (requester->abandoned[i] == xid) {
			requester->abandoned[i] =
				requester->abandoned[--requester->abandoned_count];
			note_grant(requester, granted);
			return_credit(requester);
			return;
		}
	}
	endpoint_trace_rare(requester->endpoint, TRACE_XID_ERR, index, xid, 0, 0);
	if (completion->invalidated)
		keys_fail(requester, xid, completion->invalidated_key);
}

/* Staged Write chunks have one window each, inside the call's staging buffer. */
static NOINLINE void unstage_sinks(const struct requester *requester, struct call *call)
{
	const struct rpcrdma_buf *sink = public_call(call)->sinks;
	uint32_t item = 0;

	for_each_window(index, requester, call) {
		const struct window *window = &requester->windows[index];

		if (window->chunk >= IN_REPLY_CHUNK)
			return;
		if ((uintptr_t)window->addr - (uintptr_t)call->staging.addr >=
		    (size_t)call->staging.pages * POOL_PAGE)
			continue;
		while (item < window->chunk)
			item += (++sink)->kind == RPCRDMA_DATA;
		scatter(sink, window->addr, call->placed[item]);
	}
}

/* The callback may submit the call again, so what it held is freed from copies. */
static void complete_keyed(struct requester *requester, struct call *call, int status)
{
	struct rpcrdma_queue *queue = requester->client->queue;
	struct pool_buffer staging = call->staging;

	if (staging.addr && status == 0 && call->sinks_offered)
		unstage_sinks(requester, call);
	call->staging.addr = NULL;
	keys_release(requester, call);
	return_credit(requester);
	call_complete(queue, call, status);

	client_give_staging(requester->client, &staging);
}

NOINLINE void call_conclude(struct call *call)
{
	struct requester *requester = call->requester;
	const uint32_t receive = call->receive;

	if (receive == NO_RECEIVE) {
		keys_release(requester, call);
		call_fail(requester->client, call, call->status);
		return;
	}
	endpoint_trace(requester->endpoint, TRACE_CALL_DONE, 0, public_call(call)->xid,
		       (uint32_t)call->status, 0, 0);
	complete_keyed(requester, call, call->status);
	port_release_receive(requester->endpoint->port, receive);
}

static void on_invalidated(struct retiree *retiree, bool done)
{
	/* Otherwise the endpoint has stopped, and calls_settle() comes next. */
	if (done)
		call_conclude(CONTAINER_OF(retiree, struct call, invalidated));
}

static ALWAYS_INLINE void trace_reply(const struct requester *requester, struct call *call,
				      const struct completion *completion, uint32_t len, int status,
				      uint32_t keys)
{
	endpoint_trace(requester->endpoint, TRACE_CALL_REPLY, (uint32_t)completion->id,
		       public_call(call)->xid, (uint32_t)status, len,
		       keys << 16 | (uint16_t)requester->granted);
}

/* The caller sees nothing until every key is dead (RFC 8166 4.4.1). */
static NOINLINE FLATTEN void accept_keyed_reply(struct requester *requester, struct call *call,
						const struct completion *completion, uint32_t len,
						int status)
{
	uint32_t alive;

	if (completion->invalidated &&
	    !keys_invalidated(requester, call, completion->invalidated_key))
		keys_fail(requester, public_call(call)->xid, completion->invalidated_key);
	alive = keys_alive(requester, call);
	trace_reply(requester, call, completion, len, status, alive);
	if (likely(alive == 0)) {
		complete_keyed(requester, call, status);
		return;
	}
	call->status = status;
	call->receive = (uint32_t)completion->id;
	port_hold_receive(requester->endpoint->port, call->receive);
	if (requester->endpoint->link->has_windows) {
		call->phase = CALL_INVALIDATING;
		call->invalidated.retire = on_invalidated;
		call->next_invalidation = call->first_window;
		keys_invalidate(requester, call);
		return;
	}
	call->phase = CALL_REVOKING;
	if (keys_revoke(requester, call))
		call_conclude(call);
	else
		client_scan_now(requester->client);
}

/* Sets @placed from a returned chunk, which must be the offered one filled in order. */
static bool check_returned_chunk(const struct requester *requester, uint16_t *index,
				 uint32_t number, const struct chunk *chunk, uint32_t *placed)
{
	uint32_t offered = 0;
	bool gap = false;

	for (; *index != NO_WINDOW && requester->windows[*index].chunk == number;
	     *index = requester->windows[*index].next, offered++) {
		const struct window *window = &requester->windows[*index];
		struct segment segment;

		if (offered >= chunk->count)
			continue;
		segment = chunk_segment(chunk, offered);
		if (segment.handle != window->key || segment.length > window->len ||
		    (gap && segment.length))
			return false;
		gap |= segment.length < window->len;
	}
	*placed = chunk->length;
	return chunk->count <= offered;
}

/* Checks the returned chunks, and points the call's reader at the RPC message. */
static bool find_rpc_message(const struct requester *requester, struct call *call,
			     const struct transport_header *header)
{
	const struct chunk *reply_chunk = &header->writes[header->write_count];
	uint16_t index = call->first_window;
	const struct window *window;

	if (header->read_count || header->write_count > call->sinks_offered)
		return false;
	for (uint32_t i = 0; i < call->sinks_offered; i++)
		if (!check_returned_chunk(requester, &index, i,
					  i < header->write_count ? &header->writes[i]
								  : &(struct chunk){0},
					  &call->placed[i]))
			return false;
	if (header->proc == RDMA_MSG)
		return true;

	if (!header->has_reply_chunk || reply_chunk->count != 1 || index == NO_WINDOW)
		return false;
	window = &requester->windows[index];
	/* With both kinds of chunk, Linux counts the Write payload in the Reply chunk's length. */
	if (window->chunk != IN_REPLY_CHUNK ||
	    chunk_segment(reply_chunk, 0).handle != window->key ||
	    (reply_chunk->length > window->len && header->write_count == 0))
		return false;
	public_call(call)->results = (struct rpcrdma_reader){
		window->addr, window->addr + MIN(reply_chunk->length, window->len), false};
	return true;
}

static int read_error(struct rpcrdma_call *pub, const struct transport_header *header)
{
	if (header->error == ERR_CHUNK)
		return -EMSGSIZE;
	pub->low = header->low_version;
	pub->high = header->high_version;
	return -EPROTO;
}

static int read_rpc_header(struct rpcrdma_call *pub)
{
	struct rpc_reply reply;

	if (likely(rpcrdma_remaining(&pub->results) >= RPC_REPLY_SIZE &&
		   rpc_is_success(pub->results.next, pub->xid))) {
		pub->results.next += RPC_REPLY_SIZE;
		return 0;
	}
	reply = rpc_get_reply(&pub->results, pub->xid);
	pub->verifier = reply.verifier;
	pub->low = reply.low;
	pub->high = reply.high;
	return rpc_outcome_status(reply.outcome);
}

/* The two directions may use the same XID at once (RFC 8167 2.4). */
static bool is_reverse_call(const struct transport_header *header, const uint8_t *bytes,
			    uint32_t len)
{
	return header->proc == RDMA_MSG && len - header->size >= 8 &&
	       rpcrdma_load_u32(bytes + header->size + 4) == RPC_CALL;
}

static NOINLINE FLATTEN void receive_any(struct requester *requester,
					 const struct completion *completion, uint8_t *bytes,
					 uint32_t len)
{
	struct endpoint *endpoint = requester->endpoint;
	struct transport_header header;
	struct rpcrdma_call *pub;
	struct call *call;
	int status;

	if (unlikely(transport_decode(bytes, len, &header) != TRANSPORT_SOUND ||
		     is_reverse_call(&header, bytes, len))) {
		endpoint_count_garbage(endpoint, (uint32_t)completion->id, len);
		if (completion->invalidated)
			keys_fail(requester, 0, completion->invalidated_key);
		return;
	}
	call = take_call(requester, header.xid);
	if (unlikely(!call)) {
		handle_unmatched(requester, completion, header.xid, header.credits);
		return;
	}
	note_grant(requester, header.credits);
	pub = public_call(call);
	pub->results = (struct rpcrdma_reader){bytes + header.size, bytes + len, false};
	pub->verifier = (struct rpcrdma_opaque_auth){0};
	if (unlikely(header.proc == RDMA_ERROR))
		status = read_error(pub, &header);
	else
		status = find_rpc_message(requester, call, &header) ? read_rpc_header(pub)
								    : -EBADMSG;
	if (unlikely(status)) {
		pub->results.next = pub->results.end;
		if (header.proc == RDMA_ERROR || status == -EBADMSG)
			endpoint_trace_rare(endpoint, TRACE_REPLY_ERR, 0, header.xid,
					    (uint32_t)status, 0);
	}
	accept_keyed_reply(requester, call, completion, len, status);
}

static ALWAYS_INLINE void handle(struct endpoint *endpoint, const struct completion *completion,
				 uint8_t *bytes, uint32_t len)
{
	struct requester *requester =
		CONTAINER_OF(endpoint->roles[ROLE_REQUESTER], struct requester, role);
	const uint32_t xid = rpcrdma_load_u32(bytes);
	struct call *call;

	if (unlikely(!transport_is_plain(bytes, len, RPC_REPLY_SIZE) ||
		     !rpc_is_success(bytes + TRANSPORT_PLAIN_SIZE, xid))) {
		receive_any(requester, completion, bytes, len);
		return;
	}
	call = take_call(requester, xid);
	if (unlikely(!call)) {
		handle_unmatched(requester, completion, xid,
				 rpcrdma_load_u32(bytes + TRANSPORT_CREDITS_AT));
		return;
	}
	note_grant(requester, rpcrdma_load_u32(bytes + TRANSPORT_CREDITS_AT));
	public_call(call)->results = (struct rpcrdma_reader){
		bytes + TRANSPORT_PLAIN_SIZE + RPC_REPLY_SIZE, bytes + len, false};
	public_call(call)->verifier = (struct rpcrdma_opaque_auth){0};
	if (unlikely(call->first_window != NO_WINDOW || completion->invalidated)) {
		call->sinks_offered = 0; /* none came back */
		accept_keyed_reply(requester, call, completion, len, 0);
		return;
	}
	trace_reply(requester, call, completion, len, 0, 0);
	return_credit(requester);
	call_complete(endpoint->queue, call, 0);
}

void requester_handle(struct endpoint *endpoint, const struct completion *completion,
		      uint8_t *bytes, uint32_t len)
{
	handle(endpoint, completion, bytes, len);
}

void requester_receive(struct endpoint *endpoint, const struct completion *completion)
{
	pack_unpack(endpoint, completion, handle);
}
