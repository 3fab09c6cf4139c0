/* SPDX-License-Identifier: BSD-3-Clause */
/* Calls that come again with the same XID, on a new connection and so on another core. */
#include "core/engine.h"
#include "server.h"

static void serve_on_two_cores(void)
{
	enter_export();
	serve_with(WORDS("--cores", two_cores()));
}

TestSuite(replay, .init = serve_on_two_cores, .fini = leave_export);

static const createhow3 guarded = {.mode = GUARDED};

/* The next call gets @xid, and those after it count up. */
static void reconnect_at(uint32_t xid)
{
	session.engine->harness.first_xid = xid;
	session_reconnect(server.url);
}

static void change_names(struct nfs_handle *file)
{
	assert_status(do_create("a", guarded, file), NFS3_OK);
	assert_status(do_setattr(file, (sattr3){.size.set = TRUE}), NFS3_OK);
	assert_status(do_rename("a", "b"), NFS3_OK);
	assert_status(do_remove("b"), NFS3_OK);
	assert_status(do_remove("c"), NFS3ERR_NOENT);
}

Test(replay, a_resend_gets_its_first_answer_and_does_not_run)
{
	struct nfs_handle first;
	struct nfs_handle again;

	reconnect_at(1000);
	change_names(&first);
	write_text("a", "A");
	write_text("b", "B");
	write_text("c", "C");

	reconnect_at(1000);
	change_names(&again);
	cr_assert_arr_eq(first.bytes, again.bytes, first.len);
	assert_text("a", "A");
	assert_text("b", "B");
	assert_text("c", "C");
}

Test(replay, a_call_with_other_arguments_or_another_xid_runs)
{
	reconnect_at(1000);
	assert_status(do_remove("a"), NFS3ERR_NOENT);
	write_text("a", "");
	write_text("b", "");
	reconnect_at(1000);
	assert_status(do_remove("b"), NFS3_OK);
	assert_status(do_remove("a"), NFS3_OK);
}

Test(replay, the_last_2048_are_kept)
{
	reconnect_at(1000);
	for (int i = 0; i < 2049; i++)
		assert_status(do_remove("a"), NFS3ERR_NOENT);
	write_text("a", "");
	reconnect_at(1001);
	assert_status(do_remove("a"), NFS3ERR_NOENT);
	reconnect_at(1000);
	assert_status(do_remove("a"), NFS3_OK);
}
