/* SPDX-License-Identifier: BSD-3-Clause */
/* An endless stream of bytes that both ends can compute from any position in it. */
#pragma once

#include <stddef.h>
#include <stdint.h>

void pattern_fill(uint8_t *bytes, size_t len, uint64_t position);

/* The offset of the first byte that differs from the stream, or @len. */
size_t pattern_mismatch(const uint8_t *bytes, size_t len, uint64_t position);

/* Scatters consecutive numbers over all positions. */
uint64_t pattern_scatter(uint64_t number);

/* Reads every byte, as a consumer would. */
void touch_bytes(const uint8_t *bytes, size_t len);
