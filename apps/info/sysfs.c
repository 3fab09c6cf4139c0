/* SPDX-License-Identifier: BSD-3-Clause */
#include "sysfs.h"

#include <limits.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

struct attribute read_attribute(const char *path_format, ...)
{
	struct attribute attribute = {""};
	char path[PATH_MAX];
	va_list args;
	FILE *file;

	va_start(args, path_format);
	vsnprintf(path, sizeof(path), path_format, args);
	va_end(args);
	file = fopen(path, "re");
	if (!file)
		return attribute;
	if (fgets(attribute.text, sizeof(attribute.text), file))
		attribute.text[strcspn(attribute.text, "\n")] = '\0';
	fclose(file);
	return attribute;
}

long attribute_number(struct attribute attribute)
{
	return *attribute.text ? strtol(attribute.text, NULL, 10) : -1;
}
