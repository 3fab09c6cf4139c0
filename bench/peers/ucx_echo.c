/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * A request and a reply as UCX active messages over shared memory, with no RPC header, credits,
 * deadlines or trace; neither side reads the payload. Prints calls per second for the mode "echo",
 * or the library's version for "version".
 */
#include <string.h>
#include <sys/socket.h>
#include <ucp/api/ucp.h>

#include "peer.h"

enum {
	MESSAGE_ID = 1,
	MAX_PAYLOAD = 8192,
	MAX_ADDRESS = 8192,
	BATCH = 4096,
};

static ucp_worker_h worker;
static ucp_ep_h endpoint;
static size_t sent, arrived;

static void check(ucs_status_t status, const char *step)
{
	if (status != UCS_OK)
		errx(1, "cannot %s: %s", step, ucs_status_string(status));
}

static ucs_status_t count_message(void *context, const void *header, size_t header_size, void *data,
				  size_t size, const ucp_am_recv_param_t *param)
{
	(void)context, (void)header, (void)header_size, (void)data, (void)size, (void)param;
	arrived++;
	return UCS_OK;
}

static void send_message(size_t size)
{
	static char payload[MAX_PAYLOAD];
	const ucp_request_param_t param = {.op_attr_mask = UCP_OP_ATTR_FIELD_FLAGS,
					   .flags = UCP_AM_SEND_FLAG_EAGER};
	void *request = ucp_am_send_nbx(endpoint, MESSAGE_ID, NULL, 0, payload, size, &param);

	if (UCS_PTR_IS_ERR(request))
		check(UCS_PTR_STATUS(request), "send");
	if (request)
		ucp_request_free(request);
	sent++;
}

static void create_worker(void)
{
	const ucp_params_t params = {.field_mask = UCP_PARAM_FIELD_FEATURES,
				     .features = UCP_FEATURE_AM};
	const ucp_am_handler_param_t handler = {
		.field_mask = UCP_AM_HANDLER_PARAM_FIELD_ID | UCP_AM_HANDLER_PARAM_FIELD_CB,
		.id = MESSAGE_ID,
		.cb = count_message,
	};
	ucp_context_h context;

	/* Its default FIFO is shallower than our depth, which would hold it back. */
	setenv("UCX_MM_FIFO_SIZE", "256", 0);
	setenv("UCX_TLS", "sm,self", 1);
	check(ucp_init(&params, NULL, &context), "start UCX");
	check(ucp_worker_create(context, &(ucp_worker_params_t){0}, &worker), "create a worker");
	check(ucp_worker_set_am_recv_handler(worker, &handler), "set the handler");
}

static void connect_over(int socket)
{
	static char theirs[MAX_ADDRESS];
	const ucp_ep_params_t params = {.field_mask = UCP_EP_PARAM_FIELD_REMOTE_ADDRESS,
					.address = (ucp_address_t *)theirs};
	ucp_address_t *ours;
	size_t size;

	check(ucp_worker_get_address(worker, &ours, &size), "get an address");
	if (write(socket, ours, size) < 0 || read(socket, theirs, sizeof(theirs)) <= 0)
		errx(1, "cannot exchange addresses");
	ucp_worker_release_address(worker, ours);
	check(ucp_ep_create(worker, &params, &endpoint), "connect");
}

static size_t call(const struct peer_run *run)
{
	const size_t before = arrived, size = run->size, depth = run->depth;

	for (int i = 0; i < BATCH; i++) {
		while (sent - arrived < depth)
			send_message(size);
		ucp_worker_progress(worker);
	}
	return arrived - before;
}

int main(int argc, char **argv)
{
	const struct peer_run run = peer_parse(argc, argv);
	int pair[2], is_server;

	if (strcmp(run.mode, "version") == 0)
		return puts(ucp_get_version_string()) == EOF;
	if (run.size > MAX_PAYLOAD)
		errx(2, "the size is at most %d", MAX_PAYLOAD);
	if (socketpair(AF_UNIX, SOCK_SEQPACKET, 0, pair))
		err(1, "cannot make a socket pair");
	is_server = peer_fork(&run);
	close(pair[!is_server]);
	create_worker();
	connect_over(pair[is_server]);

	if (!is_server) {
		peer_measure(&run, call);
		return 0;
	}
	for (;;) {
		ucp_worker_progress(worker);
		while (sent < arrived)
			send_message(run.size);
	}
}
