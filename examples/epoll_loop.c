/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * An ordinary epoll program. The library starts no EAL here, pins no thread, and takes no CPU while
 * nothing happens. On each tick of a timer the program has server.c add the tick to a running sum.
 *
 *   cc epoll_loop.c -o epoll_loop $(pkg-config --cflags --libs rpcrdma)
 *   ./epoll_loop shm://adder
 */
#define _GNU_SOURCE 1
#include <err.h>
#include <sched.h>
#include <stdio.h>
#include <sys/epoll.h>
#include <sys/timerfd.h>
#include <unistd.h>

#include <rpcrdma/rpcrdma.h>

enum {
	TICKS = 10,
	TICK_NS = 10 * 1000 * 1000,
};

struct summer {
	int timer;
	uint32_t ticks;
	uint32_t sum;
	bool finished;
	struct rpcrdma_client *client;
	uint8_t numbers[8];
	struct rpcrdma_buf args;
	struct rpcrdma_call call;
};

static void start_timer(const struct summer *summer)
{
	if (timerfd_settime(summer->timer, 0, &(struct itimerspec){.it_value.tv_nsec = TICK_NS},
			    NULL))
		err(1, "timerfd_settime");
}

static void sum_arrived(struct rpcrdma_call *call, int status)
{
	struct summer *summer = call->context;

	if (status)
		errx(1, "%s", rpcrdma_call_strerror(status));
	summer->sum = rpcrdma_get_u32(&call->results);
	summer->finished = summer->ticks == TICKS;
	start_timer(summer);
}

static void tick(struct summer *summer)
{
	uint64_t expiries;

	if (read(summer->timer, &expiries, sizeof(expiries)) < 0)
		err(1, "read");
	rpcrdma_put_u32(rpcrdma_put_u32(summer->numbers, summer->sum), ++summer->ticks);
	summer->args =
		(struct rpcrdma_buf){.addr = summer->numbers, .len = sizeof(summer->numbers)};
	summer->call = (struct rpcrdma_call){.program = 0x20000001,
					     .version = 1,
					     .procedure = 1,
					     .args = &summer->args,
					     .arg_count = 1,
					     .done = sum_arrived,
					     .context = summer};
	if (rpcrdma_call_submit(summer->client, &summer->call))
		errx(1, "%s", rpcrdma_last_error());
}

static void watch(int epoll, int fd)
{
	if (epoll_ctl(epoll, EPOLL_CTL_ADD, fd, &(struct epoll_event){EPOLLIN, {.fd = fd}}))
		err(1, "epoll_ctl");
}

int main(int argc, char **argv)
{
	struct summer summer = {.timer = timerfd_create(CLOCK_MONOTONIC, 0)};
	const int epoll = epoll_create1(0);
	struct rpcrdma_engine *engine;
	struct rpcrdma_queue *queue;
	cpu_set_t before, after;

	if (argc != 2)
		errx(2, "usage: epoll_loop URL");
	sched_getaffinity(0, sizeof(before), &before);
	if (rpcrdma_engine_create(NULL, &engine) || rpcrdma_queue_create(engine, &queue) ||
	    rpcrdma_client_open(queue, argv[1], NULL, &summer.client) ||
	    rpcrdma_client_wait(summer.client, 30000))
		errx(1, "%s", rpcrdma_last_error());
	watch(epoll, summer.timer);
	watch(epoll, rpcrdma_queue_fd(queue));
	start_timer(&summer);

	while (!summer.finished) {
		struct epoll_event event;

		/* Arming gives the timeout: 0 if the queue has work, else its next deadline. */
		if (epoll_wait(epoll, &event, 1, rpcrdma_queue_arm(queue)) == 1 &&
		    event.data.fd == summer.timer)
			tick(&summer);
		rpcrdma_queue_poll(queue);
	}

	sched_getaffinity(0, sizeof(after), &after);
	printf("sum %u, CPU affinity %s\n", summer.sum,
	       CPU_EQUAL(&before, &after) ? "kept" : "lost");
	return rpcrdma_engine_destroy(engine) ? 1 : 0;
}
