/* SPDX-License-Identifier: BSD-3-Clause */
/* The least that must work: a call between two nodes, and each of them against a scripted peer. */
#include "support/peer.h"
#include "support/service.h"

Test(smoke, a_null_call_succeeds)
{
	ping(start_session(NULL, NULL));
	finish();
}

Test(smoke, a_scripted_client_gets_its_reply)
{
	struct peer *peer;

	start_callee(NULL);
	peer = peer_connect(callee.url, NULL);
	peer_send(peer, WORDS(FIXED(7, 1, 0), NO_CHUNKS, CALL_TO(7, PROGRAM, VERSION, 0)));
	assert_same_words(peer_receive(peer), WORDS(FIXED(7, 1, 0), NO_CHUNKS, ACCEPTED(7, 0)));
	finish();
}

Test(smoke, a_scripted_server_completes_a_call)
{
	struct rpcrdma_client *from;
	struct probe probe;
	struct peer *peer;

	node_start(&caller, NULL);
	assert_ok(rpcrdma_client_open(caller.queue, peer_url(), NULL, &from));
	peer = peer_accept(GREETING(1, 4096, 4096));
	probe_init(&probe, PROC_NULL);
	probe_submit(from, &probe);
	assert_same_words(peer_receive(peer), WORDS(FIXED(probe.call.xid, 128, 0), NO_CHUNKS,
						    CALL_TO(probe.call.xid, PROGRAM, VERSION, 0)));
	peer_send(peer, WORDS(FIXED(probe.call.xid, 1, 0), NO_CHUNKS, ACCEPTED(probe.call.xid, 0)));
	probe_await(&probe, 0);
	finish();
}
