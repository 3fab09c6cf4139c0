/* SPDX-License-Identifier: BSD-3-Clause */
/* The body of an AUTH_SYS credential (RFC 5531, appendix A). */
#include <rpcrdma/auth.h>
#include <rpcrdma/xdr.h>

#include "base/error.h"

int rpcrdma_auth_sys_encode(const struct rpcrdma_auth_sys *sys, uint8_t body[RPCRDMA_MAX_AUTH],
			    struct rpcrdma_auth *auth)
{
	const size_t name_len = strnlen(sys->machine, sizeof(sys->machine));
	uint8_t *at = body;

	if (name_len == sizeof(sys->machine) || sys->group_count > RPCRDMA_MAX_GROUPS)
		return fail(-EINVAL, "AUTH_SYS holds a name of up to 255 bytes and up to %d groups",
			    RPCRDMA_MAX_GROUPS);
	at = rpcrdma_put_u32(at, sys->stamp);
	at = rpcrdma_put_opaque(at, sys->machine, (uint32_t)name_len);
	at = rpcrdma_put_u32(at, sys->uid);
	at = rpcrdma_put_u32(at, sys->gid);
	at = rpcrdma_put_u32(at, sys->group_count);
	for (uint32_t i = 0; i < sys->group_count; i++)
		at = rpcrdma_put_u32(at, sys->groups[i]);
	*auth = (struct rpcrdma_auth){
		.credential = {RPCRDMA_AUTH_SYS, (uint32_t)(at - body), body}};
	return 0;
}

static bool get_body(struct rpcrdma_reader *reader, struct rpcrdma_auth_sys *sys)
{
	const uint8_t *name;
	uint32_t name_len;

	sys->stamp = rpcrdma_get_u32(reader);
	name = rpcrdma_get_opaque(reader, &name_len);
	sys->uid = rpcrdma_get_u32(reader);
	sys->gid = rpcrdma_get_u32(reader);
	sys->group_count = rpcrdma_get_u32(reader);
	if (!name || name_len >= sizeof(sys->machine) || sys->group_count > RPCRDMA_MAX_GROUPS)
		return false;
	memcpy(sys->machine, name, name_len);
	sys->machine[name_len] = '\0';
	for (uint32_t i = 0; i < sys->group_count; i++)
		sys->groups[i] = rpcrdma_get_u32(reader);
	return !reader->failed;
}

int rpcrdma_auth_sys_decode(const struct rpcrdma_auth *auth, struct rpcrdma_auth_sys *sys)
{
	const struct rpcrdma_opaque_auth *credential = &auth->credential;

	if (credential->flavor != RPCRDMA_AUTH_SYS || credential->len == 0 ||
	    !get_body(&(struct rpcrdma_reader){credential->body, credential->body + credential->len,
					       false},
		      sys))
		return fail(-EINVAL, "the credential is not a sound AUTH_SYS");
	return 0;
}
