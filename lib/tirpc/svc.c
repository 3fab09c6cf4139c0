/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * An SVCXPRT. One transport stands for a listener and all its connections.
 *
 * svc_run() sleeps in poll(2), calls xp_recv when xp_fd is readable, and calls it again for as long
 * as xp_stat says XPRT_MOREREQS. So a busy transport stays in that inner loop, polling its queue
 * with no system call, and leaves it after each turn to let the TCP transports have theirs.
 *
 * xp_fd is an epoll set of the queue's fd and a timer. An expired timer keeps it readable between
 * turns; once the queue has been quiet for idle_us, the timer takes the queue's next deadline.
 */
#include <errno.h>
#include <stdlib.h>
#include <sys/epoll.h>
#include <sys/timerfd.h>
#include <unistd.h>

#include <rpcrdma/server.h>

#include "session.h"

#include <rpc/svc_mt.h> /* needs <rpc/rpc.h> first */

enum {
	TURN_US = 50,
	/* Shorter replies are cheaper to copy than to lend. */
	LEND_MIN = 8192,
};

struct transport {
	SVCXPRT tirpc;
	SVCXPRT_EXT extension; /* libtirpc expects it behind xp_p3 */
	struct session session;
	struct rpcrdma_listener *listener;

	/* Waiting requests, linked through their contexts, and the one being dispatched. */
	struct rpcrdma_request *first;
	struct rpcrdma_request *last;
	struct rpcrdma_request *current;

	char *spare_buffer; /* for replies while the session's is lent */
	bool buffer_lent;

	int timer_fd;
	bool awake;
	uint64_t turn_end; /* in ticks, like the next three; 0 between turns */
	uint64_t last_work;
	uint64_t turn_length;
	uint64_t idle_length;
};

static void request_arrived(struct rpcrdma_request *request, void *context)
{
	struct transport *transport = context;

	if (transport->first)
		transport->last->context = request;
	else
		transport->first = request;
	transport->last = request;
}

static bool poll_queue(struct transport *transport)
{
	const bool worked = rpcrdma_queue_poll(transport->session.queue) != 0;

	if (worked)
		transport->last_work = rpcrdma_queue_ticks(transport->session.queue);
	return worked;
}

/* @ms is a timeout as poll(2) takes it. Setting a timer also clears its expiry. */
static void set_timer(struct transport *transport, int ms)
{
	struct itimerspec timer = {0};

	if (ms >= 0)
		timer.it_value = (struct timespec){ms / 1000, ms % 1000 * 1000000L + 1};
	timerfd_settime(transport->timer_fd, 0, &timer, NULL);
	transport->awake = ms == 0;
}

static void end_turn(struct transport *transport, uint64_t now)
{
	transport->turn_end = 0;
	if (!transport->first && now - transport->last_work >= transport->idle_length)
		set_timer(transport, rpcrdma_queue_arm(transport->session.queue));
	else if (!transport->awake)
		set_timer(transport, 0);
}

/* Polls until there is a request or the turn is over. */
static struct rpcrdma_request *next_request(struct transport *transport)
{
	struct rpcrdma_queue *queue = transport->session.queue;
	struct rpcrdma_request *request;

	if (!transport->turn_end) {
		poll_queue(transport);
		transport->turn_end = rpcrdma_queue_ticks(queue) + transport->turn_length;
	}
	while (!transport->first && rpcrdma_queue_ticks(queue) < transport->turn_end)
		if (!poll_queue(transport))
			rpcrdma_queue_idle(queue, 0);

	request = transport->first;
	if (request)
		transport->first = request->context;
	return request;
}

static void auth_to_tirpc(struct opaque_auth *to, const struct rpcrdma_opaque_auth *from)
{
	to->oa_flavor = (enum_t)from->flavor;
	to->oa_length = from->len;
	if (from->len)
		memcpy(to->oa_base, from->body, from->len);
}

/* For svc_getcaller() and svc_getrpccaller(), which share the one copy. */
static void note_caller(SVCXPRT *tirpc, const struct sockaddr *peer)
{
	size_t len = sizeof(sa_family_t);

	if (peer->sa_family == AF_INET)
		len = sizeof(struct sockaddr_in);
	else if (peer->sa_family == AF_INET6)
		len = sizeof(struct sockaddr_in6);
	memcpy(&tirpc->xp_raddr, peer, len);
	tirpc->xp_addrlen = (int)len;
	tirpc->xp_rtaddr.len = (u_int)len;
}

static bool_t transport_recv(SVCXPRT *tirpc, struct rpc_msg *message)
{
	struct transport *transport = tirpc->xp_p1;
	struct rpcrdma_request *request = next_request(transport);

	if (!request)
		return FALSE;
	transport->current = request;
	message->rm_xid = request->xid;
	message->rm_direction = CALL;
	message->rm_call.cb_rpcvers = RPC_MSG_VERSION;
	message->rm_call.cb_prog = request->program;
	message->rm_call.cb_vers = request->version;
	message->rm_call.cb_proc = request->procedure;
	auth_to_tirpc(&message->rm_call.cb_cred, &request->auth.credential);
	auth_to_tirpc(&message->rm_call.cb_verf, &request->auth.verifier);
	note_caller(tirpc, rpcrdma_request_peer(request));
	return TRUE;
}

/* libtirpc asks after each dispatch. */
static enum xprt_stat transport_stat(SVCXPRT *tirpc)
{
	struct transport *transport = tirpc->xp_p1;
	uint64_t now;

	if (transport->current) {
		transport->current->reply_verifier = &unanswered_verifier;
		rpcrdma_refuse(transport->current, RPCRDMA_SYSTEM_ERR);
		transport->current = NULL;
		poll_queue(transport);
	}
	now = rpcrdma_queue_ticks(transport->session.queue);
	if (now < transport->turn_end)
		return XPRT_MOREREQS;
	end_turn(transport, now);
	return XPRT_IDLE;
}

static bool_t transport_getargs(SVCXPRT *tirpc, xdrproc_t decode, void *args)
{
	const struct transport *transport = tirpc->xp_p1;
	XDR xdr;

	if (!transport->current)
		return FALSE;
	decoder_create(&xdr, &transport->current->args);
	return SVCAUTH_UNWRAP(&SVC_XP_AUTH(tirpc), &xdr, decode, args);
}

static bool_t transport_freeargs(SVCXPRT *tirpc, xdrproc_t decode, void *args)
{
	(void)tirpc;
	return free_decoded(decode, args);
}

static void buffer_returned(void *context)
{
	struct transport *transport = context;

	transport->buffer_lent = false;
}

static bool send_results(struct transport *transport, struct rpcrdma_request *request,
			 const struct accepted_reply *reply)
{
	const struct session *session = &transport->session;
	struct rpcrdma_buf results = {.addr = transport->buffer_lent ? transport->spare_buffer
								     : session->buffer};
	XDR xdr;

	xdrmem_create(&xdr, results.addr, session->capacity, XDR_ENCODE);
	if (!SVCAUTH_WRAP(&SVC_XP_AUTH(&transport->tirpc), &xdr, reply->ar_results.proc,
			  reply->ar_results.where)) {
		rpcrdma_refuse(request, RPCRDMA_SYSTEM_ERR);
		return false;
	}
	results.len = XDR_GETPOS(&xdr);
	if (results.len >= LEND_MIN && !transport->buffer_lent) {
		results.region = session->region;
		request->release = buffer_returned;
		request->context = transport;
		transport->buffer_lent = true;
	}
	return rpcrdma_reply(request, &results, 1) == 0;
}

static bool_t transport_reply(SVCXPRT *tirpc, struct rpc_msg *message)
{
	struct transport *transport = tirpc->xp_p1;
	struct rpcrdma_request *request = transport->current;
	const struct accepted_reply *accepted = &message->acpted_rply;
	struct rpcrdma_opaque_auth verifier;
	bool sent = true;

	if (!request)
		return FALSE;
	transport->current = NULL;
	if (message->rm_reply.rp_stat == MSG_DENIED) {
		rpcrdma_refuse(request, RPCRDMA_AUTH_ERROR + message->rjcted_rply.rj_why);
	} else {
		verifier = auth_from_tirpc(&accepted->ar_verf);
		request->reply_verifier = verifier.len ? &verifier : NULL;
		if (accepted->ar_stat == SUCCESS)
			sent = send_results(transport, request, accepted);
		else if (accepted->ar_stat == PROG_MISMATCH)
			rpcrdma_refuse_version(request, accepted->ar_vers.low,
					       accepted->ar_vers.high);
		else
			rpcrdma_refuse(request, (enum rpcrdma_refusal)accepted->ar_stat);
	}
	/* The dispatcher may go on to do slow work. */
	poll_queue(transport);
	return sent;
}

static void transport_destroy(SVCXPRT *tirpc)
{
	struct transport *transport = tirpc->xp_p1;

	/* xprt_unregister() crashes in a process that has never registered a transport. */
	if (transport->listener)
		xprt_unregister(tirpc);
	session_close(&transport->session);
	if (tirpc->xp_fd >= 0)
		close(tirpc->xp_fd);
	if (transport->timer_fd >= 0)
		close(transport->timer_fd);
	free(transport->spare_buffer);
	free(transport);
}

static bool_t transport_control(SVCXPRT *tirpc, const u_int request, void *value)
{
	(void)tirpc;
	(void)request;
	(void)value;
	return FALSE;
}

static const struct xp_ops transport_ops = {
	.xp_recv = transport_recv,
	.xp_stat = transport_stat,
	.xp_getargs = transport_getargs,
	.xp_reply = transport_reply,
	.xp_freeargs = transport_freeargs,
	.xp_destroy = transport_destroy,
};

static const struct xp_ops2 transport_ops2 = {.xp_control = transport_control};

static int create_fd(struct transport *transport)
{
	struct epoll_event readable = {.events = EPOLLIN};
	const int fd = epoll_create1(EPOLL_CLOEXEC);

	transport->tirpc.xp_fd = fd;
	transport->timer_fd = timerfd_create(CLOCK_MONOTONIC, TFD_CLOEXEC);
	if (fd < 0 || transport->timer_fd < 0 ||
	    epoll_ctl(fd, EPOLL_CTL_ADD, transport->timer_fd, &readable) ||
	    epoll_ctl(fd, EPOLL_CTL_ADD, rpcrdma_queue_fd(transport->session.queue), &readable))
		return -errno;
	set_timer(transport, 0);
	return 0;
}

static int transport_listen(struct transport *transport, const char *url,
			    const struct rpcrdma_engine_options *options)
{
	const uint64_t ticks_per_ms = rpcrdma_ticks_per_second() / 1000;
	/* libtirpc knows which programs there are, and refuses the others itself. */
	const struct rpcrdma_program any = {
		.program = RPCRDMA_ANY_PROGRAM, .handler = request_arrived, .context = transport};
	const struct rpcrdma_listen_options listen = {
		.size = sizeof(listen), .programs = &any, .program_count = 1};
	int status = session_open(&transport->session, options);

	if (!status)
		status = create_fd(transport);
	if (status)
		return status;
	transport->turn_length = ticks_per_ms * TURN_US / 1000;
	transport->idle_length = ticks_per_ms * transport->session.idle_us / 1000;
	transport->spare_buffer = malloc(transport->session.capacity);
	if (!transport->spare_buffer)
		return -ENOMEM;
	status = rpcrdma_listen(transport->session.engine, url, &listen, &transport->listener);
	if (!status)
		xprt_register(&transport->tirpc);
	return status;
}

SVCXPRT *rpcrdma_svc_create(void (*dispatch)(struct svc_req *, SVCXPRT *), rpcprog_t program,
			    rpcvers_t version, const char *url,
			    const struct rpcrdma_engine_options *options)
{
	static char netid[] = "rdma"; /* RFC 5665 */
	struct transport *transport = calloc(1, sizeof(*transport));
	SVCXPRT *tirpc;
	int status;

	if (!transport)
		return NULL;
	tirpc = &transport->tirpc;
	*tirpc = (SVCXPRT){
		.xp_fd = -1,
		.xp_ops = &transport_ops,
		.xp_ops2 = &transport_ops2,
		.xp_netid = netid,
		.xp_rtaddr = {.maxlen = sizeof(tirpc->xp_raddr), .buf = &tirpc->xp_raddr},
		.xp_p1 = transport,
		.xp_p3 = &transport->extension,
	};
	transport->timer_fd = -1;
	status = transport_listen(transport, url, options);
	if (!status && !svc_register(tirpc, program, version, dispatch, 0))
		status = -EEXIST;
	if (status) {
		transport_destroy(tirpc);
		errno = -status;
		return NULL;
	}
	return tirpc;
}

const char *rpcrdma_svc_url(const SVCXPRT *tirpc)
{
	const struct transport *transport = tirpc->xp_p1;

	return rpcrdma_listener_url(transport->listener);
}
