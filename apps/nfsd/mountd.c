/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * MOUNT version 3 on libtirpc, unknown to rpcbind. It hands out the directory's handle and keeps no
 * list of who has it.
 */
#include "mountd.h"

#include <errno.h>
#include <netdb.h>
#include <poll.h>
#include <pthread.h>
#include <rpc/rpc_com.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include "common/message.h"
#include "mount3.h"

enum {
	MAX_RECORD = 4096,
	CROWDED = 64, /* with more connections than this, those of other hosts are cut */
};

/* libtirpc gives a dispatcher no context. */
static const struct mountd_options *served;
static pthread_t thread;
static int stop_fd;

static bool admitted(int fd)
{
	struct sockaddr_storage peer;
	socklen_t len = sizeof(peer);

	return getpeername(fd, (struct sockaddr *)&peer, &len) == 0 &&
	       allow_admits(served->allow, (struct sockaddr *)&peer);
}

/* The directory is "/" as well as its own path, and trailing slashes do not count. */
static bool is_exported(const char *path)
{
	const size_t len = strlen(served->path);

	if (strncmp(path, served->path, len) == 0)
		path += len;
	return path[strspn(path, "/")] == '\0';
}

static void serve_mount(SVCXPRT *connection)
{
	char room[MNTPATHLEN + 1];
	dirpath path = room;
	uint32_t flavors[] = {AUTH_SYS, AUTH_NONE};
	struct file_id root = served->root;
	mountres3 results = {MNT3_OK, {{{sizeof(root), (char *)&root}, {2, flavors}}}};

	if (!svc_getargs(connection, (xdrproc_t)xdr_dirpath, &path)) {
		svcerr_decode(connection);
		return;
	}
	if (!admitted(connection->xp_fd))
		results.status = MNT3ERR_ACCES;
	else if (!is_exported(path))
		results.status = MNT3ERR_NOENT;
	svc_sendreply(connection, (xdrproc_t)xdr_mountres3, &results);
}

static void reply_list(SVCXPRT *connection, exports list)
{
	svc_sendreply(connection, (xdrproc_t)xdr_exports, &list);
}

static void dispatch(struct svc_req *request, SVCXPRT *connection)
{
	exportnode only = {.dir = (char *)served->path};

	switch (request->rq_proc) {
	case MOUNTPROC3_NULL:
	case MOUNTPROC3_UMNT:
	case MOUNTPROC3_UMNTALL:
		svc_sendreply(connection, xdr_nothing, NULL);
		break;
	case MOUNTPROC3_MNT:
		serve_mount(connection);
		break;
	case MOUNTPROC3_DUMP:
		reply_list(connection, NULL); /* all empty lists look alike */
		break;
	case MOUNTPROC3_EXPORT:
		reply_list(connection, admitted(connection->xp_fd) ? &only : NULL);
		break;
	default:
		svcerr_noproc(connection);
	}
}

/* Other hosts may connect, to be told why they cannot mount, but not use up the descriptors. */
static void cut_strangers(void)
{
	for (int i = 1; i < svc_max_pollfd; i++) /* 0 is the listener */
		if (svc_pollfd[i].fd >= 0 && !admitted(svc_pollfd[i].fd))
			shutdown(svc_pollfd[i].fd, SHUT_RDWR);
}

/* One round of svc_run(), which itself cannot be stopped. Returns false when it is time to. */
static bool serve_round(void)
{
	const size_t count = (size_t)svc_max_pollfd;
	struct pollfd *fds = must_have(calloc(count + 1, sizeof(*fds)));
	size_t connections = 0;
	bool stop;
	int ready;

	for (size_t i = 0; i < count; i++) {
		fds[i] = (struct pollfd){.fd = svc_pollfd[i].fd, .events = POLLIN};
		connections += fds[i].fd >= 0;
	}
	if (connections > CROWDED)
		cut_strangers();
	fds[count] = (struct pollfd){.fd = stop_fd, .events = POLLIN};
	ready = poll(fds, count + 1, -1);
	stop = fds[count].revents != 0;
	if (ready > 0 && !stop)
		svc_getreq_poll(fds, ready);
	free(fds);
	return !stop;
}

static void *serve(void *arg)
{
	pthread_setname_np(pthread_self(), "nfsd-mount");
	while (serve_round())
		continue;
	return arg;
}

static int listen_at(const struct addrinfo *address)
{
	const int fd = socket(address->ai_family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
	int error;

	if (fd < 0)
		return -errno;
	if (setsockopt(fd, SOL_SOCKET, SO_REUSEADDR, &(int){1}, sizeof(int)) == 0 &&
	    bind(fd, address->ai_addr, address->ai_addrlen) == 0 && listen(fd, SOMAXCONN) == 0)
		return fd;
	error = errno;
	close(fd);
	return -error;
}

static int listen_tcp(const char *host, uint32_t port)
{
	const struct addrinfo hints = {.ai_socktype = SOCK_STREAM, .ai_flags = AI_NUMERICSERV};
	char service[sizeof("4294967295")];
	struct addrinfo *address;
	int rc;

	snprintf(service, sizeof(service), "%u", port);
	rc = getaddrinfo(host, service, &hints, &address);
	if (rc != 0)
		return complain(-1, "cannot resolve %s: %s", host, gai_strerror(rc));
	rc = listen_at(address);
	freeaddrinfo(address);
	if (rc < 0)
		say("cannot serve MOUNT on %s, TCP port %u: %s; choose another --mount-port", host,
		    port, strerror(-rc));
	return rc;
}

int mountd_start(const struct mountd_options *options)
{
	const int fd = listen_tcp(options->host, options->port);
	SVCXPRT *listener;

	if (fd < 0)
		return -1;
	served = options;
	stop_fd = eventfd(0, EFD_CLOEXEC);
	/* A limit on records makes connections non-blocking: half a call holds nobody up. */
	rpc_control(RPC_SVC_CONNMAXREC_SET, &(int){MAX_RECORD});
	listener = svc_vc_create(fd, MAX_RECORD, MAX_RECORD);
	if (stop_fd < 0 || !listener ||
	    !svc_reg(listener, MOUNT3_PROGRAM, MOUNT3_VERSION, dispatch, NULL) ||
	    pthread_create(&thread, NULL, serve, NULL) != 0)
		return complain(-1, "cannot start the MOUNT service: out of memory or descriptors");

	/* The port is in the same place in both families' addresses. */
	return ntohs(((const struct sockaddr_in *)listener->xp_ltaddr.buf)->sin_port);
}

void mountd_stop(void)
{
	eventfd_write(stop_fd, 1);
	pthread_join(thread, NULL);
	close(stop_fd);
}
