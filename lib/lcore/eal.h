/* SPDX-License-Identifier: BSD-3-Clause */
/* The little of DPDK's EAL that lcores need. */
#pragma once

/* Starts EAL unless the process has already. Leaves the caller's affinity as it was. */
int eal_start(void);

/* Gives the calling thread an lcore id, and takes it back. */
int eal_enter(void);
void eal_leave(void);
