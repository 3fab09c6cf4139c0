/* SPDX-License-Identifier: BSD-3-Clause */
/* How other threads reach a queue. */

/* Spells out rte_ring's ordering in atomics, which ThreadSanitizer can follow. */
#define RTE_USE_C11_MEM_MODEL 1

#include <stdlib.h>
#include <sys/eventfd.h>

#include <rte_ring.h>

#include "core/queue.h"

enum {
	INBOX_SIZE = 4096,
	INBOX_BURST = 64,
};

struct posting {
	void (*fn)(void *arg);
	void *arg;
};

/* A ring in ordinary memory needs no EAL. */
int inbox_create(struct rpcrdma_queue *queue)
{
	const ssize_t size = rte_ring_get_memsize_elem(sizeof(struct posting), INBOX_SIZE);

	queue->inbox = aligned_alloc(RTE_CACHE_LINE_SIZE, (size_t)size);
	if (!queue->inbox || rte_ring_init(queue->inbox, "inbox", INBOX_SIZE, RING_F_SC_DEQ))
		return fail(-ENOMEM, "out of memory for a queue's inbox");
	return 0;
}

void rpcrdma_queue_wake(struct rpcrdma_queue *queue)
{
	const int saved_errno = errno;

	/* Pairs with the exchanges in inbox_read() and rpcrdma_queue_arm(). */
	if (atomic_exchange(&queue->mail, MAIL_POSTED) == MAIL_SLEEPING)
		eventfd_write(queue->wake_fd, 1);
	errno = saved_errno;
}

int rpcrdma_queue_post(struct rpcrdma_queue *queue, void (*fn)(void *), void *arg)
{
	struct posting posting = {fn, arg};

	if (rte_ring_mp_enqueue_elem(queue->inbox, &posting, sizeof(posting)))
		return fail(-EAGAIN, "the inbox of queue %u is full; is it being polled?",
			    queue->id);
	rpcrdma_queue_wake(queue);
	return 0;
}

/* A bare wake-up counts as work, so that the caller's loop looks at its own flags again. */
unsigned int inbox_read(struct rpcrdma_queue *queue)
{
	struct posting postings[INBOX_BURST];
	unsigned int count;

	atomic_exchange(&queue->mail, MAIL_NONE);
	count = rte_ring_sc_dequeue_burst_elem(queue->inbox, postings, sizeof(*postings),
					       INBOX_BURST, NULL);
	if (count == INBOX_BURST)
		atomic_exchange(&queue->mail, MAIL_POSTED);
	for (unsigned int i = 0; i < count; i++)
		postings[i].fn(postings[i].arg);
	return MAX(count, 1);
}
