/* SPDX-License-Identifier: BSD-3-Clause */
/* Parsing and matching networks. */
#include "allow.h"

#include <arpa/inet.h>
#include <ctype.h>
#include <stdlib.h>
#include <string.h>

enum {
	IPV4_BITS = 32,
	IPV6_BITS = 128,
};

static struct in6_addr map_ipv4(in_addr_t address)
{
	return (struct in6_addr){.s6_addr32 = {0, 0, htonl(0xffff), address}};
}

struct in6_addr peer_host(const struct sockaddr *peer)
{
	switch (peer->sa_family) {
	case AF_INET6:
		return ((const struct sockaddr_in6 *)peer)->sin6_addr;
	case AF_INET:
		return map_ipv4(((const struct sockaddr_in *)peer)->sin_addr.s_addr);
	default:
		return map_ipv4(htonl(INADDR_LOOPBACK));
	}
}

/* Returns how many bits such an address has, or 0 if the @len bytes at @text are none. */
static uint32_t parse_address(const char *text, size_t len, struct in6_addr *address)
{
	char copy[INET6_ADDRSTRLEN] = "";
	struct in_addr ipv4;

	if (len >= sizeof(copy))
		return 0;
	memcpy(copy, text, len);
	if (inet_pton(AF_INET, copy, &ipv4) == 1) {
		*address = map_ipv4(ipv4.s_addr);
		return IPV4_BITS;
	}
	return inet_pton(AF_INET6, copy, address) == 1 ? IPV6_BITS : 0;
}

bool allow_add(struct allow_list *list, const char *cidr)
{
	const char *slash = strchrnul(cidr, '/');
	struct network network;
	const uint32_t width = parse_address(cidr, (size_t)(slash - cidr), &network.address);
	unsigned long bits = width;

	if (width == 0 || list->count == ALLOW_MAX)
		return false;
	if (*slash) {
		char *end;

		bits = strtoul(slash + 1, &end, 10);
		if (!isdigit((unsigned char)slash[1]) || *end || bits > width)
			return false;
	}
	network.prefix_bits = IPV6_BITS - width + (uint32_t)bits;
	list->networks[list->count++] = network;
	return true;
}

static bool contains(const struct network *network, const struct in6_addr *host)
{
	/* ::/0 names no IPv4 host. */
	if (IN6_IS_ADDR_V4MAPPED(host) != IN6_IS_ADDR_V4MAPPED(&network->address))
		return false;
	for (uint32_t bit = 0; bit < network->prefix_bits; bit++)
		if ((host->s6_addr[bit / 8] ^ network->address.s6_addr[bit / 8]) & 0x80 >> bit % 8)
			return false;
	return true;
}

bool allow_admits(const struct allow_list *list, const struct sockaddr *peer)
{
	const struct in6_addr host = peer_host(peer);

	for (uint32_t i = 0; i < list->count; i++)
		if (contains(&list->networks[i], &host))
			return true;
	return false;
}
