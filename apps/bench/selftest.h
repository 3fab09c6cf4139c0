/* SPDX-License-Identifier: BSD-3-Clause */
/* A verified loopback run on the user's own NIC, with the verbs driver and then with mlx5. */
#pragma once

/* All of `rpcrdma-bench selftest`. Returns an enum exit_status. */
int selftest_main(int argc, char **argv);
