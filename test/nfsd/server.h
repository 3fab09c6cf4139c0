/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * A test's own rpcrdma-nfsd, on shm. The test runs in the exported directory, and "../secret" is a
 * file just outside it.
 */
#pragma once

#include <limits.h>
#include <signal.h>
#include <stdio.h>
#include <unistd.h>

#include "calls.h"

#define SECRET "not for clients"
#define WORDS(...) ((const char *const[]){__VA_ARGS__, NULL})

struct process {
	pid_t pid;
	FILE *output; /* its stdout and stderr */
};

struct server {
	struct process process;
	char url[80];
	char path[PATH_MAX];
	char mount_port[8];
};

extern struct server server;

/* Makes the directories. */
void enter_export(void);

/* Stops the server, asserting a clean exit, and removes them. */
void leave_export(void);

/* Starts the server with these further @options (or NULL), and waits until it listens. */
void server_start(const char *const *options);

/* A value for --cores that any machine can meet. */
const char *two_cores(void);

/* Ends it with @signal, and asserts the status that goes with that. */
void server_stop(int signal);

/* Asks MOUNT for @path. */
bool server_mount(const char *path, struct nfs_handle *root);

/* server_start(), and a session with it mounted. */
void serve_with(const char *const *options);

/* enter_export(), then serve_with(NULL). */
void serve(void);

/* The same on tmpfs, which the server reads and writes in another way. */
void serve_tmpfs(void);

/* Starts @words followed by @more (or NULL), without root's right to ignore permissions. */
struct process process_start(const char *const *words, const char *const *more);

/* Waits for it, and asserts its exit status, and that it printed @text. */
void process_expect(struct process process, int status, const char *text);

void write_text(const char *path, const char *text);
void assert_text(const char *path, const char *text);

/* Of the exported directory, but for "." and "..". */
int count_entries(void);

/* Repeats @condition until it holds. */
#define eventually(condition)                                     \
	for (int waited_ms = 0; !(condition); waited_ms += 5) {   \
		cr_assert_lt(waited_ms, PATIENCE_MS, #condition); \
		usleep(5000);                                     \
	}
