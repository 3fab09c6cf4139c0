/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * A real callback. Just enough of NFSv4.1 (RFC 8881) to be given a delegation by Linux's nfsd, and
 * to answer its CB_RECALL on the same connection.
 */
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <unistd.h>

#include "linux.h"

TestSuite(recall, .init = connect_to_linux, .fini = leave_linux);

enum operation {
	OP_DELEGRETURN = 8,
	OP_LOOKUP = 15,
	OP_OPEN = 18,
	OP_PUTROOTFH = 24,
	OP_EXCHANGE_ID = 42,
	OP_CREATE_SESSION = 43,
	OP_SEQUENCE = 53,
	OP_RECLAIM_COMPLETE = 58,

	OP_CB_RECALL = 4,
	OP_CB_SEQUENCE = 11,
};

enum {
	COMPOUND = 1, /* the procedure, in both directions */
	MINOR_VERSION = 1,
	CALLBACK_PROGRAM = 0x40000000,
	CONN_BACK_CHAN = 2,
	SHARE_ACCESS_READ = 1,
	DELEGATE_READ = 1,
	NFS4ERR_GRACE = 10013,
	ID_SIZE = 16, /* of a session id, and of a stateid */
};

static uint8_t session_id[ID_SIZE];
static uint8_t delegation[ID_SIZE];
static uint32_t sequence;
static uint32_t callback_sequence;
static unsigned int recalls_due;

static uint8_t *put_words(uint8_t *at, const uint32_t *words, size_t count)
{
	while (count-- > 0)
		at = rpcrdma_put_u32(at, *words++);
	return at;
}

#define PUT(at, ...)                                   \
	put_words(at, (const uint32_t[]){__VA_ARGS__}, \
		  sizeof((const uint32_t[]){__VA_ARGS__}) / sizeof(uint32_t))

static uint8_t *put_text(uint8_t *at, const char *text)
{
	return rpcrdma_put_opaque(at, text, strlen(text));
}

static const uint8_t *get_id(struct rpcrdma_reader *reader)
{
	const uint8_t *id = rpcrdma_get_bytes(reader, ID_SIZE);

	cr_assert(id);
	return id;
}

static uint8_t message[1024];

/* Starts a COMPOUND of @count operations in @message. */
static uint8_t *begin(uint32_t count)
{
	return PUT(message, 0, MINOR_VERSION, count);
}

/* The same, after a SEQUENCE. */
static uint8_t *begin_in_session(uint32_t count)
{
	uint8_t *at = mempcpy(PUT(begin(count + 1), OP_SEQUENCE), session_id, ID_SIZE);

	sequence++;
	return PUT(at, sequence, 0, 0, FALSE);
}

/* Sends @message up to @end, and leaves @results at those of the last operation. */
static uint32_t compound(const uint8_t *end, struct rpcrdma_reader *results)
{
	struct rpcrdma_call call = nfs_new_call((nfsproc3)COMPOUND, 0);
	uint32_t status;

	call.version = 4;
	call.args = &(struct rpcrdma_buf){.addr = message, .len = end - message};
	call.arg_count = 1;
	cr_assert_eq(rpcrdma_call_sync(session.client, &call, session.in, 2048), 0);
	*results = call.results;
	status = rpcrdma_get_u32(results);
	rpcrdma_get_opaque(results, &(uint32_t){0});
	for (uint32_t count = rpcrdma_get_u32(results); count > 0; count--)
		if (rpcrdma_get_u64(results) == (uint64_t)OP_SEQUENCE << 32)
			rpcrdma_get_bytes(results, ID_SIZE + 5 * 4);
	return status;
}

static void create_session(void)
{
	struct rpcrdma_reader results;
	uint8_t *at = PUT(put_text(PUT(begin(1), OP_EXCHANGE_ID, 1, 2), "recall test"), 0, 0, 0);

	assert_status(compound(at, &results), 0);
	/* The client id and its sequence number go back as they came. */
	at = mempcpy(PUT(begin(1), OP_CREATE_SESSION), results.next, 12);
	at = PUT(at, CONN_BACK_CHAN);
	for (int channel = 0; channel < 2; channel++)
		at = PUT(at, 0, 2048, 2048, 1024, 8, 1, 0); /* sizes, 8 operations, one slot */
	at = PUT(at, CALLBACK_PROGRAM, 1, RPCRDMA_AUTH_NONE);
	assert_status(compound(at, &results), 0);
	memcpy(session_id, get_id(&results), ID_SIZE);
	rpcrdma_get_u32(&results);
	cr_assert(rpcrdma_get_u32(&results) & CONN_BACK_CHAN);
	assert_status(compound(PUT(begin_in_session(1), OP_RECLAIM_COMPLETE, FALSE), &results), 0);
}

static uint32_t open_to_read(const char *name, struct rpcrdma_reader *results)
{
	uint8_t *at =
		PUT(begin_in_session(2), OP_PUTROOTFH, OP_OPEN, 0, SHARE_ACCESS_READ, 0, 0, 0);

	return compound(put_text(PUT(put_text(at, "owner"), 0, 0), name), results);
}

static void get_delegation(const char *name)
{
	struct rpcrdma_reader results;
	uint32_t status;

	for (int tries = 0; (status = open_to_read(name, &results)) == NFS4ERR_GRACE && tries < 600;
	     tries++)
		usleep(200000);
	assert_status(status, 0);
	rpcrdma_get_bytes(&results, ID_SIZE + 5 * 4 + 4); /* stateid, change info, flags */
	rpcrdma_get_bytes(&results, 4 * rpcrdma_get_u32(&results));
	assert_status(rpcrdma_get_u32(&results), DELEGATE_READ);
	memcpy(delegation, get_id(&results), ID_SIZE);
}

static void return_delegation(const char *name)
{
	uint8_t *at = put_text(PUT(begin_in_session(3), OP_PUTROOTFH, OP_LOOKUP), name);
	struct rpcrdma_reader results;

	assert_status(compound(mempcpy(PUT(at, OP_DELEGRETURN), delegation, ID_SIZE), &results), 0);
}

static void answer_callback(struct rpcrdma_request *request, void *context)
{
	struct rpcrdma_reader *args = &request->args;
	uint8_t reply[128];
	uint8_t *at;

	(void)context;
	cr_assert_eq(request->procedure, COMPOUND);
	rpcrdma_get_opaque(args, &(uint32_t){0});
	rpcrdma_get_u64(args); /* minor version, callback id */
	cr_assert_eq(rpcrdma_get_u32(args), 2);
	cr_assert_eq(rpcrdma_get_u32(args), OP_CB_SEQUENCE);
	cr_assert_eq(memcmp(get_id(args), session_id, ID_SIZE), 0);
	/* Linux moves on to the next number only once it has accepted our last answer. */
	cr_assert_eq(rpcrdma_get_u32(args), ++callback_sequence);
	rpcrdma_get_bytes(args, 4 * 4); /* two slots, whether to cache, no referring calls */
	cr_assert_eq(rpcrdma_get_u32(args), OP_CB_RECALL);
	cr_assert_eq(memcmp(get_id(args), delegation, ID_SIZE), 0);

	at = mempcpy(PUT(reply, 0, 0, 2, OP_CB_SEQUENCE, 0), session_id, ID_SIZE);
	at = PUT(at, callback_sequence, 0, 0, 0, OP_CB_RECALL, 0);
	cr_assert_eq(
		rpcrdma_reply(request, &(struct rpcrdma_buf){.addr = reply, .len = at - reply}, 1),
		0);
	recalls_due--;
}

Test(recall, linux_takes_its_delegations_back)
{
	const struct rpcrdma_program callbacks = {CALLBACK_PROGRAM, 1, .handler = answer_callback};

	cr_assert_eq(rpcrdma_backchannel_serve(session.client, &callbacks, 1, 2), 0);
	create_session();
	for (int i = 0; i < 5; i++) {
		char path[64];
		const char *name = path + sizeof(LINUX_EXPORT);

		snprintf(path, sizeof(path), LINUX_EXPORT "/delegated-%d", i);
		close(creat(path, 0644));
		get_delegation(name);

		recalls_due = 1;
		cr_assert(open(path, O_WRONLY | O_NONBLOCK) < 0 && errno == EWOULDBLOCK);
		session_drain(&recalls_due);
		return_delegation(name);
		cr_assert_eq(close(open(path, O_WRONLY)), 0);
	}
	cr_assert_eq(callback_sequence, 5);
}
