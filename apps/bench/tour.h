/* SPDX-License-Identifier: BSD-3-Clause */
/* `rpcrdma-bench` with no command: a server on shm in a second process, and a short sweep. */
#pragma once

/* Returns an enum exit_status. @usage opens --help. */
int tour_main(const char *usage, int argc, char **argv);
