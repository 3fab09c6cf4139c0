/* SPDX-License-Identifier: BSD-3-Clause */
/* RPC headers and AUTH_SYS, against vectors written out from RFC 5531. */
#include "wire/rpc.h"

#include <criterion/criterion.h>
#include <errno.h>

#include "support/words.h"

static void assert_written(struct words *out, const uint8_t *end, const struct words *expected)
{
	out->len = (uint32_t)(end - out->bytes);
	assert_same_words(out, expected);
	memset(out->bytes, 0xee, sizeof(out->bytes));
}

Test(rpc, calls_are_written_with_their_credentials_padded)
{
	const struct rpcrdma_auth auth = {{6, 5, (const uint8_t *)"abcde"},
					  {7, 1, (const uint8_t *)"f"}};
	struct words out;

	assert_written(&out, rpc_put_call(out.bytes, 9, 100003, 3, 7, NULL),
		       WORDS(9, 0, 2, 100003, 3, 7, 0, 0, 0, 0));
	cr_assert_eq(rpc_call_size(NULL), out.len);
	assert_written(
		&out, rpc_put_call(out.bytes, 9, 100003, 3, 7, &auth),
		WORDS(9, 0, 2, 100003, 3, 7, 6, 5, 0x61626364, 0x65000000, 7, 1, 0x66000000));
	cr_assert_eq(rpc_call_size(&auth), out.len);
	assert_written(&out, rpc_put_success(out.bytes, 9), WORDS(9, 1, 0, 0, 0, 0));
}

static bool auth_is_sound(uint32_t credential_len, uint32_t verifier_len, uint32_t cut)
{
	static const uint8_t body[2 * RPCRDMA_MAX_AUTH];
	struct words *message =
		put_bytes(WORDS(6, credential_len), body, rpcrdma_padded(credential_len));
	struct rpcrdma_reader reader;
	struct rpcrdma_auth auth;

	put_bytes(put_words(message, 7, verifier_len), body, rpcrdma_padded(verifier_len));
	message->len -= cut;
	reader = words_reader(message);
	return rpc_get_auth_pair(&reader, &auth) && auth.credential.flavor == 6 &&
	       auth.credential.len == credential_len && auth.verifier.flavor == 7 &&
	       auth.verifier.len == verifier_len && reader.next == reader.end;
}

Test(rpc, credentials_are_whole_and_at_most_400_bytes)
{
	cr_assert(auth_is_sound(0, 0, 0) && auth_is_sound(5, 3, 0) && auth_is_sound(400, 400, 0));
	cr_assert_not(auth_is_sound(401, 0, 0) || auth_is_sound(0, 401, 0));
	for (uint32_t cut = 1; cut <= 28; cut++)
		cr_assert_not(auth_is_sound(5, 3, cut));
}

Test(rpc, every_kind_of_reply_has_its_words_and_its_status)
{
	const struct {
		struct words *words;
		struct rpc_reply reply;
		int status;
	} vectors[] = {
		{WORDS(9, 1, 0, 0, 0, 0), {.outcome = RPC_SUCCESS}, 0},
		{WORDS(9, 1, 0, 6, 2, 0x61620000, 0),
		 {.verifier = {6, 2, (const uint8_t *)"ab"}},
		 0},
		{WORDS(9, 1, 0, 0, 0, 1), {.outcome = RPC_PROG_UNAVAIL}, -ENOPROTOOPT},
		{WORDS(9, 1, 0, 0, 0, 2, 3, 4), {RPC_PROG_MISMATCH, 3, 4, {0}}, -EPROTONOSUPPORT},
		{WORDS(9, 1, 0, 0, 0, 3), {.outcome = RPC_PROC_UNAVAIL}, -EOPNOTSUPP},
		{WORDS(9, 1, 0, 0, 0, 4), {.outcome = RPC_GARBAGE_ARGS}, -EINVAL},
		{WORDS(9, 1, 0, 0, 0, 5), {.outcome = RPC_SYSTEM_ERR}, -EREMOTEIO},
		{WORDS(9, 1, 1, 0, 2, 3), {RPC_MISMATCH, 2, 3, {0}}, -EPROTO},
		{WORDS(9, 1, 1, 1, 5), {RPC_AUTH_ERROR, 5, 0, {0}}, -EACCES},
	};

	for (size_t i = 0; i < ARRAY_SIZE(vectors); i++) {
		const struct rpc_reply *expected = &vectors[i].reply;
		struct rpcrdma_reader reader = words_reader(vectors[i].words);
		const struct rpc_reply reply = rpc_get_reply(&reader, 9);
		struct words out;

		cr_assert(reply.outcome == expected->outcome && reply.low == expected->low &&
			  reply.high == expected->high && reader.next == reader.end);
		cr_assert_eq(reply.verifier.len, expected->verifier.len);
		cr_assert_eq(rpc_outcome_status(reply.outcome), vectors[i].status);
		assert_written(&out, rpc_put_reply(out.bytes, 9, expected), vectors[i].words);
		while (vectors[i].words->len--) {
			reader = words_reader(vectors[i].words);
			cr_assert_eq(rpc_get_reply(&reader, 9).outcome, RPC_MALFORMED);
		}
	}
}

Test(rpc, anything_else_is_a_malformed_reply)
{
	const struct words *const messages[] = {
		WORDS(8, 1, 0, 0, 0, 0),	  WORDS(9, 0, 0, 0, 0, 0),
		WORDS(9, 1, 2, 0, 0, 0),	  WORDS(9, 1, 0, 0, 0, 6, 0, 0),
		WORDS(9, 1, 1, 2, 0, 0),	  WORDS(9, 1, 1, 0xfffffffa, 0, 0),
		WORDS(9, 1, 0, 0, 0xffffffff, 0),
	};

	for (size_t i = 0; i < ARRAY_SIZE(messages); i++) {
		struct rpcrdma_reader reader = words_reader(messages[i]);

		cr_assert_eq(rpc_outcome_status(rpc_get_reply(&reader, 9).outcome), -EBADMSG);
	}
}

static int decode_sys(uint32_t flavor, const struct words *body, struct rpcrdma_auth_sys *sys)
{
	return rpcrdma_auth_sys_decode(
		&(struct rpcrdma_auth){.credential = {flavor, body->len, body->bytes}}, sys);
}

Test(auth_sys, has_the_words_of_the_rfc)
{
	const struct rpcrdma_auth_sys sys = {77, 1000, 100, 2, {4, 27}, "hosty"};
	struct words *body = WORDS(77, 5, 0x686f7374, 0x79000000, 1000, 100, 2, 4, 27);
	struct rpcrdma_auth_sys decoded = {0};
	struct rpcrdma_auth auth;
	struct words out;

	cr_assert_eq(rpcrdma_auth_sys_encode(&sys, out.bytes, &auth), 0);
	cr_assert(auth.credential.flavor == 1 && auth.verifier.flavor == 0 && !auth.verifier.len);
	assert_written(&out, auth.credential.body + auth.credential.len, body);
	cr_assert_eq(decode_sys(1, body, &decoded), 0);
	cr_assert_arr_eq(&decoded, &sys, sizeof(sys));
	cr_assert_eq(decode_sys(0, body, &decoded), -EINVAL);
	while (body->len--)
		cr_assert_eq(decode_sys(1, body, &decoded), -EINVAL);
}

Test(auth_sys, holds_255_bytes_of_name_and_16_groups)
{
	static const uint8_t zeroes[256];
	struct rpcrdma_auth_sys sys = {.group_count = 16, .groups[15] = 9};
	uint8_t body[RPCRDMA_MAX_AUTH];
	struct rpcrdma_auth_sys decoded;
	struct rpcrdma_auth auth;

	memset(sys.machine, 'x', 255);
	cr_assert_eq(rpcrdma_auth_sys_encode(&sys, body, &auth), 0);
	cr_assert_eq(rpcrdma_auth_sys_decode(&auth, &decoded), 0);
	cr_assert_arr_eq(&decoded, &sys, sizeof(sys));

	sys.group_count = 17;
	cr_assert_eq(rpcrdma_auth_sys_encode(&sys, body, &auth), -EINVAL);
	sys.group_count = 0;
	sys.machine[255] = 'x';
	cr_assert_eq(rpcrdma_auth_sys_encode(&sys, body, &auth), -EINVAL);
	cr_assert_eq(decode_sys(1, put_bytes(WORDS(0, 0, 0, 0, 17), zeroes, 68), &decoded),
		     -EINVAL);
	cr_assert_eq(
		decode_sys(1, put_words(put_bytes(WORDS(0, 256), zeroes, 256), 0, 0, 0), &decoded),
		-EINVAL);
}
