/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * libtirpc over loopback TCP, which has one call in flight. Prints calls per second for MODE:
 * "echo" sends SIZE bytes each way, and "write" one way.
 */
#include <netinet/in.h>
#include <rpc/rpc.h>
#include <stdarg.h>
#include <string.h>

#include "peer.h"

enum {
	PROGRAM = 0x20008167,
	VERSION = 1,
	ECHO = 1,
	WRITE = 2,
	RECORD_BUFFER = 256 << 10, /* the most that libtirpc takes */
};

struct payload {
	char *bytes;
	u_int len;
};

static CLIENT *client;
static struct payload payload, nothing;

/* Variadic, as xdrproc_t is. It decodes into the buffer that is there. */
static bool_t code_payload(XDR *xdr, ...)
{
	struct payload *coded;
	va_list args;

	va_start(args, xdr);
	coded = va_arg(args, struct payload *);
	va_end(args);
	return xdr_bytes(xdr, &coded->bytes, &coded->len, coded->len);
}

static void answer(struct svc_req *request, SVCXPRT *transport)
{
	if (svc_getargs(transport, code_payload, &payload))
		svc_sendreply(transport, code_payload,
			      request->rq_proc == ECHO ? &payload : &nothing);
	else
		svcerr_decode(transport);
}

static size_t call(const struct peer_run *run)
{
	const bool_t echo = strcmp(run->mode, "echo") == 0;

	if (clnt_call(client, echo ? ECHO : WRITE, code_payload, &payload, code_payload,
		      echo ? &payload : &nothing, ((struct timeval){.tv_sec = 10})) != RPC_SUCCESS)
		errx(1, "%s", clnt_sperror(client, "the call failed"));
	return 1;
}

int main(int argc, char **argv)
{
	const struct peer_run run = peer_parse(argc, argv);
	struct sockaddr_in address = {.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
	socklen_t len = sizeof(address);
	const int listener = peer_tcp_socket();

	payload = (struct payload){calloc(1, run.size + 1), (u_int)run.size};
	if (!payload.bytes || bind(listener, (struct sockaddr *)&address, len) ||
	    listen(listener, 1) || getsockname(listener, (struct sockaddr *)&address, &len))
		err(1, "cannot listen");
	if (peer_fork(&run)) {
		SVCXPRT *transport = svc_vc_create(listener, RECORD_BUFFER, RECORD_BUFFER);

		if (transport && svc_reg(transport, PROGRAM, VERSION, answer, NULL))
			svc_run();
		errx(1, "cannot serve");
	}

	client = clnt_vc_create(peer_tcp_socket(), &(struct netbuf){len, len, &address}, PROGRAM,
				VERSION, RECORD_BUFFER, RECORD_BUFFER);
	if (!client)
		errx(1, "%s", clnt_spcreateerror("cannot connect"));
	peer_measure(&run, call);
	return 0;
}
