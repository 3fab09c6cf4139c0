/* SPDX-License-Identifier: BSD-3-Clause */
/* Where the MOUNT service is that goes with an address. rpcrdma-bench needs to know too. */
#pragma once

#include <netdb.h>
#include <stdbool.h>

struct endpoint {
	bool shm;
	char host[NI_MAXHOST]; /* without brackets; the loopback address for shm */
};

/* @url need not be valid: the library checks that. */
struct endpoint endpoint_of(const char *url);
