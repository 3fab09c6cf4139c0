/* SPDX-License-Identifier: BSD-3-Clause */
/* shm://NAME and rdma://HOST[:PORT]. */
#pragma once

#include <stddef.h>
#include <stdint.h>

enum scheme {
	SCHEME_SHM,
	SCHEME_RDMA,
	SCHEME_COUNT,
};

enum {
	DEFAULT_PORT = 20049, /* RFC 8267 9 */
	SHM_NAME_MAX = 64,
	URL_MAX = 288,
};

struct address {
	enum scheme scheme;
	uint16_t port;
	char name[256]; /* the shm name, or a host without brackets */
};

int address_parse(const char *url, struct address *address);
void address_format(const struct address *address, char url[URL_MAX]);
