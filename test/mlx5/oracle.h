/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * Tests that hold pmd/mlx5 to stock libmlx5, which they reach through pmd/verbs. The client's end
 * has the direct driver and the server's the library. No NIC runs.
 */
#pragma once

#include "../driver/fixture.h"
#include "rings.h"

/* Unplugs the NIC and opens both ends. */
void open_oracle(void);

struct port_rings rings_of_port(const struct end *end);
struct link_rings rings_of_link(struct link *link);

/* The same sequence in every run. */
uint32_t random_below(uint32_t limit);
void randomize(void *bytes, size_t len);
