/* SPDX-License-Identifier: BSD-3-Clause */
/* A small program to call, and calls that remember how they ended. */
#pragma once

#include "node.h"

enum {
	PROGRAM = 0x20000099,
	VERSION = 3,
	MAX_HELD = 1024,
	PROBE_RESULTS = 1024,
};

enum procedure {
	PROC_NULL,
	PROC_ECHO,	/* returns its arguments, as XDR */
	PROC_ECHO_DATA, /* returns its one opaque argument, as a data item */
	PROC_HOLD,	/* leaves the request for await_request() */
};

extern const struct rpcrdma_program service;
extern _Atomic uint32_t requests_served;

/* The two nodes of most tests. */
extern struct node caller;
extern struct node callee;

/* Starts the callee, and has it serve. */
void start_callee(const struct rpcrdma_engine_options *options);
/* Starts both, and connects them. */
struct rpcrdma_client *start_session(const struct rpcrdma_engine_options *caller_options,
				     const struct rpcrdma_engine_options *callee_options);

/* A handler, or a place function, that leaves its request for await_request(). */
rpcrdma_request_fn hold_request;
uint32_t requests_held(void);
/* The oldest. */
struct rpcrdma_request *await_request(void);
/* Gives it a release callback that adds one to @releases. */
void count_releases(struct rpcrdma_request *request, uint32_t *releases);

/* A call that takes its data items when it completes, and keeps the start of its results. */
struct probe {
	struct rpcrdma_call call;
	struct rpcrdma_buf args[2];
	struct rpcrdma_buf sink;
	uint8_t length_word[4];
	uint32_t completions;
	int status;
	uint32_t data_len; /* of the first item, if it has a sink */
	bool malformed;
	size_t results_len; /* after that item */
	uint8_t results[PROBE_RESULTS];
};

void probe_init(struct probe *probe, enum procedure procedure);
/* Gives it one opaque argument, as a data item. */
void probe_send_data(struct probe *probe, void *addr, uint32_t len, struct rpcrdma_region *region);
/* Gives it room for a data item at the start of its results. */
void probe_expect_data(struct probe *probe, void *addr, uint32_t len,
		       struct rpcrdma_region *region);
void probe_submit(struct rpcrdma_client *from, struct probe *probe);
/* Waits for it, and checks that it ended just once, with @status. */
void probe_await(const struct probe *probe, int status);
void probe_run(struct rpcrdma_client *from, struct probe *probe, int status);
/* Submits a call to PROC_HOLD, and returns its request. */
struct rpcrdma_request *probe_hold(struct rpcrdma_client *from, struct probe *probe);
/* A NULL call succeeds. */
void ping(struct rpcrdma_client *from);
/* Makes enough calls for the server to have granted @credits. */
void earn_credits(struct rpcrdma_client *from, uint32_t credits);
