/* SPDX-License-Identifier: BSD-3-Clause */
/* The Unix socket on which two processes meet, pass descriptors and notice each other's end. */
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <unistd.h>

#include "shm/shm.h"

union fd_space {
	struct cmsghdr aligned;
	char bytes[CMSG_SPACE(MAX_PASSED_FDS * sizeof(int))];
};

/* An abstract name leaves nothing behind after a crash. Each user has their own. */
static socklen_t make_address(const char *name, struct sockaddr_un *address)
{
	int len;

	*address = (struct sockaddr_un){.sun_family = AF_UNIX};
	len = snprintf(address->sun_path + 1, sizeof(address->sun_path) - 1, "rpcrdma/%u/%s",
		       geteuid(), name);
	return (socklen_t)(offsetof(struct sockaddr_un, sun_path) + 1 + (size_t)len);
}

static int listen_at(int fd, const char *name)
{
	struct sockaddr_un address;
	const socklen_t len = make_address(name, &address);

	if (bind(fd, (struct sockaddr *)&address, len) == 0 && listen(fd, SOMAXCONN) == 0)
		return 0;
	if (errno == EADDRINUSE)
		return fail(-EADDRINUSE,
			    "shm://%s is in use; stop its server or choose another name", name);
	return fail(negative_errno(), "cannot listen on shm://%s: %m", name);
}

static int connect_to(int fd, const char *name)
{
	struct sockaddr_un address;
	const socklen_t len = make_address(name, &address);

	if (connect(fd, (struct sockaddr *)&address, len) == 0)
		return socket_peer_is_us(fd)
			       ? 0
			       : fail(-EACCES, "shm://%s is held by another user", name);
	if (errno == ECONNREFUSED)
		return fail(-ECONNREFUSED,
			    "nothing listens on shm://%s; start its server as the same user", name);
	return fail(negative_errno(), "cannot connect to shm://%s: %m", name);
}

int socket_open(const char *name, bool listens)
{
	const int fd = socket(AF_UNIX, SOCK_SEQPACKET | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
	int status;

	if (fd < 0)
		return fail(negative_errno(), "cannot open shm://%s: %m; see ulimit -n", name);
	status = listens ? listen_at(fd, name) : connect_to(fd, name);
	if (status)
		close(fd);
	return status ? status : fd;
}

bool socket_peer_is_us(int socket)
{
	struct ucred peer;
	socklen_t len = sizeof(peer);

	return getsockopt(socket, SOL_SOCKET, SO_PEERCRED, &peer, &len) == 0 &&
	       peer.uid == geteuid();
}

int socket_send(int socket, const void *bytes, size_t len, const int *fds, uint32_t fd_count)
{
	struct iovec data = {(void *)bytes, len};
	struct msghdr message = {.msg_iov = &data, .msg_iovlen = 1};
	union fd_space space = {0};

	if (fd_count) {
		message.msg_control = space.bytes;
		message.msg_controllen = CMSG_SPACE(fd_count * sizeof(int));
		space.aligned.cmsg_level = SOL_SOCKET;
		space.aligned.cmsg_type = SCM_RIGHTS;
		space.aligned.cmsg_len = CMSG_LEN(fd_count * sizeof(int));
		memcpy(space.bytes + CMSG_LEN(0), fds, fd_count * sizeof(int));
	}
	return sendmsg(socket, &message, MSG_NOSIGNAL) < 0 ? negative_errno() : 0;
}

ssize_t socket_receive(int socket, void *bytes, size_t len, int fds[MAX_PASSED_FDS])
{
	struct iovec data = {bytes, len};
	union fd_space space;
	struct msghdr message = {.msg_iov = &data,
				 .msg_iovlen = 1,
				 .msg_control = space.bytes,
				 .msg_controllen = sizeof(space)};
	const ssize_t received = recvmsg(socket, &message, MSG_CMSG_CLOEXEC);
	const struct cmsghdr *passed = received >= 0 ? CMSG_FIRSTHDR(&message) : NULL;

	for (int i = 0; i < MAX_PASSED_FDS; i++)
		fds[i] = -1;
	if (passed && passed->cmsg_level == SOL_SOCKET && passed->cmsg_type == SCM_RIGHTS)
		memcpy(fds, space.bytes + CMSG_LEN(0),
		       MIN(passed->cmsg_len - CMSG_LEN(0), MAX_PASSED_FDS * sizeof(int)));
	return received < 0 ? negative_errno() : received;
}

void close_fds(const int fds[MAX_PASSED_FDS])
{
	for (int i = 0; i < MAX_PASSED_FDS; i++)
		if (fds[i] >= 0)
			close(fds[i]);
}

void *map_sealed(int fd, size_t size)
{
	const int seals = fd < 0 ? -1 : fcntl(fd, F_GET_SEALS);
	struct stat file;
	void *addr;

	if (seals < 0 || !(seals & F_SEAL_SHRINK) || fstat(fd, &file) ||
	    (size_t)file.st_size < size)
		return NULL;
	addr = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
	return addr == MAP_FAILED ? NULL : addr;
}
