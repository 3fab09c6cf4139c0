/* SPDX-License-Identifier: BSD-3-Clause */
/* What a handle outlasts, and what makes it stale. */
#include "server.h"

TestSuite(handles, .init = serve, .fini = leave_export);

static void assert_refused(const struct nfs_handle *file, nfsstat3 expected)
{
	assert_status(do_write(file, 0, 4, UNSTABLE).status, expected);
	assert_status(do_read(file, 0, 4).status, expected);
	assert_status(do_commit(file, NULL), expected);
	assert_status(do_getattr(file, NULL), expected);
	assert_status(do_setattr(file, (sattr3){.size.set = TRUE}), expected);
}

/* One that the server has open for reading and for writing. */
static struct nfs_handle busy_file(const char *name)
{
	const struct nfs_handle file = new_file(name);

	round_trip(&file, 0, 4, UNSTABLE);
	return file;
}

Test(handles, a_deleted_file_stays_stale_when_its_name_and_inode_return)
{
	for (int round = 0; round < 20; round++) {
		const struct nfs_handle old = round % 2 ? busy_file("volume") : new_file("volume");

		assert_status(do_remove("volume"), NFS3_OK);
		write_text("volume", "successor");
		assert_refused(&old, NFS3ERR_STALE);
		assert_text("volume", "successor");
		unlink("volume");
	}
}

Test(handles, a_file_deleted_on_the_server_is_stale)
{
	const struct nfs_handle file = busy_file("volume");

	unlink("volume");
	assert_refused(&file, NFS3ERR_STALE);
}

Test(handles, a_file_that_lives_on_outside_is_stale)
{
	const struct nfs_handle removed = busy_file("removed");
	const struct nfs_handle replaced = busy_file("replaced");

	cr_assert(link("removed", "../backup1") == 0 && link("replaced", "../backup2") == 0);
	write_text("removed", "backup");
	write_text("new", "");
	assert_status(do_remove("removed"), NFS3_OK);
	assert_status(do_rename("new", "replaced"), NFS3_OK);
	assert_refused(&removed, NFS3ERR_STALE);
	assert_refused(&replaced, NFS3ERR_STALE);
	assert_text("../backup1", "backup");
}

Test(handles, a_handle_follows_renames_by_anyone)
{
	const struct nfs_handle file = new_file("a");

	assert_status(do_rename("a", "b"), NFS3_OK);
	assert_status(do_getattr(&file, NULL), NFS3_OK);
	cr_assert_eq(rename("b", "c"), 0);
	write_text("b", "another");
	assert_status(do_setattr(&file, (sattr3){.size.set = TRUE}), NFS3_OK);
	round_trip(&file, 0, 100, UNSTABLE);
	assert_text("b", "another");
}

Test(handles, a_handle_lasts_while_its_file_has_any_name)
{
	const struct nfs_handle file = new_file("a");

	assert_status(do_rename("a", "a"), NFS3_OK);
	cr_assert(rename("a", "b") == 0 && link("b", "c") == 0);
	assert_status(do_getattr(&file, NULL), NFS3_OK);
	assert_status(do_remove("b"), NFS3_OK);
	assert_status(do_getattr(&file, NULL), NFS3_OK);
	assert_status(do_remove("c"), NFS3_OK);
	assert_refused(&file, NFS3ERR_STALE);
}

Test(handles, made_up_handles_are_refused)
{
	const struct nfs_handle real = new_file("volume");
	struct nfs_handle made_up = real;

	made_up.bytes[made_up.len - 1] ^= 1;
	assert_refused(&made_up, NFS3ERR_STALE);
	for (made_up.len = 0; made_up.len <= NFS3_FHSIZE; made_up.len++)
		if (made_up.len != real.len)
			assert_refused(&made_up, NFS3ERR_BADHANDLE);
}

Test(handles, handles_survive_a_crash_and_the_verifier_does_not)
{
	const struct nfs_handle gone = new_file("gone");
	const struct nfs_handle file = new_file("volume");
	const uint64_t first = do_write(&file, 0, 4, UNSTABLE).verifier;
	uint64_t committed;

	assert_status(do_commit(&file, &committed), NFS3_OK);
	cr_assert_eq(committed, first);

	server_stop(SIGKILL);
	cr_assert(rename("volume", "moved") == 0 && unlink("gone") == 0);
	write_text("gone", "successor");
	server_start(NULL);

	assert_status(do_commit(&file, &committed), NFS3_OK);
	cr_assert_neq(committed, first);
	cr_assert_eq(do_write(&file, 0, 4, UNSTABLE).verifier, committed);
	assert_status(do_lookup("moved", NULL), NFS3_OK);
	assert_refused(&gone, NFS3ERR_STALE);
}
