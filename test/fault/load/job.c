/* SPDX-License-Identifier: BSD-3-Clause */
#include "load/job.h"

#include <errno.h>

#include "dice.h"
#include "nic/nic.h"
#include "require.h"

struct scatter scatter_random(void)
{
	struct scatter scatter;

	scatter.pieces = PICK(1, 1, 1, 2, 3, 9);
	scatter.unregistered_odds = PICK(0, 0, 1, 5);
	scatter.slack = PICK(0, 0, 1, 3, 100);
	scatter.credential_len = PICK(0, 0, 0, 20, RPCRDMA_MAX_AUTH);
	return scatter;
}

/* Appends @len bytes, at any alignment, to the arguments or the sinks. */
static uint8_t *add_buf(struct job *job, enum half half, enum rpcrdma_buf_kind kind, uint32_t len)
{
	struct rpcrdma_call *call = &job->given.call;
	uint16_t *count = half == ARGS ? &call->arg_count : &call->sink_count;
	uint8_t *addr = job->memory + job->used + roll(8);

	job->used = (size_t)(addr - job->memory) + len;
	require(job->used <= job->size && *count < JOB_MAX_BUFS, "a plan is too large for its job");
	job->given.lists[half][(*count)++] = (struct rpcrdma_buf){
		addr, len, kind, one_in(job->scatter.unregistered_odds) ? NULL : job->region};
	return addr;
}

static void add_word(struct job *job, uint32_t word)
{
	rpcrdma_put_u32(add_buf(job, ARGS, RPCRDMA_XDR, 4), word);
}

static void add_item(struct job *job, enum half half, uint32_t item)
{
	const uint8_t *bytes = plan_bytes(&job->plan, ARGS, item);
	const uint32_t total = job->plan.halves[half].lens[item];
	uint32_t left = total;
	enum rpcrdma_buf_kind kind = RPCRDMA_DATA;

	if (half == ARGS)
		add_word(job, left);
	else
		left += job->scatter.slack;
	for (uint32_t pieces = MAX(job->scatter.pieces, 1); pieces; pieces--) {
		const uint32_t len = left / pieces;
		uint8_t *addr = add_buf(job, half, kind, len);

		if (half == ARGS)
			memcpy(addr, bytes + (total - left), len);
		else
			memset(addr, POISON, len);
		left -= len;
		kind = RPCRDMA_MORE;
	}
}

static void encode(struct job *job)
{
	const struct plan *plan = &job->plan;
	const uint32_t filler = plan->halves[ARGS].filler;

	memcpy(add_buf(job, ARGS, RPCRDMA_XDR, sizeof(*plan)), plan, sizeof(*plan));
	if (filler)
		memcpy(add_buf(job, ARGS, RPCRDMA_XDR, filler), plan_bytes(plan, ARGS, PLAN_ITEMS),
		       filler);
	for (enum half half = ARGS; half <= RESULTS; half++)
		for (uint32_t item = 0; item < plan->halves[half].items; item++)
			add_item(job, half, item);
	add_word(job, plan->id);
}

/* Returns the next item's sinks. */
static const struct rpcrdma_buf *check_item(struct job *job, const struct rpcrdma_buf *sink,
					    uint32_t item)
{
	const uint8_t *expected = plan_bytes(&job->plan, RESULTS, item);
	uint32_t left = job->plan.halves[RESULTS].lens[item];

	require(rpcrdma_call_take_data(&job->given.call) == left,
		"result %u of call %u has the wrong length", item, job->plan.id);
	for (uint32_t pieces = MAX(job->scatter.pieces, 1); pieces; pieces--, sink++) {
		const uint32_t len = MIN(left, sink->len);

		require(memcmp(sink->addr, expected, len) == 0,
			"result %u of call %u has the wrong bytes", item, job->plan.id);
		require(is_poisoned((uint8_t *)sink->addr + len, sink->len - len),
			"call %u was sent bytes beyond result %u", job->plan.id, item);
		expected += len;
		left -= len;
	}
	return sink;
}

static void check_results(struct job *job)
{
	const struct plan *plan = &job->plan;
	const struct shape *shape = &plan->halves[RESULTS];
	struct rpcrdma_reader *results = &job->given.call.results;
	const struct rpcrdma_buf *sink = job->given.call.sinks;
	const uint8_t *filler;

	require(rpcrdma_get_u32(results) == plan->id, "call %u got another's reply", plan->id);
	filler = rpcrdma_get_bytes(results, shape->filler);
	require(filler && memcmp(filler, plan_bytes(plan, RESULTS, PLAN_ITEMS), shape->filler) == 0,
		"the results of call %u have the wrong bytes", plan->id);
	for (uint32_t item = 0; item < shape->items; item++)
		sink = check_item(job, sink, item);
	require(rpcrdma_get_u32(results) == plan->id && !results->failed &&
			rpcrdma_remaining(results) == 0,
		"the results of call %u end wrongly", plan->id);
}

static void take_back(struct job *job)
{
	require(!nic_reaches(job->memory, job->used),
		"call %u has ended with its buffers still in the device's reach", job->plan.id);
	memset(job->memory, POISON, job->used);
	memset(&job->given, POISON, sizeof(job->given));
}

static void done(struct rpcrdma_call *call, int status)
{
	struct job *job = call->context;

	require(job->busy, "call %u completed twice", job->plan.id);
	if (status == 0)
		check_results(job);
	if (status == -ENOTCONN)
		plan_forbid(&job->plan);
	take_back(job);
	job->busy = false;
	job->status = status;
	if (job->finished)
		job->finished(job);
}

void job_check_untouched(const struct job *job)
{
	require(job->used == 0 || (is_poisoned(job->memory, job->used) &&
				   is_poisoned(&job->given, sizeof(job->given))),
		"call %u or its buffers were written to after its completion", job->plan.id);
}

void job_make_plain(struct job *job)
{
	job->scatter = (struct scatter){0};
	job->timeout_ms = 0;
	job->finished = NULL;
}

int job_submit(struct job *job, struct rpcrdma_client *client, struct plan plan)
{
	const struct shape *results = &plan.halves[RESULTS];
	int status;

	job_check_untouched(job);
	plan_give_id(&plan);
	job->plan = plan;
	job->used = 0;
	job->given.auth =
		(struct rpcrdma_auth){.credential = {RPCRDMA_AUTH_SYS, job->scatter.credential_len,
						     plan_bytes(&plan, ARGS, PLAN_ITEMS)}};
	job->given.call = (struct rpcrdma_call){
		.program = PLAN_PROGRAM,
		.flags = plan.flags & PLAN_IDEMPOTENT ? RPCRDMA_IDEMPOTENT : 0,
		.auth = job->scatter.credential_len ? &job->given.auth : NULL,
		.args = job->given.lists[ARGS],
		.sinks = job->given.lists[RESULTS],
		.results_max = 8 + results->filler + 4 * results->items,
		.timeout_ms = job->timeout_ms,
		.done = done,
		.context = job,
	};
	encode(job);
	status = rpcrdma_call_submit(client, &job->given.call);
	job->busy = status == 0;
	if (status)
		take_back(job);
	return status;
}
