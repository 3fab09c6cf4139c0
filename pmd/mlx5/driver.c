/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * The direct driver for ConnectX NICs. The verbs driver makes every object, and libmlx5 allocates
 * their rings; this driver then takes the rings over for life, since the library's indexes into
 * them are private and go stale.
 */
#include <stdlib.h>

#include "mlx5/barrier.h"
#include "mlx5/mlx5.h"

enum {
	/* Our CQ cannot be resized. libmlx5 rounds it up to 2^17 entries, which is 8 MiB. */
	CQ_SEND_ENTRIES = 65536,
};

static int check_device(struct ibv_context *context)
{
	/* These make libmlx5 ask the NIC to verify a checksum in each WQE. */
	static const char *const signatures[] = {"MLX5_QP_SIGNATURE", "MLX5_SRQ_SIGNATURE"};

	if (!mlx5dv_is_supported(context->device))
		return fail(-EOPNOTSUPP,
			    "the mlx5 driver needs a ConnectX-4 or later NIC, and %s is not one; "
			    "use the verbs driver",
			    ibv_get_device_name(context->device));
	if (!BARRIERS_KNOWN)
		return fail(-EOPNOTSUPP,
			    "the mlx5 driver runs on x86-64 and Arm64 only; use the verbs driver");
	for (size_t i = 0; i < ARRAY_SIZE(signatures); i++)
		if (getenv(signatures[i]))
			return fail(-EOPNOTSUPP,
				    "the mlx5 driver does not sign its WQEs; unset %s, or use the "
				    "verbs driver",
				    signatures[i]);
	return 0;
}

static int reveal(const struct verbs_device *device, struct mlx5dv_obj *objects, uint64_t kinds)
{
	errno = mlx5dv_init_obj(objects, kinds);
	return errno ? verbs_cannot_create(device, "direct access to its rings") : 0;
}

/* Without one, queue pairs share doorbell registers under a lock that only libmlx5 can take. */
static int create_thread_domain(struct mlx5_port *port)
{
	const struct verbs_device *device = port->verbs.device;
	struct ibv_parent_domain_init_attr parent = {.pd = device->pd};
	int status;

	port->thread_domain = ibv_alloc_td(device->context, &(struct ibv_td_init_attr){0});
	if (!port->thread_domain)
		return verbs_cannot_create(device, "a thread domain");
	parent.td = port->thread_domain;
	port->verbs.qp_pd = ibv_alloc_parent_domain(device->context, &parent);
	if (port->verbs.qp_pd)
		return 0;
	status = verbs_cannot_create(device, "a parent domain");
	ibv_dealloc_td(port->thread_domain);
	return status;
}

static int port_init(struct verbs_port *verbs)
{
	struct mlx5_port *port = to_mlx5_port(&verbs->base);
	struct mlx5dv_cq cq = {0};
	struct mlx5dv_srq srq = {0};
	struct mlx5dv_obj objects = {.cq = {verbs->cq, &cq}, .srq = {verbs->srq, &srq}};
	int status = reveal(verbs->device, &objects, MLX5DV_OBJ_CQ | MLX5DV_OBJ_SRQ);

	if (status)
		return status;
	completion_ring_init(&port->completions, &cq);
	status = receive_ring_init(&port->receives, &srq, &verbs->config);
	if (status)
		return status;
	status = create_thread_domain(port);
	if (status)
		receive_ring_fini(&port->receives);
	return status;
}

static void port_fini(struct verbs_port *verbs)
{
	struct mlx5_port *port = to_mlx5_port(&verbs->base);

	ibv_dealloc_pd(verbs->qp_pd);
	ibv_dealloc_td(port->thread_domain);
	receive_ring_fini(&port->receives);
}

static int link_init(struct verbs_link *verbs)
{
	struct doorbell *doorbell = &to_mlx5_port(&verbs->port->base)->doorbell;
	struct mlx5dv_qp qp = {0};
	struct mlx5dv_obj objects = {.qp = {verbs->qp, &qp}};
	const int status = reveal(verbs->port->device, &objects, MLX5DV_OBJ_QP);

	if (status)
		return status;
	/* Only a queue pair tells which register its thread domain has. */
	if (!doorbell->reg)
		*doorbell = (struct doorbell){.reg = qp.bf.reg, .half_size = qp.bf.size};
	return send_ring_init(&to_mlx5_link(&verbs->base)->sends, &qp, verbs, doorbell);
}

static void link_fini(struct verbs_link *verbs)
{
	send_ring_fini(&to_mlx5_link(&verbs->base)->sends);
}

static int mlx5_open(const struct driver_config *config, struct driver **driver)
{
	static const struct verbs_variant direct = {
		.ops = &mlx5_driver,
		.port_size = sizeof(struct mlx5_port),
		.link_size = sizeof(struct mlx5_link),
		.fixed_send_entries = CQ_SEND_ENTRIES,
		.check_device = check_device,
		.port_init = port_init,
		.port_fini = port_fini,
		.link_init = link_init,
		.link_fini = link_fini,
	};

	return verbs_open(config, &direct, driver);
}

static uint32_t mlx5_poll(struct port *port, struct completion *completions, uint32_t max)
{
	return completion_ring_poll(to_mlx5_port(port), completions, max);
}

static int mlx5_post(struct link *link, const struct work *work, uint32_t count)
{
	return send_ring_post(&to_mlx5_link(link)->sends, work, count);
}

static uint32_t mlx5_post_receives(struct port *port, const uint32_t *indexes, uint32_t count)
{
	return receive_ring_post(&to_mlx5_port(port)->receives, indexes, count);
}

static int mlx5_arm(struct port *port)
{
	completion_ring_arm(&to_mlx5_port(port)->completions);
	return -1;
}

static void mlx5_disarm(struct port *base)
{
	struct mlx5_port *port = to_mlx5_port(base);

	port->completions.events += verbs_port_take_events(&port->verbs);
}

/* libmlx5 no longer clears out a destroyed queue pair's CQEs, and its number may now be this
 * link's, which has yet to post anything. */
static int mlx5_link_join(struct link *link)
{
	const struct verbs_link *verbs = to_verbs_link(link);

	completion_ring_forget(&to_mlx5_port(&verbs->port->base)->completions, verbs->qp_num);
	return verbs_link_join(link);
}

const struct driver_ops mlx5_driver = {
	.name = "mlx5",
	.open = mlx5_open,
	.poll = mlx5_poll,
	.post = mlx5_post,
	.post_receives = mlx5_post_receives,
	.arm = mlx5_arm,
	.disarm = mlx5_disarm,
	.link_join = mlx5_link_join,
	VERBS_SHARED_OPS,
};
