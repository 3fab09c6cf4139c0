/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * rpcrdma-nfsd: an NFSv3 server for one flat directory, and the reference for embedding the
 * library. This file starts and stops the parts. Read core.c and data.c next.
 */
#include <ctype.h>
#include <errno.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "common/app.h"
#include "core.h"
#include "endpoint.h"
#include "mount3.h"
#include "mountd.h"
#include "procedures.h"

struct options {
	const char *url;
	struct allow_list allow;
	uint32_t mount_port;
	bool read_only;
};

struct server {
	struct options options;
	struct app app;
	struct share share;
	struct endpoint endpoint;
	char path[PATH_MAX];
	struct core **cores; /* by lcore; NULL for one that could not start */
};

/* A handler runs on the thread of the queue that has the connection. */
static _Thread_local struct core *this_core;

static bool parse_allow(const char *text, void *field)
{
	return allow_add(field, text);
}

#define OPTION(member) FIELD(struct options, member)

static const struct setting settings[] = {
	{"listen", "URL", "rdma://HOST[:PORT] or shm://NAME", SETTING_TEXT, OPTION(url)},
	{"allow", "CIDR", "serve these hosts, such as 192.0.2.0/24; may be repeated",
	 SETTING_CUSTOM, OPTION(allow), .parse = parse_allow,
	 .allowed = "an IPv4 or IPv6 address or network, such as 192.0.2.0/24, up to 256 times"},
	{"mount-port", "N", "TCP port of the MOUNT service; 0 picks a free one (20048)",
	 SETTING_NUMBER, OPTION(mount_port), .max = UINT16_MAX},
	{"read-only", NULL, "refuse every change", SETTING_SWITCH, OPTION(read_only)},
	{0},
};

static void handle(struct rpcrdma_request *request, void *context)
{
	(void)context;
	core_serve(this_core, request);
}

static bool admit(const struct sockaddr *peer, void *allow)
{
	return allow_admits(allow, peer);
}

/* On its own lcore, so that a core's memory is on that CPU's NUMA node. */
static void open_core(struct rpcrdma_queue *queue, uint32_t index, void *context)
{
	struct server *server = context;

	this_core = must_have(calloc(1, sizeof(*this_core)));
	if (core_open(this_core, &server->share, server->app.engine, queue))
		server->cores[index] = this_core;
	else
		free(this_core);
}

static void run_core(struct rpcrdma_queue *queue, uint32_t index, void *context)
{
	const struct server *server = context;
	struct core *core = server->cores[index];

	(void)queue;
	while (!app_stopping(&server->app))
		core_poll(core);
	core_close(core);
}

/* The export answers to "/" too, which is safe in any shell and on any terminal. */
static const char *path_to_print(const char *path)
{
	for (const char *at = path; *at; at++)
		if (!isalnum((unsigned char)*at) && !strchr("/._+-", *at))
			return "/";
	return path;
}

static void print_client_command(const struct server *server, int mount_port)
{
	const char *url = rpcrdma_listener_url(server->app.listener);
	const char *host = server->endpoint.host;
	const bool ipv6 = strchr(host, ':');

	if (server->endpoint.shm) {
		printf("try: rpcrdma-bench nfs %s --mount-port %d --export %s\n", url, mount_port,
		       path_to_print(server->path));
		return;
	}
	if (strcmp(host, "0.0.0.0") == 0 || strcmp(host, "::") == 0)
		host = "THIS-HOST";
	printf("mount with: mount -t nfs -o vers=3,proto=rdma%s,port=%s,mountport=%d,"
	       "mountproto=tcp%s,nolock%s %s%s%s:%s /mnt\n",
	       ipv6 ? "6" : "", strrchr(url, ':') + 1, mount_port, ipv6 ? "6" : "",
	       server->options.read_only ? ",ro" : "", ipv6 ? "[" : "", host, ipv6 ? "]" : "",
	       path_to_print(server->path));
}

static int serve(struct server *server)
{
	const struct rpcrdma_program nfs = {
		.program = NFS3_PROGRAM,
		.version = NFS3_VERSION,
		.handler = handle,
	};
	const struct rpcrdma_listen_options listen = {
		.size = sizeof(listen),
		.programs = &nfs,
		.program_count = 1,
		.admit = admit,
		.context = &server->options.allow,
	};
	const struct mountd_options mountd = {
		.host = server->endpoint.host,
		.port = server->options.mount_port,
		.path = server->path,
		.root = server->share.store.root,
		.allow = &server->options.allow,
	};
	const int status = app_listen(&server->app, server->options.url, &listen, run_core, server);
	int mount_port;

	if (status != EXIT_OK)
		return status;
	mount_port = mountd_start(&mountd);
	if (mount_port < 0)
		return EXIT_FAILED;
	print_client_command(server, mount_port);
	app_serve_until_signal(&server->app);
	mountd_stop();
	return EXIT_OK;
}

static int run(struct server *server)
{
	int status = app_start(&server->app, APP_SERVER);
	uint32_t count = 0;

	if (status == EXIT_OK) {
		count = rpcrdma_lcores_count(server->app.lcores);
		server->cores = must_have(calloc(count, sizeof(struct core *)));
		rpcrdma_lcores_launch(server->app.lcores, open_core, server);
		rpcrdma_lcores_wait(server->app.lcores, -1);
	}
	for (uint32_t i = 0; i < count; i++)
		if (!server->cores[i])
			status = EXIT_FAILED;
	if (status == EXIT_OK)
		status = serve(server);

	app_stop(&server->app);
	for (uint32_t i = 0; i < count; i++)
		free(server->cores[i]);
	free(server->cores);
	return status;
}

static int check_options(struct server *server)
{
	struct options *options = &server->options;
	const uint32_t max_message = server->app.options.engine.max_message;

	if (!options->url)
		return complain(EXIT_USAGE,
				"give --listen rdma://HOST[:PORT] or --listen shm://NAME");
	server->endpoint = endpoint_of(options->url);
	if (options->allow.count == 0 && !server->endpoint.shm)
		return complain(EXIT_USAGE, "give --allow CIDR to name the hosts to serve; "
					    "each of them can read and change every file");
	if (options->allow.count == 0)
		allow_add(&options->allow, server->endpoint.host);
	if (max_message != 0 && max_message < MAX_IO + MAX_RESULTS)
		return complain(EXIT_USAGE,
				"--max-message must be at least %dk, to carry 1m of data",
				(MAX_IO + MAX_RESULTS) >> 10);
	return EXIT_OK;
}

static int export_and_run(struct server *server, const char *dir)
{
	int rc = realpath(dir, server->path) ? 0 : -errno;

	if (rc == 0)
		rc = share_open(&server->share, server->path, server->options.read_only);
	if (rc == -EOPNOTSUPP)
		return complain(EXIT_FAILED,
				"cannot export %s: its file system has neither file handles nor "
				"birth times; use one such as ext4, XFS or tmpfs",
				dir);
	if (rc < 0)
		return complain(EXIT_FAILED,
				"cannot export %s: %s; give a directory that this user can read",
				dir, strerror(-rc));
	rc = run(server);
	share_close(&server->share);
	return rc;
}

int main(int argc, char **argv)
{
	static struct server server = {
		.options.mount_port = MOUNT3_PORT,
		.app.options.engine.inline_size = NFS_INLINE_SIZE,
	};
	struct command command = {
		.usage = "rpcrdma-nfsd DIR --listen URL --allow CIDR [OPTION]...\n"
			 "Serves the regular files in DIR with NFS version 3 over RPC-over-RDMA.",
		.operand_name = "DIR",
		.groups = {{.section = "nfsd", .settings = settings, .values = &server.options},
			   app_settings(&server.app.options)},
	};
	int status;

	/* A MOUNT client that hangs up, and a write past `ulimit -f`, are errors and no more. */
	signal(SIGPIPE, SIG_IGN);
	signal(SIGXFSZ, SIG_IGN);
	command_parse(&command, argc, argv);
	status = check_options(&server);
	if (status == EXIT_OK)
		status = export_and_run(&server, command.operand);
	command_free(&command);
	return status;
}
