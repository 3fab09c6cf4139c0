/* SPDX-License-Identifier: BSD-3-Clause */
/* What each end says of itself while connecting (RFC 8797). */
#pragma once

#include <stdbool.h>
#include <stdint.h>

enum {
	PRIVATE_DATA_SIZE = 8,
	INLINE_UNIT = 1024, /* and the threshold of a peer that says nothing */
};

struct private_data {
	uint32_t send_size;
	uint32_t receive_size;
	bool remote_invalidation;
};

void private_data_encode(struct private_data data, uint8_t bytes[PRIVATE_DATA_SIZE]);

/* Absent or foreign bytes give the defaults of RFC 8797 5.1. */
struct private_data private_data_decode(const uint8_t *bytes, uint32_t len);
