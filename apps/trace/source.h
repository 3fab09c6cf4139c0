/* SPDX-License-Identifier: BSD-3-Clause */
/* The files that make up a trace, and the streams of events that each one gives. */
#pragma once

#include <glib.h>
#include <sys/stat.h>

#include "event.h"

enum {
	STREAM_BATCH = 256,
	TIMEBASE_SHIFT = 48,
};

/* Times are kept within this range, so that any two can be subtracted. */
#define TIME_MIN (-(INT64_C(1) << 61))
#define TIME_MAX (INT64_C(1) << 62)

/* One clock: that of a host from one boot to the next, or that of an ftrace file. */
struct timebase {
	const struct source *source; /* the first that uses it */
	uint64_t anchor_ticks;
	int64_t anchor_ns;
	int64_t scale; /* ns per tick, times 2^TIMEBASE_SHIFT */
	bool wall;     /* it counts from 1970 */

	/* How it was set against another one; see align.c. */
	const struct timebase *reference;
	uint64_t matches;
	int64_t offset_ns;
	int64_t error_ns;
	double drift_ppm;
};

enum source_state {
	SOURCE_CLOSED,
	SOURCE_LIVE,
	SOURCE_ABANDONED, /* its writer died, or this is a copy of a live file */
	SOURCE_KERNEL,
};

/* Events in order of time, a batch at once. */
struct stream {
	struct event *next;
	struct event *end;
	/* Returns how many events it put in @batch, and 0 only at the end. */
	size_t (*fill)(struct stream *stream);
	void (*destroy)(struct stream *stream);
	struct event batch[STREAM_BATCH];
};

struct source {
	const struct source_ops *ops;
	struct trace_input *input;
	char *path;
	int fd;
	struct stat info;
	uint32_t index; /* in its trace */
	enum source_state state;
	struct timebase *timebase;
	double resolution_ns;

	/* The writer, in printable ASCII. */
	char host[65];
	char process[17];
	uint32_t pid;
	uint32_t queue_id;
	uint32_t core;

	uint64_t size; /* about how many events it has */
	uint64_t overwritten;
	/* Events are switched off, without which its calls or work requests would seem stuck. */
	bool calls_off;
	bool work_off;

	/* Found anew by each pass over it. */
	uint64_t damaged;
	int64_t whole_since_ns[TRACE_RING_COUNT]; /* nothing is missing from here on */
};

struct source_ops {
	/* Appends struct stream pointers. */
	void (*open_streams)(struct source *source, GPtrArray *streams);
	void (*destroy)(struct source *source);
	const char *unit; /* what @damaged counts */
};

/* Everything that the user has named. */
struct trace_input {
	GPtrArray *sources;
	GPtrArray *timebases;
	GHashTable *seen; /* files by device and inode, and the paths that failed to read */
	bool following;
	bool faulty; /* something could not be read, and the user has been told */
};

void input_init(struct trace_input *input);
/* Adds a file, a pipe, or what is new in a directory. */
void input_add(struct trace_input *input, const char *path);
/* Says what the last pass had to skip. */
void input_report_damage(struct trace_input *input);
void input_clear(struct trace_input *input);

/* Says what is wrong with a file. */
G_GNUC_PRINTF(3, 4)
void input_fault(struct trace_input *input, const char *path, const char *format, ...);
struct timebase *input_add_timebase(struct trace_input *input, const struct timebase *timebase);

/* Such as "rpcrdma-nfsd-812 cq.id=1". For g_free(). */
char *source_name(const struct source *source);

/* Returns how many bytes there were. An error ends them too, and is a fault of the input. */
size_t source_read(const struct source *source, void *bytes, size_t length, uint64_t offset);

static inline struct source *input_source(const struct trace_input *input, guint index)
{
	return input->sources->pdata[index];
}

static inline __int128 timebase_elapsed(const struct timebase *timebase, uint64_t ticks)
{
	return (__int128)(int64_t)(ticks - timebase->anchor_ticks) * timebase->scale >>
	       TIMEBASE_SHIFT;
}

static inline int64_t time_clamp(__int128 ns)
{
	return (int64_t)CLAMP(ns, TIME_MIN, TIME_MAX);
}

static inline int64_t timebase_ns(const struct timebase *timebase, uint64_t ticks)
{
	return time_clamp(timebase->anchor_ns + timebase_elapsed(timebase, ticks));
}
