/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * A queue: one thread's connections, completion queue, buffers, timers and trace ring.
 *
 * A queue and its clients belong to the thread that polls it, and callbacks run there, inside
 * rpcrdma_queue_poll(). A callback may submit, cancel, reply and close, but not poll or block on
 * its own queue. Only the functions that say so may be called from other threads.
 */
#ifndef RPCRDMA_QUEUE_H
#define RPCRDMA_QUEUE_H

#include <rpcrdma/api.h>

/** Creates a queue whose memory is on the calling thread's NUMA node. Any thread. */
RPCRDMA_API int rpcrdma_queue_create(struct rpcrdma_engine *engine, struct rpcrdma_queue **queue);

/**
 * Closes the queue's clients and connections, runs their last callbacks and frees it. Requests not
 * yet answered become invalid, and get no release callback. Returns -EBUSY after two seconds, and
 * may be tried again, if a frozen shm peer is in the middle of copying a call's buffer.
 */
RPCRDMA_API int rpcrdma_queue_destroy(struct rpcrdma_queue *queue);

/** One bounded pass: sends what is queued and handles what has arrived. Returns the work done. */
RPCRDMA_API unsigned int rpcrdma_queue_poll(struct rpcrdma_queue *queue);

/**
 * Call this whenever a poll returns 0. It returns at once until the queue has been quiet for
 * idle_us, or less on a crowded CPU; then it sleeps until there is work, a signal arrives or max_ms
 * (-1: no limit) is over.
 */
RPCRDMA_API void rpcrdma_queue_idle(struct rpcrdma_queue *queue, int max_ms);

/** Makes a readable @fd of the caller's end the queue's sleep too, until @fd is closed. */
RPCRDMA_API int rpcrdma_queue_watch(struct rpcrdma_queue *queue, int fd);

/** For the caller's own event loop: becomes readable when an armed queue has work. */
RPCRDMA_API int rpcrdma_queue_fd(const struct rpcrdma_queue *queue);

/**
 * Prepares to sleep on rpcrdma_queue_fd(), which takes one more poll pass. Returns the timeout to
 * give poll(2) or epoll_wait(2): 0 if there was work, -1 for none. The next poll disarms.
 */
RPCRDMA_API int rpcrdma_queue_arm(struct rpcrdma_queue *queue);

/**
 * Runs @fn on the queue's thread during a later poll, waking the queue. Any thread. Returns -EAGAIN
 * while 4095 are pending.
 */
RPCRDMA_API int rpcrdma_queue_post(struct rpcrdma_queue *queue, void (*fn)(void *), void *arg);

/** Ends the queue's sleep, and makes its next poll report work. Any thread, or a signal handler. */
RPCRDMA_API void rpcrdma_queue_wake(struct rpcrdma_queue *queue);

/** The queue's number in its engine: the `cq.id` of logs and traces. Any thread. */
RPCRDMA_API uint32_t rpcrdma_queue_id(const struct rpcrdma_queue *queue);

/** The clock as the queue last read it, at the latest when this poll pass began, in ticks. */
RPCRDMA_API uint64_t rpcrdma_queue_ticks(const struct rpcrdma_queue *queue);

/** The clock now, in ticks: the time stamp counter or its like. Any thread. */
RPCRDMA_API uint64_t rpcrdma_ticks(void);
RPCRDMA_API uint64_t rpcrdma_ticks_per_second(void);

#endif
