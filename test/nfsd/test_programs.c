/* SPDX-License-Identifier: BSD-3-Clause */
/* rpcrdma-nfsd and rpcrdma-bench nfs as commands, and the one under load from the other. */
#include <fcntl.h>
#include <glob.h>
#include <sys/stat.h>

#include <time.h>

#include "server.h"

TestSuite(programs, .init = enter_export, .fini = leave_export);

static struct process nfsd(const char *const *arguments)
{
	return process_start(WORDS(NFSD_PROGRAM), arguments);
}

static struct process bench(const char *const *options)
{
	return process_start(WORDS(BENCH_PROGRAM, "nfs", server.url, "--export", server.path,
				   "--mount-port", server.mount_port, "--file-size", "4m"),
			     options);
}

Test(programs, the_server_says_what_is_wrong)
{
	process_expect(nfsd(WORDS(".")), 2, "--listen");
	process_expect(nfsd(WORDS(".", "--listen", "rdma://127.0.0.1")), 2, "--allow");
	process_expect(nfsd(WORDS(".", "--listen", server.url, "--allow", "*")), 2, "192.0.2.0/24");
	process_expect(nfsd(WORDS(".", "--listen", server.url, "--max-message", "1m")), 2, "1088k");
	process_expect(nfsd(WORDS(".", "--listen", "tcp://x")), 2, "shm://");
	process_expect(nfsd(WORDS("absent", "--listen", server.url)), 1, "No such file");
	process_expect(nfsd(WORDS("../secret", "--listen", server.url)), 1, "Not a directory");
}

Test(programs, a_second_server_names_the_address_in_use)
{
	char other[sizeof(server.url) + 1];

	server_start(NULL);
	snprintf(other, sizeof(other), "%s2", server.url);
	process_expect(nfsd(WORDS(".", "--listen", server.url, "--mount-port", "0")), 1,
		       server.url);
	process_expect(nfsd(WORDS(".", "--listen", other, "--mount-port", server.mount_port)), 1,
		       "--mount-port");
}

Test(programs, the_server_reads_a_config_file)
{
	write_text("../nfsd.ini",
		   "\xef\xbb\xbf[nfsd]\r\nallow = 192.0.2.0/24\r\nallow = 127.0.0.1\r\n"
		   "read-only = yes\r\n");
	serve_with(WORDS("--config", "../nfsd.ini"));
	assert_status(do_remove("volume"), NFS3ERR_ROFS);
}

Test(programs, loads_verify_and_leave_other_files_alone)
{
	write_text("volume", "kept");
	server_start(NULL);
	process_expect(bench(WORDS("--op", "null", "--count", "1000", "--json")), 0,
		       "\"ops\": 1000");
	for (int i = 0; i < 2; i++)
		process_expect(bench(WORDS("--op", i ? "read" : "write", "--size", "0,1,4k,8191,1m",
					   "--depth", "8", "--count", "50", "--verify", "--json")),
			       0, "\"ops\": 250");
	process_expect(bench(WORDS("--op", "write", "--count", "100", "--sync")), 0, "");
	assert_text("volume", "kept");
	cr_assert_eq(count_entries(), 1);
}

/* There are more calls in flight than jobs of any kind, so requests wait in line. */
Test(programs, several_cores_serve_more_calls_than_they_have_jobs)
{
	server_start(WORDS("--cores", two_cores()));
	for (int i = 0; i < 2; i++)
		process_expect(bench(WORDS("--op", i ? "read" : "write", "--size", "4k,20k,129k",
					   "--connections", "6", "--depth", "128", "--count",
					   "1500", "--verify")),
			       0, "");
}

/* Returns the scratch file once it has @size bytes, else -1. */
static int open_scratch(off_t size)
{
	struct stat found;
	glob_t names;
	int fd = -1;

	if (glob("rpcrdma-bench-*", 0, NULL, &names) == 0 && stat(names.gl_pathv[0], &found) == 0 &&
	    found.st_size >= size)
		fd = open(names.gl_pathv[0], O_WRONLY);
	globfree(&names);
	return fd;
}

/* Starts a load that would run for minutes, and returns its file once that is whole. */
static int start_long_load(const char *op, struct process *load)
{
	int fd;

	*load = bench(
		WORDS("--op", op, "--size", "64k", "--depth", "4", "--time", "2m", "--verify"));
	eventually((fd = open_scratch(4 * MEBIBYTE)) >= 0);
	return fd;
}

Test(programs, verify_finds_one_wrong_byte_in_a_read)
{
	struct process load;

	server_start(NULL);

	const int fd = start_long_load("read", &load);

	cr_assert_eq(pwrite(fd, "?", 1, 1234567), 1);
	close(fd);
	process_expect(load, 1, "data mismatch: a wrong byte at offset 1234567");
	cr_assert_eq(count_entries(), 0);
}

Test(programs, verify_finds_a_lost_write)
{
	struct process load;

	server_start(NULL);

	const int fd = start_long_load("write", &load);

	/* Zeroes, not a short file, so that only the comparison of the bytes can tell. */
	for (const time_t deadline = time(NULL) + 120; count_entries() > 0;) {
		cr_assert_lt(time(NULL), deadline);
		cr_assert_eq(
			fallocate(fd, FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE, 0, 4 * MEBIBYTE),
			0);
	}
	close(fd);
	process_expect(load, 1, "data mismatch: a wrong byte");
}

Test(programs, a_load_outlives_restarts_and_cleans_up_when_interrupted)
{
	struct process load;

	server_start(NULL);
	close(start_long_load("write", &load));
	for (int i = 0; i < 2; i++) {
		char port[sizeof(server.mount_port)];
		struct stat before;
		struct stat now;
		const int fd = open_scratch(0);

		memcpy(port, server.mount_port, sizeof(port));
		server_stop(i ? SIGTERM : SIGKILL);
		fstat(fd, &before);
		server_start(WORDS("--mount-port", port));
		eventually(fstat(fd, &now) == 0 && now.st_mtim.tv_nsec != before.st_mtim.tv_nsec);
		close(fd);
	}
	kill(load.pid, SIGINT);
	process_expect(load, 1, "interrupted");
	cr_assert_eq(count_entries(), 0);
}

Test(programs, the_bench_says_what_is_wrong)
{
	server_start(NULL);
	process_expect(bench(WORDS("--op", "read", "--size", "2m")), 2, "1m at most");
	process_expect(bench(WORDS("--op", "read", "--export", "/absent")), 1,
		       "cannot mount /absent");
	process_expect(process_start(WORDS(BENCH_PROGRAM, "nfs", server.url, "--op", "read",
					   "--mount-port", server.mount_port),
				     NULL),
		       2, "--export");
	cr_assert_eq(count_entries(), 0);
	server_stop(SIGTERM);
	server_start(WORDS("--read-only"));
	process_expect(bench(WORDS("--op", "write")), 1, "Read-only file system");
}
