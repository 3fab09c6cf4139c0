/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * A peer in a process of its own, to be killed or frozen: actor ROLE URL, with the ledger as its
 * standard input. It closes its standard output once it is ready, and runs until it is killed.
 */
#include <signal.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <unistd.h>

#include "dice.h"
#include "require.h"
#include "shm/stage.h"

static struct host host;

static void protect_loans(int access)
{
	/* NOLINTNEXTLINE(bugprone-signal-handler,cert-sig30-c): a bare system call */
	mprotect(host.service.loans[0].memory, SERVICE_LOANS * host.service.loan_size, access);
}

/* The copy that faulted goes on from where it was, if the process is ever resumed. */
static void freeze(int signal_number)
{
	signal(signal_number, SIG_DFL);
	raise(SIGSTOP);
	protect_loans(PROT_READ | PROT_WRITE);
}

/* Answers the first deferred request, and freezes as its RDMA Write starts on the lent results. */
static void freeze_in_a_copy(void)
{
	while (!host.service.deferred_count)
		stage_poll(&host, -1);
	service_answer_deferred(&host.service);
	signal(SIGSEGV, freeze);
	protect_loans(PROT_NONE);
}

int main(int argc, char **argv)
{
	struct traffic traffic = {&host, .max_len = STAGE_MAX_LEN};

	require(argc == 3, "usage: actor serve|freeze|distrust|call URL");
	prctl(PR_SET_PDEATHSIG, SIGKILL);
	plans_join(STDIN_FILENO);
	dice_seed((uint32_t)getpid());
	if (strcmp(argv[1], "call") == 0) {
		stage_start(&host, "");
		traffic.client = stage_open(&host, argv[2]);
		traffic.depth = 16;
	} else {
		stage_start(&host, argv[2]);
	}
	pretend_other_user = strcmp(argv[1], "distrust") == 0;
	fclose(stdout);
	if (strcmp(argv[1], "freeze") == 0)
		freeze_in_a_copy();
	for (;;) {
		stage_poll(&host, -1);
		service_answer_deferred(&host.service);
		traffic_top_up(&traffic);
	}
}
