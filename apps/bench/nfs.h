/* SPDX-License-Identifier: BSD-3-Clause */
/* rpcrdma-bench nfs: loads for any NFSv3 server on RPC-over-RDMA. */
#pragma once

/* All of `rpcrdma-bench nfs`. Returns an enum exit_status. */
int nfs_main(int argc, char **argv);
