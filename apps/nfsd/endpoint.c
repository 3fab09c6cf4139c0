/* SPDX-License-Identifier: BSD-3-Clause */
/* The host of shm://NAME or rdma://HOST[:PORT]. */
#include "endpoint.h"

#include <stdio.h>
#include <string.h>

struct endpoint endpoint_of(const char *url)
{
	static const char scheme[] = "rdma://";
	struct endpoint endpoint = {.shm = true, .host = "127.0.0.1"};

	if (strncasecmp(url, scheme, strlen(scheme)) == 0) {
		const char *host = url + strlen(scheme);
		const bool bracketed = *host == '[';

		host += bracketed;
		endpoint.shm = false;
		snprintf(endpoint.host, sizeof(endpoint.host), "%.*s",
			 (int)strcspn(host, bracketed ? "]" : ":"), host);
	}
	return endpoint;
}
