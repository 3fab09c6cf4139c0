/* SPDX-License-Identifier: BSD-3-Clause */
#include "client/shortcuts.h"

/* The list's first data item, if it is one buffer that is sure to go as a chunk. */
static ALWAYS_INLINE const struct rpcrdma_buf *
simple_chunk(const struct requester *requester, const struct rpcrdma_buf *bufs, uint32_t count)
{
	const struct rpcrdma_buf *item = first_simple_item(bufs, count);

	if (!item || item->len < requester->simple_least || item->len > requester->simple_most ||
	    (requester->endpoint->link->exposes_only_fds && item->region->fd < 0))
		return NULL;
	return item;
}

/* The rest of the header, once the keys are known. */
static ALWAYS_INLINE void put_lists(uint8_t *at, const struct requester *requester, uint32_t xid,
				    const struct exposure *read, uint32_t position,
				    const struct exposure *write)
{
	if (read)
		at = read_entry_put(
			at, position,
			trace_exposure(requester, TRACE_CHUNK_READ, xid, read, position));
	at = rpcrdma_put_u32(at, false);
	if (write)
		at = segment_put(write_chunk_put(at, 1),
				 trace_exposure(requester, TRACE_CHUNK_WRITE, xid, write, 0));
	rpcrdma_put_u32(rpcrdma_put_u32(at, false), false);
}

static ALWAYS_INLINE bool send_with(struct requester *requester, struct call *call,
				    const struct rpcrdma_buf *read, const struct rpcrdma_buf *write)
{
	const struct rpcrdma_call *pub = public_call(call);
	const uint32_t count = read && write ? 2 : 1;
	const int header_len = TRANSPORT_PLAIN_SIZE + (read ? READ_ENTRY_SIZE : 0) +
			       (write ? WRITE_CHUNK_SIZE + SEGMENT_SIZE : 0);
	struct endpoint *endpoint = requester->endpoint;
	struct exposure exposures[2];
	struct rpcrdma_buf pieces[2];
	struct message *message;
	uint8_t *rpc;
	uint8_t *gap;
	uint8_t *end;

	if (unlikely(endpoint_room(endpoint) <= count || requester->windows_left < count))
		return false;
	message = port_take_message(endpoint->port);
	if (unlikely(!message))
		return false;
	pieces[0] = write ? *write : *read;
	exposures[0].chunk = write ? 0 : IN_READ_CHUNK;
	if (read && write) {
		pieces[1] = *read;
		exposures[1].chunk = IN_READ_CHUNK;
	}
	rpc = message->bytes + header_len;
	end = gather_around(pub->args, pub->arg_count, read, call_put_rpc_header(rpc, pub),
			    message->bytes + requester->small_call, &gap);
	if (unlikely(!end || keys_expose(requester, call, pieces, exposures, count))) {
		port_give_message(endpoint->port, message);
		return false;
	}
	put_lists(transport_put_fixed(message->bytes, pub->xid, requester->credits, RDMA_MSG),
		  requester, pub->xid, read ? &exposures[count - 1] : NULL, (uint32_t)(gap - rpc),
		  write ? exposures : NULL);
	call->sinks_offered = write != NULL;
	call_send(requester, call, message, end);
	return true;
}

FLATTEN bool call_send_simple(struct requester *requester, struct call *call)
{
	const struct rpcrdma_call *pub = public_call(call);
	const struct rpcrdma_buf *read = simple_chunk(requester, pub->args, pub->arg_count);
	const struct rpcrdma_buf *write;

	if (pub->sink_count == 0)
		return read && pub->results_max <= requester->small_reply &&
		       send_with(requester, call, read, NULL);
	write = simple_chunk(requester, pub->sinks, 1);
	if (!write || pub->sink_count > 1 ||
	    pub->results_max > requester->small_reply - (WRITE_CHUNK_SIZE + SEGMENT_SIZE))
		return false;
	return read ? send_with(requester, call, read, write)
		    : send_with(requester, call, NULL, write);
}
