/* SPDX-License-Identifier: BSD-3-Clause */
/* What a caller does with a reply. */
#include "client/client.h"

static NOINLINE uint32_t take_any_data(struct rpcrdma_call *pub)
{
	struct call *call = call_of(pub);
	const uint32_t len = rpcrdma_get_u32(&pub->results);
	const uint32_t first = call->next_sink;
	const uint32_t item = call->items_taken;
	uint32_t next = first;
	const uint8_t *bytes;
	uint64_t room = 0;

	if (unlikely(first >= pub->sink_count || pub->results.failed))
		goto malformed;
	do
		room += pub->sinks[next++].len;
	while (next < pub->sink_count && pub->sinks[next].kind == RPCRDMA_MORE);
	call->next_sink = (uint16_t)next;
	call->items_taken++;
	if (unlikely(len > room))
		goto malformed;

	if (item < call->sinks_offered && call->placed[item]) {
		/* A server should not write the padding, but may. */
		if (unlikely(call->placed[item] < len || call->placed[item] > rpcrdma_padded(len)))
			goto malformed;
		return len;
	}
	bytes = rpcrdma_get_bytes(&pub->results, len);
	if (unlikely(!bytes))
		return 0;
	scatter(&pub->sinks[first], bytes, len);
	return len;

malformed:
	pub->results.failed = true;
	return 0;
}

uint32_t rpcrdma_call_take_data(struct rpcrdma_call *pub)
{
	struct call *call = call_of(pub);
	const uint8_t *const at = pub->results.next;
	const size_t left = rpcrdma_remaining(&pub->results);
	uint32_t len;

	/* The short cuts: one whole item for one buffer, in place already or inline. */
	if (unlikely(call->items_taken || pub->sink_count != 1 || left < 4))
		return take_any_data(pub);
	len = rpcrdma_load_u32(at);
	if (unlikely(call->sinks_offered ? len != call->placed[0]
					 : len > pub->sinks->len || rpcrdma_padded(len) + 4 > left))
		return take_any_data(pub);
	call->items_taken = 1;
	call->next_sink = 1;
	pub->results.next = at + 4;
	if (call->sinks_offered)
		return len;
	pub->results.next += rpcrdma_padded(len);
	copy_bytes(pub->sinks->addr, at + 4, len);
	return len;
}

struct sync_call {
	uint8_t *results;
	uint32_t capacity;
	int status;
	bool done;
};

static void keep_results(struct rpcrdma_call *call, int status)
{
	struct sync_call *sync = call->context;
	const size_t len = rpcrdma_remaining(&call->results);

	sync->done = true;
	sync->status = len > sync->capacity ? -EMSGSIZE : status;
	call->verifier.body = NULL;
	call->verifier.len = 0;
	if (sync->status || len == 0) {
		call->results = (struct rpcrdma_reader){0};
		return;
	}
	memcpy(sync->results, call->results.next, len);
	call->results = (struct rpcrdma_reader){sync->results, sync->results + len, false};
}

int rpcrdma_call_sync(struct rpcrdma_client *client, struct rpcrdma_call *call, void *results,
		      uint32_t capacity)
{
	struct sync_call sync = {.results = results, .capacity = capacity};
	struct rpcrdma_queue *queue = client->queue;
	int status = queue_may_block(queue);

	if (status)
		return status;
	if (call_of(call)->phase == CALL_IDLE) {
		call->done = keep_results;
		call->context = &sync;
		call->results_max = capacity;
	}
	status = call->sink_count ? call_submit_direct(client, call)
				  : rpcrdma_call_submit(client, call);
	while (status == 0 && !sync.done)
		queue_make_progress(queue, -1);
	if (call->context == &sync)
		call->context = NULL;
	if (status || sync.status == 0)
		return status;
	return fail(sync.status, "%s", rpcrdma_call_strerror(sync.status));
}

const char *rpcrdma_call_strerror(int status)
{
	static const struct {
		int status;
		const char *text;
	} texts[] = {
		{0, "success"},
		{-ETIMEDOUT, "no reply before the deadline; the call may have run"},
		{-ECANCELED, "cancelled; the call may have run"},
		{-ECONNRESET, "the connection was lost; the call may have run"},
		{-ENOTCONN, "no connection; the call was never sent"},
		{-EMSGSIZE, "the call or its reply is too large; see max_message and results_max"},
		{-EPROTO, "the server does not speak this version of RPC or RPC-over-RDMA"},
		{-ENOPROTOOPT, "the server does not have this program"},
		{-EPROTONOSUPPORT, "the server does not have this version of the program"},
		{-EOPNOTSUPP, "the program does not have this procedure"},
		{-EINVAL, "the arguments could not be decoded"},
		{-EREMOTEIO, "the server failed"},
		{-EACCES, "the server refused the credential"},
		{-EBADMSG, "the reply is malformed"},
	};
	const char *text = status < 0 && status > -4096 ? strerrordesc_np(-status) : NULL;

	for (size_t i = 0; i < ARRAY_SIZE(texts); i++)
		if (texts[i].status == status)
			return texts[i].text;
	return text ? text : "unknown status";
}
