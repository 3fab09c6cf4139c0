/* SPDX-License-Identifier: BSD-3-Clause */
/* Scripted peers, on the two ends of the driver conformance suite. */
#include "peer.h"

enum {
	MAX_PEERS = 8,
};

static struct peer peers[MAX_PEERS];
static bool ends_open;

const struct driver_ops *suite_driver(enum side side)
{
	(void)side;
	return on_shm() ? &shm_driver : &verbs_driver;
}

void peers_pump(void)
{
	if (ends_open)
		pump();
}

const char *peer_url(void)
{
	static char url[URL_MAX];

	if (!ends_open) {
		open_ends(false);
		address_format(&address, url);
	}
	ends_open = true;
	return url;
}

static struct peer *make_peer(struct end *end, struct link *link)
{
	const bool first = !end->port;
	struct peer *peer = peers;

	while (peer->link)
		cr_assert_lt(++peer, peers + MAX_PEERS);
	attach(end, link);
	if (first)
		post_receives(end, 0, RECEIVES);
	*peer = (struct peer){.end = end, .link = link, .memory = end->data};
	return peer;
}

static void establish(const struct peer *peer, const struct words *greeting)
{
	assert_ok(peer->end->ops->link_establish(peer->link, greeting ? greeting->bytes : NULL,
						 greeting ? greeting->len : 0));
}

/* Of @link, or with none given a request. */
static bool has_event(const struct end *end, const struct link *link)
{
	for (uint32_t i = 0; i < end->event_count; i++)
		if (link ? end->events[i].link == link : end->events[i].kind == EVENT_REQUESTED)
			return true;
	return false;
}

static struct link *await_link(struct end *end, enum event_kind kind, const struct link *link)
{
	wait_until(has_event(end, link));
	return await_event(end, kind, link).link;
}

struct peer *peer_connect(const char *url, const struct words *greeting)
{
	struct peer *peer;

	peer_url();
	assert_ok(address_parse(url, &address));
	peer = make_peer(&client, await_routed());
	establish(peer, greeting);
	await_link(&client, EVENT_ESTABLISHED, peer->link);
	assert_ok(client.ops->link_join(peer->link));
	return peer;
}

struct peer *peer_accept(const struct words *greeting)
{
	struct peer *peer = make_peer(&server, await_link(&server, EVENT_REQUESTED, NULL));

	assert_ok(server.ops->link_join(peer->link));
	establish(peer, greeting);
	return peer;
}

/* The index of its oldest message, or -1. */
static int find_mail(const struct peer *peer)
{
	for (uint32_t i = 0; i < peer->end->receive_count; i++)
		if (peer->end->receives[i].link == peer->link)
			return (int)i;
	return -1;
}

bool peer_has_mail(const struct peer *peer)
{
	return find_mail(peer) >= 0;
}

static enum completion_status take_mail(struct peer *peer)
{
	struct end *end = peer->end;
	struct completion *place = &end->receives[find_mail(peer)];
	const struct completion mail = *place;

	memmove(place, place + 1, (end->receives + --end->receive_count - place) * sizeof(mail));
	peer->received.len = 0;
	if (mail.status == COMPLETION_SUCCESS)
		put_bytes(&peer->received, receive_buffer(end, &mail), mail.len);
	peer->invalidated = mail.invalidated;
	peer->invalidated_key = mail.invalidated_key;
	post_receives(end, (uint32_t)mail.id, 1);
	return mail.status;
}

struct words *peer_receive(struct peer *peer)
{
	wait_until(peer_has_mail(peer) || has_event(peer->end, peer->link));
	pump();
	cr_assert(peer_has_mail(peer), "the link broke: %s", peer->end->error);
	cr_assert_eq(take_mail(peer), COMPLETION_SUCCESS);
	return &peer->received;
}

void peer_close(struct peer *peer)
{
	if (!peer->link)
		return;
	disconnect(peer->end, peer->link);
	while (peer_has_mail(peer))
		take_mail(peer);
	peer->link = NULL;
}

void peer_await_close(struct peer *peer)
{
	await_link(peer->end, EVENT_BROKEN, peer->link);
	peer_close(peer);
}

static void send_as(struct peer *peer, const struct words *message, enum work_op op, uint32_t key)
{
	struct work send = make_work(peer->end, op, PEER_MEMORY, message->len);

	send.rkey = key;
	memcpy(peer->memory + PEER_MEMORY, message->bytes, message->len);
	run(peer->end, peer->link, &send, 1);
}

void peer_send(struct peer *peer, const struct words *message)
{
	send_as(peer, message, WORK_SEND, 0);
}

void peer_send_invalidate(struct peer *peer, const struct words *message, uint32_t key)
{
	send_as(peer, message, WORK_SEND_INVALIDATE, key);
}

struct segment peer_expose(struct peer *peer, size_t offset, uint32_t len, unsigned int access)
{
	struct work bind = make_work(peer->end, WORK_BIND, offset, len);

	cr_assert_lt(peer->windows_used, peer->link->window_count);
	bind.window = peer->windows_used++;
	bind.flags = (uint8_t)access;
	assert_ok(peer->end->ops->expose(peer->link, &peer->end->region, &bind));
	cr_assert_eq(run(peer->end, peer->link, &bind, 1), COMPLETION_SUCCESS);
	return (struct segment){bind.rkey, len, bind.remote};
}

enum completion_status peer_transfer(struct peer *peer, enum work_op op, struct segment segment,
				     size_t offset)
{
	struct work work = make_work(peer->end, op, offset, segment.length);

	work.rkey = segment.handle;
	work.remote = segment.offset;
	return run(peer->end, peer->link, &work, 1);
}

void peers_finish(void)
{
	if (!ends_open)
		return;
	for (size_t i = 0; i < MAX_PEERS; i++)
		peer_close(&peers[i]);
	while (pump(), has_event(&server, NULL))
		discard(&server, await_link(&server, EVENT_REQUESTED, NULL));
	close_ends();
	ends_open = false;
}
