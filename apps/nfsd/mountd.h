/* SPDX-License-Identifier: BSD-3-Clause */
/* The MOUNT service, on TCP and on a thread of its own. libtirpc allows a process one. */
#pragma once

#include "allow.h"
#include "store.h"

/* Must last until mountd_stop(). */
struct mountd_options {
	const char *host; /* to listen on */
	uint32_t port;	  /* 0 picks a free one */
	const char *path; /* that clients ask for */
	struct file_id root;
	const struct allow_list *allow;
};

/* Returns the port listened on, or -1 after saying why. */
int mountd_start(const struct mountd_options *options);

void mountd_stop(void);
