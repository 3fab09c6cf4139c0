/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * Every trace event, declared once: X(NAME, name, ring, fields...).
 *
 * A record has a time, a connection, and five 32-bit words: cid, xid, a, b and c. A field is
 * F(name, word, format), or LOW(...) or HIGH(...) for half of a word. CID and XID say that the
 * event uses those words. Each `*_err` event is recorded from one place in the code.
 */
#pragma once

/* clang-format off */
#define TRACE_PROCEDURE F(program, A, DECIMAL), HIGH(version, B, DECIMAL), LOW(procedure, B, DECIMAL)
#define TRACE_SEGMENT F(length, A, DECIMAL), F(handle, B, HEX)
#define TRACE_STATUS F(status, A, ERRNO)
#define TRACE_WC_STATUS F(status, A, WC_STATUS), F(vendor, B, HEX)

#define TRACE_EVENTS(X) \
	/* A call that cannot be sent yet. */ \
	X(CALL_WAIT, call_wait, DATA, XID, TRACE_PROCEDURE, F(cause, C, STALL)) \
	/* A segment of a call's chunk, exposed by the work request cid. */ \
	X(CHUNK_READ, chunk_read, DATA, CID, XID, TRACE_SEGMENT, F(position, C, DECIMAL)) \
	X(CHUNK_WRITE, chunk_write, DATA, CID, XID, TRACE_SEGMENT) \
	X(CHUNK_REPLY, chunk_reply, DATA, CID, XID, TRACE_SEGMENT) \
	/* A call's Send joins the send queue. */ \
	X(CALL_POST, call_post, DATA, CID, XID, TRACE_PROCEDURE, F(length, C, DECIMAL)) \
	/* The Receive cid brought its reply. With no keys left to revoke, the call ends here. */ \
	X(CALL_REPLY, call_reply, DATA, CID, XID, TRACE_STATUS, F(received, B, DECIMAL), \
	  LOW(credits, C, DECIMAL), HIGH(keys, C, DECIMAL)) \
	X(POST_INVALIDATE, post_invalidate, DATA, CID, XID, F(handle, B, HEX)) \
	/* Every other end of a call. */ \
	X(CALL_DONE, call_done, DATA, XID, TRACE_STATUS) \
	X(CALL_RESEND, call_resend, DATA, XID, F(sends, A, DECIMAL)) \
	/* The Receive cid brought a request that has to wait, or its reply has to. */ \
	X(REQUEST_WAIT, request_wait, DATA, CID, XID, F(cause, C, STALL)) \
	/* The Receive cid brought a request with Read chunks. */ \
	X(REQUEST_PULL, request_pull, DATA, CID, XID, F(length, A, DECIMAL), F(chunks, B, DECIMAL)) \
	X(POST_READ, post_read, DATA, CID, XID, TRACE_SEGMENT) \
	/* The request from the Receive cid is whole, and goes to its handler. */ \
	X(REQUEST, request, DATA, CID, XID, TRACE_PROCEDURE, F(received, C, DECIMAL)) \
	/* The handler has answered, and there are RDMA Writes to make before the Send. */ \
	X(REPLY_PUSH, reply_push, DATA, XID, F(length, A, DECIMAL)) \
	X(POST_WRITE, post_write, DATA, CID, XID, TRACE_SEGMENT) \
	/* A reply's Send joins the send queue. The status is the one the caller will see. */ \
	X(REPLY_POST, reply_post, DATA, CID, XID, TRACE_STATUS, F(length, B, DECIMAL), \
	  F(credits, C, DECIMAL)) \
	/* A request ends unanswered: by its handler's choice (0) or with its connection. */ \
	X(REQUEST_DROP, request_drop, DATA, XID, TRACE_STATUS) \
	/* Work requests up to cid reach the device. Only if signalled is a completion due. */ \
	X(DOORBELL, doorbell, DATA, CID, F(count, A, DECIMAL), F(signalled, B, DECIMAL)) \
	/* Retires cid and all that the connection posted before it. */ \
	X(WC_SEND, wc_send, DATA, CID, TRACE_WC_STATUS, F(retired, C, DECIMAL)) \
	X(WC_FLUSH, wc_flush, DATA, CID, TRACE_WC_STATUS) \
	/* The pass that ends here was slow, and its last records share one timestamp. */ \
	X(SLOW_PASS, slow_pass, RARE, F(duration_us, A, DECIMAL), F(records, B, DECIMAL)) \
	X(LISTEN, listen, RARE, F(port, A, DECIMAL)) \
	X(CONNECTED, connected, RARE, F(accepted, A, DECIMAL), F(send_inline, B, DECIMAL), \
	  F(receive_inline, C, DECIMAL)) \
	/* Retires all the connection's work requests. The status is 0 if this end chose to. */ \
	X(DISCONNECT, disconnect, RARE, TRACE_STATUS) \
	X(LISTEN_ERR, listen_err, RARE, TRACE_STATUS) \
	X(CONNECT_ERR, connect_err, RARE, TRACE_STATUS) \
	X(ADMIT_ERR, admit_err, RARE, TRACE_STATUS) \
	X(FABRIC_ERR, fabric_err, RARE, TRACE_STATUS) \
	X(INITDEPTH_ERR, initdepth_err, RARE, TRACE_STATUS) \
	X(PD_ERR, pd_err, RARE, TRACE_STATUS) \
	X(QP_ERR, qp_err, RARE, TRACE_STATUS) \
	X(ACCEPT_ERR, accept_err, RARE, TRACE_STATUS) \
	/* A connection could not be set up for lack of memory, Receives or the like. */ \
	X(CAPACITY_ERR, capacity_err, RARE, TRACE_STATUS) \
	X(DEVICE_ERR, device_err, RARE, TRACE_STATUS) \
	X(REGISTER_ERR, register_err, RARE, TRACE_STATUS) \
	X(POST_ERR, post_err, RARE, CID, TRACE_STATUS) \
	X(POST_RECV_ERR, post_recv_err, RARE, F(count, A, DECIMAL)) \
	X(WC_ERR, wc_err, RARE, CID, TRACE_WC_STATUS) \
	X(STALE_WC_ERR, stale_wc_err, RARE, CID) \
	X(STALL_ERR, stall_err, RARE, CID) \
	X(DMA_MAP_RW_ERR, dma_map_rw_err, RARE, XID, TRACE_STATUS, F(nents, B, DECIMAL)) \
	X(EXPOSE_ERR, expose_err, RARE, XID, TRACE_STATUS) \
	X(INVALIDATE_ERR, invalidate_err, RARE, XID, F(handle, B, HEX)) \
	/* A message that is dropped unanswered. */ \
	X(HEADER_ERR, header_err, RARE, CID, F(received, B, DECIMAL)) \
	/* A call that we answer with ERR_VERS, or with ERR_CHUNK. */ \
	X(VERSION_ERR, version_err, RARE, XID) \
	X(CHUNK_ERR, chunk_err, RARE, XID) \
	X(CREDIT_ERR, credit_err, RARE, XID, F(credits, A, DECIMAL)) \
	/* A handler gave a malformed list, or its results could not be kept. */ \
	X(RESULTS_ERR, results_err, RARE, XID, TRACE_STATUS) \
	X(XID_ERR, xid_err, RARE, CID, XID) \
	/* A reply that is malformed, or is ERR_VERS or ERR_CHUNK. */ \
	X(REPLY_ERR, reply_err, RARE, XID, TRACE_STATUS) \
	X(DEADLINE_ERR, deadline_err, RARE, XID) \
	X(CALL_LOST_ERR, call_lost_err, RARE, XID, F(sends, A, DECIMAL))
/* clang-format on */

enum trace_event {
#define TRACE_EVENT_ID(NAME, ...) TRACE_##NAME,
	TRACE_EVENTS(TRACE_EVENT_ID)
#undef TRACE_EVENT_ID
	TRACE_EVENT_COUNT
};

/* What a call or request waits for: the STALL format. */
enum stall_cause {
	STALL_NONE,
	STALL_CONNECTION,
	STALL_CREDIT,
	STALL_SEND_QUEUE,
	STALL_BUFFER,
};
