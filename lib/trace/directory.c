/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * Trace directories. Without one from the user, each engine makes its own in the runtime directory
 * and holds a lock on it. One that is not locked was left by a crash, and each new engine clears
 * all but the latest few of those.
 */
#include "trace/directory.h"

#include <dirent.h>
#include <fcntl.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/error.h"
#include "trace/format.h"

enum {
	KEPT_ENGINES = 8,
	KEPT_BYTES = 32 * MIB, /* the latest is kept whatever its size */
	CREATE_TRIES = 16,
	DIRECTORY_FLAGS = O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC,
};

#define ENGINE_PREFIX "engine-"

/* @parent may be shared with other users, who could have put anything at our name. */
static bool claim(char path[PATH_MAX], const char *parent)
{
	struct stat info;

	if (!parent || parent[0] != '/' ||
	    snprintf(path, PATH_MAX, "%s/rpcrdma-trace-%u", parent, geteuid()) >= PATH_MAX)
		return false;
	mkdir(path, S_IRWXU);
	return !lstat(path, &info) && (info.st_mode & ACCESSPERMS) == S_IRWXU &&
	       S_ISDIR(info.st_mode) && info.st_uid == geteuid() && !eaccess(path, W_OK);
}

int trace_runtime_directory(char path[PATH_MAX])
{
	const char *session = secure_getenv("XDG_RUNTIME_DIR");
	struct stat info;

	/* su and sudo can leave it naming another user's. */
	if (session && (stat(session, &info) || info.st_uid != geteuid()))
		session = NULL;
	if (claim(path, session) || claim(path, "/dev/shm") || claim(path, "/tmp"))
		return 0;
	return fail(-EACCES, "cannot make a private directory for traces in $XDG_RUNTIME_DIR, "
			     "/dev/shm or /tmp: give a trace directory");
}

/* Returns the size of the trace files in the directory @fd, which it closes. */
static uint64_t visit_files(int fd, bool remove)
{
	DIR *files = fdopendir(fd);
	uint64_t bytes = 0;

	if (!files) {
		close(fd);
		return 0;
	}
	rewinddir(files);
	for (const struct dirent *file; (file = readdir(files));) {
		struct stat info;

		if (!strstr(file->d_name, TRACE_SUFFIX) ||
		    fstatat(fd, file->d_name, &info, AT_SYMLINK_NOFOLLOW))
			continue;
		bytes += (uint64_t)info.st_size;
		if (remove)
			unlinkat(fd, file->d_name, 0);
	}
	closedir(files);
	return bytes;
}

static int is_engine(const struct dirent *entry)
{
	return !strncmp(entry->d_name, ENGINE_PREFIX, strlen(ENGINE_PREFIX));
}

static void prune(const char *runtime)
{
	const int parent = open(runtime, DIRECTORY_FLAGS);
	struct dirent **entries = NULL;
	uint64_t bytes = 0;
	uint32_t dead = 0;

	if (parent < 0)
		return;
	/* Names begin with the time of their making, so this goes from the latest back. */
	for (int i = scandirat(parent, ".", &entries, is_engine, versionsort); i-- > 0;) {
		const int fd = openat(parent, entries[i]->d_name, DIRECTORY_FLAGS);

		if (fd >= 0 && !flock(fd, LOCK_EX | LOCK_NB)) {
			bytes += visit_files(fcntl(fd, F_DUPFD_CLOEXEC, 0), false);
			if (++dead > KEPT_ENGINES || (dead > 1 && bytes > KEPT_BYTES)) {
				visit_files(fcntl(fd, F_DUPFD_CLOEXEC, 0), true);
				unlinkat(parent, entries[i]->d_name, AT_REMOVEDIR);
			}
		}
		if (fd >= 0)
			close(fd);
		free(entries[i]);
	}
	free(entries);
	close(parent);
}

/* Returns -EAGAIN if another process took the directory for a dead one before it was locked. */
static int make_locked(struct trace_directory *directory, const char *runtime)
{
	if (snprintf(directory->path, PATH_MAX, "%s/" ENGINE_PREFIX "%llu-%d", runtime,
		     (unsigned long long)clock_ns(CLOCK_REALTIME), getpid()) >= PATH_MAX)
		return -ENAMETOOLONG;
	if (mkdir(directory->path, S_IRWXU))
		return errno == EEXIST ? -EAGAIN : negative_errno();
	directory->lock = open(directory->path, DIRECTORY_FLAGS);
	if (directory->lock < 0) {
		const int status = errno == ENOENT ? -EAGAIN : negative_errno();

		rmdir(directory->path);
		return status;
	}
	if (!flock(directory->lock, LOCK_EX | LOCK_NB) && !access(directory->path, F_OK))
		return 0;
	trace_directory_close(directory);
	return -EAGAIN;
}

static int open_temporary(struct trace_directory *directory)
{
	char runtime[PATH_MAX];
	int status = trace_runtime_directory(runtime);

	if (status)
		return status;
	prune(runtime);
	status = -EAGAIN;
	for (int tries = 0; status == -EAGAIN && tries < CREATE_TRIES; tries++)
		status = make_locked(directory, runtime);
	if (status)
		return fail(status,
			    "cannot make a directory for traces in %s: %s; give a trace directory",
			    runtime, strerror(-status));
	return 0;
}

/* As `mkdir -p`. */
static int make_path(const char *path)
{
	char part[PATH_MAX];
	const size_t length = strlen(path);

	if (length >= sizeof(part))
		return -ENAMETOOLONG;
	for (size_t end = 1; end <= length; end++) {
		if (path[end] && path[end] != '/')
			continue;
		memcpy(part, path, end);
		part[end] = '\0';
		if (mkdir(part, S_IRWXU) && errno != EEXIST)
			return negative_errno();
	}
	return 0;
}

int trace_directory_open(struct trace_directory *directory, const char *path)
{
	int status;

	directory->lock = -1;
	if (!path)
		return open_temporary(directory);
	status = make_path(path);
	if (!status && !realpath(path, directory->path))
		status = negative_errno();
	if (status)
		return fail(status,
			    "cannot use \"%.200s\" as the trace directory: %s; give another", path,
			    strerror(-status));
	return 0;
}

void trace_directory_close(const struct trace_directory *directory)
{
	if (!trace_directory_temporary(directory))
		return;
	rmdir(directory->path);
	close(directory->lock);
}
