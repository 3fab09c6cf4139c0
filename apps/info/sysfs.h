/* SPDX-License-Identifier: BSD-3-Clause */
/* The one-line files of sysfs and procfs. */
#pragma once

struct attribute {
	char text[32]; /* without its newline; empty if the file cannot be read */
};

__attribute__((format(printf, 1, 2))) struct attribute read_attribute(const char *path_format, ...);

/* -1 for an empty one. */
long attribute_number(struct attribute attribute);

#define read_number(...) attribute_number(read_attribute(__VA_ARGS__))
