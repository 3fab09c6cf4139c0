/* SPDX-License-Identifier: BSD-3-Clause */
/* Each call is built once. Only --verify changes it between submissions. */
#include "run.h"

#include "pattern.h"
#include "protocol.h"

struct run_slot {
	struct slot slot;
	struct rpcrdma_buf args[2];
	struct rpcrdma_buf sink;
	uint8_t words[16]; /* the arguments before the payload */
	uint64_t position; /* of the payload in the pattern */
};

static struct run_slot *run_slot(struct slot *slot)
{
	return (struct run_slot *)slot;
}

static __attribute__((cold)) bool wrong_length(const struct slot *slot, uint32_t len)
{
	if (slot->call.results.failed)
		return complain(false, "the reply to call %#x is malformed", slot->call.xid);
	return complain(false, "data mismatch: call %#x moved %u bytes instead of %u",
			slot->call.xid, len, slot->point->size);
}

static bool check_length(const struct slot *slot, uint32_t len)
{
	return (len == slot->point->size && !slot->call.results.failed) || wrong_length(slot, len);
}

static bool check_content(const struct slot *slot, const char *receiver, size_t in_order)
{
	return in_order == slot->point->size ||
	       complain(false,
			"data mismatch: the %s got a wrong byte at offset %zu of %u in call %#x",
			receiver, in_order, slot->point->size, slot->call.xid);
}

static bool check_nothing(struct slot *slot)
{
	(void)slot;
	return true;
}

static bool check_count(struct slot *slot)
{
	return check_length(slot, rpcrdma_get_u32(&slot->call.results));
}

static bool check_data(struct slot *slot)
{
	return check_length(slot, rpcrdma_call_take_data(&slot->call));
}

static bool inspect_count(struct slot *slot)
{
	const uint32_t in_order = rpcrdma_get_u32(&slot->call.results);

	return slot->call.results.failed ? wrong_length(slot, 0)
					 : check_content(slot, "server", in_order);
}

static bool inspect_data(struct slot *slot)
{
	const uint32_t size = slot->point->size;

	if (!check_data(slot))
		return false;
	if (slot->point->verify)
		return check_content(slot, "client",
				     pattern_mismatch(slot->in, size, run_slot(slot)->position));
	touch_bytes(slot->in, size);
	return true;
}

static bool inspect_echo(struct slot *slot)
{
	return inspect_count(slot) && inspect_data(slot);
}

/* Differs from slot to slot, from call to call, and from what an earlier point left behind. */
static uint64_t next_position(const struct run_slot *run)
{
	return pattern_scatter(run->position ^ pattern_scatter(run->slot.number) ^
			       rpcrdma_ticks()) >>
	       1;
}

static void aim_read(struct run_slot *run, uint64_t position)
{
	run->position = position % BENCH_READ_SPAN;
	rpcrdma_put_u32(run->words, (uint32_t)run->position);
}

static void renew_read(struct slot *slot)
{
	aim_read(run_slot(slot), next_position(run_slot(slot)));
}

static void renew_payload(struct slot *slot)
{
	struct run_slot *run = run_slot(slot);

	run->position = next_position(run);
	rpcrdma_put_u64(run->words + 4, run->position);
	pattern_fill(slot->out, slot->point->size, run->position);
}

/* Makes the arguments the words up to @end, followed by the size. */
static void add_words(struct run_slot *run, uint8_t *end)
{
	end = rpcrdma_put_u32(end, run->slot.point->size);
	run->args[0] =
		(struct rpcrdma_buf){run->words, (uint32_t)(end - run->words), RPCRDMA_XDR, NULL};
	run->slot.call.args = run->args;
	run->slot.call.arg_count = 1;
}

static void add_payload(struct run_slot *run, bool inspect)
{
	struct slot *slot = &run->slot;
	const struct point *point = slot->point;
	uint8_t *end = run->words;

	if (inspect)
		end = rpcrdma_put_u64(
			rpcrdma_put_u32(end, point->verify ? BENCH_VERIFY : BENCH_TOUCH), 0);
	add_words(run, end);
	run->args[slot->call.arg_count++] =
		(struct rpcrdma_buf){slot->out, point->size, RPCRDMA_DATA, slot->region};
	if (point->verify)
		slot->renew = renew_payload;
	else
		pattern_fill(slot->out, point->size, 0);
}

static void add_sink(struct run_slot *run)
{
	struct slot *slot = &run->slot;

	run->sink = (struct rpcrdma_buf){slot->in, slot->point->size, RPCRDMA_DATA, slot->region};
	slot->call.sinks = &run->sink;
	slot->call.sink_count = 1;
}

static void prepare(void *context, struct slot *slot)
{
	struct run_slot *run = run_slot(slot);
	struct rpcrdma_call *call = &slot->call;
	const struct point *point = slot->point;
	const bool inspect = point->verify || point->touch;

	(void)context;
	call->program = BENCH_PROGRAM;
	call->version = BENCH_VERSION;
	call->flags = RPCRDMA_IDEMPOTENT;
	switch ((enum run_op)point->op) {
	case RUN_NULL:
		call->procedure = BENCH_NULL;
		slot->check = check_nothing;
		break;
	case RUN_ECHO:
		call->procedure = inspect ? BENCH_ECHO_INSPECT : BENCH_ECHO;
		call->results_max = inspect ? 8 : 4;
		slot->check = inspect ? inspect_echo : check_data;
		add_payload(run, inspect);
		add_sink(run);
		break;
	case RUN_READ:
		call->procedure = BENCH_READ;
		call->results_max = 4;
		slot->check = inspect ? inspect_data : check_data;
		slot->renew = point->verify ? renew_read : NULL;
		/* Each slot has its own source, so the server uses as much memory as the client. */
		aim_read(run, (uint64_t)slot->number * buffer_stride(point->size));
		add_words(run, run->words + 4);
		add_sink(run);
		break;
	case RUN_WRITE:
		call->procedure = inspect ? BENCH_WRITE_INSPECT : BENCH_WRITE;
		call->results_max = 4;
		slot->check = inspect ? inspect_count : check_count;
		add_payload(run, inspect);
		break;
	}
}

const struct workload run_workload = {
	.usage = "rpcrdma-bench run URL [OPTION]...\n\n"
		 "Calls `rpcrdma-bench serve` at shm://NAME or rdma://HOST[:PORT].\n"
		 "The ops are echo (default), null, read and write.",
	.ops = (const char *const[]){[RUN_ECHO] = "echo",
				     [RUN_NULL] = "null",
				     [RUN_READ] = "read",
				     [RUN_WRITE] = "write",
				     NULL},
	.sizeless_ops = 1 << RUN_NULL,
	.slot_size = sizeof(struct run_slot),
	.prepare = prepare,
};

int run_main(int argc, char **argv)
{
	return workload_main(&run_workload, argc, argv);
}
