/* SPDX-License-Identifier: BSD-3-Clause */
/* sample.x served by one svc_run(), on a thread, over both TCP and RDMA. */
#pragma once

#include <rpcrdma/tirpc.h>

#include "sample.h"

/* rpcgen's dispatcher, which its header leaves out. */
void sample_program_3(struct svc_req *request, SVCXPRT *transport);

void service_start(const struct rpcrdma_engine_options *options);
void service_stop(void);

const char *service_url(void);
CLIENT *connect_rdma(void);
CLIENT *connect_tcp(void);

/* Lets one HOLD return. */
void service_release(void);

static inline char fill_byte(size_t offset)
{
	return (char)(offset % 251);
}

/* NOTES gives this, folded over the length of every NOTE so far. */
static inline unsigned int fold_note(unsigned int digest, unsigned int len)
{
	return digest * 31 + len + 1;
}
