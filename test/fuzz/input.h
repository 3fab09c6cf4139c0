/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * The fuzzer's input, read as a series of choices. XDR is mostly small numbers, so one byte stands
 * for a whole word, and a mutation changes a field rather than a quarter of one.
 */
#pragma once

#include <stdbool.h>

#include "base/compiler.h"

enum {
	MESSAGE_MAX = 2 * KIB,
};

#define check(condition) ((condition) ? (void)0 : check_failed(#condition, __FILE__, __LINE__))

/* Writes a run of words that a fuzzer would take long to find, and returns its end. */
typedef uint8_t *phrase_fn(uint8_t *at, uint8_t which);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);
_Noreturn void check_failed(const char *condition, const char *file, int line);

void input_start(const uint8_t *data, size_t size);
bool input_left(void);
/* Zero once the input is used up. */
uint8_t take_byte(void);
uint32_t take_word(void);
/* Returns its length, which need not be whole words. @phrase may be NULL. */
uint32_t take_message(uint8_t message[MESSAGE_MAX], phrase_fn *phrase);
/* The same on the heap, with no room to spare, so that a sanitizer sees any overrun. */
uint8_t *take_tight_message(uint32_t *len);

/* Reads every byte, for a sanitizer to see. */
void touch(const void *bytes, size_t len);
