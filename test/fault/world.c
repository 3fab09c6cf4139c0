/* SPDX-License-Identifier: BSD-3-Clause */
#include "world.h"

#include <poll.h>
#include <stdio.h>

#include "core/control.h"
#include "require.h"

enum {
	MAX_STEPS_PER_MS = 1000000,
};

struct host hosts[WORLD_HOSTS];
uint64_t world_ms;

static uint64_t ticks;
static uint32_t steps_this_ms;
/* When each thread's sleep ends; 0 while it is awake. A host's control thread comes last. */
static uint64_t alarms[WORLD_HOSTS][HOST_MAX_QUEUES + 1];

void world_pass_time(uint64_t ms)
{
	world_ms += ms;
	ticks = world_ms * (clock_hz() / 1000);
	steps_this_ms = 0;
}

void world_reset(uint32_t max_message)
{
	nic_reset();
	world_ms = 0;
	world_pass_time(1);
	for (size_t i = 0; i < WORLD_HOSTS; i++) {
		host_init(&hosts[i], max_message);
		hosts[i].harness = (struct engine_harness){
			.drivers[SCHEME_RDMA] = &nic_driver,
			.clock = &ticks,
			.first_xid = UINT32_MAX - 100,
			.manual_control = true,
		};
		snprintf(hosts[i].url, sizeof(hosts[i].url), "rdma://host%zu", i);
	}
}

int world_start(struct host *host)
{
	memset(alarms[host - hosts], 0, sizeof(*alarms));
	return host_start(host);
}

void world_end(void)
{
	for (size_t i = 0; i < WORLD_HOSTS; i++)
		host_stop(&hosts[i]);
	require(nic.not_ready == 0, "%u Sends found no Receive", nic.not_ready);
	require(nic.keys == 0, "%u keys are still live", nic.keys);
	nic_reset();
}

struct driver *world_driver(const struct host *host)
{
	return host->engine->drivers[SCHEME_RDMA];
}

struct host *world_host(const struct rpcrdma_queue *queue)
{
	struct host *host = hosts;

	while (host->queues[0] != queue && host->queues[1] != queue)
		host++;
	return host;
}

void world_wake(const struct rpcrdma_queue *queue)
{
	const struct host *host = world_host(queue);

	alarms[host - hosts][host->queues[0] != queue] = 0;
}

static bool is_awake(uint64_t alarm, int fd)
{
	return alarm <= world_ms || poll(&(struct pollfd){.fd = fd, .events = POLLIN}, 1, 0) == 1;
}

static uint64_t alarm_in(int timeout_ms)
{
	return timeout_ms < 0 ? UINT64_MAX : world_ms + (uint64_t)timeout_ms;
}

bool world_poll(struct host *host, uint32_t queue)
{
	uint64_t *alarm = &alarms[host - hosts][queue];

	if (!host->engine || !is_awake(*alarm, rpcrdma_queue_fd(host->queues[queue])))
		return false;
	*alarm = rpcrdma_queue_poll(host->queues[queue])
			 ? 0
			 : alarm_in(rpcrdma_queue_arm(host->queues[queue]));
	return true;
}

bool world_control(struct host *host)
{
	uint64_t *alarm = &alarms[host - hosts][HOST_MAX_QUEUES];

	if (!host->engine || !is_awake(*alarm, host->engine->epoll_fd))
		return false;
	*alarm = alarm_in(control_run(host->engine));
	return true;
}

static bool step_links(uint32_t (*step)(uint32_t nth, uint32_t most))
{
	bool any = false;

	for (uint32_t nth = 0; nth < nic.links; nth++)
		any |= step(nth, UINT32_MAX);
	return any;
}

static uint64_t next_alarm(void)
{
	uint64_t next = UINT64_MAX;

	for (size_t i = 0; i < WORLD_HOSTS; i++) {
		if (!hosts[i].engine)
			continue;
		next = MIN(next, alarms[i][HOST_MAX_QUEUES]);
		for (size_t j = 0; j < hosts[i].queue_count; j++)
			next = MIN(next, alarms[i][j]);
	}
	return next;
}

bool world_step(uint64_t until_ms)
{
	bool any = false;

	require(++steps_this_ms < MAX_STEPS_PER_MS, "something is busy and gets nowhere");
	for (struct host *host = hosts; host < hosts + WORLD_HOSTS; host++) {
		for (uint32_t queue = 0; queue < host->queue_count; queue++)
			any |= world_poll(host, queue);
		any |= world_control(host);
		any |= step_links(nic_carry_out);
	}
	if (any || step_links(nic_complete))
		return true;
	if (next_alarm() > until_ms)
		return false;
	world_pass_time(next_alarm() - world_ms);
	return true;
}

void world_run_for(uint64_t ms)
{
	const uint64_t until_ms = world_ms + ms;

	while (world_step(until_ms))
		continue;
	world_pass_time(until_ms - world_ms);
}
