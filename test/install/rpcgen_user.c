/* SPDX-License-Identifier: BSD-3-Clause */
/* "serve URL" or "call URL": the least that uses both halves of the installed librpcrdma-tirpc. */
#include <err.h>
#include <stdio.h>
#include <string.h>

#include <rpcrdma/tirpc.h>

#include "sample.h"

static void dispatch(struct svc_req *request, SVCXPRT *transport)
{
	pair args;

	if (request->rq_proc == ADD && svc_getargs(transport, (xdrproc_t)xdr_pair, &args))
		svc_sendreply(transport, (xdrproc_t)xdr_int, &(int){args.first + args.second});
	else
		svcerr_decode(transport);
}

int main(int argc, char **argv)
{
	const char *url = argv[argc - 1];
	CLIENT *client;
	const int *sum;

	if (argc == 3 && strcmp(argv[1], "serve") == 0) {
		if (!rpcrdma_svc_create(dispatch, SAMPLE_PROGRAM, SAMPLE_VERSION, url, NULL))
			errx(1, "%s", rpcrdma_last_error());
		printf("listening on %s\n", url);
		fflush(stdout);
		svc_run();
		return 1;
	}
	client = rpcrdma_clnt_create(url, SAMPLE_PROGRAM, SAMPLE_VERSION, NULL);
	if (!client)
		errx(1, "%s", rpcrdma_last_error());
	sum = add_3(&(pair){40, 2}, client);
	if (!sum)
		errx(1, "%s", clnt_sperror(client, "ADD"));
	printf("%d\n", *sum);
	clnt_destroy(client);
	return 0;
}
