/* SPDX-License-Identifier: BSD-3-Clause */
/* Programs, versions, credentials, and each way in which a call is turned down. */
#include "exchange.h"

Test(refusals, each_reaches_the_caller_as_its_status)
{
	const struct {
		enum rpcrdma_refusal refusal;
		int status;
		uint32_t auth_stat;
	} cases[] = {
		{RPCRDMA_PROG_UNAVAIL, -ENOPROTOOPT, 0}, {RPCRDMA_PROC_UNAVAIL, -EOPNOTSUPP, 0},
		{RPCRDMA_GARBAGE_ARGS, -EINVAL, 0},	 {RPCRDMA_SYSTEM_ERR, -EREMOTEIO, 0},
		{RPCRDMA_AUTH_BADCRED, -EACCES, 1},	 {RPCRDMA_AUTH_TOOWEAK, -EACCES, 5},
		{RPCRDMA_AUTH_ERROR + 13, -EACCES, 13},
	};
	struct rpcrdma_client *from = start_session(NULL, NULL);
	struct probe probe;

	for (uint32_t len = 0; len <= 20000; len += 20000) {
		probe_init(&probe, PROC_HOLD);
		probe_send_data(&probe, caller.memory, len, caller.region);
		probe_expect_data(&probe, caller.memory, len, caller.region);
		probe.call.results_max = len;
		for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
			rpcrdma_refuse(probe_hold(from, &probe), cases[i].refusal);
			probe_await(&probe, cases[i].status);
			cr_assert(probe.call.low == cases[i].auth_stat && probe.results_len == 0);
		}
		rpcrdma_refuse_version(probe_hold(from, &probe), 5, 9);
		probe_await(&probe, -EPROTONOSUPPORT);
		cr_assert(probe.call.low == 5 && probe.call.high == 9);
	}
	finish();
}

static void reply_with_context(struct rpcrdma_request *request, void *context)
{
	rpcrdma_reply(request, &(struct rpcrdma_buf){context, 4, RPCRDMA_XDR, NULL}, 1);
}

static const char *answerer(struct rpcrdma_client *from, uint32_t program, uint32_t version,
			    int status)
{
	static struct probe probe;

	probe_init(&probe, PROC_NULL);
	probe.call.program = program;
	probe.call.version = version;
	probe.call.results_max = 4;
	probe_run(from, &probe, status);
	if (status == -EPROTONOSUPPORT)
		cr_assert(probe.call.low == 2 && probe.call.high == 7);
	return (const char *)probe.results;
}

Test(refusals, a_call_finds_its_program_and_version_or_learns_what_there_is)
{
	for (uint32_t with_any = 0; with_any < 2; with_any++) {
		struct rpcrdma_program programs[] = {
			{RPCRDMA_ANY_PROGRAM, 0, reply_with_context, NULL, "any"},
			{10, 7, reply_with_context, NULL, "v7 "},
			{11, 1, reply_with_context, NULL, "p11"},
			{10, 2, reply_with_context, NULL, "v2 "},
		};
		struct rpcrdma_client *from;

		node_start(&callee, NULL);
		node_listen(&callee, programs + !with_any, 3 + with_any);
		memset(programs, 0, sizeof(programs));
		from = node_connect(&callee, callee.url, NULL);
		cr_assert_str_eq(answerer(from, 10, 7, 0), "v7 ");
		cr_assert_str_eq(answerer(from, 10, 2, 0), "v2 ");
		cr_assert_str_eq(answerer(from, 11, 1, 0), "p11");
		cr_assert_str_eq(answerer(from, 10, 3, with_any ? 0 : -EPROTONOSUPPORT),
				 with_any ? "any" : "");
		cr_assert_str_eq(answerer(from, 12, 1, with_any ? 0 : -ENOPROTOOPT),
				 with_any ? "any" : "");
		finish();
	}
}

static void assert_same_auth(const struct rpcrdma_opaque_auth *actual,
			     const struct rpcrdma_opaque_auth *expected)
{
	cr_assert(actual->flavor == expected->flavor && actual->len == expected->len);
	cr_assert(actual->len == 0 || memcmp(actual->body, expected->body, actual->len) == 0);
}

static void check_verifier(struct rpcrdma_call *call, int status)
{
	cr_assert_eq(status, 0, "%s", rpcrdma_call_strerror(status));
	assert_same_auth(&call->verifier, call->context);
	call->context = NULL;
}

static void try_auth(struct rpcrdma_client *from, const struct rpcrdma_auth *auth,
		     struct rpcrdma_opaque_auth verifier, uint32_t len)
{
	const struct rpcrdma_buf xdr = {caller.memory, len, RPCRDMA_XDR, NULL};
	struct rpcrdma_request *request;
	struct probe probe;

	probe_init(&probe, PROC_HOLD);
	probe.call.auth = auth;
	probe.call.args = &xdr;
	probe.call.arg_count = 1;
	probe.call.results_max = len;
	probe.call.done = check_verifier;
	probe.call.context = &verifier;
	request = probe_hold(from, &probe);
	cr_assert(request->xid == probe.call.xid && request->program == PROGRAM &&
		  request->version == VERSION && !request->context);
	cr_assert_eq(rpcrdma_remaining(&request->args), len);
	assert_same_auth(&request->auth.credential, &auth->credential);
	assert_same_auth(&request->auth.verifier, &auth->verifier);
	request->reply_verifier = verifier.flavor ? &verifier : NULL;
	assert_ok(rpcrdma_reply(request, &xdr, 1));
	wait_until(!probe.call.context);
}

Test(auth, every_flavour_and_verifier_is_carried_as_it_is)
{
	struct rpcrdma_client *from = start_session(ENGINE_OPTIONS(.inline_size = 1024), NULL);
	uint8_t bytes[RPCRDMA_MAX_AUTH + 1];
	uint8_t body[RPCRDMA_MAX_AUTH];
	struct rpcrdma_auth sys;

	fill(bytes, sizeof(bytes), 1);
	assert_ok(rpcrdma_auth_sys_encode(&(struct rpcrdma_auth_sys){.uid = 7, .machine = "m"},
					  body, &sys));
	for (uint32_t len = 0; len <= 1600; len += scaled(4, 200)) {
		const struct rpcrdma_opaque_auth gss = {6, RPCRDMA_MAX_AUTH - len % 7, bytes + 1};

		try_auth(from, &(struct rpcrdma_auth){0}, (struct rpcrdma_opaque_auth){0}, len);
		try_auth(from, &sys, (struct rpcrdma_opaque_auth){0}, len);
		try_auth(from, &(struct rpcrdma_auth){{6, 400, bytes}, gss}, gss, len);
	}
	finish();
}

Test(limits, a_call_of_max_message_passes_and_a_longer_one_is_refused_at_once)
{
	struct rpcrdma_client *from = start_session(NULL, NULL);
	struct probe probe;

	exchange(from, (struct exchange){.args = {ITEM(NODE_MAX_MESSAGE - 44)}});
	exchange(from, (struct exchange){.results = {ITEM(NODE_MAX_MESSAGE - 28)}});
	exchange(from, (struct exchange){{.head = NODE_MAX_MESSAGE - 40},
					 {.head = NODE_MAX_MESSAGE - 24},
					 UNREGISTERED(caller),
					 UNREGISTERED(callee),
					 NULL});
	probe_init(&probe, PROC_NULL);
	probe_send_data(&probe, caller.memory, NODE_MAX_MESSAGE - 43, caller.region);
	assert_fails(rpcrdma_call_submit(from, &probe.call), -EMSGSIZE, "max_message");
	probe_init(&probe, PROC_NULL);
	probe_expect_data(&probe, caller.memory, NODE_MAX_MESSAGE + 1, caller.region);
	assert_fails(rpcrdma_call_submit(from, &probe.call), -EMSGSIZE, "max_message");
	probe_init(&probe, PROC_NULL);
	probe.call.results_max = UINT32_MAX;
	probe_run(from, &probe, 0);
	finish();
}

Test(limits, past_the_servers_max_message_the_answer_is_err_chunk)
{
	struct rpcrdma_client *from = start_session(NULL, ENGINE_OPTIONS(.max_message = 64 * KIB));
	struct probe probe;

	probe_init(&probe, PROC_HOLD);
	probe_send_data(&probe, caller.memory, 64 * KIB - 43, caller.region);
	probe_run(from, &probe, -EMSGSIZE);
	cr_assert(requests_served == 0 && node_connection(&callee).counters->bytes_read == 0);

	probe_init(&probe, PROC_HOLD);
	probe_expect_data(&probe, caller.memory, 128 * KIB, caller.region);
	assert_fails(rpcrdma_reply(
			     probe_hold(from, &probe),
			     &(struct rpcrdma_buf){callee.memory, 64 * KIB, RPCRDMA_DATA, NULL}, 1),
		     -EMSGSIZE, "max_message");
	probe_await(&probe, -EMSGSIZE);
	ping(from);
	expect_errors(&callee, "chunk_err", 2);
	expect_errors(&caller, "reply_err", 2);
	finish();
}

Test(limits, results_that_the_caller_left_no_room_for_give_err_chunk)
{
	struct rpcrdma_client *from = start_session(NULL, NULL);
	const struct rpcrdma_buf data = {callee.memory, 8001, RPCRDMA_DATA, callee.region};
	struct probe probes[3];

	for (size_t i = 0; i < ARRAY_SIZE(probes); i++)
		probe_init(&probes[i], PROC_HOLD);
	probes[1].call.results_max = 8000;
	probe_expect_data(&probes[2], caller.memory, 8000, caller.region);
	for (size_t i = 0; i < ARRAY_SIZE(probes); i++) {
		assert_fails(rpcrdma_reply(probe_hold(from, &probes[i]), &data, 1), -EMSGSIZE,
			     "fit");
		probe_await(&probes[i], -EMSGSIZE);
	}
	cr_assert(is_all(caller.memory, NODE_MEMORY, 0));
	expect_errors(&callee, "chunk_err", 3);
	expect_errors(&caller, "reply_err", 3);
	finish();
}

Test(refusals, a_malformed_list_is_refused_alike_in_a_call_and_in_a_reply)
{
	struct rpcrdma_client *from = start_session(NULL, NULL);
	static struct rpcrdma_buf too_many[RPCRDMA_MAX_BUFS + 1];
	uint8_t *const at = caller.memory;
	const struct {
		const struct rpcrdma_buf *bufs;
		uint16_t count;
		int status;
	} cases[] = {
		{(struct rpcrdma_buf[]){{at, 3, RPCRDMA_XDR, NULL}}, 1, -EINVAL},
		{(struct rpcrdma_buf[]){{at, 4, RPCRDMA_MORE, NULL}}, 1, -EINVAL},
		{(struct rpcrdma_buf[]){{at, 4, 7, NULL}}, 1, -EINVAL},
		{(struct rpcrdma_buf[]){{at, 2, RPCRDMA_XDR, NULL}, {at, 2, RPCRDMA_DATA, NULL}}, 2,
		 -EINVAL},
		{(struct rpcrdma_buf[]){{at, 4, RPCRDMA_XDR, NULL}, {at, 4, RPCRDMA_MORE, NULL}}, 2,
		 -EINVAL},
		{(struct rpcrdma_buf[]){{at, 1, RPCRDMA_DATA, NULL}, {at, 3, RPCRDMA_XDR, NULL}}, 2,
		 -EINVAL},
		{too_many, ARRAY_SIZE(too_many), -EINVAL},
		{(struct rpcrdma_buf[]){{at, 4, RPCRDMA_XDR, callee.region}}, 1, -EFAULT},
	};
	struct probe probe;

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		probe_init(&probe, PROC_HOLD);
		assert_fails(rpcrdma_reply(probe_hold(from, &probe), cases[i].bufs, cases[i].count),
			     cases[i].status, "buffer");
		probe_await(&probe, -EREMOTEIO);
		probe.call.args = cases[i].bufs;
		probe.call.arg_count = cases[i].count;
		assert_fails(rpcrdma_call_submit(from, &probe.call), cases[i].status, "buffer");
		ping(from);
		cr_assert_eq(probe.completions, 1, "a call that is refused does not complete");
	}
	expect_errors(&callee, "results_err", ARRAY_SIZE(cases));
	finish();
}

Test(refusals, a_call_that_cannot_be_submitted_says_why)
{
	struct rpcrdma_client *from = start_session(NULL, NULL);
	struct rpcrdma_buf sinks[RPCRDMA_MAX_CHUNKS + 1];
	struct rpcrdma_request *request;
	struct probe probe;
	struct probe held;

	probe_init(&probe, PROC_NULL);
	probe.call.done = NULL;
	assert_fails(rpcrdma_call_submit(from, &probe.call), -EINVAL, "done");
	probe_init(&probe, PROC_NULL);
	probe.call.auth = &(struct rpcrdma_auth){.verifier = {6, 401, caller.memory}};
	assert_fails(rpcrdma_call_submit(from, &probe.call), -EINVAL, "400");

	probe_init(&probe, PROC_NULL);
	for (size_t i = 0; i < ARRAY_SIZE(sinks); i++)
		sinks[i] = (struct rpcrdma_buf){caller.memory, 4, RPCRDMA_DATA, NULL};
	probe.call.sinks = sinks;
	probe.call.sink_count = ARRAY_SIZE(sinks);
	assert_fails(rpcrdma_call_submit(from, &probe.call), -EINVAL, "sinks");
	sinks[1] = (struct rpcrdma_buf){caller.memory, 4, RPCRDMA_MORE, callee.region};
	probe.call.sink_count = 2;
	assert_fails(rpcrdma_call_submit(from, &probe.call), -EFAULT, "region");
	sinks[0].kind = RPCRDMA_XDR;
	probe.call.sink_count = 1;
	assert_fails(rpcrdma_call_submit(from, &probe.call), -EINVAL, "sinks");

	probe_init(&held, PROC_HOLD);
	request = probe_hold(from, &held);
	assert_fails(rpcrdma_call_submit(from, &held.call), -EBUSY, "in progress");
	assert_fails(rpcrdma_call_sync(from, &held.call, NULL, 0), -EBUSY, "in progress");
	rpcrdma_reply(request, NULL, 0);
	probe_await(&held, 0);

	probe_init(&probe, PROC_NULL);
	rpcrdma_client_close(from);
	assert_fails(rpcrdma_call_submit(from, &probe.call), -ESHUTDOWN, "closing");
	finish();
}

Test(refusals, each_status_has_words_of_its_own)
{
	const int statuses[] = {0,	   -ETIMEDOUT, -ECANCELED,   -ECONNRESET,      -ENOTCONN,
				-EMSGSIZE, -EPROTO,    -ENOPROTOOPT, -EPROTONOSUPPORT, -EOPNOTSUPP,
				-EINVAL,   -EREMOTEIO, -EACCES,	     -EBADMSG,	       -ENOMEM,
				INT32_MIN};

	for (size_t i = 0; i < ARRAY_SIZE(statuses); i++)
		for (size_t j = 0; j < i; j++)
			cr_assert_str_neq(rpcrdma_call_strerror(statuses[i]),
					  rpcrdma_call_strerror(statuses[j]));
}
