/* SPDX-License-Identifier: BSD-3-Clause */
/* A whole server, fed any sequence of messages by a client whose memory holds anything. */
#include "puppet.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	static struct rpcrdma_listener *listener;

	if (!listener) {
		const struct rpcrdma_listen_options options = {.size = sizeof(options),
							       .programs = programs,
							       .program_count = PROGRAM_COUNT};

		script_setup(&puppet_driver);
		check(rpcrdma_listen(engine, "shm://puppet", &options, &listener) == 0);
	}
	input_start(data, size);
	puppet_reset();
	puppet_knock();
	script_settle();
	script_run(puppet_step);
	puppet_hang_up();
	script_finish();
	return 0;
}
