/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * Stands between `rpcrdma-bench run` and `serve`, one call at a time, and spoils the payload of the
 * third call or of its reply.
 */
#include <stdlib.h>

#include "bench/protocol.h"
#include "common/app.h"

enum {
	VICTIM = 3,
	MAX_MESSAGE = 1 << 20,
};

enum fault {
	FAULT_NONE,
	FAULT_FLIP,  /* one bit of the last byte */
	FAULT_SWAP,  /* the first two 8-byte words change places */
	FAULT_STALE, /* the payload before it comes again */
};

static struct relay {
	const char *server;
	uint32_t fault;
	bool in_reply;

	struct rpcrdma_client *client;
	struct rpcrdma_call call;
	struct rpcrdma_buf args;
	uint32_t calls;
	uint8_t message[MAX_MESSAGE];
	uint8_t previous[MAX_MESSAGE];
} relay;

static const struct setting settings[] = {
	{"server", "URL", "to pass calls on to", SETTING_TEXT, FIELD(struct relay, server)},
	{"fault", "NAME", "what to do", SETTING_CHOICE, FIELD(struct relay, fault),
	 .choices = (const char *const[]){"none", "flip", "swap", "stale", NULL}},
	{"in-reply", NULL, "spoil the reply instead", SETTING_SWITCH,
	 FIELD(struct relay, in_reply)},
	{0},
};

/* @item is the payload's length word. */
static void spoil(uint8_t *item)
{
	const uint32_t len = rpcrdma_load_u32(item);
	uint8_t *payload = item + 4;

	if (relay.calls != VICTIM) {
		memcpy(relay.previous, payload, len);
	} else if (relay.fault == FAULT_FLIP) {
		payload[len - 1] ^= 1;
	} else if (relay.fault == FAULT_SWAP) {
		const uint64_t first = rpcrdma_load_u64(payload);

		rpcrdma_put_u64(rpcrdma_put_u64(payload, rpcrdma_load_u64(payload + 8)), first);
	} else if (relay.fault == FAULT_STALE) {
		memcpy(payload, relay.previous, len);
	}
}

static uint32_t take_message(const struct rpcrdma_reader *reader)
{
	memcpy(relay.message, reader->next, rpcrdma_remaining(reader));
	return rpcrdma_remaining(reader);
}

static void pass_back(struct rpcrdma_call *call, int status)
{
	const uint32_t words = call->procedure == BENCH_ECHO_INSPECT ? 8 : 4;
	struct rpcrdma_buf results[] = {
		{relay.message, words, RPCRDMA_XDR, NULL},
		{relay.message + words, 0, RPCRDMA_DATA, NULL},
	};
	bool has_payload;

	if (status)
		exit(complain(EXIT_FAILED, "%s", rpcrdma_call_strerror(status)));
	has_payload = take_message(&call->results) > words;
	if (has_payload && relay.in_reply)
		spoil(relay.message + words - 4);
	results[1].len = rpcrdma_load_u32(relay.message + words - 4);
	rpcrdma_reply(call->context, results, has_payload ? 2 : 1);
}

static void pass_on(struct rpcrdma_request *request, void *context)
{
	(void)context;
	if (!relay.client &&
	    rpcrdma_client_open(rpcrdma_request_queue(request), relay.server, NULL, &relay.client))
		exit(app_failure(0));
	relay.calls++;
	relay.args = (struct rpcrdma_buf){relay.message, take_message(&request->args), RPCRDMA_XDR,
					  NULL};
	if (request->procedure >= BENCH_ECHO_INSPECT && !relay.in_reply)
		spoil(relay.message + 12);
	relay.call = (struct rpcrdma_call){
		.program = BENCH_PROGRAM,
		.version = BENCH_VERSION,
		.procedure = request->procedure,
		.args = &relay.args,
		.arg_count = 1,
		.results_max = MAX_MESSAGE,
		.done = pass_back,
		.context = request,
	};
	if (rpcrdma_call_submit(relay.client, &relay.call))
		exit(app_failure(0));
}

int main(int argc, char **argv)
{
	const struct rpcrdma_program program = {BENCH_PROGRAM, BENCH_VERSION, .handler = pass_on};
	const struct rpcrdma_listen_options options = {
		.size = sizeof(options), .programs = &program, .program_count = 1};
	struct command command = {
		.usage = "relay URL [OPTION]...",
		.operand_name = "URL",
		.groups = {{.section = "bench", .settings = settings, .values = &relay}},
	};
	struct app app = {0};
	int status;

	command_parse(&command, argc, argv);
	status = app_start(&app, APP_SERVER);
	if (status == EXIT_OK)
		status = app_listen(&app, command.operand, &options, NULL, NULL);
	if (status == EXIT_OK)
		app_serve_until_signal(&app);
	app_stop(&app);
	return status;
}
