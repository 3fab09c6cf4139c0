/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * Runs criterion tests under ThreadSanitizer.
 *
 * Criterion's own runner maps an arena at addresses that ThreadSanitizer keeps for itself, and so
 * cannot start. This one takes the place of its main() and of the hooks behind its macros. Like it,
 * it gives each test a process.
 */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include <criterion/criterion.h>

/* The linker gathers these from Test() and TestSuite(). */
extern struct criterion_test *__start_cr_tst[], *__stop_cr_tst[];
extern struct criterion_suite *__start_cr_sts[] __attribute__((weak));
extern struct criterion_suite *__stop_cr_sts[] __attribute__((weak));

static const struct criterion_test *test;
static const struct criterion_test_extra_data *suite;
static int exit_status;

static void call_if_set(void (*fixture)(void))
{
	if (fixture)
		fixture();
}

void criterion_internal_test_setup(void)
{
	call_if_set(suite ? suite->init : NULL);
	call_if_set(test->data->init);
}

void criterion_internal_test_main(void (*fn)(void))
{
	fn();
}

void criterion_internal_test_teardown(void)
{
	call_if_set(test->data->fini);
	call_if_set(suite ? suite->fini : NULL);
}

void criterion_send_assert(struct criterion_assert_stats *stats)
{
	fprintf(stderr, "%s:%u: %s\n", stats->file, stats->line, stats->message);
	exit_status = EXIT_FAILURE;
}

void criterion_abort_test(void)
{
	_exit(EXIT_FAILURE);
}

static const struct criterion_test_extra_data *find_suite(const char *name)
{
	for (struct criterion_suite **entry = __start_cr_sts; entry < __stop_cr_sts; entry++)
		if (*entry && strcmp((*entry)->name, name) == 0)
			return (*entry)->data;
	return NULL;
}

static bool passes(void)
{
	const pid_t child = fork();
	int status;

	if (child == 0) {
		suite = find_suite(test->category);
		test->test();
		exit(exit_status);
	}
	return child > 0 && waitpid(child, &status, 0) == child && status == 0;
}

int main(void)
{
	unsigned int tested = 0, failing = 0;

	for (struct criterion_test **entry = __start_cr_tst; entry < __stop_cr_tst; entry++) {
		test = *entry;
		if (!test)
			continue;
		tested++;
		if (!passes()) {
			fprintf(stderr, "[FAIL] %s::%s\n", test->category, test->name);
			failing++;
		}
	}
	fprintf(stderr, "Tested: %u | Failing: %u\n", tested, failing);
	return tested && !failing ? EXIT_SUCCESS : EXIT_FAILURE;
}
