/* SPDX-License-Identifier: BSD-3-Clause */
/* The puppet driver, and the moves of its peer. */
#include "puppet.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include "core/pack.h"
#include "wire/private_data.h"
#include "wire/rpc.h"

enum {
	RECEIVES = 256,
	WINDOWS = 16,
	MAX_LINKS = 16,
};

struct puppet_link {
	struct link link;
	struct work windows[WINDOWS]; /* as exposed; a dead one has no length */
	uint32_t unretired;
	uint32_t signalled; /* of those, up to the one that @completion_id names */
	uint64_t completion_id;
	enum event_kind event;
	bool has_event;
	bool joined;
};

static struct driver driver = {&puppet_driver, -1};
static struct device device = {"puppet", RECEIVES, RECEIVES, false, 0};
static struct port port;
static struct acceptor acceptor;
static struct port_config config;
static const struct rpcrdma_region *regions[RPCRDMA_MAX_REGIONS + 1]; /* by lkey */
static uint32_t posted[RECEIVES];
static uint32_t posted_count;
static struct completion arrivals[RECEIVES];
static uint32_t arrival_count;
static struct puppet_link *links[MAX_LINKS];

/* The peer. */
static struct link model;
static struct puppet_link *current; /* the latest link to join */
static uint8_t memory[MESSAGE_MAX]; /* every key of the peer's reaches this, then zeroes */
static uint32_t keys_made;
static uint8_t latest_xid;
static bool withholds_completions;
static bool refuses_posts;

static struct puppet_link *own(struct link *link)
{
	return CONTAINER_OF(link, struct puppet_link, link);
}

static void announce(struct puppet_link *link, enum event_kind event)
{
	link->event = event;
	link->has_event = true;
}

static struct link *make_link(enum event_kind event)
{
	size_t slot = 0;

	while (links[slot])
		check(++slot < MAX_LINKS);
	links[slot] = calloc(1, sizeof(*links[slot]));
	links[slot]->link = model;
	if (event == EVENT_REQUESTED)
		links[slot]->link.window_count = 0;
	announce(links[slot], event);
	return &links[slot]->link;
}

static uint32_t puppet_poll(struct port *polled, struct completion *completions, uint32_t max)
{
	uint32_t count = MIN(max, arrival_count);

	(void)polled;
	memcpy(completions, arrivals, count * sizeof(*arrivals));
	arrival_count -= count;
	memmove(arrivals, arrivals + count, arrival_count * sizeof(*arrivals));
	for (size_t i = 0; i < MAX_LINKS && count < max && !withholds_completions; i++) {
		if (!links[i] || !links[i]->signalled)
			continue;
		completions[count++] = (struct completion){.id = links[i]->completion_id};
		links[i]->unretired -= links[i]->signalled;
		links[i]->signalled = 0;
	}
	return count;
}

static void check_message(const uint8_t *bytes, uint32_t len)
{
	struct transport_header header;
	uint8_t copy[INLINE_SIZE];

	if (transport_decode(memcpy(copy, bytes, len), len, &header) != TRANSPORT_SOUND)
		check(header.proc == RDMA_ERROR && rpcrdma_load_u32(copy + 16) == ERR_VERS);
	check(header.credits >= 1 && header.credits <= RECEIVES);
}

static void check_send(const struct link *link, const struct work *work)
{
	uint32_t at = 0;

	check(work->len <= INLINE_SIZE &&
	      work->len <= private_data_decode(link->private_data, link->private_len).receive_size);
	if (!(work->flags & WORK_PACK)) {
		check_message(work->addr, work->len);
		return;
	}
	for (uint32_t i = 0, len; i < work->rkey; i++, at += PACK_PREFIX + len) {
		memcpy(&len, work->addr + at, PACK_PREFIX);
		check(at + PACK_PREFIX + len <= work->len);
		check_message(work->addr + at + PACK_PREFIX, len);
	}
	check(link->packs && at == work->len);
}

static void carry_out(struct puppet_link *link, const struct work *work)
{
	const size_t offset = MIN(work->remote, sizeof(memory));

	if (work->op == WORK_INVALIDATE) {
		check(link->windows[work->window].rkey == work->rkey);
		link->windows[work->window].len = 0;
		return;
	}
	check(work->len && region_holds(regions[work->lkey], work->addr, work->len));
	if (work->op == WORK_SEND || work->op == WORK_SEND_INVALIDATE)
		check_send(&link->link, work);
	else if (work->op != WORK_BIND)
		check(work->len <= link->link.max_transfer);
	if (work->op == WORK_READ)
		memcpy(memset(work->addr, 0, work->len), memory + offset,
		       MIN(work->len, sizeof(memory) - offset));
}

static int puppet_post(struct link *generic, const struct work *work, uint32_t count)
{
	struct puppet_link *link = own(generic);

	check(link->joined && link->unretired + count <= generic->send_depth);
	if (refuses_posts)
		return 0;
	for (uint32_t i = 0; i < count; i++) {
		carry_out(link, &work[i]);
		link->unretired++;
		if (work[i].flags & WORK_SIGNALLED) {
			link->signalled = link->unretired;
			link->completion_id = work[i].id;
		}
	}
	return (int)count;
}

static uint32_t puppet_post_receives(struct port *taker, const uint32_t *indexes, uint32_t count)
{
	(void)taker;
	for (uint32_t i = 0; i < count; i++) {
		check(posted_count < RECEIVES && indexes[i] < RECEIVES);
		posted[posted_count++] = indexes[i];
	}
	return count;
}

static int puppet_expose(struct link *link, const struct rpcrdma_region *region, struct work *bind)
{
	check(bind->window < link->window_count && region_holds(region, bind->addr, bind->len));
	bind->rkey = ++keys_made;
	bind->remote = 0;
	own(link)->windows[bind->window] = *bind;
	return 0;
}

static int puppet_revoke(struct link *link, uint16_t window, uint32_t key)
{
	check(own(link)->windows[window].rkey == key);
	own(link)->windows[window].len = 0;
	return 0;
}

static int puppet_join(struct link *link)
{
	current = own(link);
	current->joined = true;
	return 0;
}

static void puppet_leave(struct link *link)
{
	own(link)->joined = false;
	own(link)->signalled = 0;
	if (current == own(link))
		current = NULL;
	for (uint32_t i = 0; i < arrival_count; i++)
		if (arrivals[i].link == link)
			arrivals[i].link = NULL;
}

static int puppet_open(const struct driver_config *given, struct driver **opened)
{
	(void)given;
	driver.event_fd = eventfd(1, EFD_CLOEXEC);
	*opened = &driver;
	return 0;
}

static void puppet_close(struct driver *closing)
{
	close(closing->event_fd);
}

static bool puppet_next_event(struct driver *asked, struct driver_event *event)
{
	(void)asked;
	for (size_t i = 0; i < MAX_LINKS; i++) {
		struct puppet_link *link = links[i];

		if (!link || !link->has_event)
			continue;
		*event = (struct driver_event){link->event,
					       link->event == EVENT_BROKEN ? -ECONNRESET : 0,
					       &link->link, &acceptor, NULL};
		link->has_event = false;
		return true;
	}
	return false;
}

static int puppet_listen(struct driver *asked, const struct address *at, struct acceptor **opened)
{
	(void)asked, (void)at;
	*opened = &acceptor;
	return 0;
}

static void puppet_unlisten(struct acceptor *closing)
{
	closing->owner = NULL;
}

static int puppet_connect(struct driver *asked, const struct address *to, struct link **link)
{
	(void)asked, (void)to;
	*link = make_link(EVENT_ROUTED);
	return 0;
}

static int puppet_device_open(struct device *opened)
{
	check(opened == &device);
	return 0;
}

static void puppet_device_close(struct device *closing)
{
	check(closing == &device);
}

static int puppet_register(struct device *on, const struct rpcrdma_region *region,
			   struct registration *registration)
{
	*registration = (struct registration){1, on};
	while (regions[registration->lkey])
		registration->lkey++;
	regions[registration->lkey] = region;
	return 0;
}

static void puppet_deregister(struct device *on, struct registration *registration)
{
	(void)on;
	regions[registration->lkey] = NULL;
	registration->handle = NULL;
}

static int puppet_port_create(struct device *on, const struct port_config *given,
			      struct port **created)
{
	(void)on;
	config = *given;
	port.wake_fd = eventfd(0, EFD_CLOEXEC);
	*created = &port;
	return 0;
}

static void puppet_port_destroy(struct port *closing)
{
	close(closing->wake_fd);
}

static int puppet_attach(struct link *link, struct port *to)
{
	check(!own(link)->joined && to == &port);
	return 0;
}

static int puppet_establish(struct link *link, const void *private_data, uint32_t len)
{
	touch(private_data, len);
	if (link->window_count)
		announce(own(link), EVENT_ESTABLISHED);
	return 0;
}

static int puppet_stop(struct link *link)
{
	memset(own(link)->windows, 0, sizeof(own(link)->windows));
	own(link)->has_event = false;
	return 0;
}

static void puppet_destroy(struct link *link)
{
	size_t slot = 0;

	while (links[slot] != own(link))
		slot++;
	free(links[slot]);
	links[slot] = NULL;
}

/* A script never sleeps, so there is no arm(). */
const struct driver_ops puppet_driver = {
	.name = "puppet",
	.poll = puppet_poll,
	.post = puppet_post,
	.post_receives = puppet_post_receives,
	.expose = puppet_expose,
	.revoke = puppet_revoke,
	.link_join = puppet_join,
	.link_leave = puppet_leave,
	.open = puppet_open,
	.close = puppet_close,
	.next_event = puppet_next_event,
	.listen = puppet_listen,
	.unlisten = puppet_unlisten,
	.connect = puppet_connect,
	.device_open = puppet_device_open,
	.device_close = puppet_device_close,
	.region_register = puppet_register,
	.region_deregister = puppet_deregister,
	.port_create = puppet_port_create,
	.port_destroy = puppet_port_destroy,
	.link_attach = puppet_attach,
	.link_establish = puppet_establish,
	.link_stop = puppet_stop,
	.link_destroy = puppet_destroy,
};

void puppet_reset(void)
{
	const uint8_t form = take_byte();

	model = (struct link){
		.device = &device,
		.fabric = FABRIC_SHM,
		.read_depth = 1,
		.peer.ss_family = AF_UNIX,
		.private_len = PRIVATE_DATA_SIZE,
		.send_depth = form & 0x01 ? 4 : 64,
		.signal_interval = form & 0x02 ? 1 : 8,
		.max_transfer = form & 0x04 ? 4000 : MIB,
		.chunk_worthwhile = form & 0x08 ? UINT32_MAX : 64,
		.window_count = WINDOWS,
		.has_windows = !(form & 0x10),
		.packs = take_byte() % 2,
	};
	private_data_encode((struct private_data){form & 0x20 ? KIB : INLINE_SIZE,
						  form & 0x40 ? KIB : INLINE_SIZE, !(form & 0x80)},
			    model.private_data);
	memset(memory, 0, sizeof(memory));
	keys_made = latest_xid = 0;
}

void puppet_knock(void)
{
	make_link(EVENT_REQUESTED);
}

void puppet_hang_up(void)
{
	withholds_completions = refuses_posts = false;
	if (current)
		announce(current, EVENT_BROKEN);
}

bool puppet_exposes(const uint8_t *addr, size_t len)
{
	for (size_t i = 0; i < MAX_LINKS; i++)
		for (size_t j = 0; links[i] && j < WINDOWS; j++)
			if (links[i]->windows[j].len &&
			    (uintptr_t)links[i]->windows[j].addr - (uintptr_t)addr < len)
				return true;
	return false;
}

static struct work *take_window(void)
{
	return &current->windows[take_byte() % WINDOWS];
}

static uint8_t *put_phrase(uint8_t *at, uint8_t which)
{
	const struct work *window;

	switch (which % 8) {
	case 0:
	case 1:
		latest_xid = (uint8_t)calls_xid(which / 8);
		return transport_put_fixed(at, latest_xid, 8, which % 8);
	case 2:
		latest_xid = (uint8_t)calls_xid(which / 8);
		return transport_put_plain(at, latest_xid, take_word());
	case 3:
		return rpc_put_call(at, latest_xid, 1 + which / 8 % PROGRAM_COUNT, 1, 0, NULL);
	case 4:
		return rpc_put_success(at, latest_xid);
	case 5:
		at = rpcrdma_put_u32(rpcrdma_put_u32(at, true), take_word());
		return segment_put(at, (struct segment){1, take_word(), which / 8 * RPC_CALL_SIZE});
	default:
		window = take_window();
		return segment_put(at, (struct segment){window->rkey,
							which % 2 ? take_word() : window->len, 0});
	}
}

static void send_message(struct work *invalidated)
{
	uint32_t index;

	if (posted_count == 0)
		return;
	index = posted[--posted_count];
	arrivals[arrival_count++] = (struct completion){
		.id = work_id(config.queue_id, index),
		.link = &current->link,
		.len = take_message(config.receive_base + index * config.receive_stride,
				    put_phrase),
		.invalidated_key = invalidated ? invalidated->rkey : 0,
		.invalidated = invalidated,
	};
	if (invalidated)
		invalidated->len = 0;
}

/* Makes the latest arrival a pack, with lengths and a count that may be lies. */
static void repack(struct completion *arrival)
{
	uint8_t *bytes = config.receive_base + (uint32_t)arrival->id * config.receive_stride;
	uint8_t message[MESSAGE_MAX];

	arrival->len = 0;
	arrival->messages = 1 + take_byte() % MIN(posted_count + 1, 16);
	for (uint32_t left = 1 + take_byte() % 16; left; left--) {
		const uint32_t len = take_message(message, put_phrase);
		const uint32_t stated = take_byte() == UINT8_MAX ? take_word() : len;

		if (arrival->len + PACK_PREFIX + len > INLINE_SIZE)
			return;
		memcpy(bytes + arrival->len, &stated, PACK_PREFIX);
		memcpy(bytes + arrival->len + PACK_PREFIX, message, len);
		arrival->len += PACK_PREFIX + len;
	}
}

void puppet_step(void)
{
	const uint8_t move = take_byte() % 16;
	struct work *window;

	if (!current)
		return;
	window = move == 1 || move == 2 ? take_window() : NULL;
	if (move == 1) {
		send_message(window->len && model.has_windows ? window : NULL);
	} else if (move == 2) {
		const uint32_t len = take_message(memory, put_phrase);

		if (window->len && window->flags & WORK_REMOTE_WRITE)
			memcpy(window->addr, memory, MIN(len, window->len));
	} else if (move == 3) {
		withholds_completions = !withholds_completions;
	} else if (move == 4) {
		refuses_posts = !refuses_posts;
	} else if (move == 5) {
		puppet_hang_up();
	} else if (move < 9 && model.packs && posted_count) {
		send_message(NULL);
		repack(&arrivals[arrival_count - 1]);
	} else {
		send_message(NULL);
	}
}
