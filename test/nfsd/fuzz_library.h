/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * The few library functions that the server calls, without a transport behind them. Arguments can
 * then lie in a heap block of their exact size, where the sanitizer sees any read past their end.
 */
#pragma once

#include "core.h"

/* Runs @core until it has finished @request. @inspect gets the results, unless there are none. */
void run_request(struct core *core, struct rpcrdma_request *request,
		 void (*inspect)(uint32_t procedure, const struct rpcrdma_buf *results,
				 uint32_t count));

/* Aborts unless @condition holds. */
#define require(condition) ((condition) ? (void)0 : violated(#condition))
_Noreturn void violated(const char *condition);
