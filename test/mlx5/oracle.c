/* SPDX-License-Identifier: BSD-3-Clause */
/* What the comparisons with libmlx5 share. */
#include "oracle.h"

#include <stdlib.h>

#include "rig/rig.h"
#include "verbs/verbs.h"

static unsigned short seed[3] = {8166, 8167, 8797};

const struct driver_ops *suite_driver(enum side side)
{
	return side == CLIENT ? &mlx5_driver : &verbs_driver;
}

void open_oracle(void)
{
	rig_unplug_nic();
	open_ends(false);
}

struct port_rings rings_of_port(const struct end *end)
{
	const struct verbs_port *port = to_verbs_port(end->port);

	return reveal_port(port->cq, port->srq);
}

struct link_rings rings_of_link(struct link *link)
{
	return reveal_link(to_verbs_link(link)->qp);
}

uint32_t random_below(uint32_t limit)
{
	return (uint32_t)((uint64_t)(uint32_t)jrand48(seed) * limit >> 32);
}

void randomize(void *bytes, size_t len)
{
	for (size_t i = 0; i < len; i++)
		((uint8_t *)bytes)[i] = (uint8_t)random_below(UINT8_MAX + 1);
}
