/* SPDX-License-Identifier: BSD-3-Clause */
/* A whole client, fed any replies and reverse calls. No call completes with a key alive. */
#include "puppet.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	if (!engine)
		script_setup(&puppet_driver);
	is_exposed = puppet_exposes;
	input_start(data, size);
	puppet_reset();
	check(rpcrdma_client_open(queue, "shm://puppet", NULL, &client) == 0);
	if (take_byte() % 2)
		check(rpcrdma_backchannel_serve(client, programs, PROGRAM_COUNT, 2) == 0);
	script_settle();
	script_run(puppet_step);
	puppet_hang_up();
	script_finish();
	return 0;
}
