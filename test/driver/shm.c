/* SPDX-License-Identifier: BSD-3-Clause */
/* The conformance suite on shm. */
#include "fixture.h"

const struct driver_ops *suite_driver(enum side side)
{
	(void)side;
	return &shm_driver;
}

bool suite_checks_window_bounds(void)
{
	return true;
}
