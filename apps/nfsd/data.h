/* SPDX-License-Identifier: BSD-3-Clause */
/* Serving READ, WRITE and COMMIT on the polling core. */
#pragma once

#include "job.h"

static inline bool is_data_procedure(uint32_t procedure)
{
	return procedure == NFSPROC3_READ || procedure == NFSPROC3_WRITE ||
	       procedure == NFSPROC3_COMMIT;
}

enum pool_kind data_pool(const struct rpcrdma_request *request);

/* Runs the job's request, and finishes it now or in a later pass. */
void data_start(struct job *job);
