/* SPDX-License-Identifier: BSD-3-Clause */
/* The calls that a script makes. Their buffers are freed the moment that they complete. */
#include "script.h"

struct scripted_call {
	struct rpcrdma_call call;
	struct buffers args;
	struct buffers sinks;
	bool open;
};

struct rpcrdma_client *client;
bool (*is_exposed)(const uint8_t *addr, size_t len);
static struct scripted_call calls[CALL_COUNT];

static void end_call(struct scripted_call *scripted)
{
	free_buffers(&scripted->args);
	free_buffers(&scripted->sinks);
	scripted->open = false;
}

static void done(struct rpcrdma_call *call, int status)
{
	struct scripted_call *scripted = call->context;

	check(scripted->open && status <= 0);
	check(!is_exposed ||
	      !is_exposed(share_addr(2 * (uint32_t)(scripted - calls)), 2 * SHARE_SIZE));
	check(call->results.next <= call->results.end);
	check(status == 0 || rpcrdma_remaining(&call->results) == 0);
	touch(call->results.next, rpcrdma_remaining(&call->results));
	touch(call->verifier.body, call->verifier.len);
	while (!call->results.failed)
		rpcrdma_call_take_data(call);
	end_call(scripted);
}

void calls_submit(void)
{
	static const uint8_t body[RPCRDMA_MAX_AUTH];
	static const struct rpcrdma_auth auth = {{6, sizeof(body), body}, {6, 33, body}};
	const uint8_t form = take_byte();
	const uint32_t index = form % CALL_COUNT;
	struct scripted_call *scripted = &calls[index];
	struct rpcrdma_call *call = &scripted->call;

	if (!client || scripted->open)
		return;
	take_buffers(&scripted->args, 2 * index);
	take_buffers(&scripted->sinks, 2 * index + 1);
	*call = (struct rpcrdma_call){
		.program = form & 0x10 ? 2 : 1,
		.version = 1,
		.flags = form & 0x20 ? RPCRDMA_IDEMPOTENT : 0,
		.auth = form & 0x40 ? &auth : NULL,
		.args = scripted->args.bufs,
		.sinks = scripted->sinks.bufs,
		.arg_count = (uint16_t)scripted->args.count,
		.sink_count = (uint16_t)scripted->sinks.count,
		.results_max = take_word(),
		.timeout_ms = form & 0x80 ? 20 : 0,
		.done = done,
		.context = scripted,
	};
	scripted->open = true;
	if (rpcrdma_call_submit(client, call))
		end_call(scripted);
}

void calls_cancel(void)
{
	const uint8_t choice = take_byte();

	if (choice == UINT8_MAX)
		calls_close();
	if (client)
		rpcrdma_call_cancel(client, &calls[choice % CALL_COUNT].call);
}

void calls_close(void)
{
	rpcrdma_client_close(client);
	client = NULL;
}

uint32_t calls_open(void)
{
	uint32_t count = 0;

	for (uint32_t i = 0; i < CALL_COUNT; i++)
		count += calls[i].open;
	return count;
}

uint32_t calls_xid(uint32_t which)
{
	return calls[which % CALL_COUNT].call.xid;
}
