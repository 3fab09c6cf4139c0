/* SPDX-License-Identifier: BSD-3-Clause */
/* Lists of CPUs, as taskset(1) writes them. */
#pragma once

#include <stdint.h>

enum {
	CPU_LIST_MAX = 120, /* EAL has 128 lcore ids unless built with more */
};

struct cpu_list {
	uint32_t count;
	uint32_t cpus[CPU_LIST_MAX];
};

/* Keeps the order and the repeats of @text. */
int cpu_list_parse(const char *text, struct cpu_list *list);
