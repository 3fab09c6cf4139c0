/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * A CLIENT. The caller's thread polls the queue for as long as it waits.
 *
 * One call is in flight at a time, which keeps calls in order as a stream does. A one-way call, one
 * with a zero timeout, returns once it is posted, and the next call waits for it to finish.
 */
#include <errno.h>
#include <limits.h>
#include <poll.h>
#include <pthread.h>
#include <stdlib.h>
#include <sys/param.h>

#include <rpcrdma/client.h>
#include <rpcrdma/stats.h>

#include "mem/copy.h"
#include "session.h"

enum {
	CONNECT_TIMEOUT_MS = 25000, /* what rpcgen's stubs allow a call */
};

struct handle {
	CLIENT tirpc;
	pthread_mutex_t lock;
	struct session session;
	struct rpcrdma_client *client;
	uint32_t program;
	uint32_t version;
	uint32_t results_max;
	struct timeval timeout;
	bool timeout_fixed; /* by CLSET_TIMEOUT, which overrides each call's own */
	struct rpc_err error;

	/* The latest call. */
	bool in_flight;
	bool unanswered;
	int status;
	xdrproc_t decode; /* NULL once nobody waits for the results */
	void *results;
	struct rpcrdma_buf args;
	struct rpcrdma_auth auth;
	struct rpcrdma_call call;
	uint8_t credential[RPCRDMA_MAX_AUTH];
};

static bool timeout_valid(const struct timeval *timeout)
{
	return timeout->tv_sec >= 0 && timeout->tv_usec >= 0 && timeout->tv_usec <= 1000000;
}

static uint32_t timeout_ms(const struct timeval *timeout)
{
	if (timeout->tv_sec >= INT_MAX / 1000)
		return INT_MAX;
	return (uint32_t)(timeout->tv_sec * 1000 + (timeout->tv_usec + 999) / 1000);
}

static uint32_t ms_left(uint64_t start_ticks, uint32_t allowed_ms)
{
	const uint64_t spent =
		(rpcrdma_ticks() - start_ticks) / (rpcrdma_ticks_per_second() / 1000);

	return spent < allowed_ms ? allowed_ms - (uint32_t)spent : 0;
}

static struct rpc_err call_error(const struct rpcrdma_call *call, int status)
{
	const struct rpc_err versions = {.re_status = status == -EPROTO ? RPC_VERSMISMATCH
									: RPC_PROGVERSMISMATCH,
					 .re_vers = {call->low, call->high}};

	switch (status) {
	case -EPROTO:
	case -EPROTONOSUPPORT:
		return versions;
	case -EACCES:
		return (struct rpc_err){RPC_AUTHERROR, .re_why = (enum auth_stat)call->low};
	case -ETIMEDOUT:
		return (struct rpc_err){.re_status = RPC_TIMEDOUT};
	case -ENOPROTOOPT:
		return (struct rpc_err){.re_status = RPC_PROGUNAVAIL};
	case -EOPNOTSUPP:
		return (struct rpc_err){.re_status = RPC_PROCUNAVAIL};
	case -EINVAL:
		return (struct rpc_err){.re_status = RPC_CANTDECODEARGS};
	case -EBADMSG:
		return (struct rpc_err){.re_status = RPC_CANTDECODERES};
	case -EREMOTEIO:
		return (struct rpc_err){RPC_SYSTEMERROR, .re_errno = EREMOTEIO};
	case -ENOTCONN:
		return (struct rpc_err){RPC_CANTSEND, .re_errno = ENOTCONN};
	default:
		return (struct rpc_err){RPC_CANTRECV, .re_errno = -status};
	}
}

static bool is_unanswered(const struct rpcrdma_opaque_auth *verifier)
{
	return verifier->len == unanswered_verifier.len &&
	       memcmp(verifier->body, unanswered_verifier.body, verifier->len) == 0;
}

/* The results are decoded here, where they can be read in place. */
static void call_done(struct rpcrdma_call *call, int status)
{
	struct handle *handle = call->context;
	XDR xdr;

	if (status == 0 && handle->decode) {
		decoder_create(&xdr, &call->results);
		if (!handle->decode(&xdr, handle->results))
			status = -EBADMSG;
	}
	handle->unanswered = status == -EREMOTEIO && is_unanswered(&call->verifier);
	handle->status = status;
	handle->in_flight = false;
}

static void poll_once(struct handle *handle, int sleep_ms)
{
	if (rpcrdma_queue_poll(handle->session.queue) == 0 && handle->in_flight)
		rpcrdma_queue_idle(handle->session.queue, sleep_ms);
}

/* Every call has a deadline in the engine, so this ends. */
static void await_call(struct handle *handle)
{
	while (handle->in_flight)
		poll_once(handle, -1);
}

/* Returns what is left of @allowed_ms, which is 0 if the earlier call is still in flight. */
static uint32_t await_earlier_call(struct handle *handle, uint32_t allowed_ms)
{
	const uint64_t start = rpcrdma_ticks();
	uint32_t left;

	while ((left = ms_left(start, allowed_ms)) && handle->in_flight)
		poll_once(handle, (int)left);
	return left;
}

/* Copies the credential, since a one-way call may outlive its AUTH. */
static bool take_credential(struct handle *handle)
{
	const struct opaque_auth *credential = &handle->tirpc.cl_auth->ah_cred;

	if (credential->oa_flavor == AUTH_NONE) {
		handle->call.auth = NULL;
		return true;
	}
	if (credential->oa_flavor != AUTH_SYS || credential->oa_length > RPCRDMA_MAX_AUTH)
		return false;
	handle->auth.credential = auth_from_tirpc(credential);
	handle->auth.credential.body =
		memcpy(handle->credential, credential->oa_base, credential->oa_length);
	handle->call.auth = &handle->auth;
	return true;
}

/* As xdrmem's own, but for a buffer that the server's core has been reading. */
static bool_t put_bytes(XDR *xdr, const char *bytes, u_int len)
{
	uint8_t *room = (uint8_t *)XDR_INLINE(xdr, len);

	if (room)
		copy_bytes(room, (const uint8_t *)bytes, len);
	return room != NULL;
}

static struct rpc_err submit(struct handle *handle, rpcproc_t procedure, xdrproc_t encode,
			     void *args, uint32_t allowed_ms)
{
	struct rpcrdma_call *call = &handle->call;
	struct xdr_ops ops;
	XDR xdr;
	int status;

	if (!take_credential(handle))
		return (struct rpc_err){RPC_AUTHERROR, .re_why = AUTH_FAILED};
	xdrmem_create(&xdr, handle->session.buffer, handle->session.capacity, XDR_ENCODE);
	ops = *xdr.x_ops;
	ops.x_putbytes = put_bytes;
	xdr.x_ops = &ops;
	if (encode && !encode(&xdr, args))
		return (struct rpc_err){.re_status = RPC_CANTENCODEARGS};

	handle->args.len = XDR_GETPOS(&xdr);
	call->program = handle->program;
	call->version = handle->version;
	call->procedure = procedure;
	call->results_max = handle->results_max;
	call->timeout_ms = allowed_ms;
	status = rpcrdma_call_submit(handle->client, call);
	if (status)
		return (struct rpc_err){RPC_CANTSEND, .re_errno = -status};
	handle->in_flight = true;
	return (struct rpc_err){.re_status = RPC_SUCCESS};
}

static uint64_t calls_posted(const struct handle *handle)
{
	struct rpcrdma_queue_stats stats = {.size = sizeof(stats)};

	rpcrdma_queue_stats(handle->session.queue, &stats);
	return stats.counters.calls;
}

static struct rpc_err call_one_way(struct handle *handle, rpcproc_t procedure, xdrproc_t encode,
				   void *args, bool wants_results)
{
	struct rpc_err error;
	uint64_t earlier;

	await_call(handle);
	earlier = calls_posted(handle);
	handle->decode = NULL;
	error = submit(handle, procedure, encode, args, 0);
	if (error.re_status != RPC_SUCCESS)
		return error;
	/* It may wait for a connection, a credit or a window, and nobody polls after we return. */
	while (handle->in_flight && calls_posted(handle) == earlier)
		poll_once(handle, 1);
	if (calls_posted(handle) == earlier)
		return call_error(&handle->call, handle->status);
	rpcrdma_queue_poll(handle->session.queue); /* rings the doorbell */
	return (struct rpc_err){.re_status = wants_results ? RPC_TIMEDOUT : RPC_SUCCESS};
}

static struct rpc_err call_and_wait(struct handle *handle, rpcproc_t procedure, xdrproc_t encode,
				    void *args, xdrproc_t decode, void *results)
{
	const uint32_t allowed_ms = timeout_ms(&handle->timeout);
	const uint32_t left =
		handle->in_flight ? await_earlier_call(handle, allowed_ms) : allowed_ms;
	struct rpc_err error;
	uint64_t sent;

	if (left == 0)
		return call_error(&handle->call, -ETIMEDOUT);

	handle->decode = decode;
	handle->results = results;
	error = submit(handle, procedure, encode, args, left);
	if (error.re_status != RPC_SUCCESS)
		return error;
	/* The poll that sends the call reads the clock anyway. */
	rpcrdma_queue_poll(handle->session.queue);
	sent = rpcrdma_queue_ticks(handle->session.queue);
	await_call(handle);
	if (handle->unanswered) {
		for (uint32_t wait; (wait = ms_left(sent, left));)
			poll(NULL, 0, (int)wait);
		handle->status = -ETIMEDOUT;
	}
	return handle->status ? call_error(&handle->call, handle->status) : error;
}

static enum clnt_stat handle_call(CLIENT *tirpc, rpcproc_t procedure, xdrproc_t encode, void *args,
				  xdrproc_t decode, void *results, struct timeval timeout)
{
	struct handle *handle = tirpc->cl_private;
	enum clnt_stat status;

	pthread_mutex_lock(&handle->lock);
	if (!handle->timeout_fixed && timeout_valid(&timeout))
		handle->timeout = timeout;
	if (!timerisset(&handle->timeout) || (!decode && !timerisset(&timeout)))
		handle->error = call_one_way(handle, procedure, encode, args, decode != NULL);
	else
		handle->error = call_and_wait(handle, procedure, encode, args, decode, results);
	status = handle->error.re_status;
	pthread_mutex_unlock(&handle->lock);
	return status;
}

static bool control(struct handle *handle, u_int request, void *value)
{
	switch (request) {
	case CLSET_TIMEOUT:
		if (!timeout_valid(value))
			return false;
		handle->timeout = *(struct timeval *)value;
		handle->timeout_fixed = true;
		return true;
	case CLGET_TIMEOUT:
		*(struct timeval *)value = handle->timeout;
		return true;
	case CLSET_PROG:
		handle->program = *(uint32_t *)value;
		return true;
	case CLGET_PROG:
		*(uint32_t *)value = handle->program;
		return true;
	case CLSET_VERS:
		handle->version = *(uint32_t *)value;
		return true;
	case CLGET_VERS:
		*(uint32_t *)value = handle->version;
		return true;
	case CLGET_XID:
		*(uint32_t *)value = handle->call.xid;
		return true;
	case RPCRDMA_CLSET_RESULTS_MAX:
		if (*(uint32_t *)value > handle->session.capacity)
			return false;
		handle->results_max = *(uint32_t *)value;
		return true;
	case RPCRDMA_CLGET_RESULTS_MAX:
		*(uint32_t *)value = handle->results_max;
		return true;
	default:
		return false;
	}
}

static bool_t handle_control(CLIENT *tirpc, u_int request, void *value)
{
	struct handle *handle = tirpc->cl_private;
	bool done;

	pthread_mutex_lock(&handle->lock);
	done = value && control(handle, request, value);
	pthread_mutex_unlock(&handle->lock);
	return done;
}

static void handle_geterr(CLIENT *tirpc, struct rpc_err *error)
{
	struct handle *handle = tirpc->cl_private;

	pthread_mutex_lock(&handle->lock);
	*error = handle->error;
	pthread_mutex_unlock(&handle->lock);
}

static bool_t handle_freeres(CLIENT *tirpc, xdrproc_t decode, void *results)
{
	(void)tirpc;
	return free_decoded(decode, results);
}

/* clnt_abort() does nothing on libtirpc's own transports either. */
static void handle_abort(CLIENT *tirpc)
{
	(void)tirpc;
}

static void handle_destroy(CLIENT *tirpc)
{
	struct handle *handle = tirpc->cl_private;

	await_call(handle);
	session_close(&handle->session);
	pthread_mutex_destroy(&handle->lock);
	free(handle);
}

static struct clnt_ops handle_ops = {
	.cl_call = handle_call,
	.cl_abort = handle_abort,
	.cl_geterr = handle_geterr,
	.cl_freeres = handle_freeres,
	.cl_destroy = handle_destroy,
	.cl_control = handle_control,
};

static int handle_connect(struct handle *handle, const char *url,
			  const struct rpcrdma_engine_options *options)
{
	/* One call at a time needs the fewest Receives that there can be. */
	static const struct rpcrdma_engine_options modest = {sizeof(modest),
							     .receive_buffers = 256};
	struct session *session = &handle->session;
	int status = session_open(session, options ? options : &modest);

	if (!status)
		status = rpcrdma_client_open(session->queue, url, NULL, &handle->client);
	if (status)
		return status;
	handle->results_max = session->capacity;
	handle->args = (struct rpcrdma_buf){.addr = session->buffer, .region = session->region};
	return rpcrdma_client_wait(handle->client, CONNECT_TIMEOUT_MS);
}

static CLIENT *creation_failed(int status)
{
	rpc_createerr.cf_stat = RPC_SYSTEMERROR;
	rpc_createerr.cf_error = (struct rpc_err){RPC_SYSTEMERROR, .re_errno = -status};
	return NULL;
}

CLIENT *rpcrdma_clnt_create(const char *url, rpcprog_t program, rpcvers_t version,
			    const struct rpcrdma_engine_options *options)
{
	struct handle *handle = malloc(sizeof(*handle));
	int status;

	if (!handle)
		return creation_failed(-ENOMEM);
	*handle = (struct handle){
		.tirpc = {.cl_auth = authnone_create(),
			  .cl_ops = &handle_ops,
			  .cl_private = handle},
		.lock = PTHREAD_MUTEX_INITIALIZER,
		.program = program,
		.version = version,
		.call = {.args = &handle->args,
			 .arg_count = 1,
			 .done = call_done,
			 .context = handle},
	};
	status = handle->tirpc.cl_auth ? handle_connect(handle, url, options) : -ENOMEM;
	if (status) {
		handle_destroy(&handle->tirpc);
		return creation_failed(status);
	}
	return &handle->tirpc;
}
