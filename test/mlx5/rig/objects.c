/* SPDX-License-Identifier: BSD-3-Clause */
/* The rig's handle table, lock and counters. */
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

#include "kernel.h"

enum {
	FIRST_HANDLE = 0x102, /* clear of the special QPNs and of mlx5's invalid lkey */
	HANDLE_LIMIT = 1 << 18,
};

pthread_mutex_t kernel_lock = PTHREAD_MUTEX_INITIALIZER;
struct rig_counts counts;

static struct object *objects[HANDLE_LIMIT];
static struct list lists[OBJECT_KINDS];

void rig_abort(const char *format, ...)
{
	va_list args;

	va_start(args, format);
	fputs("mlx5 rig: ", stderr);
	vfprintf(stderr, format, args);
	fputc('\n', stderr);
	va_end(args);
	abort();
}

void *rig_alloc(size_t size)
{
	void *memory = calloc(1, size);

	if (!memory)
		rig_abort("out of memory");
	return memory;
}

struct rig_counts rig_counts(void)
{
	struct rig_counts copy;

	pthread_mutex_lock(&kernel_lock);
	copy = counts;
	pthread_mutex_unlock(&kernel_lock);
	return copy;
}

struct list *object_list(enum object_kind kind)
{
	if (!lists[kind].next)
		list_init(&lists[kind]);
	return &lists[kind];
}

/* Handles are reused as late as possible, so that a stale one finds nothing. */
static uint32_t free_handle(void)
{
	static uint32_t last = FIRST_HANDLE;

	if (counts.objects == HANDLE_LIMIT - FIRST_HANDLE)
		rig_abort("out of handles");
	do
		last = last + 1 < HANDLE_LIMIT ? last + 1 : FIRST_HANDLE;
	while (objects[last]);
	return last;
}

void *object_create(enum object_kind kind, size_t size)
{
	struct object *object = rig_alloc(size);

	object->kind = kind;
	object->handle = free_handle();
	objects[object->handle] = object;
	list_append(object_list(kind), &object->node);
	counts.objects++;
	return object;
}

void *object_find(enum object_kind kind, uint32_t handle)
{
	struct object *object = handle < HANDLE_LIMIT ? objects[handle] : NULL;

	return object && object->kind == kind ? object : NULL;
}

void object_destroy(struct object *object)
{
	if (object->users)
		rig_abort("an object of kind %d is destroyed while %u others use it", object->kind,
			  object->users);
	objects[object->handle] = NULL;
	list_unlink(&object->node);
	counts.objects--;
	free(object);
}
