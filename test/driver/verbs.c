/* SPDX-License-Identifier: BSD-3-Clause */
/* The conformance suite on Soft-RoCE, and what is particular to verbs. Runs in a guest. */
#include <linux/capability.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "fixture.h"

const struct driver_ops *suite_driver(enum side side)
{
	(void)side;
	return &verbs_driver;
}

bool suite_checks_window_bounds(void)
{
	return false;
}

static void assert_says(const char *message, const char *words)
{
	cr_assert_not_null(strstr(message, words), "'%s' lacks '%s'", message, words);
}

static void aim_at(const char *host)
{
	snprintf(address.name, sizeof(address.name), "%s", host);
}

Test(verbs, addresses_of_every_form)
{
	const char *ipv4 = getenv("RPCRDMA_TEST_HOST");
	/* The guest has this address too, and the name "guest". */
	const char *ipv6 = "2001:db8::1";
	const struct {
		const char *listen;
		const char *connect;
		sa_family_t family;
	} cases[] = {
		{"0.0.0.0", ipv4, AF_INET},  {"[::]", ipv4, AF_INET},
		{"[::]", ipv6, AF_INET6},    {"[2001:db8::1]", ipv6, AF_INET6},
		{"guest", "guest", AF_INET},
	};

	open_ends(false);
	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		struct pair pair;

		listen_at(cases[i].listen);
		aim_at(cases[i].connect);
		pair = connect_pair();
		cr_assert_eq(pair.client->peer.ss_family, cases[i].family);
		cr_assert_eq(pair.server->peer.ss_family, cases[i].family);
		if (i == 0)
			post_receives(&server, 0, 1);
		check_send(&client, pair.client, &server, 100);
		disconnect_pair(pair);
	}
	close_ends();
}

static void check_cannot_route(const char *host, int expected, const char *words)
{
	struct link *link;
	int status;

	aim_at(host);
	status = client.ops->connect(client.driver, &address, &link);
	if (!status) {
		status = await_event(&client, EVENT_BROKEN, link).status;
		discard(&client, link);
	}
	cr_assert_eq(status, expected, "%s: %s", host, rpcrdma_last_error());
	assert_says(rpcrdma_last_error(), host);
	assert_says(rpcrdma_last_error(), words);
}

Test(verbs, a_bad_address_is_explained)
{
	struct acceptor *unused;

	open_ends(false);
	check_cannot_route("nowhere.invalid", -ENXIO, "cannot look up");
	check_cannot_route("198.51.100.1", -EHOSTUNREACH, "check the address");
	check_cannot_route("127.0.0.1", -ENODEV, "rdma link");
	aim_at("198.51.100.1");
	cr_assert_lt(server.ops->listen(server.driver, &address, &unused), 0);
	assert_says(rpcrdma_last_error(), "no RDMA device has that address");
	close_ends();
}

Test(verbs, a_port_in_use_is_explained_with_or_without_wildcards)
{
	const char *const hosts[] = {getenv("RPCRDMA_TEST_HOST"), "0.0.0.0"};
	struct acceptor *unused;

	open_ends(false);
	for (size_t first = 0; first < ARRAY_SIZE(hosts); first++) {
		listen_at(hosts[first]);
		for (size_t second = 0; second < ARRAY_SIZE(hosts); second++) {
			aim_at(hosts[second]);
			cr_assert_eq(client.ops->listen(client.driver, &address, &unused),
				     -EADDRINUSE);
			assert_says(rpcrdma_last_error(), "the port is in use");
		}
	}
	close_ends();
}

Test(verbs, a_server_that_does_not_answer_is_given_up)
{
	struct link *link;

	open_ends(false);
	link = request_link();
	cr_assert_eq(await_event(&client, EVENT_BROKEN, link).status, -ETIMEDOUT);
	assert_says(client.error, "does not answer");
	discard(&client, link);
	discard(&server, await_event(&server, EVENT_REQUESTED, NULL).link);
	close_ends();
}

static void drop_capabilities(void)
{
	struct __user_cap_header_struct header = {.version = _LINUX_CAPABILITY_VERSION_3};
	struct __user_cap_data_struct none[_LINUX_CAPABILITY_U32S_3] = {0};

	assert_ok(syscall(SYS_capset, &header, none));
}

static void limit_locked_memory(rlim_t bytes)
{
	assert_ok(setrlimit(RLIMIT_MEMLOCK, &(struct rlimit){bytes, bytes}));
}

Test(verbs, the_locked_memory_limit_is_explained_or_waited_out)
{
	struct registration unused;
	struct work second;
	struct work first;
	struct pair pair;

	drop_capabilities();
	pair = open_pair(true);
	first = second = make_work(&client, WORK_BIND, 0, MIB);
	/* Room for one of the two chunks. */
	limit_locked_memory(client.region.size + server.region.size + MIB + MIB / 2);
	cr_assert_eq(client.ops->region_register(client.device, &client.region, &unused), -ENOMEM);
	assert_says(rpcrdma_last_error(), "ulimit -l");

	first.flags = second.flags = WORK_REMOTE_WRITE;
	second.window = 1;
	assert_ok(client.ops->expose(pair.client, &client.region, &first));
	cr_assert_eq(client.ops->expose(pair.client, &client.region, &second), -EAGAIN);
	assert_ok(client.ops->revoke(pair.client, first.window, first.rkey));
	assert_ok(client.ops->expose(pair.client, &client.region, &second));
	assert_ok(client.ops->revoke(pair.client, second.window, second.rkey));

	second.len = DATA_SIZE;
	cr_assert_eq(client.ops->expose(pair.client, &client.region, &second), -ENOMEM);
	close_pair(pair);
}

Test(verbs, read_only_memory_is_explained)
{
	const struct pair pair = open_pair(false);
	struct rpcrdma_region region = {.size = MIB, .fd = -1};
	struct registration unused;

	region.addr = mmap(NULL, MIB, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	cr_assert_eq(client.ops->region_register(client.device, &region, &unused), -EFAULT);
	assert_says(rpcrdma_last_error(), "read-only");
	munmap(region.addr, MIB);
	close_pair(pair);
}

/* Soft-RoCE's largest CQ is small enough to fill. */
Test(verbs, send_queues_never_outgrow_the_completion_queue)
{
	enum {
		LARGEST_CQ = 32767,
		MAX_LINKS = 1024
	};
	const struct pair pair = open_pair(true);
	struct link *links[MAX_LINKS];
	uint32_t entries = RECEIVES + pair.client->send_depth;
	size_t count = 0;
	int status;

	do {
		cr_assert_lt(count, MAX_LINKS);
		links[count] = await_routed();
		status = client.ops->link_attach(links[count], client.port);
		entries += status ? 0 : links[count]->send_depth;
		count++;
	} while (!status);
	cr_assert_eq(status, -ENOSPC);
	assert_says(rpcrdma_last_error(), "more queues");
	cr_assert_leq(entries, LARGEST_CQ);
	cr_assert_gt(count, 256);
	check_send(&server, pair.server, &client, 100);

	discard(&client, links[0]);
	attach(&client, links[count - 1]);
	while (--count)
		discard(&client, links[count]);
	close_pair(pair);
}
