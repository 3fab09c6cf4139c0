/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * Criterion 2.4 gives its verdict before a test's .fini runs, so a failed assertion there would go
 * unnoticed. A crash there does fail the run. The linker's --wrap brings both calls here.
 */
#include <stdbool.h>
#include <stdlib.h>

void __real_criterion_internal_test_teardown(void);
void __real_criterion_abort_test(void);

static bool tearing_down;

void __wrap_criterion_internal_test_teardown(void)
{
	tearing_down = true;
	__real_criterion_internal_test_teardown();
}

void __wrap_criterion_abort_test(void)
{
	if (tearing_down)
		abort();
	__real_criterion_abort_test();
}
