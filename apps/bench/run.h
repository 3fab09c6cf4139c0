/* SPDX-License-Identifier: BSD-3-Clause */
/* The calling end of protocol.h. */
#pragma once

#include "workload.h"

/* The ops of run_workload. */
enum run_op {
	RUN_ECHO,
	RUN_NULL,
	RUN_READ,
	RUN_WRITE,
};

extern const struct workload run_workload;

/* All of `rpcrdma-bench run`. Returns an enum exit_status. */
int run_main(int argc, char **argv);
