/* SPDX-License-Identifier: BSD-3-Clause */
/* The verbs driver's port and link, each with the rings that this driver takes over. */
#pragma once

#include "mlx5/completion_ring.h"
#include "mlx5/receive_ring.h"
#include "mlx5/send_ring.h"
#include "verbs/verbs.h"

struct mlx5_port {
	struct verbs_port verbs;
	struct completion_ring completions;
	struct receive_ring receives;
	struct doorbell doorbell;
	struct ibv_td *thread_domain;
};

struct mlx5_link {
	struct verbs_link verbs;
	struct send_ring sends;
};

static inline struct mlx5_port *to_mlx5_port(struct port *port)
{
	return CONTAINER_OF(port, struct mlx5_port, verbs.base);
}

static inline struct mlx5_link *to_mlx5_link(struct link *link)
{
	return CONTAINER_OF(link, struct mlx5_link, verbs.base);
}
