/* SPDX-License-Identifier: BSD-3-Clause */
/* The lcore layer, through its public header. */
#include <criterion/criterion.h>
#include <errno.h>
#include <sched.h>
#include <semaphore.h>
#include <stdio.h>

#include <rte_eal.h>
#include <rte_lcore.h>

#include <rpcrdma/rpcrdma.h>

struct sighting {
	struct rpcrdma_queue *queue;
	cpu_set_t cpus;
	unsigned int lcore_id;
};

static struct rpcrdma_engine *engine;
static cpu_set_t allowed;
static int cpu;

static void set_up(void)
{
	cr_assert_eq(sched_getaffinity(0, sizeof(allowed), &allowed), 0);
	cpu = sched_getcpu();
	cr_assert_eq(rpcrdma_engine_create(NULL, &engine), 0, "%s", rpcrdma_last_error());
}

static void tear_down(void)
{
	cr_assert_eq(rpcrdma_engine_destroy(engine), 0);
}

TestSuite(lcore, .init = set_up, .fini = tear_down);

static struct rpcrdma_lcores *create_two(void)
{
	struct rpcrdma_lcores *lcores;
	char cores[48];

	snprintf(cores, sizeof(cores), "%d, %d-%d", cpu, cpu, cpu);
	cr_assert_eq(rpcrdma_lcores_create(engine, cores, &lcores), 0, "%s", rpcrdma_last_error());
	cr_assert_eq(rpcrdma_lcores_count(lcores), 2);
	return lcores;
}

static void look_around(struct rpcrdma_queue *queue, uint32_t index, void *context)
{
	struct sighting *seen = (struct sighting *)context + index;

	seen->queue = queue;
	seen->lcore_id = rte_lcore_id();
	sched_getaffinity(0, sizeof(seen->cpus), &seen->cpus);
}

static void check_two_lcores(void)
{
	struct rpcrdma_lcores *lcores = create_two();
	struct sighting seen[2] = {0};

	rpcrdma_lcores_launch(lcores, look_around, seen);
	cr_assert(rpcrdma_lcores_wait(lcores, -1));
	for (uint32_t i = 0; i < 2; i++) {
		cr_assert_eq(seen[i].queue, rpcrdma_lcores_queue(lcores, i));
		cr_assert(CPU_COUNT(&seen[i].cpus) == 1 && CPU_ISSET(cpu, &seen[i].cpus));
		cr_assert_neq(seen[i].lcore_id, LCORE_ID_ANY);
	}
	cr_assert_neq(seen[0].queue, seen[1].queue);
	cr_assert_neq(seen[0].lcore_id, seen[1].lcore_id);
	rpcrdma_lcores_destroy(lcores);
}

Test(lcore, each_is_pinned_and_the_caller_is_not)
{
	cpu_set_t after;

	check_two_lcores();
	cr_assert_eq(sched_getaffinity(0, sizeof(after), &after), 0);
	cr_assert(CPU_EQUAL(&allowed, &after));
}

Test(lcore, ids_are_given_back)
{
	for (int i = 0; i < RTE_MAX_LCORE / 2 + 1; i++)
		check_two_lcores();
}

Test(lcore, a_host_may_have_started_eal)
{
	static char main_lcore[16];
	static char *args[] = {"host",		 "--lcores",	  main_lcore,
			       "--no-huge",	 "--no-shconf",	  "--no-pci",
			       "--no-telemetry", "--log-level=1", "-m2"};

	snprintf(main_lcore, sizeof(main_lcore), "0@%d", cpu);
	cr_assert_geq(rte_eal_init(sizeof(args) / sizeof(args[0]), args), 0);
	check_two_lcores();
}

static void await_semaphore(struct rpcrdma_queue *queue, uint32_t index, void *semaphore)
{
	(void)queue;
	if (index == 1)
		sem_wait(semaphore);
}

Test(lcore, wait_lasts_until_the_slowest_returns)
{
	struct rpcrdma_lcores *lcores = create_two();
	sem_t release;

	sem_init(&release, 0, 0);
	rpcrdma_lcores_launch(lcores, await_semaphore, &release);
	cr_assert_not(rpcrdma_lcores_wait(lcores, 0));
	cr_assert_not(rpcrdma_lcores_wait(lcores, 20));
	sem_post(&release);
	cr_assert(rpcrdma_lcores_wait(lcores, 60000));
	rpcrdma_lcores_destroy(lcores);
}

Test(lcore, bad_lists_are_refused_by_name)
{
	const char *const lists[] = {"",   "a",	  "0,",	 ",0",	 "1-0",	  "0-",
				     "-1", "0 1", "0x1", "4096", "0-500", "99999999999999999999"};
	struct rpcrdma_lcores *lcores;

	for (size_t i = 0; i < sizeof(lists) / sizeof(lists[0]); i++) {
		cr_assert_eq(rpcrdma_lcores_create(engine, lists[i], &lcores), -EINVAL, "%s",
			     lists[i]);
		cr_assert(strstr(rpcrdma_last_error(), lists[i]));
	}
}

Test(lcore, a_missing_cpu_undoes_the_others)
{
	struct rpcrdma_lcores *lcores;
	char cores[32];

	snprintf(cores, sizeof(cores), "%d,1023", cpu);
	cr_assert_eq(rpcrdma_lcores_create(engine, cores, &lcores), -EINVAL);
	cr_assert(strstr(rpcrdma_last_error(), "CPU 1023"));
}
