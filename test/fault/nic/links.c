/* SPDX-License-Identifier: BSD-3-Clause */
/* The model NIC's connection manager. */
#include <stdlib.h>
#include <string.h>

#include "nic/parts.h"

struct list nic_links = {&nic_links, &nic_links};
static struct list acceptors = {&acceptors, &acceptors};

static struct nic_acceptor *find_acceptor(const struct address *address)
{
	list_for_each(node, &acceptors) {
		struct nic_acceptor *acceptor = CONTAINER_OF(node, struct nic_acceptor, node);

		if (strcmp(acceptor->address.name, address->name) == 0)
			return acceptor;
	}
	return NULL;
}

int nic_listen(struct driver *generic, const struct address *address, struct acceptor **opened)
{
	struct nic_driver *driver = NIC_OF(generic, driver);
	struct nic_acceptor *acceptor;

	if (find_acceptor(address))
		return fail(-EADDRINUSE, "the address is in use");
	if (driver->device->removed || nic_fails(NIC_LISTEN) ||
	    !(acceptor = malloc(sizeof(*acceptor))))
		return fail(-ENODEV, "the model NIC cannot listen");
	*acceptor = (struct nic_acceptor){
		.acceptor.port_number = address->port, .driver = driver, .address = *address};
	list_init(&acceptor->loss.node);
	list_append(&acceptors, &acceptor->node);
	nic.objects++;
	*opened = &acceptor->acceptor;
	return 0;
}

void nic_unlisten(struct acceptor *generic)
{
	struct nic_acceptor *acceptor = NIC_OF(generic, acceptor);

	list_for_each(node, &nic_links) {
		struct nic_link *link = CONTAINER_OF(node, struct nic_link, node);

		if (list_linked(&link->progress.node) && link->progress.event.acceptor == generic) {
			while (nic_stop(&link->link))
				continue;
			nic_destroy(&link->link);
		}
	}
	nic_retract(acceptor->driver, &acceptor->loss);
	list_remove(&acceptor->node);
	free(acceptor);
	nic.objects--;
}

void nic_lose_acceptors(struct nic_driver *driver)
{
	list_for_each(node, &acceptors) {
		struct nic_acceptor *acceptor = CONTAINER_OF(node, struct nic_acceptor, node);

		if (acceptor->driver != driver)
			continue;
		list_remove(node);
		nic_announce(driver, &acceptor->loss,
			     (struct driver_event){.kind = EVENT_ACCEPTOR_LOST,
						   .acceptor = &acceptor->acceptor});
	}
}

static struct nic_link *make_link(struct nic_driver *driver, bool incoming)
{
	struct nic_link *link = malloc(sizeof(*link));

	if (!link)
		return NULL;
	*link = (struct nic_link){
		.link = {.device = &driver->device->device,
			 .fabric = incoming ? nic.model.fabric : FABRIC_INFINIBAND,
			 .read_depth = nic.model.read_depth,
			 .packs = nic.model.packs,
			 .peer.ss_family = AF_UNIX},
		.driver = driver,
		.incoming = incoming,
	};
	list_init(&link->progress.node);
	list_init(&link->breakage.node);
	list_append(&nic_links, &link->node);
	nic.objects++;
	nic.links++;
	return link;
}

static void advance(struct nic_link *link, enum event_kind kind, struct acceptor *acceptor)
{
	nic_announce(
		link->driver, &link->progress,
		(struct driver_event){.kind = kind, .link = &link->link, .acceptor = acceptor});
}

int nic_connect(struct driver *generic, const struct address *address, struct link **opened)
{
	struct nic_driver *driver = NIC_OF(generic, driver);
	struct nic_link *link =
		driver->device->removed || nic_fails(NIC_CONNECT) ? NULL : make_link(driver, false);

	if (!link)
		return fail(-ENODEV, "the model NIC has no route");
	link->address = *address;
	advance(link, EVENT_ROUTED, NULL);
	*opened = &link->link;
	return 0;
}

int nic_attach(struct link *generic, struct port *port)
{
	struct nic_link *link = NIC_OF(generic, link);
	const struct nic_model *model = &nic.model;

	generic->send_depth = link->incoming ? model->server_send_depth : model->client_send_depth;
	generic->signal_interval = MIN(model->signal_interval, generic->send_depth);
	generic->max_transfer = model->max_transfer;
	generic->chunk_worthwhile = model->chunk_worthwhile;
	generic->window_count = link->incoming ? 0 : model->window_count;
	generic->has_windows = !link->driver->config.no_windows;
	generic->exposes_only_fds = model->exposes_only_fds;
	generic->needs_probes = model->needs_probes;
	link->entries = calloc(generic->send_depth, sizeof(*link->entries));
	link->windows = calloc(generic->window_count + 1, sizeof(*link->windows));
	if (!link->entries || !link->windows || nic_fails(NIC_ATTACH))
		return fail(-ENOMEM, "the model NIC has no queue pair");
	link->port = NIC_OF(port, port);
	return 0;
}

static void request(struct nic_link *link)
{
	struct nic_acceptor *acceptor = find_acceptor(&link->address);

	link->peer = acceptor ? make_link(acceptor->driver, true) : NULL;
	if (!link->peer) {
		nic_break(link, -ECONNREFUSED);
		return;
	}
	link->peer->peer = link;
	advance(link->peer, EVENT_REQUESTED, &acceptor->acceptor);
}

int nic_establish(struct link *generic, const void *private_data, uint32_t len)
{
	struct nic_link *link = NIC_OF(generic, link);

	if (link->failed || nic_fails(NIC_ESTABLISH))
		return fail(-ECONNABORTED, "the model NIC cannot finish the handshake");
	if (link->incoming) {
		link->established = link->peer->established = true;
		if (!link->peer->told)
			advance(link->peer, EVENT_ESTABLISHED, NULL);
	} else {
		request(link);
	}
	if (link->peer) {
		memcpy(link->peer->link.private_data, private_data, len);
		link->peer->link.private_len = len;
	}
	return 0;
}

int nic_join(struct link *link)
{
	if (nic_fails(NIC_JOIN))
		return fail(-ENOMEM, "the model NIC cannot poll another link");
	NIC_OF(link, link)->joined = true;
	return 0;
}

void nic_leave(struct link *link)
{
	require(NIC_OF(link, link)->joined, "a link left without having joined");
	NIC_OF(link, link)->joined = false;
}

void nic_break(struct nic_link *link, int status)
{
	link->failed = true;
	if (!link->told)
		nic_announce(link->driver, &link->breakage,
			     (struct driver_event){
				     .kind = EVENT_BROKEN, .status = status, .link = &link->link});
	link->told = true;
}

struct nic_link *nic_nth_link(uint32_t nth)
{
	struct list *node = nic_links.next;

	for (; nth; nth--)
		node = node->next;
	return CONTAINER_OF(node, struct nic_link, node);
}

static void separate(struct nic_link *link)
{
	if (link->peer)
		link->peer->peer = NULL;
	link->peer = NULL;
}

void nic_cut(uint32_t nth)
{
	struct nic_link *link = nic_nth_link(nth);

	if (link->established)
		separate(link);
	nic_break(link, -ETIMEDOUT);
}

void nic_expire_cut_links(void)
{
	list_for_each(node, &nic_links) {
		struct nic_link *link = CONTAINER_OF(node, struct nic_link, node);

		if (link->established && !link->peer)
			nic_break(link, -ETIMEDOUT);
	}
}

void nic_clog(const struct driver *client, bool clogged)
{
	list_for_each(node, &nic_links) {
		const struct nic_link *link = CONTAINER_OF(node, struct nic_link, node);

		if (&link->driver->driver == client && !link->incoming && link->peer)
			link->peer->clogged = clogged;
	}
}

int nic_stop(struct link *generic)
{
	struct nic_link *link = NIC_OF(generic, link);

	require(!link->joined, "a link was stopped before it had left");
	link->told = true;
	nic_retract(link->driver, &link->progress);
	nic_retract(link->driver, &link->breakage);
	if (nic_fails(NIC_STOP_LATER))
		return -EAGAIN;
	if (link->peer)
		nic_break(link->peer, link->established ? -ECONNRESET : -ECONNREFUSED);
	separate(link);
	link->failed = link->stopped = true;
	for (uint32_t i = 0; link->port && i < generic->window_count; i++)
		nic_set_window(&link->windows[i], WINDOW_SPENT);
	return 0;
}

void nic_destroy(struct link *generic)
{
	struct nic_link *link = NIC_OF(generic, link);

	require(link->stopped, "a link was destroyed before it had stopped");
	if (link->port) {
		list_for_each(node, &link->port->completed)
			require(CONTAINER_OF(node, struct nic_completion, node)->link != link,
				"a link was destroyed before its port was emptied");
	}
	list_remove(&link->node);
	free(link->entries);
	free(link->windows);
	free(link);
	nic.objects--;
	nic.links--;
}
