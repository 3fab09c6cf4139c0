/* SPDX-License-Identifier: BSD-3-Clause */
/* From a host and a port to a listening identifier, or to a route. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "verbs/verbs.h"

enum {
	RESOLVE_TIMEOUT_MS = 2000,
	BACKLOG = 1024,
};

int verbs_bind_any_port(struct rdma_cm_id *cm, struct sockaddr_storage address)
{
	/* IPv4 has its port in the same place. */
	memset((char *)&address + offsetof(struct sockaddr_in6, sin6_port), 0, sizeof(in_port_t));
	return rdma_bind_addr(cm, (struct sockaddr *)&address);
}

static int look_up(const struct address *address, struct addrinfo **candidates)
{
	const struct addrinfo hints = {.ai_socktype = SOCK_STREAM, .ai_flags = AI_NUMERICSERV};
	char port[sizeof("65535")];
	int status;

	snprintf(port, sizeof(port), "%u", address->port);
	status = getaddrinfo(address->name, port, &hints, candidates);
	if (status)
		return fail(-ENXIO, "cannot look up the host '%.100s': %s", address->name,
			    gai_strerror(status));
	return 0;
}

static int cannot_listen(const struct address *address, int status)
{
	const char *cause = strerror(-status);
	char url[URL_MAX];

	if (status == -EADDRINUSE)
		cause = "the port is in use; stop the other RDMA server (see 'rdma resource show "
			"cm_id'), or choose another port";
	else if (status == -EADDRNOTAVAIL || status == -ENODEV)
		cause = "no RDMA device has that address; see 'rdma link', or listen on 0.0.0.0";
	address_format(address, url);
	return fail(status, "cannot listen on %.100s: %s", url, cause);
}

/* rdma_cm blames the address for a port that is taken, if either binding is a wildcard. */
static int bind_to(struct rdma_cm_id *cm, const struct addrinfo *candidate)
{
	struct sockaddr_storage any_port = {0};

	if (!rdma_bind_addr(cm, candidate->ai_addr))
		return 0;
	if (errno != EADDRNOTAVAIL)
		return negative_errno();
	memcpy(&any_port, candidate->ai_addr, candidate->ai_addrlen);
	return verbs_bind_any_port(cm, any_port) ? -EADDRNOTAVAIL : -EADDRINUSE;
}

static int listen_on(struct verbs_acceptor *acceptor, const struct address *address,
		     const struct addrinfo *candidate)
{
	const struct verbs_variant *variant = acceptor->driver->variant;
	int status = verbs_id_create(acceptor->driver, &acceptor->id, ID_OF_ACCEPTOR);
	struct rdma_cm_id *cm = acceptor->id.cm;

	if (status)
		return status;
	status = bind_to(cm, candidate);
	if (status || rdma_listen(cm, BACKLOG))
		status = cannot_listen(address, status ? status : negative_errno());
	else if (cm->verbs && variant->check_device) /* a wildcard has no device yet */
		status = variant->check_device(cm->verbs);
	if (status)
		verbs_id_destroy(&acceptor->id);
	return status;
}

static int listen_on_first(struct verbs_acceptor *acceptor, const struct address *address)
{
	struct addrinfo *candidates;
	int status = look_up(address, &candidates);

	if (status)
		return status;
	for (const struct addrinfo *next = candidates; next; next = next->ai_next) {
		status = listen_on(acceptor, address, next);
		if (!status || status == -EADDRINUSE)
			break;
	}
	freeaddrinfo(candidates);
	return status;
}

int verbs_listen(struct driver *driver, const struct address *address, struct acceptor **created)
{
	struct verbs_acceptor *acceptor = calloc(1, sizeof(*acceptor));
	int status;

	if (!acceptor)
		return fail(-ENOMEM, "no memory for a listener");
	acceptor->driver = to_verbs_driver(driver);
	status = listen_on_first(acceptor, address);
	if (status) {
		free(acceptor);
		return status;
	}
	acceptor->base.port_number = be16toh(rdma_get_src_port(acceptor->id.cm));
	*created = &acceptor->base;
	return 0;
}

void verbs_unlisten(struct acceptor *base)
{
	struct verbs_acceptor *acceptor = CONTAINER_OF(base, struct verbs_acceptor, base);

	verbs_id_destroy(&acceptor->id);
	free(acceptor);
}

static int cannot_resolve(const struct verbs_link *link, int status)
{
	if (status == -ENODEV || status == -EADDRNOTAVAIL)
		return fail(-ENODEV,
			    "no RDMA device leads to %.100s: use an address on the network of a "
			    "device in 'rdma link' (a loopback address is on none)",
			    link->url);
	return fail(-EHOSTUNREACH,
		    "%.100s is unreachable (%s): check the address, the route and the cable",
		    link->url, strerror(-status));
}

int verbs_resolve_next(struct verbs_link *link, int status)
{
	while (link->next_candidate) {
		struct sockaddr *candidate = link->next_candidate->ai_addr;

		link->next_candidate = link->next_candidate->ai_next;
		/* An identifier keeps the address family of its first attempt. */
		verbs_id_destroy(&link->id);
		status = verbs_id_create(link->driver, &link->id, ID_OF_LINK);
		if (status)
			return status;
		if (!rdma_resolve_addr(link->id.cm, NULL, candidate, RESOLVE_TIMEOUT_MS))
			return 0;
		status = negative_errno();
	}
	return cannot_resolve(link, status);
}

int verbs_resolve_route(struct verbs_link *link)
{
	if (rdma_resolve_route(link->id.cm, RESOLVE_TIMEOUT_MS))
		return verbs_resolve_next(link, negative_errno());
	return 0;
}

int verbs_connect(struct driver *driver, const struct address *address, struct link **created)
{
	struct verbs_link *link = verbs_link_create(to_verbs_driver(driver));
	int status;

	if (!link)
		return fail(-ENOMEM, "no memory for a connection");
	address_format(address, link->url);
	status = look_up(address, &link->candidates);
	if (!status) {
		link->next_candidate = link->candidates;
		status = verbs_resolve_next(link, -ENODEV);
	}
	if (status) {
		verbs_link_destroy(&link->base);
		return status;
	}
	*created = &link->base;
	return 0;
}
