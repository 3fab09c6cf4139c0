/* SPDX-License-Identifier: BSD-3-Clause */
/* Holds the model NIC to the same suite as the real drivers. */
#include "driver/fixture.h"
#include "nic/nic.h"

const struct driver_ops *suite_driver(enum side side)
{
	if (side == CLIENT) {
		nic_reset();
		nic.model.immediate = true;
	}
	return &nic_driver;
}

bool suite_checks_window_bounds(void)
{
	return true;
}
