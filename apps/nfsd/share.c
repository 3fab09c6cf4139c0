/* SPDX-License-Identifier: BSD-3-Clause */
/* Opening and closing what the cores share. */
#include "share.h"

#include <errno.h>
#include <sys/random.h>

int share_open(struct share *share, const char *path, bool read_only)
{
	uint64_t verifier;
	int rc;

	if (getrandom(&verifier, sizeof(verifier), 0) < 0)
		return -errno;
	*share = (struct share){.verifier = verifier};
	rc = store_open(&share->store, path, read_only);
	if (rc < 0)
		return rc;
	rc = worker_start(&share->worker);
	if (rc < 0)
		store_close(&share->store);
	return rc;
}

void share_close(struct share *share)
{
	worker_stop(&share->worker);
	replay_clear(&share->replays);
	store_close(&share->store);
}
