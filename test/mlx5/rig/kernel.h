/* SPDX-License-Identifier: BSD-3-Clause */
/* What the parts of the rig share. One lock covers all of it. */
#pragma once

#include <pthread.h>
#include <stdbool.h>
#include <sys/types.h>

#include "base/list.h"
#include "rig.h"

#define NODE_GUID UINT64_C(0x0200000000000001) /* as in sysfs/ */

extern pthread_mutex_t kernel_lock;
extern struct rig_counts counts;

_Noreturn void rig_abort(const char *format, ...) PRINTF(1, 2);
void *rig_alloc(size_t size);

/* files.c: the descriptors that the libraries take for the kernel's. */

enum file_kind {
	FILE_NONE,
	FILE_UVERBS,
	FILE_CM,     /* write() carries commands, and one of them fetches events */
	FILE_EVENTS, /* read() fetches events */
};

/* Where one object's events go. */
struct event_source {
	int fd;
	uint32_t delivered;
};

int file_create(enum file_kind kind);
void event_post(struct event_source *source, const void *bytes, size_t size);
/* Returns the event's size or -EAGAIN. It drops the lock to wait, if @fd is a blocking one. */
ssize_t event_take(int fd, void *bytes, size_t size);
/* Forgets the events not yet taken, and returns how many were. */
uint32_t event_cancel(struct event_source *source);

/* objects.c: everything that has a handle. The handle is also its QPN, CQN or key index. */

enum object_kind {
	OBJECT_PD,
	OBJECT_REGION,
	OBJECT_WINDOW,
	OBJECT_CQ,
	OBJECT_SRQ,
	OBJECT_QP,
	OBJECT_CM_ID,
	OBJECT_KINDS,
};

struct object {
	struct list node; /* first, so that a node of object_list() is the object */
	enum object_kind kind;
	uint32_t handle;
	uint32_t users; /* objects that must be destroyed first */
};

/* Each type of object starts with a struct object. */
void *object_create(enum object_kind kind, size_t size);
void *object_find(enum object_kind kind, uint32_t handle);
void object_destroy(struct object *object);
struct list *object_list(enum object_kind kind);

/* uverbs.c and cm.c: each returns 0 or a negative errno value. */

int uverbs_command(int fd, const void *command);
int cm_command(int fd, const void *command);
