/* SPDX-License-Identifier: BSD-3-Clause */
/* Turning the fuzzer's bytes into words and messages. */
#include "input.h"

#include <stdio.h>
#include <stdlib.h>

#include <rpcrdma/xdr.h>

/* A byte below these is the word itself. */
enum {
	CODE_MEDIUM = 0x80, /* six bits of a word here, and eight in the next byte */
	CODE_PHRASE = 0xc0,
	CODE_END = 0xe0, /* of a message, less as many bytes as its low two bits say */
	CODE_POWER = 0xf0,
	CODE_LITERAL = 0xf8,
	PHRASE_MAX = 256,
};

static const uint8_t *next;
static const uint8_t *end;

void check_failed(const char *condition, const char *file, int line)
{
	fprintf(stderr, "%s:%d: not true: %s (last error: %s)\n", file, line, condition,
		rpcrdma_last_error());
	abort();
}

void input_start(const uint8_t *data, size_t size)
{
	next = data;
	end = data + size;
}

bool input_left(void)
{
	return next < end;
}

uint8_t take_byte(void)
{
	return input_left() ? *next++ : 0;
}

uint32_t take_word(void)
{
	const uint8_t code = take_byte();
	uint32_t word = 0;

	if (code < CODE_MEDIUM)
		return code;
	if (code < CODE_POWER)
		return (code % 64U) << 8 | take_byte();
	/* Within four of a power of two, 2^32 included. */
	if (code < CODE_LITERAL)
		return (uint32_t)((UINT64_C(1) << take_byte() % 33) + code - CODE_POWER - 4);
	for (int i = 0; i < 4; i++)
		word = word << 8 | take_byte();
	return word;
}

uint32_t take_message(uint8_t message[MESSAGE_MAX], phrase_fn *phrase)
{
	uint8_t *at = message;

	while (input_left() && at < message + MESSAGE_MAX - PHRASE_MAX) {
		if (*next >= CODE_END && *next < CODE_POWER) {
			const uint32_t len = (uint32_t)(at - message);
			const uint32_t cut = take_byte() % 4;

			return len - MIN(len, cut);
		}
		if (phrase && *next >= CODE_PHRASE && *next < CODE_END)
			at = phrase(at, take_byte() - CODE_PHRASE);
		else
			at = rpcrdma_put_u32(at, take_word());
	}
	return (uint32_t)(at - message);
}

uint8_t *take_tight_message(uint32_t *len)
{
	uint8_t message[MESSAGE_MAX];

	*len = take_message(message, NULL);
	return memcpy(malloc(*len + !*len), message, *len);
}

void touch(const void *bytes, size_t len)
{
	static uint8_t copy[16 * KIB];

	for (size_t done = 0; done < len; done += sizeof(copy))
		memcpy(copy, (const uint8_t *)bytes + done, MIN(len - done, sizeof(copy)));
	__asm__ volatile("" : : "r"(copy) : "memory");
}
