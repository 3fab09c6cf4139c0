/* SPDX-License-Identifier: BSD-3-Clause */
/* Conformance: making, refusing and ending links. */
#include <string.h>

#include "fixture.h"

static void check_description(const struct link *link, const char *private_data)
{
	cr_assert_geq(link->private_len, strlen(private_data));
	cr_assert_arr_eq(link->private_data, private_data, strlen(private_data));
	cr_assert_neq(link->fabric, FABRIC_UNSUPPORTED);
	cr_assert_str_not_empty(link->device->name);
	cr_assert(link->send_depth >= 4 && link->send_depth <= 16384);
	cr_assert(link->signal_interval >= 1 && link->signal_interval <= link->send_depth);
	cr_assert_geq(link->max_transfer, MIB);
}

Test(links, each_end_learns_of_the_other)
{
	const struct pair pair = open_pair(false);

	check_description(pair.client, "response");
	check_description(pair.server, "question");
	cr_assert_geq(pair.server->read_depth, 1);
	cr_assert(pair.client->window_count >= CREDITS && pair.client->window_count <= MAX_WINDOWS);
	cr_assert_eq(pair.server->window_count, 0);
	pump_a_while();
	cr_assert_eq(client.event_count + server.event_count, 0);
	cr_assert_not(is_readable(client.driver->event_fd) || is_readable(server.driver->event_fd));
	close_pair(pair);
}

Test(links, an_address_has_one_listener_at_a_time)
{
	struct acceptor *second;

	open_ends(false);
	cr_assert_eq(client.ops->listen(client.driver, &address, &second), -EADDRINUSE);
	server.ops->unlisten(acceptor);
	assert_ok(server.ops->listen(server.driver, &address, &acceptor));
	close_pair(connect_pair());
}

/* A driver may find out at any step. */
static int try_connecting(void)
{
	struct link *link;
	int status = client.ops->connect(client.driver, &address, &link);

	if (status)
		return status;
	pump_until(client.event_count);
	if (client.events[0].kind == EVENT_ROUTED) {
		attach(&client, await_event(&client, EVENT_ROUTED, link).link);
		status = client.ops->link_establish(link, "question", 8);
	}
	if (!status)
		status = await_event(&client, EVENT_BROKEN, link).status;
	discard(&client, link);
	return status;
}

Test(links, without_a_listener_a_link_is_refused)
{
	open_ends(false);
	server.ops->unlisten(acceptor);
	acceptor = NULL;
	cr_assert_eq(try_connecting(), -ECONNREFUSED);
	close_ends();
}

Test(links, a_link_outlives_its_listener)
{
	const struct pair pair = open_pair(false);

	server.ops->unlisten(acceptor);
	acceptor = NULL;
	check_send(&client, pair.client, &server, 100);
	close_pair(pair);
}

Test(links, a_server_can_refuse_at_any_step)
{
	open_ends(false);
	for (int steps = 0; steps < 3; steps++) {
		struct link *outgoing = request_link();
		struct link *incoming = await_event(&server, EVENT_REQUESTED, NULL).link;

		if (steps > 0)
			attach(&server, incoming);
		if (steps > 1) {
			assert_ok(server.ops->link_join(incoming));
			server.ops->link_leave(incoming);
		}
		discard(&server, incoming);
		cr_assert_eq(await_event(&client, EVENT_BROKEN, outgoing).status, -ECONNREFUSED);
		discard(&client, outgoing);
	}
	close_pair(connect_pair());
}

/* Accepts a link whose client has gone: either that fails, or the link breaks. */
static void accept_abandoned(struct link *link)
{
	prepare_port(&server, link->device);
	if (server.ops->link_attach(link, server.port) || server.ops->link_join(link)) {
		discard(&server, link);
		return;
	}
	if (!server.ops->link_establish(link, "response", 8))
		await_event(&server, EVENT_BROKEN, link);
	disconnect(&server, link);
}

Test(links, a_client_can_give_up_at_any_step)
{
	struct link *outgoing;
	struct link *incoming;

	open_ends(false);
	discard(&client, start_connecting());
	discard(&client, await_routed());
	outgoing = await_routed();
	attach(&client, outgoing);
	discard(&client, outgoing);

	outgoing = request_link();
	incoming = await_event(&server, EVENT_REQUESTED, NULL).link;
	discard(&client, outgoing);
	accept_abandoned(incoming);
	close_pair(connect_pair());
}

Test(links, the_peer_hears_of_a_disconnect_once)
{
	struct pair pair = open_pair(false);

	disconnect(&client, pair.client);
	await_event(&server, EVENT_BROKEN, pair.server);
	cr_assert_str_not_empty(server.error);
	pump_a_while();
	cr_assert_eq(server.event_count, 0);
	disconnect(&server, pair.server);

	pair = connect_pair();
	disconnect(&server, pair.server);
	await_event(&client, EVENT_BROKEN, pair.client);
	disconnect(&client, pair.client);
	close_ends();
}

Test(links, a_device_closes_under_a_link_that_never_attached)
{
	const struct pair pair = open_pair(false);
	struct link *late = await_routed();

	disconnect_pair(pair);
	client.ops->port_destroy(client.port);
	client.ops->region_deregister(client.device, &client.region.devices[client.device->index]);
	client.ops->device_close(client.device);
	client.port = NULL;
	client.device = NULL;
	cr_assert_str_not_empty(late->device->name);
	discard(&client, late);
	close_pair(connect_pair());
}

Test(links, nothing_stays_open)
{
	size_t baseline;

	/* The libraries keep a few from their first use. */
	close_pair(open_pair(false));
	baseline = count_files("/proc/self/fd/*");
	open_ends(false);
	for (int i = 0; i < 5; i++)
		disconnect_pair(connect_pair());
	close_ends();
	cr_assert_eq(count_files("/proc/self/fd/*"), baseline);
}
