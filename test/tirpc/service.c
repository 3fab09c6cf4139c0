/* SPDX-License-Identifier: BSD-3-Clause */
/* The procedures of sample.x, written as for any rpcgen server, and the thread that serves them. */
#include "service.h"

#include <pthread.h>
#include <semaphore.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include <criterion/criterion.h>

static SVCXPRT *rdma_transport, *tcp_transport;
static struct sockaddr_in tcp_address;
static pthread_t server;
static sem_t released;
static unsigned int notes;
static char nothing;

int *add_3_svc(pair *args, struct svc_req *request)
{
	static int sum;

	(void)request;
	sum = args->first + args->second;
	return &sum;
}

blob *echo_3_svc(blob *args, struct svc_req *request)
{
	(void)request;
	return args;
}

blob *fill_3_svc(u_int *len, struct svc_req *request)
{
	static blob filled;

	(void)request;
	free(filled.blob_val);
	filled = (blob){*len, malloc(*len)};
	for (size_t i = 0; i < *len; i++)
		filled.blob_val[i] = fill_byte(i);
	return &filled;
}

caller *who_3_svc(void *args, struct svc_req *request)
{
	const struct authunix_parms *user = request->rq_clntcred;
	const struct sockaddr *address = svc_getrpccaller(request->rq_xprt)->buf;
	static caller who;

	(void)args;
	who = (caller){
		.flavor = request->rq_cred.oa_flavor, .family = address->sa_family, .machine = ""};
	if (who.flavor == AUTH_SYS) {
		who.uid = user->aup_uid;
		who.gid = user->aup_gid;
		who.machine = user->aup_machname;
	}
	return &who;
}

void *note_3_svc(blob *note, struct svc_req *request)
{
	(void)request;
	notes = fold_note(notes, note->blob_len);
	return NULL;
}

u_int *notes_3_svc(void *args, struct svc_req *request)
{
	(void)args;
	(void)request;
	return &notes;
}

void *hold_3_svc(void *args, struct svc_req *request)
{
	(void)args;
	(void)request;
	sem_wait(&released);
	return &nothing;
}

void *secret_3_svc(void *args, struct svc_req *request)
{
	(void)args;
	svcerr_weakauth(request->rq_xprt);
	return NULL;
}

void *stop_3_svc(void *args, struct svc_req *request)
{
	(void)args;
	(void)request;
	svc_exit();
	return &nothing;
}

static void *serve(void *unused)
{
	svc_run();
	return unused;
}

static void listen_on_tcp(void)
{
	const int fd = socket(AF_INET, SOCK_STREAM, 0);
	socklen_t len = sizeof(tcp_address);

	tcp_address = (struct sockaddr_in){AF_INET, .sin_addr.s_addr = htonl(INADDR_LOOPBACK)};
	cr_assert(bind(fd, &tcp_address, len) == 0 && listen(fd, 8) == 0 &&
		  getsockname(fd, &tcp_address, &len) == 0);
	tcp_transport = svc_vc_create(fd, 0, 0);
	cr_assert(tcp_transport);
	cr_assert(svc_register(tcp_transport, SAMPLE_PROGRAM, SAMPLE_VERSION, sample_program_3, 0));
}

void service_start(const struct rpcrdma_engine_options *options)
{
	const char *host = getenv("RPCRDMA_TEST_HOST");
	char url[128];

	if (host)
		snprintf(url, sizeof(url), "rdma://%s:0", host);
	else
		snprintf(url, sizeof(url), "shm://tirpc-test-%d", getpid());
	sem_init(&released, 0, 0);
	rdma_transport =
		rpcrdma_svc_create(sample_program_3, SAMPLE_PROGRAM, SAMPLE_VERSION, url, options);
	cr_assert(rdma_transport, "%s", rpcrdma_last_error());
	listen_on_tcp();
	cr_assert_eq(pthread_create(&server, NULL, serve, NULL), 0);
}

void service_stop(void)
{
	CLIENT *client;

	if (!rdma_transport)
		return;
	client = connect_rdma();
	cr_assert(stop_3(NULL, client), "%s", clnt_sperror(client, "STOP"));
	clnt_destroy(client);
	pthread_join(server, NULL);
	svc_destroy(rdma_transport);
	svc_destroy(tcp_transport);
	rdma_transport = NULL;
}

const char *service_url(void)
{
	return rpcrdma_svc_url(rdma_transport);
}

/* The stubs' own 25 seconds may be too short in a guest on a busy host. */
static CLIENT *patient(CLIENT *client)
{
	cr_assert(client, "%s: %s", clnt_spcreateerror("connect"), rpcrdma_last_error());
	cr_assert(clnt_control(client, CLSET_TIMEOUT, &(struct timeval){.tv_sec = 120}));
	return client;
}

CLIENT *connect_rdma(void)
{
	return patient(rpcrdma_clnt_create(service_url(), SAMPLE_PROGRAM, SAMPLE_VERSION, NULL));
}

CLIENT *connect_tcp(void)
{
	struct sockaddr_in address = tcp_address;
	int fd = RPC_ANYSOCK;

	return patient(clnttcp_create(&address, SAMPLE_PROGRAM, SAMPLE_VERSION, &fd, 0, 0));
}

void service_release(void)
{
	sem_post(&released);
}
