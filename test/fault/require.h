/* SPDX-License-Identifier: BSD-3-Clause */
/* An assertion that works in any process or thread, with or without a test framework. */
#pragma once

#include <rpcrdma/api.h>

#include "base/compiler.h"

_Noreturn void give_up(const char *file, int line, const char *format, ...) PRINTF(3, 4);

#define require(condition, ...) ((condition) ? (void)0 : give_up(__FILE__, __LINE__, __VA_ARGS__))
#define require_ok(call) require((call) == 0, "%s: %s", #call, rpcrdma_last_error())
