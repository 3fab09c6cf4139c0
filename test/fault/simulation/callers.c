/* SPDX-License-Identifier: BSD-3-Clause */
/* The simulation's clients and calls, and the outcomes that each call may have. */
#include "simulation/simulation.h"

enum {
	REVERSE_MAX_LEN = 100, /* reverse calls must fit inline */
	/* A staged call has a segment for each item and one for its Reply chunk. */
	MOST_SEGMENTS = 2 * PLAN_ITEMS + 1,
};

static struct record {
	struct caller caller; /* as it was on submission */
	const struct caller *slot;
	uint64_t submitted_ms;
	bool cancelled;
} records[SIMULATED_HOSTS][HOST_JOBS];

static struct record *record_of(const struct job *job)
{
	const size_t host = (size_t)((const char *)job - (const char *)hosts) / sizeof(*hosts);

	return &records[host][job - hosts[host].jobs];
}

static bool is_closed(const struct record *record)
{
	return !record->slot->client || record->slot->number != record->caller.number;
}

struct caller *any_caller(const struct rpcrdma_queue *queue)
{
	const uint32_t first = roll(MAX_CALLERS);

	for (uint32_t i = 0; i < MAX_CALLERS; i++) {
		struct caller *caller = &simulation.callers[(first + i) % MAX_CALLERS];

		if (caller->client && (!queue || caller->queue == queue))
			return caller;
	}
	return NULL;
}

void close_caller(struct caller *caller)
{
	if (!caller)
		return;
	narrate("caller %u closes", caller->number);
	simulation.disturbed |= !caller->reverse;
	rpcrdma_client_close(caller->client);
	caller->client = NULL;
	world_wake(caller->queue);
}

void cancel_call(const struct rpcrdma_queue *queue)
{
	const struct caller *caller = any_caller(queue);
	const uint32_t first = roll(HOST_JOBS);

	for (uint32_t i = 0; caller && i < HOST_JOBS; i++) {
		struct job *job = &caller->host->jobs[(first + i) % HOST_JOBS];
		struct record *record = record_of(job);

		if (!job->busy || record->caller.number != caller->number)
			continue;
		narrate("call %u is cancelled", job->plan.id);
		record->cancelled = simulation.disturbed = true;
		rpcrdma_call_cancel(caller->client, &job->given.call);
		world_wake(caller->queue);
		return;
	}
}

/* What a callback may do: anything, on its own queue. */
static void act_in_callback(const struct host *host, const struct rpcrdma_queue *queue)
{
	if (simulation.calm || simulation.stopping == host)
		return;
	if (one_in(simulation.follow_up_odds))
		submit_call(any_caller(queue), false);
	if (one_in(simulation.meddling_odds))
		cancel_call(queue);
	if (one_in(4 * simulation.meddling_odds))
		close_caller(any_caller(queue));
}

static bool is_cramped(void)
{
	return nic.model.client_send_depth < 2 * MOST_SEGMENTS ||
	       nic.model.window_count < MOST_SEGMENTS;
}

static bool may_end_with(const struct job *job, int status)
{
	const struct record *record = record_of(job);
	const bool late =
		job->timeout_ms < FOREVER_MS && world_ms >= record->submitted_ms + job->timeout_ms;

	switch (status) {
	case 0:
		return plan_runs(&job->plan) && !(job->plan.flags & PLAN_REFUSE);
	case -EOPNOTSUPP:
		return job->plan.flags & PLAN_REFUSE;
	case -ECANCELED:
		return record->cancelled || is_closed(record);
	case -ETIMEDOUT:
		return late;
	case -ENOTCONN:
		return late || (record->caller.reverse && simulation.disturbed);
	case -ECONNRESET:
		return simulation.disturbed;
	case -EMSGSIZE:
		return is_cramped();
	case -ENOMEM:
	case -EREMOTEIO:
		return simulation.short_of_memory;
	default:
		return false;
	}
}

static void judge(const struct job *job, int status)
{
	const struct record *record = record_of(job);

	narrate("call %u ends: %s", job->plan.id, rpcrdma_call_strerror(status));
	require(may_end_with(job, status), "call %u should not have ended with: %s", job->plan.id,
		rpcrdma_call_strerror(status));
	require(plan_runs(&job->plan) <= record->caller.max_sends, "call %u ran %u times",
		job->plan.id, plan_runs(&job->plan));
	simulation.digest = (simulation.digest * 1000003 + world_ms) * 4099 + (uint32_t)-status;
	simulation.succeeded += status == 0;
	simulation.failed += status != 0;
}

static void finished(struct job *job)
{
	const struct caller caller = record_of(job)->caller;

	judge(job, job->status);
	act_in_callback(caller.host, caller.queue);
}

static struct plan choose_plan(const struct caller *caller, struct job *job, bool patient)
{
	struct plan plan = plan_random(caller->reverse ? REVERSE_MAX_LEN : simulation.max_len);

	job->scatter = scatter_random();
	if (caller->reverse)
		job->scatter.credential_len = 0;
	job->timeout_ms = FOREVER_MS;
	job->finished = finished;
	if (caller->takes_calls && one_in(4))
		plan.flags |= PLAN_CALL_BACK;
	if (patient)
		return plan;
	/* A dropped call's credit returns only with a new connection, which a client makes. */
	if (!caller->reverse && one_in(simulation.drop_odds))
		plan.flags |= PLAN_DROP;
	if (plan.flags & PLAN_DROP || one_in(simulation.hasty_odds)) {
		job->timeout_ms = PICK(1, 2, 10, 100);
		simulation.disturbed = true;
	}
	return plan;
}

void submit_call(const struct caller *caller, bool patient)
{
	struct job *job = caller ? host_idle_job(caller->host) : NULL;
	int status;

	if (!job)
		return;
	*record_of(job) = (struct record){*caller, caller, world_ms, false};
	status = job_submit(job, caller->client, choose_plan(caller, job, patient));
	narrate("call %u is submitted by caller %u: flags 0x%x, xid 0x%08x", job->plan.id,
		caller->number, job->plan.flags, job->given.call.xid);
	if (status)
		judge(job, status);
	world_wake(caller->queue);
}

static void state_changed(struct rpcrdma_client *client, int status, void *context)
{
	struct caller *caller = context;

	narrate("caller %u: %s", caller->number,
		status ? rpcrdma_client_error(client) : "connected");
	if (status && caller->reverse && caller->client && one_in(2))
		close_caller(caller);
	act_in_callback(caller->host, caller->queue);
}

/* NULL if there are enough. */
static struct caller *new_caller(struct host *host, struct rpcrdma_queue *queue,
				 struct rpcrdma_client_options *options)
{
	struct caller *caller = &simulation.callers[roll(MAX_CALLERS)];

	if (caller->client)
		return NULL;
	*caller = (struct caller){.host = host,
				  .queue = queue,
				  .number = ++simulation.callers_made,
				  .max_sends = PICK(1, 2, 8, 8)};
	caller->connections = PICK(1, 1, 2, 3);
	*options = (struct rpcrdma_client_options){.size = sizeof(*options),
						   .connections = caller->connections,
						   .max_sends = caller->max_sends,
						   .state_changed = state_changed,
						   .context = caller};
	/* Real clients start at random XIDs. */
	host->engine->harness.first_xid += 1 << 20;
	world_wake(queue);
	return caller;
}

void open_caller(void)
{
	struct host *host = &hosts[roll(SIMULATED_HOSTS)];
	const struct host *server = &hosts[PICK(0, 0, 1)];
	struct rpcrdma_client_options options;
	struct caller *caller = new_caller(host, host->queues[roll(host->queue_count)], &options);

	if (!caller || rpcrdma_client_open(caller->queue, server->url, &options, &caller->client))
		return;
	narrate("caller %u opens on %s to %s", caller->number, host->url, server->url);
	caller->takes_calls = one_in(2) && rpcrdma_backchannel_serve(
						   caller->client, &host->service.program, 1,
						   MIN(1 + roll(2), host->options.credits)) == 0;
}

void open_reverse_caller(struct rpcrdma_request *request)
{
	struct rpcrdma_queue *queue = rpcrdma_request_queue(request);
	struct host *host = world_host(queue);
	struct rpcrdma_client_options options;
	struct caller *caller =
		simulation.stopping == host ? NULL : new_caller(host, queue, &options);

	if (!caller || rpcrdma_backchannel_open(request, &options, &caller->client))
		return;
	narrate("caller %u opens in reverse on %s", caller->number, host->url);
	caller->reverse = true;
	act_in_callback(host, queue);
}
