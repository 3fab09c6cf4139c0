/* SPDX-License-Identifier: BSD-3-Clause */
/* An engine's recorders, and the selection and schema that they share. */
#include "trace/trace.h"

#include <pthread.h>
#include <stdlib.h>
#include <string.h>

#include "base/clock.h"
#include "base/error.h"
#include "trace/directory.h"
#include "trace/file.h"
#include "trace/globs.h"

enum {
	MIN_RECORDS = 128,
	MAX_RECORDS = 1 << 28,
	RARE_RECORDS = 2048,
};

/* A list of globs, kept to judge host events that are defined later. */
struct selection {
	struct selection *next;
	char globs[];
};

struct trace_set {
	pthread_mutex_t lock;
	struct list files;
	uint64_t engine_id;
	uint32_t records;
	struct selection *selections; /* the engine's own, then the later ones in order */
	bool enabled[TRACE_MAX_EVENTS];
	_Atomic uint64_t past_counts[TRACE_EVENT_COUNT];
	struct trace_schema schema;
	struct trace_directory directory;
};

/* The set's file after @file, or its first after NULL. */
static struct trace_file *next_file(const struct trace_set *set, const struct trace_file *file)
{
	struct list *node = file ? file->node.next : set->files.next;

	return node == &set->files ? NULL : CONTAINER_OF(node, struct trace_file, node);
}

/* Touches only this event, since `rpcrdma-trace select` may have switched others in the files. */
static void switch_event(struct trace_set *set, uint32_t event, bool on)
{
	set->enabled[event] = on;
	for (struct trace_file *file = NULL; (file = next_file(set, file));)
		atomic_store(&file->header->enabled[event], on);
}

static void switch_new_event(struct trace_set *set, uint32_t event)
{
	const char *name = trace_schema_name(&set->schema, event);
	bool on = trace_globs_match(set->selections->globs, name);

	for (const struct selection *later = set->selections; (later = later->next);)
		trace_globs_name(later->globs, name, &on);
	switch_event(set, event, on);
}

static struct selection *new_selection(const char *globs)
{
	const size_t size = strlen(globs) + 1;
	struct selection *made = calloc(1, sizeof(*made) + size);

	if (made)
		memcpy(made->globs, globs, size);
	return made;
}

/* It overrides any earlier list that is the same, so switching to and fro takes no more memory. */
static void append_selection(struct trace_set *set, struct selection *selection)
{
	struct selection **link = &set->selections->next;

	while (*link) {
		struct selection *earlier = *link;

		if (strcmp(earlier->globs, selection->globs) != 0) {
			link = &earlier->next;
		} else {
			*link = earlier->next;
			free(earlier);
		}
	}
	*link = selection;
}

int trace_set_create(const char *dir, const char *globs, uint32_t records, struct trace_set **set)
{
	struct trace_set *made;
	int status;

	if (records < MIN_RECORDS || records > MAX_RECORDS || !powerof2(records))
		return fail(
			-EINVAL,
			"a trace ring cannot hold %u records: give a power of two from %d to %d",
			records, MIN_RECORDS, MAX_RECORDS);
	if (globs && trace_globs_check(globs))
		return -EINVAL;
	made = calloc(1, sizeof(*made));
	if (made)
		made->selections = new_selection(globs ? globs : "*");
	if (!made || !made->selections) {
		free(made);
		return fail(-ENOMEM, "out of memory for tracing");
	}
	status = trace_directory_open(&made->directory, dir);
	if (status) {
		free(made->selections);
		free(made);
		return status;
	}
	pthread_mutex_init(&made->lock, NULL);
	list_init(&made->files);
	made->engine_id = clock_ticks();
	made->records = records;
	trace_schema_init(&made->schema);
	for (uint32_t event = 0; event < TRACE_EVENT_COUNT; event++)
		switch_new_event(made, event);
	*set = made;
	return 0;
}

void trace_set_destroy(struct trace_set *set)
{
	if (!set)
		return;
	trace_directory_close(&set->directory);
	pthread_mutex_destroy(&set->lock);
	for (struct selection *next; set->selections; set->selections = next) {
		next = set->selections->next;
		free(set->selections);
	}
	free(set);
}

int trace_set_select(struct trace_set *set, const char *globs)
{
	struct selection *selection;

	if (!globs)
		return fail(-EINVAL, "give a list of trace event globs");
	if (trace_globs_check(globs))
		return -EINVAL;
	selection = new_selection(globs);
	if (!selection)
		return fail(-ENOMEM, "out of memory for trace event globs");
	pthread_mutex_lock(&set->lock);
	append_selection(set, selection);
	for (uint32_t event = 0; event < set->schema.count; event++) {
		bool on;

		if (trace_globs_name(globs, trace_schema_name(&set->schema, event), &on))
			switch_event(set, event, on);
	}
	pthread_mutex_unlock(&set->lock);
	return 0;
}

int trace_set_define(struct trace_set *set, const char *name, const char *const fields[3])
{
	uint32_t known;
	int event;

	pthread_mutex_lock(&set->lock);
	known = set->schema.count;
	event = trace_schema_define(&set->schema, name, fields);
	if (set->schema.count > known) {
		for (struct trace_file *file = NULL; (file = next_file(set, file));)
			trace_file_describe(file, &set->schema);
		switch_new_event(set, known);
	}
	pthread_mutex_unlock(&set->lock);
	return event;
}

uint64_t trace_set_count(struct trace_set *set, const char *glob)
{
	uint64_t sum;

	pthread_mutex_lock(&set->lock);
	sum = trace_schema_sum(set->past_counts, glob);
	for (struct trace_file *file = NULL; (file = next_file(set, file));)
		sum += trace_count(file->trace, glob);
	pthread_mutex_unlock(&set->lock);
	return sum;
}

static struct trace_ring map_ring(struct trace_header *header, enum trace_ring_kind kind)
{
	struct trace_ring_header *ring = &header->rings[kind];

	return (struct trace_ring){(void *)((char *)header + ring->offset), &ring->head,
				   ring->capacity - 1};
}

static int open_locked(struct trace_set *set, uint32_t queue_id, struct trace_file *file)
{
	const struct trace_file_options options = {
		.directory = set->directory.path,
		.schema = &set->schema,
		.engine_id = set->engine_id,
		.queue_id = queue_id,
		.records = {queue_id == TRACE_CONTROL_ID ? MIN_RECORDS : set->records,
			    RARE_RECORDS},
	};
	const int status = trace_file_create(file, &options);

	if (status)
		return status;
	for (uint32_t event = 0; event < set->schema.count; event++)
		atomic_init(&file->header->enabled[event], set->enabled[event]);
	*file->trace = (struct trace){
		.now = clock_ticks(),
		.enabled = file->header->enabled,
		.data = map_ring(file->header, TRACE_RING_DATA),
		.rare = map_ring(file->header, TRACE_RING_RARE),
		.file = file,
	};
	list_append(&set->files, &file->node);
	return 0;
}

int trace_open(struct trace_set *set, uint32_t queue_id, struct trace *trace)
{
	struct trace_file *file = calloc(1, sizeof(*file));
	int status;

	if (!file)
		return fail(-ENOMEM, "out of memory for a trace file");
	file->set = set;
	file->trace = trace;
	pthread_mutex_lock(&set->lock);
	status = open_locked(set, queue_id, file);
	pthread_mutex_unlock(&set->lock);
	if (status)
		free(file);
	return status;
}

void trace_close(struct trace *trace)
{
	struct trace_file *file = trace->file;

	if (!file)
		return;
	pthread_mutex_lock(&file->set->lock);
	list_remove(&file->node);
	for (uint32_t event = 0; event < TRACE_EVENT_COUNT; event++)
		file->set->past_counts[event] += trace->counts[event];
	pthread_mutex_unlock(&file->set->lock);
	trace_file_close(file, trace_directory_temporary(&file->set->directory));
	free(file);
	trace->file = NULL;
}

uint64_t trace_count(const struct trace *trace, const char *glob)
{
	return trace_schema_sum(trace->counts, glob);
}

void trace_anchor(const struct trace *trace)
{
	trace_file_anchor(trace->file);
}

void trace_rare(struct trace *trace, enum trace_event event, uint32_t connection, uint32_t cid,
		uint32_t xid, uint32_t a, uint32_t b, uint32_t c)
{
	atomic_fetch_add_explicit(&trace->counts[event], 1, memory_order_relaxed);
	trace_write(trace, &trace->rare, event, connection, cid, xid, a, b, c);
	trace_anchor(trace);
}
