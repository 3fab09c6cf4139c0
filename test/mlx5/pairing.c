/* SPDX-License-Identifier: BSD-3-Clause */
/* For the conformance suite and for calls.c: the environment names the driver of each end. */
#include <stdlib.h>
#include <string.h>

#include "../driver/fixture.h"

const struct driver_ops *suite_driver(enum side side)
{
	const char *name = getenv(side == CLIENT ? "RPCRDMA_TEST_CLIENT" : "RPCRDMA_TEST_SERVER");

	cr_assert_not_null(name);
	return strcmp(name, mlx5_driver.name) ? &verbs_driver : &mlx5_driver;
}

bool suite_checks_window_bounds(void)
{
	return true;
}
