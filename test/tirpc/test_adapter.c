/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * rpcgen's unchanged stubs over the adapter. Most tests ask the same of libtirpc's own TCP
 * transport, in the same svc_run(), so that libtirpc itself says what the right answer is.
 */
#include <errno.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

#include <criterion/criterion.h>

#include "service.h"

enum {
	MIB = 1 << 20,
};

static const struct timeval long_wait = {.tv_sec = 120};
static const xdrproc_t no_data = (xdrproc_t)(void (*)(void))xdr_void;
static CLIENT *rdma, *tcp;

static void start(void)
{
	service_start(NULL);
	rdma = connect_rdma();
	tcp = connect_tcp();
}

static void stop(void)
{
	clnt_destroy(rdma);
	clnt_destroy(tcp);
	service_stop();
}

TestSuite(adapter, .init = start, .fini = stop);

static void on_both(void (*check)(CLIENT *client))
{
	check(tcp);
	check(rdma);
}

static struct rpc_err last_error(CLIENT *client)
{
	struct rpc_err error;

	clnt_geterr(client, &error);
	return error;
}

static void set_timeout(CLIENT *client, struct timeval timeout)
{
	cr_assert(clnt_control(client, CLSET_TIMEOUT, &timeout));
}

static double seconds(clockid_t clock)
{
	struct timespec now;

	clock_gettime(clock, &now);
	return (double)now.tv_sec + (double)now.tv_nsec / 1e9;
}

/* The stubs keep their results in static variables, so threads go without. */
static bool adds(CLIENT *client, int first)
{
	pair args = {first, 7};
	int sum = 0;

	return clnt_call(client, ADD, (xdrproc_t)xdr_pair, &args, (xdrproc_t)xdr_int, &sum,
			 long_wait) == RPC_SUCCESS &&
	       sum == first + 7;
}

static void check_filled(CLIENT *client, blob *result, u_int len)
{
	size_t same = 0;

	cr_assert(result, "%u bytes%s", len, clnt_sperror(client, ""));
	cr_assert_eq(result->blob_len, len);
	while (same < len && result->blob_val[same] == fill_byte(same))
		same++;
	cr_assert_eq(same, len, "byte %zu of %u differs", same, len);
}

static void fill_and_echo(CLIENT *client, u_int len)
{
	blob *filled = fill_3(&len, client), *echoed;

	check_filled(client, filled, len);
	echoed = echo_3(filled, client);
	check_filled(client, echoed, len);
	cr_assert(clnt_freeres(client, (xdrproc_t)xdr_blob, filled));
	cr_assert(clnt_freeres(client, (xdrproc_t)xdr_blob, echoed));
}

Test(adapter, carries_every_size_inline_and_in_chunks)
{
	static const u_int sizes[] = {0, 1, 3, 8187, 8188, 8189, 65537, MIB, 16 * MIB};

	for (u_int len = 3960; len <= 4100; len++)
		fill_and_echo(rdma, len);
	for (size_t i = 0; i < sizeof(sizes) / sizeof(sizes[0]); i++)
		fill_and_echo(rdma, sizes[i]);
}

Test(adapter, refuses_what_is_too_large_and_carries_on)
{
	blob huge = {18 * MIB, calloc(18, MIB)};
	uint32_t most = 64, read_back = 0;
	u_int len = 18 * MIB;

	cr_assert_null(echo_3(&huge, rdma));
	cr_assert_eq(last_error(rdma).re_status, RPC_CANTENCODEARGS);
	free(huge.blob_val);
	cr_assert_null(fill_3(&len, rdma));
	cr_assert_eq(last_error(rdma).re_status, RPC_SYSTEMERROR);

	cr_assert(clnt_control(rdma, RPCRDMA_CLSET_RESULTS_MAX, &most));
	cr_assert(clnt_control(rdma, RPCRDMA_CLGET_RESULTS_MAX, &read_back));
	cr_assert_eq(read_back, most);
	len = MIB;
	cr_assert_null(fill_3(&len, rdma));
	cr_assert_eq(last_error(rdma).re_status, RPC_CANTRECV);
	cr_assert_eq(last_error(rdma).re_errno, EMSGSIZE);
	fill_and_echo(rdma, 60);

	most = UINT32_MAX;
	cr_assert_not(clnt_control(rdma, RPCRDMA_CLSET_RESULTS_MAX, &most));
}

static void check_credentials(CLIENT *client)
{
	const bool local = client == rdma && !getenv("RPCRDMA_TEST_HOST");
	AUTH *none = client->cl_auth;
	uid_t groups[] = {5, 6};
	caller *who;

	client->cl_auth = authunix_create("appliance", 1234, 567, 2, groups);
	who = who_3(NULL, client);
	cr_assert(who, "%s", clnt_sperror(client, "WHO"));
	cr_assert(who->flavor == AUTH_SYS && who->uid == 1234 && who->gid == 567);
	cr_assert_str_eq(who->machine, "appliance");
	cr_assert_eq(who->family, local ? AF_UNIX : AF_INET);
	clnt_freeres(client, (xdrproc_t)xdr_caller, who);
	auth_destroy(client->cl_auth);

	client->cl_auth = none;
	who = who_3(NULL, client);
	cr_assert(who && who->flavor == AUTH_NONE);
	clnt_freeres(client, (xdrproc_t)xdr_caller, who);
}

Test(adapter, carries_credentials_and_the_callers_address)
{
	on_both(check_credentials);
}

Test(adapter, sends_nothing_unprotected_for_a_flavour_that_it_lacks)
{
	AUTH *none = rdma->cl_auth;
	AUTH gss = {.ah_cred.oa_flavor = RPCSEC_GSS};

	rdma->cl_auth = &gss;
	cr_assert_null(who_3(NULL, rdma));
	cr_assert_eq(last_error(rdma).re_status, RPC_AUTHERROR);
	rdma->cl_auth = none;
}

static enum clnt_stat call_empty(CLIENT *client, rpcproc_t procedure)
{
	return clnt_call(client, procedure, no_data, NULL, no_data, NULL, long_wait);
}

static void check_refusals(CLIENT *client)
{
	uint32_t number;
	int sum;

	cr_assert_eq(call_empty(client, NULLPROC), RPC_SUCCESS);
	cr_assert_eq(call_empty(client, 99), RPC_PROCUNAVAIL);
	cr_assert_eq(call_empty(client, ADD), RPC_CANTDECODEARGS);
	cr_assert_eq(
		clnt_call(client, NULLPROC, no_data, NULL, (xdrproc_t)xdr_int, &sum, long_wait),
		RPC_CANTDECODERES);
	cr_assert_eq(call_empty(client, SECRET), RPC_AUTHERROR);
	cr_assert_eq(last_error(client).re_why, AUTH_TOOWEAK);

	cr_assert(clnt_control(client, CLGET_VERS, &number) && number++ == SAMPLE_VERSION);
	cr_assert(clnt_control(client, CLSET_VERS, &number));
	cr_assert_eq(call_empty(client, NULLPROC), RPC_PROGVERSMISMATCH);
	cr_assert_eq(last_error(client).re_vers.low, SAMPLE_VERSION);
	cr_assert_eq(last_error(client).re_vers.high, SAMPLE_VERSION);

	cr_assert(clnt_control(client, CLGET_PROG, &number) && number++ == SAMPLE_PROGRAM);
	cr_assert(clnt_control(client, CLSET_PROG, &number));
	cr_assert_eq(call_empty(client, NULLPROC), RPC_PROGUNAVAIL);
}

Test(adapter, reports_each_refusal)
{
	on_both(check_refusals);
}

static void check_timeouts(CLIENT *client)
{
	struct timeval timeout = {.tv_usec = 100000}, read_back;
	blob note = {0};
	double begun;

	/* A connection has one credit until its first reply. */
	cr_assert(adds(client, 0));
	begun = seconds(CLOCK_MONOTONIC);
	set_timeout(client, timeout);
	cr_assert_not(clnt_control(client, CLSET_TIMEOUT, &(struct timeval){.tv_sec = -1}));
	cr_assert(clnt_control(client, CLGET_TIMEOUT, &read_back));
	cr_assert(timercmp(&timeout, &read_back, ==));

	cr_assert_null(note_3(&note, client));
	cr_assert_eq(last_error(client).re_status, RPC_TIMEDOUT);
	cr_assert_null(hold_3(NULL, client));
	cr_assert_eq(last_error(client).re_status, RPC_TIMEDOUT);
	cr_assert_geq(seconds(CLOCK_MONOTONIC) - begun, 0.19);

	/* The late reply is not taken for the next call's. */
	service_release();
	set_timeout(client, long_wait);
	cr_assert(adds(client, 1), "%s", clnt_sperror(client, "ADD"));
}

Test(adapter, times_out_on_slow_and_unanswered_calls)
{
	on_both(check_timeouts);
}

Test(adapter, uses_a_calls_own_timeout_until_one_is_set)
{
	CLIENT *client = rpcrdma_clnt_create(service_url(), SAMPLE_PROGRAM, SAMPLE_VERSION, NULL);
	const struct timeval brief = {.tv_usec = 1}, zero = {0};

	cr_assert(adds(client, 1));
	cr_assert_eq(clnt_call(client, HOLD, no_data, NULL, no_data, NULL, zero), RPC_TIMEDOUT);
	cr_assert_eq(clnt_call(client, NULLPROC, no_data, NULL, no_data, NULL, brief),
		     RPC_TIMEDOUT);
	service_release();
	cr_assert(adds(client, 2));
	clnt_destroy(client);
}

/* More of them than there are credits, and some in chunks, which could be overtaken. */
static void check_batch(CLIENT *client)
{
	static char bytes[20000];
	u_int expected = *notes_3(NULL, client);

	for (u_int i = 0; i < 300; i++) {
		blob note = {i % 50 ? i : sizeof(bytes), bytes};

		cr_assert_eq(clnt_call(client, NOTE, (xdrproc_t)xdr_blob, &note, NULL, NULL,
				       (struct timeval){0}),
			     RPC_SUCCESS);
		expected = fold_note(expected, note.blob_len);
	}
	cr_assert_eq(*notes_3(NULL, client), expected);
}

Test(adapter, runs_batched_calls_in_order)
{
	on_both(check_batch);
}

Test(adapter, delivers_a_one_way_call_that_nothing_follows)
{
	static char bytes[MIB];
	u_int expected = 0;

	set_timeout(rdma, (struct timeval){0});
	for (u_int len = 1; len <= MIB; len *= 1024) {
		cr_assert_null(note_3(&(blob){len, bytes}, rdma));
		expected = fold_note(expected, len);
		for (int tries = 0; tries < 6000 && *notes_3(NULL, tcp) != expected; tries++)
			usleep(10000);
		cr_assert_eq(*notes_3(NULL, tcp), expected, "%u bytes", len);
	}
}

static atomic_bool enough;

static void *add_until_enough(void *client)
{
	bool right = true;

	for (int i = 0; right && (i < 100 || !enough); i++)
		right = adds(client, i);
	return right ? client : NULL;
}

static void join(pthread_t thread)
{
	void *succeeded;

	pthread_join(thread, &succeeded);
	cr_assert(succeeded);
}

Test(adapter, serves_tcp_while_threads_keep_one_handle_busy)
{
	pthread_t threads[2];

	for (int i = 0; i < 2; i++)
		pthread_create(&threads[i], NULL, add_until_enough, rdma);
	for (int i = 0; i < 100; i++)
		cr_assert(adds(tcp, i));
	enough = true;
	join(threads[0]);
	join(threads[1]);
}

/* Each echoes its own bytes, so that a reply buffer used for two at once would show. */
static void *echo_large(void *client)
{
	static atomic_int next_byte;
	blob sent = {MIB / 4, malloc(MIB / 4)};
	bool right = true;

	for (int i = 0; right && i < 20; i++) {
		blob received = {0};

		memset(sent.blob_val, next_byte++, sent.blob_len);
		right = clnt_call((CLIENT *)client, ECHO, (xdrproc_t)xdr_blob, &sent,
				  (xdrproc_t)xdr_blob, &received, long_wait) == RPC_SUCCESS &&
			received.blob_len == sent.blob_len &&
			memcmp(received.blob_val, sent.blob_val, sent.blob_len) == 0;
		free(received.blob_val);
	}
	free(sent.blob_val);
	return right ? client : NULL;
}

Test(adapter, keeps_large_replies_to_several_clients_apart)
{
	CLIENT *clients[3];
	pthread_t threads[3];

	for (int i = 0; i < 3; i++) {
		clients[i] = connect_rdma();
		pthread_create(&threads[i], NULL, echo_large, clients[i]);
	}
	for (int i = 0; i < 3; i++) {
		join(threads[i]);
		clnt_destroy(clients[i]);
	}
}

Test(adapter, sleeps_when_idle_and_wakes_for_a_call)
{
	double used = 1;

	cr_assert(adds(rdma, 1));
	for (int tries = 0; tries < 300 && used > 0.005; tries++) {
		const double before = seconds(CLOCK_PROCESS_CPUTIME_ID);

		nanosleep(&(struct timespec){.tv_nsec = 200000000}, NULL);
		used = seconds(CLOCK_PROCESS_CPUTIME_ID) - before;
	}
	cr_assert_leq(used, 0.005);
	cr_assert(adds(rdma, 2));
}

Test(adapter, fails_calls_once_the_server_is_gone)
{
	cr_assert(adds(rdma, 1));
	service_stop();
	set_timeout(rdma, (struct timeval){.tv_usec = 200000});
	cr_assert_not(adds(rdma, 2));
}

static void other_dispatcher(struct svc_req *request, SVCXPRT *transport)
{
	(void)request;
	svcerr_noproc(transport);
}

Test(creation, names_the_cause_of_a_failure)
{
	const struct rpcrdma_engine_options bad = {.size = sizeof(bad), .inline_size = 1000};
	SVCXPRT *first;
	char url[64];

	snprintf(url, sizeof(url), "shm://tirpc-test-%d", getpid());
	cr_assert_null(rpcrdma_clnt_create(url, 1, 1, NULL));
	cr_assert_eq(rpc_createerr.cf_stat, RPC_SYSTEMERROR);
	cr_assert_eq(rpc_createerr.cf_error.re_errno, ECONNREFUSED);
	cr_assert(strstr(rpcrdma_last_error(), url + strlen("shm://")), "%s", rpcrdma_last_error());

	cr_assert_null(rpcrdma_svc_create(sample_program_3, 1, 1, "tcp://host", NULL));
	cr_assert_eq(errno, EINVAL);
	cr_assert_null(rpcrdma_svc_create(sample_program_3, 1, 1, url, &bad));
	cr_assert(strstr(rpcrdma_last_error(), "inline"), "%s", rpcrdma_last_error());

	first = rpcrdma_svc_create(sample_program_3, 1, 1, url, NULL);
	cr_assert(first, "%s", rpcrdma_last_error());
	cr_assert_null(rpcrdma_svc_create(sample_program_3, 1, 1, url, NULL));
	cr_assert_eq(errno, EADDRINUSE);
	svc_destroy(first);
	cr_assert_null(rpcrdma_svc_create(other_dispatcher, 1, 1, url, NULL));
	cr_assert_eq(errno, EEXIST);
}
