/* SPDX-License-Identifier: BSD-3-Clause */
/* Each allocation and mapping fails in turn, from an engine's start to its end. */
#include <criterion/criterion.h>

#include <rpcrdma/backchannel.h>

#include "shm/stage.h"

static struct host host;
static struct rpcrdma_client *reverse;

static void open_reverse(struct rpcrdma_request *request)
{
	const int status = rpcrdma_backchannel_open(request, NULL, &reverse);

	cr_assert(status == 0 || status == -ENOMEM, "%s", rpcrdma_last_error());
}

/* A step that fails must say why, and work when it is tried again. */
#define assert_ok_or_retry(call)                                                      \
	do {                                                                          \
		const int first = (call);                                             \
                                                                                      \
		cr_assert(first == 0 || first == -ENOMEM, "%s: %d, %s", #call, first, \
			  rpcrdma_last_error());                                      \
		if (first)                                                            \
			require_ok(call);                                             \
	} while (0)

/* With results that fill the pool, so that some wait on the heap. */
static void make_calls(struct rpcrdma_client *client)
{
	const struct job *jobs[4];
	uint32_t failed = 0;

	for (size_t i = 0; i < ARRAY_SIZE(jobs); i++)
		jobs[i] = stage_submit(&host, client,
				       plan_moving(STAGE_MAX_LEN, 200 * KIB, PLAN_IDEMPOTENT));
	stage_until(&host, host_busy_jobs(&host) == 0);
	for (size_t i = 0; i < ARRAY_SIZE(jobs); i++) {
		cr_assert(jobs[i]->status == 0 || jobs[i]->status == -EREMOTEIO);
		failed += jobs[i]->status != 0;
	}
	cr_assert_leq(failed, 1);
}

static void live(void)
{
	const struct plan call_back = {.flags = PLAN_IDEMPOTENT | PLAN_CALL_BACK};
	struct rpcrdma_client *client;
	struct rpcrdma_region *region;

	assert_ok_or_retry(host_start(&host));
	assert_ok_or_retry(rpcrdma_region_alloc(host.engine, MIB, &region));
	assert_ok_or_retry(rpcrdma_client_open(host.queues[0], host.url, NULL, &client));
	assert_ok_or_retry(rpcrdma_backchannel_serve(client, &host.service.program, 1, 1));
	make_calls(client);
	for (reverse = NULL; !reverse;)
		cr_assert_eq(stage_call(&host, client, call_back), 0);
	cr_assert_eq(stage_call(&host, reverse, (struct plan){0}), 0);
	host_stop(&host);
}

Test(memory, may_run_out_at_any_allocation)
{
	struct footprint baseline;
	uint32_t nth = 0;

	stage_init(&host, stage_url(0));
	host.service.call_back = open_reverse;
	live();
	baseline = footprint();
	do {
		struct footprint now;

		heap_countdown = ++nth;
		live();
		/* LeakSanitizer checks the heap, since libc allocates for a new engine too. */
		now = footprint();
		cr_assert_eq(now.mapped_pages, baseline.mapped_pages, "allocation %u", nth);
		cr_assert_eq(now.descriptors, baseline.descriptors, "allocation %u", nth);
	} while (heap_countdown == 0);
	heap_countdown = 0;
	cr_assert_gt(nth, 40);
}
