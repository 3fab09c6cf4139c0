/* SPDX-License-Identifier: BSD-3-Clause */
/* Finishing a request: from any thread to the queue's, then the Writes and the Send. */
#include <sched.h>
#include <stdlib.h>

#include "server/server.h"

static void reply_retired(struct retiree *retiree, bool done)
{
	(void)done;
	request_free(request_retired(retiree));
}

/*
 * The reply at @bytes goes in the work request @cid. Its Receive is posted again, with any more
 * that the grant promises, before that goes out.
 */
static ALWAYS_INLINE void settle(struct request *request, uint8_t *bytes, uint32_t len,
				 uint32_t cid, int status)
{
	struct responder *responder = request->responder;
	struct endpoint *endpoint = responder->endpoint;

	if (unlikely(responder->requested != responder->settled ||
		     endpoint->port->promised > responder->plenty))
		responder_regrant(responder);
	responder->held--;
	port_release_receive(endpoint->port, request->receive);
	queue_refresh_clock(endpoint->queue);
	endpoint_trace(endpoint, TRACE_REPLY_POST, cid, request->pub.xid, (uint32_t)status, len,
		       responder->grant);
	rpcrdma_put_u32(bytes + TRANSPORT_CREDITS_AT, responder->grant);
}

static enum wait push(struct request *request)
{
	struct endpoint *endpoint = request->responder->endpoint;
	const bool writes = request->piece_count;
	struct work *work;

	if ((writes && !transfer_continue(request, NULL)) || unlikely(endpoint_room(endpoint) == 0))
		return WAIT_SEND_QUEUE;
	work = endpoint_queue_send(endpoint, message_of(request), request->reply_len);
	settle(request, work->addr, work->len, (uint32_t)work->id, request->status);
	if (request->invalidates) {
		work->op = WORK_SEND_INVALIDATE;
		work->rkey = request->invalidated_key;
	}
	if (!writes)
		request_give_buffers(request);
	/* Data that nobody waits to get back needs no completion of its own. */
	if (request->pub.release || request->args_buffer.addr || request->results_buffer.addr) {
		message_of(request)->retiree.retire = reply_retired;
		endpoint_want_completion(endpoint, work, writes ? request->transfer.len : 0);
	}
	return WAIT_NONE;
}

static COLD void compose_refusal(struct request *request, struct rpc_reply reply)
{
	const struct rpcrdma_opaque_auth *verifier = request->pub.reply_verifier;

	if (verifier && verifier->len <= RPCRDMA_MAX_AUTH)
		reply.verifier = *verifier;
	if (reply_compose(request, &reply, NULL, 0))
		reply_compose_error(request, ERR_CHUNK);
}

static FLATTEN enum wait start_writes(struct request *request)
{
	struct endpoint *endpoint = request->responder->endpoint;
	const struct transport_header *header = &request->header;

	request->step = push;
	if (unlikely(transfer_prepare(request, WORK_WRITE, header->writes, header->write_count + 1,
				      request->piece_count))) {
		reply_compose_error(request, ERR_CHUNK);
		return push(request);
	}
	endpoint->counters.copies += request->staged > RPC_REPLY_MAX;
	queue_refresh_clock(endpoint->queue);
	endpoint_trace(endpoint, TRACE_REPLY_PUSH, 0, request->pub.xid, request->transfer.len, 0,
		       0);
	return push(request);
}

static NOINLINE enum wait unspill(struct request *request)
{
	const struct pool *pool = &request->responder->endpoint->queue->pools[POOL_RESULTS];

	if (!request_take_buffer(request, POOL_RESULTS, request->staged))
		return WAIT_RESULTS_POOL;
	copy_bulk(request->results_buffer.addr, request->spill, request->staged);
	for (uint32_t i = 0; i < request->piece_count; i++) {
		struct rpcrdma_buf *piece = &request->pieces[i];

		if (!piece->region) {
			piece->addr = request->results_buffer.addr +
				      ((uint8_t *)piece->addr - request->spill);
			piece->region = pool->region;
		}
	}
	free(request->spill);
	request->spill = NULL;
	return start_writes(request);
}

static COLD void count_failure(struct request *request)
{
	const struct endpoint *endpoint = request->responder->endpoint;
	const uint32_t xid = request->pub.xid;

	if (request->results_error)
		endpoint_trace_rare(endpoint, TRACE_RESULTS_ERR, 0, xid,
				    (uint32_t)request->results_error, 0);
	if (request->rejection)
		endpoint_trace_rare(endpoint,
				    request->rejection == ERR_VERS ? TRACE_VERSION_ERR
								   : TRACE_CHUNK_ERR,
				    0, xid, 0, 0);
	request->results_error = 0;
}

/* Ends a request that holds only its message. Its reply ends the open pack. */
static ALWAYS_INLINE void commit_packed(struct request *request, uint8_t *start, const uint8_t *end,
					int status)
{
	struct endpoint *endpoint = request->responder->endpoint;

	pack_commit(endpoint, start, (uint32_t)(end - start));
	settle(request, start, (uint32_t)(end - start), endpoint->pack_cid, status);
	port_give_message(endpoint->port, message_of(request));
}

/* A small reply that was composed apart, as on another thread, is worth copying into a pack. */
static bool try_packing(struct request *request)
{
	struct endpoint *endpoint = request->responder->endpoint;
	uint8_t *start;

	if (request->has_lists || !endpoint->packs || request->pub.release ||
	    request->reply_len > endpoint->small_max)
		return false;
	start = pack_reserve(endpoint);
	if (!start)
		return false;
	commit_packed(request, start,
		      mempcpy(start, message_of(request)->bytes, request->reply_len),
		      request->status);
	return true;
}

static void send_composed(void *subject)
{
	struct request *request = subject;

	if (unlikely(request->status))
		count_failure(request);
	if (unlikely(request->spill))
		request_run(request, unspill, WAIT_RESULTS_POOL);
	else if (request->piece_count)
		request_run(request, start_writes, WAIT_SEND_QUEUE);
	else if (!try_packing(request))
		request_run(request, push, WAIT_SEND_QUEUE);
}

static void discard(void *subject)
{
	request_discard(subject, 0);
}

static ALWAYS_INLINE void on_queue_thread(struct request *request, void (*fn)(void *subject))
{
	struct rpcrdma_queue *queue = request->responder->endpoint->queue;

	if (likely(queue_is_mine(queue))) {
		fn(request);
		return;
	}
	while (rpcrdma_queue_post(queue, fn, request))
		sched_yield();
}

static COLD void compose_failure(struct request *request, int status)
{
	if (status == -EMSGSIZE) {
		reply_compose_error(request, ERR_CHUNK);
		return;
	}
	request->results_error = status;
	compose_refusal(request, (struct rpc_reply){.outcome = RPC_SYSTEM_ERR});
}

static NOINLINE int reply_any(struct request *request, const struct rpcrdma_buf *results,
			      uint32_t count)
{
	const struct rpcrdma_opaque_auth *verifier = request->pub.reply_verifier;
	const int status =
		reply_compose(request, verifier ? &(struct rpc_reply){.verifier = *verifier} : NULL,
			      results, count);

	if (unlikely(status))
		compose_failure(request, status);
	on_queue_thread(request, send_composed);
	return status;
}

static NOINLINE FLATTEN int reply_with_lists(struct request *request,
					     const struct rpcrdma_buf *results, uint32_t count)
{
	if (unlikely(request->pub.reply_verifier || !reply_compose_simple(request, results, count)))
		return reply_any(request, results, count);
	on_queue_thread(request, send_composed);
	return 0;
}

int rpcrdma_reply(struct rpcrdma_request *pub, const struct rpcrdma_buf *results, uint32_t count)
{
	struct request *request = request_of(pub);
	struct endpoint *endpoint = request->responder->endpoint;
	uint8_t *start;
	uint8_t *at;

	if (unlikely(request->has_lists))
		return reply_with_lists(request, results, count);
	/* The short cut: nothing to give back afterwards, and nothing in the way. */
	if (unlikely(pub->release || pub->reply_verifier || !queue_is_mine(endpoint->queue)))
		return reply_any(request, results, count);
	start = pack_reserve(endpoint);
	if (unlikely(!start))
		return reply_any(request, results, count);
	at = rpc_put_success(transport_put_plain(start, pub->xid, 0), pub->xid);
	at = gather(results, count, at, start + endpoint->small_max);
	if (unlikely(!at)) {
		pack_cancel(endpoint);
		return reply_any(request, results, count);
	}
	commit_packed(request, start, at, 0);
	return 0;
}

NOINLINE void request_refuse(struct request *request, struct rpc_reply reply)
{
	compose_refusal(request, reply);
	on_queue_thread(request, send_composed);
}

NOINLINE void request_reject(struct request *request, enum transport_error error)
{
	reply_compose_error(request, error);
	send_composed(request);
}

void rpcrdma_refuse(struct rpcrdma_request *request, enum rpcrdma_refusal refusal)
{
	struct rpc_reply reply = {.outcome = RPC_SYSTEM_ERR};

	if (refusal >= RPCRDMA_AUTH_ERROR)
		reply = (struct rpc_reply){.outcome = RPC_AUTH_ERROR,
					   .low = refusal - RPCRDMA_AUTH_ERROR};
	else if (refusal == RPCRDMA_PROG_UNAVAIL || refusal == RPCRDMA_PROC_UNAVAIL ||
		 refusal == RPCRDMA_GARBAGE_ARGS)
		reply.outcome = (enum rpc_outcome)refusal;
	request_refuse(request_of(request), reply);
}

void rpcrdma_refuse_version(struct rpcrdma_request *request, uint32_t low, uint32_t high)
{
	request_refuse(request_of(request),
		       (struct rpc_reply){.outcome = RPC_PROG_MISMATCH, .low = low, .high = high});
}

void rpcrdma_drop(struct rpcrdma_request *request)
{
	on_queue_thread(request_of(request), discard);
}
