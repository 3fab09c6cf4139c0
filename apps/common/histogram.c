/* SPDX-License-Identifier: BSD-3-Clause */
#include "histogram.h"

#include <sys/param.h>

void histogram_merge(struct histogram *into, const struct histogram *from)
{
	for (uint32_t i = 0; i < HISTOGRAM_BUCKETS; i++)
		into->buckets[i] += from->buckets[i];
	into->count += from->count;
	into->max = MAX(into->max, from->max);
}

uint64_t histogram_lowest(uint32_t bucket)
{
	const uint32_t shift = MAX(bucket >> HISTOGRAM_BITS, 1) - 1;

	return (uint64_t)(bucket - (shift << HISTOGRAM_BITS)) << shift;
}

uint64_t histogram_quantile(const struct histogram *histogram, uint32_t per_mille)
{
	const uint64_t rank = (histogram->count * per_mille + 999) / 1000;
	uint64_t seen = histogram->buckets[0];
	uint32_t bucket = 0;

	while (seen < rank)
		seen += histogram->buckets[++bucket];
	return MIN(histogram_lowest(bucket + 1) - 1, histogram->max);
}
