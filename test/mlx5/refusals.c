/* SPDX-License-Identifier: BSD-3-Clause */
/* Settings of libmlx5 under which the direct driver's WQEs would be wrong. */
#include <stdlib.h>

#include "oracle.h"

static void check_refused(const char *variable)
{
	struct link *link;

	open_oracle();
	link = await_routed();
	setenv(variable, "1", 1);
	cr_assert_eq(mlx5_driver.device_open(link->device), -EOPNOTSUPP);
	cr_assert_not_null(strstr(rpcrdma_last_error(), variable), "%s", rpcrdma_last_error());
	discard(&client, link);
	close_ends();
}

Test(refusals, signed_send_queues)
{
	check_refused("MLX5_QP_SIGNATURE");
}

Test(refusals, signed_receive_queues)
{
	check_refused("MLX5_SRQ_SIGNATURE");
}
