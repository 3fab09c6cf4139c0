/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * The engine: what a process's queues share. It holds the devices, the registered memory and one
 * control thread, which does the slow work of making and destroying connections.
 *
 * Every options struct starts with its own size, so that it can grow, and zero selects a field's
 * default. A NULL options pointer selects them all.
 */
#ifndef RPCRDMA_ENGINE_H
#define RPCRDMA_ENGINE_H

#include <rpcrdma/api.h>

enum {
	RPCRDMA_DEFAULT_MAX_MESSAGE = 17 << 20,
	RPCRDMA_DEFAULT_IDLE_US = 200,
};

enum rpcrdma_log_level {
	RPCRDMA_LOG_ERROR,
	RPCRDMA_LOG_WARNING,
	RPCRDMA_LOG_INFO,
};

/** Receives one line without its newline, on any of the engine's threads. Must not call back in. */
typedef void rpcrdma_log_fn(enum rpcrdma_log_level level, const char *line, void *context);

struct rpcrdma_engine_options {
	size_t size; /**< sizeof(struct rpcrdma_engine_options) */
	/** The driver behind rdma:// addresses: "verbs" (default) or "mlx5". */
	const char *driver;
	/** Largest message sent or received inline: a multiple of 1024 up to 65536; 4096. */
	uint32_t inline_size;
	/** Largest call or reply, chunks included: 64 KiB to 1 GiB; 17 MiB. */
	uint32_t max_message;
	/** Most calls in flight on one connection, asked for and granted: up to 1024; 128. */
	uint32_t credits;
	/** Receive buffers per queue and device: 256 to 65536; 32768 on shm, 4096 on a NIC. */
	uint32_t receive_buffers;
	/** Bytes in each of a queue's payload pools: at least, and by default, 2 * max_message. */
	size_t pool_size;
	/** Quiet time before rpcrdma_queue_idle() sleeps; 200. */
	uint32_t idle_us;
	/**
	 * A peer that takes none of our work for this long is disconnected; 10000. On a NIC, one
	 * that has been silent for a quarter to a half of it is sent an empty RDMA Write.
	 */
	uint32_t stall_timeout_ms;
	/** rpcrdma_queue_idle() never sleeps or yields. */
	bool busy_poll;
	/** Use ordinary pages even where there are hugepages. */
	bool no_hugepages;
	/** Register memory per call even on a device with memory windows. */
	bool no_windows;
	/** Where trace files are kept. By default they are temporary; see docs/tracing.md. */
	const char *trace_dir;
	/** Events to record, as for rpcrdma_trace_select(); all. */
	const char *trace_events;
	/** Records in each queue's trace ring: a power of two from 128; 65536. */
	uint32_t trace_records;
	rpcrdma_log_fn *log;
	void *log_context;
};

/** Starts an engine. It needs no EAL, and a process may have any number, at once or in turn. */
RPCRDMA_API int rpcrdma_engine_create(const struct rpcrdma_engine_options *options,
				      struct rpcrdma_engine **engine);

/**
 * Destroys the engine with all its listeners, queues and regions. No other thread may be using
 * them. Returns -EBUSY, and may be tried again, where rpcrdma_queue_destroy() does.
 */
RPCRDMA_API int rpcrdma_engine_destroy(struct rpcrdma_engine *engine);

/** The library's version, such as "0.1.0". */
RPCRDMA_API const char *rpcrdma_version(void);

#endif
