/* SPDX-License-Identifier: BSD-3-Clause */
/* The report's sections. */
#pragma once

#include <stdbool.h>

/* Returns whether the host has an RDMA device. */
bool check_devices(void);

void check_hugepages(void);
void check_locked_memory(bool have_device);
void check_cores(void);

/* For a device on NUMA node @node, or on none if that is negative. */
void check_device_node(long node);
