/* SPDX-License-Identifier: BSD-3-Clause */
/* The stream is a little-endian word for each number from 0 up: that number, scattered. */
#include "pattern.h"

#include <endian.h>
#include <string.h>

enum {
	WORD = sizeof(uint64_t),
	LINE = 64,
};

uint64_t pattern_scatter(uint64_t number)
{
	/* Two rounds of multiplicative hashing, by 2^64 over the golden ratio. */
	const uint64_t golden = 0x9e3779b97f4a7c15;

	number = (number + 1) * golden;
	number = (number ^ number >> 32) * golden;
	return number ^ number >> 32;
}

static uint8_t byte_at(uint64_t position)
{
	return (uint8_t)(pattern_scatter(position / WORD) >> position % WORD * 8);
}

static uint64_t word_at(uint64_t position)
{
	return htole64(pattern_scatter(position / WORD));
}

void pattern_fill(uint8_t *bytes, size_t len, uint64_t position)
{
	size_t at = 0;

	for (; at < len && (position + at) % WORD; at++)
		bytes[at] = byte_at(position + at);
	for (; len - at >= WORD; at += WORD)
		memcpy(bytes + at, &(uint64_t){word_at(position + at)}, WORD);
	for (; at < len; at++)
		bytes[at] = byte_at(position + at);
}

size_t pattern_mismatch(const uint8_t *bytes, size_t len, uint64_t position)
{
	size_t at = 0;

	for (; at < len && (position + at) % WORD; at++)
		if (bytes[at] != byte_at(position + at))
			return at;
	while (len - at >= WORD &&
	       memcmp(bytes + at, &(uint64_t){word_at(position + at)}, WORD) == 0)
		at += WORD;
	while (at < len && bytes[at] == byte_at(position + at))
		at++;
	return at;
}

void touch_bytes(const uint8_t *bytes, size_t len)
{
	/* No wider than every CPU's registers: the compiler would keep it in memory. */
	typedef uint64_t lane __attribute__((vector_size(16), aligned(1), may_alias));
	lane sum = {0};
	uint8_t tail = 0;
	size_t at = 0;

	for (; len - at >= LINE; at += LINE) {
		const lane *line = (const lane *)(bytes + at);

		sum ^= (line[0] ^ line[1]) ^ (line[2] ^ line[3]);
	}
	for (; at < len; at++)
		tail ^= bytes[at];
	/* Keeps the compiler from dropping the reads. */
	__asm__ volatile("" : : "r"(sum[0] ^ sum[1] ^ tail));
}
