/* SPDX-License-Identifier: BSD-3-Clause */
/* The lines of the report: findings, each followed by the commands that mend it. */
#pragma once

#include <stdbool.h>

enum verdict {
	VERDICT_OK,
	VERDICT_ADVICE,	 /* everything works, but could work better */
	VERDICT_PROBLEM, /* an RDMA device cannot be used until this is mended */
};

__attribute__((format(printf, 2, 3))) void finding(enum verdict verdict, const char *format, ...);
__attribute__((format(printf, 1, 2))) void remedy(const char *format, ...);

bool problems_found(void);

struct word {
	char text[272];
};

/* A name from the system as one word of a shell command, with nothing that a terminal obeys. */
struct word shell_word(const char *name);
