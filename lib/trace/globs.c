/* SPDX-License-Identifier: BSD-3-Clause */
/* Matches event names against lists of globs. */
#include "trace/globs.h"

#include <fnmatch.h>
#include <stdio.h>
#include <string.h>

#include "base/error.h"

#define SEPARATORS ", \t"
#define GLOB_CHARACTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_*?[]!-"

enum {
	GLOB_MAX = 64,
};

/* Moves *@list to its next glob, and returns that one's length: 0 at the end. */
static size_t next_glob(const char **list)
{
	*list += strspn(*list, SEPARATORS);
	return strcspn(*list, SEPARATORS);
}

int trace_globs_check(const char *globs)
{
	const char *at = globs;
	size_t length = next_glob(&at);

	do {
		if (length <= (*at == '-') || length >= GLOB_MAX ||
		    strspn(at, GLOB_CHARACTERS) != length)
			return fail(-EINVAL,
				    "\"%.80s\" is not a list of trace event globs, such as "
				    "\"*_err,call_*,-call_wait\"",
				    globs);
		at += length;
	} while ((length = next_glob(&at)));
	return 0;
}

bool trace_globs_name(const char *globs, const char *name, bool *on)
{
	bool named = false;

	for (size_t length; (length = next_glob(&globs)); globs += length) {
		const bool off = *globs == '-';
		char glob[GLOB_MAX];

		snprintf(glob, sizeof(glob), "%.*s", (int)length - off, globs + off);
		if (!fnmatch(glob, name, FNM_CASEFOLD)) {
			*on = !off;
			named = true;
		}
	}
	return named;
}

bool trace_globs_match(const char *globs, const char *name)
{
	bool on = globs[strspn(globs, SEPARATORS)] == '-';

	trace_globs_name(globs, name, &on);
	return on;
}
