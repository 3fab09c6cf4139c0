/* SPDX-License-Identifier: BSD-3-Clause */
/* Starting and stopping programs for a test. */
#include "server.h"

#include <dirent.h>
#include <fcntl.h>
#include <ftw.h>
#include <linux/capability.h>
#include <sched.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/wait.h>

struct server server;
static char top[64] = "/tmp/rpcrdma-nfsd-test-XXXXXX";

struct process process_start(const char *const *words, const char *const *more)
{
	const char *argv[32] = {0};
	struct process process;
	size_t count = 0;
	int ends[2];

	while (*words)
		argv[count++] = *words++;
	while (more && *more)
		argv[count++] = *more++;
	cr_assert_eq(pipe2(ends, O_CLOEXEC), 0);
	process.pid = fork();
	if (process.pid == 0) {
		prctl(PR_SET_PDEATHSIG, SIGKILL);
		prctl(PR_CAPBSET_DROP, CAP_DAC_OVERRIDE);
		dup2(ends[1], STDOUT_FILENO);
		dup2(ends[1], STDERR_FILENO);
		if (argv[0])
			execv(argv[0], (char **)argv);
		_exit(127);
	}
	cr_assert_gt(process.pid, 0);
	close(ends[1]);
	process.output = fdopen(ends[0], "r");
	return process;
}

void process_expect(struct process process, int status, const char *text)
{
	char output[16384] = "";
	int ended;

	fread(output, 1, sizeof(output) - 1, process.output);
	fclose(process.output);
	cr_assert_eq(waitpid(process.pid, &ended, 0), process.pid);
	ended = WIFEXITED(ended) ? WEXITSTATUS(ended) : 128 + WTERMSIG(ended);
	cr_assert_eq(ended, status, "status %d, not %d, after: %s", ended, status, output);
	cr_assert(strstr(output, text), "no \"%s\" in: %s", text, output);
}

void write_text(const char *path, const char *text)
{
	FILE *file = fopen(path, "w");

	cr_assert(file, "%s", path);
	fputs(text, file);
	fclose(file);
}

void assert_text(const char *path, const char *text)
{
	char found[256] = "";
	FILE *file = fopen(path, "r");

	cr_assert(file, "%s", path);
	fread(found, 1, sizeof(found) - 1, file);
	fclose(file);
	cr_assert_str_eq(found, text);
}

int count_entries(void)
{
	DIR *dir = opendir(".");
	int count = -2;

	cr_assert(dir);
	while (readdir(dir))
		count++;
	closedir(dir);
	return count;
}

void enter_export(void)
{
	cr_assert(mkdtemp(top) && chdir(top) == 0);
	write_text("secret", SECRET);
	cr_assert(mkdir("export", 0755) == 0 && chdir("export") == 0);
	cr_assert(getcwd(server.path, sizeof(server.path)));
	snprintf(server.url, sizeof(server.url), "shm://%s", strrchr(top, '/') + 1);
}

static int remove_entry(const char *path, const struct stat *stat, int type, struct FTW *walk)
{
	(void)stat, (void)type, (void)walk;
	return remove(path);
}

void leave_export(void)
{
	session_close();
	if (server.process.pid)
		server_stop(SIGTERM);
	assert_text("../secret", SECRET);
	cr_assert_eq(nftw(top, remove_entry, 8, FTW_DEPTH | FTW_PHYS), 0);
}

void server_start(const char *const *options)
{
	char line[PATH_MAX + 256] = "";

	server.process = process_start(
		WORDS(NFSD_PROGRAM, ".", "--listen", server.url, "--mount-port", "0"), options);
	while (strncmp(line, "listening on", strlen("listening on")) != 0) {
		const char *port;

		cr_assert(fgets(line, sizeof(line), server.process.output), "it ended: %s", line);
		port = strstr(line, "--mount-port ");
		if (port)
			sscanf(port, "--mount-port %7s", server.mount_port);
	}
}

const char *two_cores(void)
{
	static char cores[32];

	snprintf(cores, sizeof(cores), "%d,%d", sched_getcpu(), sched_getcpu());
	return cores;
}

void server_stop(int signal)
{
	const struct process process = server.process;

	server.process.pid = 0;
	kill(process.pid, signal);
	process_expect(process, signal == SIGKILL ? 128 + SIGKILL : 0, "");
}

bool server_mount(const char *path, struct nfs_handle *root)
{
	struct nfs_export target = {server.url, path, strtoul(server.mount_port, NULL, 10)};

	return nfs_mount(&target, root);
}

void serve_with(const char *const *options)
{
	server_start(options);
	session_open(server.url);
	cr_assert(server_mount(server.path, &session.root));
}

void serve(void)
{
	enter_export();
	serve_with(NULL);
}

void serve_tmpfs(void)
{
	snprintf(top, sizeof(top), "/dev/shm/rpcrdma-nfsd-test-XXXXXX");
	serve();
}
