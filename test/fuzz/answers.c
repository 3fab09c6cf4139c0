/* SPDX-License-Identifier: BSD-3-Clause */
/* Handlers that do whatever the script says: reply, refuse, drop, pull, call back or wait. */
#include "script.h"

enum {
	MAX_DEFERRED = 16,
};

struct deferred {
	struct rpcrdma_request *request;
	bool unpulled;
};

static struct deferred deferred[MAX_DEFERRED];
static uint32_t deferred_count;
static uint32_t unreleased;

static void release(void *context)
{
	(void)context;
	check(unreleased-- > 0);
}

static void give_list(struct rpcrdma_request *request,
		      int (*use)(struct rpcrdma_request *, const struct rpcrdma_buf *, uint32_t))
{
	struct buffers buffers;

	take_buffers(&buffers, 2 * CALL_COUNT);
	use(request, buffers.bufs, buffers.count);
	free_buffers(&buffers);
}

static void answer(struct rpcrdma_request *request, bool unpulled)
{
	static const struct rpcrdma_opaque_auth verifier = {6, 5, (const uint8_t *)"proof"};
	const uint8_t choice = take_byte();
	const size_t len = rpcrdma_remaining(&request->args);

	check(request->args.next <= request->args.end);
	touch(request->args.next, len);
	touch(request->auth.credential.body, request->auth.credential.len);
	for (uint32_t i = 0; i < request->chunk_count; i++)
		check(request->chunks[i].offset <= len);
	if (choice & 0x10 && !request->release) {
		request->release = release;
		unreleased++;
	}
	if (choice & 0x20)
		request->reply_verifier = &verifier;
	if (choice & 0x40 && !client)
		rpcrdma_backchannel_open(request, NULL, &client);

	if (choice % 8 == 1 && deferred_count < MAX_DEFERRED)
		deferred[deferred_count++] = (struct deferred){request, unpulled};
	else if (choice % 8 == 2)
		rpcrdma_drop(request);
	else if (choice % 8 == 3)
		rpcrdma_refuse(request, RPCRDMA_PROC_UNAVAIL);
	else if (choice % 8 == 4)
		rpcrdma_reply(request,
			      &(struct rpcrdma_buf){(void *)request->args.next, (uint32_t)len,
						    RPCRDMA_DATA, request->region},
			      1);
	else
		give_list(request,
			  unpulled && choice % 8 != 5 ? rpcrdma_request_pull : rpcrdma_reply);
}

static void handle(struct rpcrdma_request *request, void *context)
{
	(void)context;
	answer(request, false);
}

static void place(struct rpcrdma_request *request, void *context)
{
	(void)context;
	answer(request, true);
}

const struct rpcrdma_program programs[PROGRAM_COUNT] = {
	{1, 1, handle, NULL, NULL},
	{2, 1, handle, place, NULL},
};

bool answers_resume(void)
{
	if (deferred_count == 0)
		return false;
	deferred_count--;
	answer(deferred[deferred_count].request, deferred[deferred_count].unpulled);
	return true;
}

uint32_t answers_unreleased(void)
{
	return unreleased;
}
