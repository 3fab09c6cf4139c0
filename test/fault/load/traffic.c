/* SPDX-License-Identifier: BSD-3-Clause */
#include "load/traffic.h"

#include "dice.h"

static void count_outcome(struct traffic *traffic, const struct job *job, int status)
{
	traffic->finished++;
	if (status == -ECONNRESET && !(job->plan.flags & PLAN_IDEMPOTENT))
		traffic->lost++;
	else if (status != (job->plan.flags & PLAN_REFUSE ? -EOPNOTSUPP : 0))
		traffic->failed++;
}

static void finished(struct job *job)
{
	struct traffic *traffic = job->owner;

	traffic->in_flight--;
	count_outcome(traffic, job, job->status);
}

bool traffic_top_up(struct traffic *traffic)
{
	const uint32_t due = traffic->depth - MIN(traffic->in_flight, traffic->depth);

	for (uint32_t i = 0; i < due; i++) {
		struct job *job = host_idle_job(traffic->host);
		struct plan plan = plan_random(traffic->max_len);
		int status;

		plan.flags |= traffic->flags;
		job->scatter = scatter_random();
		job->timeout_ms = one_in(traffic->hasty_odds) ? 1 + roll(5) : 0;
		job->finished = finished;
		job->owner = traffic;
		status = job_submit(job, traffic->client, plan);
		if (status)
			count_outcome(traffic, job, status);
		else
			traffic->in_flight++;
	}
	return due;
}
