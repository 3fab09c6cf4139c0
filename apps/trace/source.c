/* SPDX-License-Identifier: BSD-3-Clause */
/* Finds trace files, and tells by its first bytes what each one is. */
#include "source.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "common/message.h"
#include "ftrace.h"
#include "ring.h"

enum {
	MAX_DEPTH = 3, /* of directories */
	SPOOL_BYTES = 64 * 1024,
};

static void free_source(void *pointer)
{
	struct source *source = pointer;

	close(source->fd);
	g_free(source->path);
	source->ops->destroy(source);
}

void input_init(struct trace_input *input)
{
	*input = (struct trace_input){
		.sources = g_ptr_array_new_with_free_func(free_source),
		.timebases = g_ptr_array_new_with_free_func(g_free),
		.seen = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL),
	};
}

void input_clear(struct trace_input *input)
{
	g_ptr_array_unref(input->sources);
	g_ptr_array_unref(input->timebases);
	g_hash_table_unref(input->seen);
}

void input_fault(struct trace_input *input, const char *path, const char *format, ...)
{
	va_list args;
	char *cause;

	va_start(args, format);
	cause = g_strdup_vprintf(format, args);
	va_end(args);
	say("%s: %s", path, cause);
	g_free(cause);
	input->faulty = true;
}

void input_report_damage(struct trace_input *input)
{
	for (guint i = 0; i < input->sources->len; i++) {
		const struct source *source = input_source(input, i);

		if (source->damaged)
			input_fault(input, source->path, "damaged: skipped %" PRIu64 " %s",
				    source->damaged, source->ops->unit);
	}
}

struct timebase *input_add_timebase(struct trace_input *input, const struct timebase *timebase)
{
	struct timebase *copy = g_memdup2(timebase, sizeof(*timebase));

	g_ptr_array_add(input->timebases, copy);
	return copy;
}

char *source_name(const struct source *source)
{
	if (source->state == SOURCE_KERNEL)
		return g_strdup(source->host);
	return g_strdup_printf("%s-%u cq.id=%u", source->process, source->pid, source->queue_id);
}

size_t source_read(const struct source *source, void *bytes, size_t length, uint64_t offset)
{
	size_t done = 0;

	while (done < length) {
		const ssize_t got = pread(source->fd, (char *)bytes + done, length - done,
					  (off_t)(offset + done));

		if (got < 0) {
			const char *cause = g_strerror(errno);

			if (g_hash_table_add(source->input->seen,
					     g_strconcat("!", source->path, NULL)))
				input_fault(source->input, source->path, "cannot read it: %s",
					    cause);
		}
		if (got <= 0)
			break;
		done += (size_t)got;
	}
	return done;
}

/* Of a regular file: as tracefs's trace_pipe is. */
static bool is_endless(int fd)
{
	return lseek(fd, 0, SEEK_CUR) < 0;
}

/* Copies @pipe to a file, which can be read more than once, and closes it. */
static int spool(int pipe)
{
	const int copy = memfd_create("trace", MFD_CLOEXEC);
	char bytes[SPOOL_BYTES];
	ssize_t got = -1;

	while (copy >= 0 && (got = read(pipe, bytes, sizeof(bytes))) > 0)
		if (write(copy, bytes, (size_t)got) != got)
			break;
	close(pipe);
	if (!got)
		return copy;
	if (copy >= 0)
		close(copy);
	return -1;
}

static void explain_foreign(struct trace_input *input, const struct source *file,
			    const char start[sizeof(TRACE_MAGIC)])
{
	static const char zeroes[sizeof(TRACE_MAGIC)];
	const char *cause = "neither an rpcrdma trace file nor ftrace text";

	if (is_endless(file->fd))
		cause = "it never ends: save some of it with cat, or give the file named trace";
	else if (!file->info.st_size)
		cause = "the file is empty";
	else if (!memcmp(start, zeroes, sizeof(zeroes)))
		cause = "its header is blank: it never reached the disk, or this is no trace file";
	else if (g_str_has_prefix(start, "\xff\xfe") || g_str_has_prefix(start, "\xfe\xff"))
		cause = "this is UTF-16 text: convert it with iconv -f utf-16 -t utf-8";
	else if (g_str_has_prefix(start, "\x17\x08\x44"))
		cause = "this is trace-cmd's binary format: give the output of trace-cmd report";
	else if (g_str_has_prefix(start, "\x1f\x8b"))
		cause = "this is gzip data: unpack it first";
	input_fault(input, file->path, "%s", cause);
}

/* @named: the user named it, or its name says that it is a trace. */
static struct source *identify(struct trace_input *input, const struct source *file, bool named)
{
	char start[sizeof(TRACE_MAGIC)] = "";
	const size_t length = source_read(file, start, sizeof(start) - 1, 0);

	if (!length && file->info.st_size)
		return NULL; /* source_read() has said why */
	if (length && !memcmp(start, TRACE_MAGIC, length))
		return ring_open(input, file);
	if (ftrace_recognise(file))
		return ftrace_open(input, file);
	if (named)
		explain_foreign(input, file, start);
	return NULL;
}

/* Its writer may still be setting it up. */
static bool is_blank(const struct source *file)
{
	char first = '\0';

	source_read(file, &first, 1, 0);
	return !first;
}

static bool is_new(struct trace_input *input, const struct source *file)
{
	if (input->following && is_blank(file))
		return false;
	return g_hash_table_add(input->seen,
				g_strdup_printf("%ju:%ju", (uintmax_t)file->info.st_dev,
						(uintmax_t)file->info.st_ino));
}

/* @user_named is what stat() told of a path that the user gave, or NULL for any other. */
static int open_file(const char *path, const struct stat *user_named)
{
	const int fd = open(path, O_RDONLY | O_CLOEXEC);

	if (fd < 0 || !user_named)
		return fd;
	/* A file of tracefs has no size: its text is made anew for each reader. */
	if (S_ISFIFO(user_named->st_mode) || (!user_named->st_size && !is_endless(fd)))
		return spool(fd);
	return fd;
}

static void add_file(struct trace_input *input, const char *path, const struct stat *user_named)
{
	const bool named = user_named || g_str_has_suffix(path, TRACE_SUFFIX);
	struct source file = {
		.input = input, .path = g_strdup(path), .fd = open_file(path, user_named)};
	struct source *source = NULL;

	file.index = input->sources->len;
	if (file.fd < 0 || fstat(file.fd, &file.info)) {
		if (named && !(input->following && errno == ENOENT))
			input_fault(input, path, "%s", g_strerror(errno));
	} else if (is_new(input, &file)) {
		source = identify(input, &file, named);
	}
	if (source) {
		g_ptr_array_add(input->sources, source);
		return;
	}
	if (file.fd >= 0)
		close(file.fd);
	g_free(file.path);
}

static void add_directory(struct trace_input *input, const char *path, int depth)
{
	struct dirent **entries = NULL;
	const int count = scandir(path, &entries, NULL, versionsort);

	if (count < 0 && errno != ENOENT)
		input_fault(input, path, "%s", g_strerror(errno));
	for (int i = 0; i < count; i++) {
		char *child = g_build_filename(path, entries[i]->d_name, NULL);
		struct stat info;

		if (entries[i]->d_name[0] != '.' && !stat(child, &info)) {
			if (S_ISREG(info.st_mode))
				add_file(input, child, NULL);
			else if (S_ISDIR(info.st_mode) && depth < MAX_DEPTH)
				add_directory(input, child, depth + 1);
		}
		g_free(child);
		free(entries[i]);
	}
	free(entries);
}

void input_add(struct trace_input *input, const char *path)
{
	struct stat info;

	if (stat(path, &info))
		input_fault(input, path, "%s", g_strerror(errno));
	else if (S_ISDIR(info.st_mode))
		add_directory(input, path, 1);
	else if (S_ISREG(info.st_mode) || S_ISFIFO(info.st_mode))
		add_file(input, path, &info);
	else
		input_fault(input, path, "not a file, a directory or a pipe");
}
