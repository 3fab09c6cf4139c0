/* SPDX-License-Identifier: BSD-3-Clause */
/* The program that most tests call, and the calls they make. */
#include "service.h"

struct node caller;
struct node callee;
_Atomic uint32_t requests_served;

/* A ring with one writer and one reader, which may be different threads. */
static struct rpcrdma_request *held[MAX_HELD];
static _Atomic uint32_t held_in;
static _Atomic uint32_t held_out;

void hold_request(struct rpcrdma_request *request, void *context)
{
	(void)context;
	cr_assert_lt(requests_held(), MAX_HELD);
	held[held_in % MAX_HELD] = request;
	held_in++;
}

uint32_t requests_held(void)
{
	return held_in - held_out;
}

struct rpcrdma_request *await_request(void)
{
	wait_until(requests_held());
	return held[held_out++ % MAX_HELD];
}

static void count_release(void *releases)
{
	++*(uint32_t *)releases;
}

void count_releases(struct rpcrdma_request *request, uint32_t *releases)
{
	request->release = count_release;
	request->context = releases;
}

static void echo(struct rpcrdma_request *request)
{
	const struct rpcrdma_buf results = {(void *)request->args.next,
					    (uint32_t)rpcrdma_remaining(&request->args),
					    RPCRDMA_XDR, request->region};

	rpcrdma_reply(request, &results, 1);
}

static void echo_data(struct rpcrdma_request *request)
{
	struct rpcrdma_buf results[] = {{(void *)request->args.next, 4, RPCRDMA_XDR, NULL},
					{NULL, 0, RPCRDMA_DATA, request->region}};

	results[1].addr = (void *)rpcrdma_get_opaque(&request->args, &results[1].len);
	if (request->args.failed)
		rpcrdma_refuse(request, RPCRDMA_GARBAGE_ARGS);
	else
		rpcrdma_reply(request, results, 2);
}

static void serve(struct rpcrdma_request *request, void *context)
{
	requests_served++;
	if (request->procedure == PROC_NULL)
		rpcrdma_reply(request, NULL, 0);
	else if (request->procedure == PROC_ECHO)
		echo(request);
	else if (request->procedure == PROC_ECHO_DATA)
		echo_data(request);
	else if (request->procedure == PROC_HOLD)
		hold_request(request, context);
	else
		rpcrdma_refuse(request, RPCRDMA_PROC_UNAVAIL);
}

const struct rpcrdma_program service = {PROGRAM, VERSION, serve, NULL, NULL};

void start_callee(const struct rpcrdma_engine_options *options)
{
	node_start(&callee, options);
	node_listen(&callee, &service, 1);
}

struct rpcrdma_client *start_session(const struct rpcrdma_engine_options *caller_options,
				     const struct rpcrdma_engine_options *callee_options)
{
	start_callee(callee_options);
	node_start(&caller, caller_options);
	return node_connect(&caller, callee.url, NULL);
}

static void note_outcome(struct rpcrdma_call *call, int status)
{
	struct probe *probe = call->context;

	probe->completions++;
	probe->status = status;
	probe->data_len = status == 0 && call->sink_count ? rpcrdma_call_take_data(call) : 0;
	probe->malformed = call->results.failed;
	probe->results_len = rpcrdma_remaining(&call->results);
	if (probe->results_len)
		memcpy(probe->results, call->results.next, MIN(probe->results_len, PROBE_RESULTS));
}

void probe_init(struct probe *probe, enum procedure procedure)
{
	*probe = (struct probe){.call = {.program = PROGRAM,
					 .version = VERSION,
					 .procedure = procedure,
					 .done = note_outcome,
					 .context = probe}};
}

void probe_send_data(struct probe *probe, void *addr, uint32_t len, struct rpcrdma_region *region)
{
	rpcrdma_put_u32(probe->length_word, len);
	probe->args[0] = (struct rpcrdma_buf){probe->length_word, 4, RPCRDMA_XDR, NULL};
	probe->args[1] = (struct rpcrdma_buf){addr, len, RPCRDMA_DATA, region};
	probe->call.args = probe->args;
	probe->call.arg_count = 2;
}

void probe_expect_data(struct probe *probe, void *addr, uint32_t len, struct rpcrdma_region *region)
{
	probe->sink = (struct rpcrdma_buf){addr, len, RPCRDMA_DATA, region};
	probe->call.sinks = &probe->sink;
	probe->call.sink_count = 1;
	probe->call.results_max = MAX(probe->call.results_max, 4);
}

void probe_submit(struct rpcrdma_client *from, struct probe *probe)
{
	probe->completions = 0;
	assert_ok(rpcrdma_call_submit(from, &probe->call));
}

void probe_await(const struct probe *probe, int status)
{
	wait_until(probe->completions);
	cr_assert_eq(probe->completions, 1);
	cr_assert_eq(probe->status, status, "'%s', not '%s'", rpcrdma_call_strerror(probe->status),
		     rpcrdma_call_strerror(status));
}

void probe_run(struct rpcrdma_client *from, struct probe *probe, int status)
{
	probe_submit(from, probe);
	probe_await(probe, status);
}

struct rpcrdma_request *probe_hold(struct rpcrdma_client *from, struct probe *probe)
{
	probe->call.procedure = PROC_HOLD;
	probe_submit(from, probe);
	return await_request();
}

void ping(struct rpcrdma_client *from)
{
	struct probe probe;

	probe_init(&probe, PROC_NULL);
	probe_run(from, &probe, 0);
}

void earn_credits(struct rpcrdma_client *from, uint32_t credits)
{
	for (uint32_t i = 0; i < credits; i++)
		ping(from);
}
