/* SPDX-License-Identifier: BSD-3-Clause */
/* The engine under a fuzzer, and the steps that every script may take. */
#include "script.h"

#include <stdlib.h>

#include "core/control.h"

enum {
	SHARES = 2 * CALL_COUNT + 1,
	MAX_PASSES = 10000, /* far more than any input's work needs */
	ENDLESS_PASSES = 100,
};

struct rpcrdma_engine *engine;
struct rpcrdma_queue *queue;
bool peer_is_endless;
static struct rpcrdma_region *region;
static uint64_t now = 1;

static void teardown(void)
{
	check(rpcrdma_engine_destroy(engine) == 0);
}

void script_setup(const struct driver_ops *driver)
{
	const struct rpcrdma_engine_options options = {
		.size = sizeof(options),
		.inline_size = INLINE_SIZE,
		.max_message = 64 * KIB,
		.credits = 8,
		.receive_buffers = 256,
		.stall_timeout_ms = 100,
		.no_hugepages = true,
		.trace_records = 128,
	};
	const struct engine_harness harness = {.drivers[SCHEME_SHM] = driver,
					       .clock = &now,
					       .first_xid = 1,
					       .manual_control = true};

	check(engine_create(&options, &harness, &engine) == 0);
	check(rpcrdma_queue_create(engine, &queue) == 0);
	check(rpcrdma_region_alloc(engine, SHARES * SHARE_SIZE, &region) == 0);
	atexit(teardown);
}

uint8_t *share_addr(uint32_t share)
{
	return (uint8_t *)rpcrdma_region_addr(region) + share * SHARE_SIZE;
}

void take_buffers(struct buffers *buffers, uint32_t share)
{
	buffers->count = take_byte() % (LIST_MAX + 1);
	for (uint32_t i = 0; i < buffers->count; i++) {
		const uint8_t form = take_byte();
		struct rpcrdma_buf *buf = &buffers->bufs[i];

		*buf = (struct rpcrdma_buf){.len = take_word() % SHARE_SIZE, .kind = form / 2 % 3};
		if (buf->kind == RPCRDMA_XDR)
			buf->len &= ~3U;
		buf->region = form % 2 ? region : NULL;
		buf->addr = buf->region ? share_addr(share) : calloc(MAX(buf->len, 1), 1);
	}
}

void free_buffers(struct buffers *buffers)
{
	for (uint32_t i = 0; i < buffers->count; i++)
		if (!buffers->bufs[i].region)
			free(buffers->bufs[i].addr);
	buffers->count = 0;
}

void script_settle(void)
{
	for (uint32_t quiet = 0, passes = 0; quiet < 2; passes++) {
		if (peer_is_endless && passes == ENDLESS_PASSES)
			return;
		check(passes < MAX_PASSES);
		control_run(engine);
		quiet = rpcrdma_queue_poll(queue) ? 0 : quiet + 1;
	}
}

static void pass_time(uint32_t ms)
{
	now += ms * engine->ticks_per_ms;
}

void script_run(void (*peer_step)(void))
{
	while (input_left()) {
		switch (take_byte() % 12) {
		case 0:
			script_settle();
			break;
		case 1:
			pass_time(take_byte());
			break;
		case 2:
			calls_cancel();
			break;
		case 3:
		case 4:
			calls_submit();
			break;
		case 5:
			answers_resume();
			break;
		case 6:
		case 7:
			rpcrdma_queue_poll(queue);
			break;
		default:
			peer_step();
		}
	}
	script_settle();
}

void script_finish(void)
{
	struct rpcrdma_queue_stats stats = {.size = sizeof(stats)};

	calls_close();
	for (int round = 0; round < 2; round++) {
		pass_time(10);
		script_settle();
		while (answers_resume())
			continue;
	}
	rpcrdma_queue_stats(queue, &stats);
	check(calls_open() == 0 && answers_unreleased() == 0);
	check(stats.connections == 0 && stats.credits == 0);
	check(stats.messages_in_use == 0 && stats.receives_held == 0 &&
	      stats.pool_bytes_in_use == 0);
}
