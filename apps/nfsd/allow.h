/* SPDX-License-Identifier: BSD-3-Clause */
/* The networks whose hosts are served. A peer on shm counts as 127.0.0.1. */
#pragma once

#include <netinet/in.h>
#include <stdbool.h>
#include <stdint.h>

enum {
	ALLOW_MAX = 256
};

struct network {
	struct in6_addr address; /* IPv4 is mapped */
	uint32_t prefix_bits;
};

struct allow_list {
	uint32_t count;
	struct network networks[ALLOW_MAX];
};

/* Adds ADDRESS or ADDRESS/BITS. False if @cidr is neither, or the list is full. */
bool allow_add(struct allow_list *list, const char *cidr);

bool allow_admits(const struct allow_list *list, const struct sockaddr *peer);

/* A peer's address without its port, in the one form that all families share. */
struct in6_addr peer_host(const struct sockaddr *peer);
