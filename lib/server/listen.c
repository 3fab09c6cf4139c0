/* SPDX-License-Identifier: BSD-3-Clause */
/* A listener whose connections are served by a table of programs. */
#include <stdlib.h>

#include "core/listener.h"
#include "server/server.h"

struct service {
	struct rpcrdma_listener listener;
	uint32_t program_count;
	struct rpcrdma_program programs[];
};

static int adopt(struct rpcrdma_listener *listener, struct endpoint *endpoint)
{
	const struct service *service = CONTAINER_OF(listener, struct service, listener);

	endpoint->receive = responder_receive;
	return responder_join(endpoint, service->programs, service->program_count, 0);
}

int programs_check(const struct rpcrdma_program *programs, uint32_t count)
{
	if (!programs || count == 0)
		return fail(-EINVAL, "there is no program to serve");
	for (uint32_t i = 0; i < count; i++) {
		if (!programs[i].handler)
			return fail(-EINVAL, "program %u has no handler", programs[i].program);
		for (uint32_t j = 0; j < i; j++)
			if (programs[j].program == programs[i].program &&
			    programs[j].version == programs[i].version)
				return fail(-EINVAL, "program %u version %u is listed twice",
					    programs[i].program, programs[i].version);
	}
	return 0;
}

int rpcrdma_listen(struct rpcrdma_engine *engine, const char *url,
		   const struct rpcrdma_listen_options *given, struct rpcrdma_listener **listener)
{
	struct rpcrdma_listen_options options;
	struct service *service;
	size_t programs_size;
	int status = options_copy(&options, sizeof(options), given, "rpcrdma_listen_options");

	if (status == 0)
		status = programs_check(options.programs, options.program_count);
	if (status)
		return status;
	programs_size = options.program_count * sizeof(*options.programs);
	service = calloc(1, sizeof(*service) + programs_size);
	if (!service)
		return fail(-ENOMEM, "out of memory for a listener");
	service->listener.adopt = adopt;
	service->program_count = options.program_count;
	memcpy(service->programs, options.programs, programs_size);
	status = listener_start(&service->listener, engine, url, &options);
	if (status == 0)
		*listener = &service->listener;
	return status;
}
