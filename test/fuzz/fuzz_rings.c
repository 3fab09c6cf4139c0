/* SPDX-License-Identifier: BSD-3-Clause */
/* A client and a server on the real shm driver, while all that they share is being overwritten. */
#include <stdio.h>
#include <unistd.h>

#include "script.h"
#include "shm/shm.h"

static struct shm_link *current; /* the server's end of the latest connection */

static int note_join(struct link *link)
{
	if (shm_link(link)->incoming)
		current = shm_link(link);
	return shm_driver.link_join(link);
}

static void note_leave(struct link *link)
{
	if (current == shm_link(link))
		current = NULL;
	shm_driver.link_leave(link);
}

/* A sanitizer cannot see an overrun that stays inside a mapping. */
static void check_ring(const struct ring *ring)
{
	check(ring->at % 8 == 0 && ring->at < ring->size && ring->limit <= ring->size);
}

static uint32_t checked_poll(struct port *port, struct completion *completions, uint32_t max)
{
	const uint32_t count = shm_driver.poll(port, completions, max);

	check(count <= max);
	for (uint32_t i = 0; i < count; i++) {
		check(completions[i].len <= INLINE_SIZE);
		if (completions[i].link)
			check_ring(&shm_link(completions[i].link)->in);
	}
	return count;
}

static int checked_post(struct link *link, const struct work *work, uint32_t count)
{
	const int taken = shm_driver.post(link, work, count);

	check_ring(&shm_link(link)->out);
	return taken;
}

/* Around where the ring is being read or written, since the rest is seldom looked at. */
static void *take_ring_word(const struct ring *ring)
{
	return ring->base + (ring->at + (uint32_t)(int8_t)take_byte() * 4) % ring->size;
}

static void *take_target(void)
{
	struct segment_head *head = current->head;
	struct bell *bell = current->port->bell;
	void *const words[] = {
		&current->in.control->tail,
		&current->in.control->unwatched,
		&current->out.control->tail,
		&current->out.control->unwatched,
		&head->claim,
		&head->closed,
		&head->revoked[0],
		&head->revoked[1],
		&bell->rung,
		&bell->sleeping,
		bell->summary,
		bell->links,
	};
	const uint8_t choice = take_byte();

	if (choice % 4 == 0)
		return words[choice / 4 % ARRAY_SIZE(words)];
	return take_ring_word(choice % 4 == 1 ? &current->out : &current->in);
}

static void scribble(void)
{
	if (current) {
		void *target = take_target();
		const uint8_t shift = take_byte();
		const uint32_t word = shift % 4 == 3 ? rpcrdma_be32(take_word())
						     : take_word() << shift % 4 * 8 | shift / 4 % 8;

		memcpy(target, &word, sizeof(word));
	}
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	static struct driver_ops watched;
	const struct rpcrdma_listen_options options = {
		.size = sizeof(options), .programs = programs, .program_count = PROGRAM_COUNT};
	struct rpcrdma_listener *listener;
	char url[URL_MAX];

	if (!engine) {
		watched = shm_driver;
		watched.poll = checked_poll;
		watched.post = checked_post;
		watched.link_join = note_join;
		watched.link_leave = note_leave;
		script_setup(&watched);
		peer_is_endless = true; /* a stray RECORD_WRAP replays the ring */
	}
	snprintf(url, sizeof(url), "shm://fuzz-rings-%d", getpid());
	input_start(data, size);
	check(rpcrdma_listen(engine, url, &options, &listener) == 0);
	check(rpcrdma_client_open(queue, url, NULL, &client) == 0);
	script_settle();
	check(current);
	script_run(scribble);
	rpcrdma_listener_close(listener);
	script_finish();
	return 0;
}
