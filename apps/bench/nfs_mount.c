/* SPDX-License-Identifier: BSD-3-Clause */
/* MOUNT on libtirpc. Its connection lasts for one call. */
#include "nfs_mount.h"

#include <errno.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "common/message.h"
#include "endpoint.h"
#include "mount3.h"

static const struct timeval timeout = {.tv_sec = 20};

/* Returns a connected socket, or a negative errno value. */
static int connect_to(const struct addrinfo *address)
{
	const int fd = socket(address->ai_family, SOCK_STREAM | SOCK_CLOEXEC, 0);
	int error;

	if (fd < 0)
		return -errno;
	/* Most exports ask for a privileged port. Without the privilege, the server decides. */
	bindresvport_sa(fd, NULL);
	setsockopt(fd, SOL_SOCKET, SO_SNDTIMEO, &timeout, sizeof(timeout));
	if (connect(fd, address->ai_addr, address->ai_addrlen) == 0)
		return fd;
	error = errno == EINPROGRESS ? ETIMEDOUT : errno;
	close(fd);
	return -error;
}

/* Returns NULL with errno set. */
static CLIENT *open_client(const char *host, uint32_t port)
{
	const struct addrinfo hints = {.ai_socktype = SOCK_STREAM, .ai_flags = AI_NUMERICSERV};
	char service[sizeof("4294967295")];
	struct addrinfo *addresses;
	CLIENT *client = NULL;
	int fd = -EHOSTUNREACH;

	snprintf(service, sizeof(service), "%u", port);
	if (getaddrinfo(host, service, &hints, &addresses) == 0) {
		for (const struct addrinfo *at = addresses; at && fd < 0; at = at->ai_next) {
			const struct netbuf server = {at->ai_addrlen, at->ai_addrlen, at->ai_addr};

			fd = connect_to(at);
			if (fd >= 0)
				client = must_have(clnt_vc_create(fd, &server, MOUNT3_PROGRAM,
								  MOUNT3_VERSION, 0, 0));
		}
		freeaddrinfo(addresses);
	}
	if (client)
		clnt_control(client, CLSET_FD_CLOSE, NULL);
	else
		errno = -fd;
	return client;
}

/* Returns NULL, or why the call failed. */
static const char *call_mountd(const struct nfs_export *target, mountproc3 procedure,
			       xdrproc_t decode, void *results)
{
	CLIENT *client = open_client(endpoint_of(target->url).host, target->mount_port);
	enum clnt_stat status;

	if (!client)
		return strerror(errno);
	signal(SIGPIPE, SIG_IGN);
	client->cl_auth = must_have(authunix_create((char *)"", geteuid(), getegid(), 0, NULL));
	status = clnt_call(client, procedure, (xdrproc_t)xdr_dirpath, (void *)&target->path, decode,
			   results, timeout);
	auth_destroy(client->cl_auth);
	clnt_destroy(client);
	return status == RPC_SUCCESS ? NULL : clnt_sperrno(status);
}

/* Linux's mountd takes any port and registers it. rpcrdma-nfsd does neither. */
static uint32_t find_mount_port(const struct endpoint *endpoint)
{
	struct netconfig *tcp;
	struct sockaddr_in6 found = {0}; /* the port is in the same place for IPv4 */
	struct netbuf answer = {.maxlen = sizeof(found), .buf = &found};

	if (endpoint->shm)
		return MOUNT3_PORT;
	tcp = getnetconfigent(strchr(endpoint->host, ':') ? "tcp6" : "tcp");
	if (tcp) {
		rpcb_getaddr(MOUNT3_PROGRAM, MOUNT3_VERSION, tcp, &answer, endpoint->host);
		freenetconfigent(tcp);
	}
	return found.sin6_port ? ntohs(found.sin6_port) : MOUNT3_PORT;
}

bool nfs_mount(struct nfs_export *target, struct nfs_handle *root)
{
	const struct endpoint endpoint = endpoint_of(target->url);
	mountres3 results = {0};
	const mountres3_ok *ok = &results.mountres3_u.ok;
	const char *failure;

	if (target->mount_port == 0)
		target->mount_port = find_mount_port(&endpoint);
	failure = call_mountd(target, MOUNTPROC3_MNT, (xdrproc_t)xdr_mountres3, &results);
	if (failure)
		say("no MOUNT service on %s, TCP port %u: %s; give its port with --mount-port",
		    endpoint.host, target->mount_port, failure);
	else if (results.status != MNT3_OK)
		say("cannot mount %s through TCP port %u: %s; check --export and --mount-port, and "
		    "that the server exports it to this host",
		    target->path, target->mount_port, nfs_strerror(results.status));
	else
		*root = nfs_handle_copy(ok->handle.handle_val, ok->handle.handle_len);
	xdr_free((xdrproc_t)xdr_mountres3, &results);
	return !failure && results.status == MNT3_OK;
}

void nfs_unmount(const struct nfs_export *target)
{
	call_mountd(target, MOUNTPROC3_UMNT, xdr_nothing, NULL);
}
