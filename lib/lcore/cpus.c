/* SPDX-License-Identifier: BSD-3-Clause */
#include "lcore/cpus.h"

#include <ctype.h>
#include <sched.h>
#include <stdlib.h>
#include <string.h>

#include "base/error.h"

/* Reads a number and the blanks around it. */
static bool take_cpu(const char **text, unsigned long *cpu)
{
	const char *start = *text + strspn(*text, " \t");
	char *end;

	if (!isdigit((unsigned char)*start))
		return false;
	*cpu = strtoul(start, &end, 10);
	*text = end + strspn(end, " \t");
	return *cpu < CPU_SETSIZE;
}

static bool take_range(const char **text, unsigned long *first, unsigned long *last)
{
	if (!take_cpu(text, first))
		return false;
	*last = *first;
	if (**text != '-')
		return true;
	++*text;
	return take_cpu(text, last) && *last >= *first;
}

int cpu_list_parse(const char *text, struct cpu_list *list)
{
	const char *next = text;

	list->count = 0;
	do {
		unsigned long first, last;

		if (!take_range(&next, &first, &last) || (*next != ',' && *next != '\0'))
			return fail(-EINVAL,
				    "'%s' is not a list of cores: give CPU numbers below %d, "
				    "such as 2,4-7",
				    text, CPU_SETSIZE);
		if (last - first >= CPU_LIST_MAX - list->count)
			return fail(-EINVAL, "'%s' names more than %d cores", text, CPU_LIST_MAX);
		while (first <= last)
			list->cpus[list->count++] = (uint32_t)first++;
	} while (*next++ == ',');
	return 0;
}
