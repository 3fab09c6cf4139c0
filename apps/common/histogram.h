/* SPDX-License-Identifier: BSD-3-Clause */
/* Counts 64-bit values in buckets that are under 1% wide. */
#pragma once

#include <stdint.h>

enum {
	HISTOGRAM_BITS = 7, /* kept after a value's leading one */
	HISTOGRAM_BUCKETS = (64 - HISTOGRAM_BITS + 1) << HISTOGRAM_BITS,
};

struct histogram {
	uint64_t count;
	uint64_t max;
	uint64_t buckets[HISTOGRAM_BUCKETS];
};

static inline void histogram_add(struct histogram *histogram, uint64_t value)
{
	const int shift = 63 - HISTOGRAM_BITS - __builtin_clzll(value | 1 << HISTOGRAM_BITS);

	histogram->buckets[((uint64_t)shift << HISTOGRAM_BITS) + (value >> shift)]++;
	histogram->count++;
	if (value > histogram->max)
		histogram->max = value;
}

void histogram_merge(struct histogram *into, const struct histogram *from);

/* The smallest value that is counted in @bucket. */
uint64_t histogram_lowest(uint32_t bucket);

/* A value that at least @per_mille of those added do not exceed: it errs upwards. 0 if empty. */
uint64_t histogram_quantile(const struct histogram *histogram, uint32_t per_mille);
