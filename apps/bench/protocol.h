/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * The RPC program between `run` and `serve`. Every opaque may travel as a chunk.
 *
 *   void     NULL(void)
 *   opaque   ECHO(opaque data)
 *   opaque   READ(unsigned offset, unsigned len)    the pattern from @offset on
 *   unsigned WRITE(opaque data)                     how many bytes came
 *
 * The INSPECT forms put (bench_inspection how, unsigned hyper position) before the data, and before
 * their results the number of bytes, from the start, that the server found in order.
 */
#pragma once

#include <rpcrdma/server.h>

enum {
	BENCH_PROGRAM = 0x20008166, /* in RFC 5531's range for local use */
	BENCH_VERSION = 1,
	BENCH_READ_SPAN = 8 << 20, /* READ's offset is below this */
};

enum bench_procedure {
	BENCH_NULL,
	BENCH_ECHO,
	BENCH_READ,
	BENCH_WRITE,
	BENCH_ECHO_INSPECT,
	BENCH_WRITE_INSPECT,
};

enum bench_inspection {
	BENCH_TOUCH,  /* read every byte */
	BENCH_VERIFY, /* compare with the pattern from @position on */
};

/* Answers ECHO with its own arguments, where they lie. */
static inline void serve_echo(struct rpcrdma_request *request)
{
	const uint8_t *length_word = request->args.next;
	const size_t size = rpcrdma_remaining(&request->args);
	const uint32_t len = size < 4 ? 0 : rpcrdma_load_u32(length_word);

	if (size < 4 + (size_t)len) {
		rpcrdma_refuse(request, RPCRDMA_GARBAGE_ARGS);
		return;
	}
	rpcrdma_reply(request,
		      (const struct rpcrdma_buf[]){
			      {(void *)length_word, 4, RPCRDMA_XDR, NULL},
			      {(void *)(length_word + 4), len, RPCRDMA_DATA, request->region},
		      },
		      2);
}
