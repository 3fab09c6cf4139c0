/* SPDX-License-Identifier: BSD-3-Clause */
/* The answering side of a plan. It checks every argument, and poisons what it gets back. */
#pragma once

#include "load/plan.h"

enum {
	SERVICE_LOANS = 16,
	SERVICE_MAX_DEFERRED = 4096,
};

/* Memory lent to one request, for its Read chunks and its results. */
struct loan {
	uint8_t *memory;
	size_t used;
	bool out;
	uint8_t *places[RPCRDMA_MAX_CHUNKS];
};

struct service {
	struct rpcrdma_program program;
	struct rpcrdma_region *region;
	size_t loan_size;
	struct loan loans[SERVICE_LOANS];
	struct rpcrdma_request *deferred[SERVICE_MAX_DEFERRED];
	uint32_t deferred_count;
	uint64_t served;
	void (*call_back)(struct rpcrdma_request *request); /* for PLAN_CALL_BACK */
};

/* @memory has room for SERVICE_LOANS of @loan_size, and lies in @region. */
void service_init(struct service *service, struct rpcrdma_region *region, uint8_t *memory,
		  size_t loan_size);
uint32_t service_loans_out(const struct service *service);

/* Any one of the deferred requests, of which there must be some. */
struct rpcrdma_request *service_take_deferred(struct service *service);
/* Finishes a request as its plan says. Any thread. */
void service_answer(const struct service *service, struct rpcrdma_request *request);
void service_answer_deferred(struct service *service);
