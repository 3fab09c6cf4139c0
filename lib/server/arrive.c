/* SPDX-License-Identifier: BSD-3-Clause */
/* From a call's arrival to its handler. */
#include "server/server.h"

enum {
	RPC_CALL_FIXED_SIZE = 24, /* up to the credential */
};

static COLD const struct rpcrdma_program *find_other_program(struct request *request)
{
	const struct responder *responder = request->responder;
	struct rpc_reply refusal = {.outcome = RPC_PROG_UNAVAIL, .low = UINT32_MAX};

	for (const struct rpcrdma_program *program = responder->programs;
	     program < responder->programs_end; program++) {
		if (program->program == RPCRDMA_ANY_PROGRAM)
			return program;
		if (program->program == request->pub.program) {
			refusal.outcome = RPC_PROG_MISMATCH;
			refusal.low = MIN(refusal.low, program->version);
			refusal.high = MAX(refusal.high, program->version);
		}
	}
	request_refuse(request, refusal);
	return NULL;
}

/* Refuses the request if there is none. */
static ALWAYS_INLINE const struct rpcrdma_program *find_program(struct request *request)
{
	const struct responder *responder = request->responder;
	const struct rpcrdma_program *program = responder->programs;

	do
		if (likely(program->program == request->pub.program &&
			   program->version == request->pub.version))
			return program;
	while (++program < responder->programs_end);
	return find_other_program(request);
}

/* Nothing is answered, so the Receive is the client's to use again. */
static COLD void ignore(struct request *request)
{
	struct responder *responder = request->responder;

	responder->held--;
	endpoint_count_garbage(responder->endpoint, request->receive, request->received);
	port_release_receive(responder->endpoint->port, request->receive);
	request_free(request);
}

static COLD void refuse_rpc_header(struct request *request)
{
	const uint8_t *at = request->pub.args.next;
	const size_t len = rpcrdma_remaining(&request->pub.args);

	if (len >= 8 && rpcrdma_load_u32(at + 4) == RPC_REPLY)
		ignore(request);
	else if (len < 8 || !rpc_starts(at, request->pub.xid, RPC_CALL))
		request_reject(request, ERR_CHUNK);
	else if (len >= 12 && rpcrdma_load_u32(at + 8) != RPC_VERSION)
		request_refuse(request, (struct rpc_reply){.outcome = RPC_MISMATCH,
							   .low = RPC_VERSION,
							   .high = RPC_VERSION});
	else
		request_refuse(request, (struct rpc_reply){.outcome = RPC_GARBAGE_ARGS});
}

static ALWAYS_INLINE bool identify(struct request *request)
{
	struct rpcrdma_request *pub = &request->pub;
	const uint8_t *at = pub->args.next;

	if (unlikely(rpcrdma_remaining(&pub->args) < RPC_CALL_FIXED_SIZE ||
		     !rpc_starts(at, pub->xid, RPC_CALL) || !word_is(at + 8, RPC_VERSION))) {
		refuse_rpc_header(request);
		return false;
	}
	pub->program = rpcrdma_load_u32(at + 12);
	pub->version = rpcrdma_load_u32(at + 16);
	pub->procedure = rpcrdma_load_u32(at + 20);
	pub->args.next += RPC_CALL_FIXED_SIZE;
	if (likely(rpc_has_no_auth(&pub->args))) {
		pub->args.next += RPC_CALL_SIZE - RPC_CALL_FIXED_SIZE;
	} else if (!rpc_get_auth_pair(&pub->args, &pub->auth)) {
		rpcrdma_refuse(pub, RPCRDMA_AUTH_BADCRED);
		return false;
	}
	request->program = find_program(request);
	return request->program;
}

bool request_identify(struct request *request)
{
	return identify(request);
}

static ALWAYS_INLINE void dispatch(struct request *request)
{
	const struct endpoint *endpoint = request->responder->endpoint;
	struct rpcrdma_queue *queue = endpoint->queue;
	struct rpcrdma_request *pub = &request->pub;

	endpoint_trace(endpoint, TRACE_REQUEST, request->receive, pub->xid, pub->program,
		       trace_procedure(pub->version, pub->procedure), request->received);
	request->program->handler(pub, request->program->context);
	queue_refresh_clock(queue);
}

void request_dispatch(struct request *request)
{
	dispatch(request);
}

/*
 * The first segment of a chunk is always this call's alone. A later one may not be: Linux pads
 * Write chunks with a segment that all its calls share.
 */
static void choose_invalidation(struct request *request)
{
	const struct transport_header *header = &request->header;
	const struct chunk *chunk = header->read_count ? header->reads : header->writes;
	struct segment first;

	if (!request->responder->endpoint->peer_invalidates || chunk->count == 0)
		return;
	first = chunk_segment(chunk, 0);
	request->invalidates = first.length;
	request->invalidated_key = first.handle;
}

static NOINLINE FLATTEN void start_with_lists(struct request *request, uint8_t *bytes)
{
	struct transport_header *header = &request->header;
	const enum transport_verdict verdict = transport_decode(bytes, request->received, header);
	bool whole;

	if (unlikely(request->received < TRANSPORT_PLAIN_SIZE || verdict == TRANSPORT_IGNORE ||
		     header->proc == RDMA_ERROR)) {
		ignore(request);
		return;
	}
	if (unlikely(verdict != TRANSPORT_SOUND)) {
		request_reject(request, verdict == TRANSPORT_BAD_VERSION ? ERR_VERS : ERR_CHUNK);
		return;
	}
	request->has_lists = header->size > TRANSPORT_PLAIN_SIZE;
	request->invalidates = false;
	request->awaits_pull = false;
	request->pub.args.next = bytes + header->size;
	whole = header->read_count && header->reads[0].position == 0;
	if (unlikely(whole != (header->proc == RDMA_NOMSG) ||
		     (request->has_lists && request->responder->reverse))) {
		request_reject(request, ERR_CHUNK);
		return;
	}
	if (request->has_lists)
		choose_invalidation(request);
	if (header->read_count)
		request_start_pull(request);
	else if (request_identify(request))
		request_dispatch(request);
}

static ALWAYS_INLINE void start(struct responder *responder, struct message *message,
				struct arrival arrival)
{
	struct request *request = request_in(message);
	struct rpcrdma_request *pub = &request->pub;
	uint8_t *bytes = arrival.bytes;

	request->responder = responder;
	request->receive = arrival.receive;
	request->received = arrival.len;
	request->has_lists = false;
	pub->xid = rpcrdma_load_u32(bytes);
	pub->args =
		(struct rpcrdma_reader){bytes + TRANSPORT_PLAIN_SIZE, bytes + arrival.len, false};
	/* In a few wide stores: the region, the handler's fields, and AUTH_NONE. */
	memset(&pub->region, 0,
	       offsetof(struct rpcrdma_request, chunks) - offsetof(struct rpcrdma_request, region));
	responder->requested = rpcrdma_load_u32(bytes + TRANSPORT_CREDITS_AT);

	if (unlikely(!transport_is_plain(bytes, arrival.len, RPC_CALL_SIZE)))
		start_with_lists(request, bytes);
	else if (likely(identify(request)))
		dispatch(request);
}

void request_start(struct responder *responder, struct message *message, struct arrival arrival)
{
	start(responder, message, arrival);
}

/* It is using Receives that were promised to others. */
static COLD void punish_excess(const struct responder *responder, const uint8_t *bytes)
{
	struct endpoint *endpoint = responder->endpoint;

	endpoint_trace_rare(endpoint, TRACE_CREDIT_ERR, 0, rpcrdma_load_u32(bytes),
			    responder->grant, 0);
	endpoint_detach(endpoint, fail(-EPROTO, "the peer sent more calls than its %u credits",
				       responder->grant));
}

static ALWAYS_INLINE void handle(struct endpoint *endpoint, const struct completion *completion,
				 uint8_t *bytes, uint32_t len)
{
	struct responder *responder =
		CONTAINER_OF(endpoint->roles[ROLE_RESPONDER], struct responder, role);
	const struct arrival arrival = {bytes, len, (uint32_t)completion->id};
	struct message *message = NULL;

	if (unlikely(responder->held >= responder->grant)) {
		punish_excess(responder, bytes);
		return;
	}
	responder->held++;
	port_hold_receive(endpoint->port, arrival.receive);
	endpoint->counters.requests++;
	/* While a reply waits on the heap for the pool, no call that could add another starts. */
	if (likely(list_empty(&responder->waiting[WAIT_RESULTS_POOL])) ||
	    transport_is_plain(bytes, len, 0))
		message = port_take_message(endpoint->port);
	if (likely(message))
		start(responder, message, arrival);
	else
		responder_park(responder, arrival);
}

void responder_handle(struct endpoint *endpoint, const struct completion *completion,
		      uint8_t *bytes, uint32_t len)
{
	handle(endpoint, completion, bytes, len);
}

void responder_receive(struct endpoint *endpoint, const struct completion *completion)
{
	pack_unpack(endpoint, completion, handle);
}
