/* SPDX-License-Identifier: BSD-3-Clause */
#include "pair.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

/* Anything but FIRST-LAST is left for the library to judge. */
static bool is_range(const char *text, uint64_t *first, uint64_t *last)
{
	return take_quantity(&text, SETTING_NUMBER, first) && *text++ == '-' &&
	       take_quantity(&text, SETTING_NUMBER, last) && *text == '\0' && *first < *last;
}

void pair_init(struct pair *pair, const struct app_options *options)
{
	const char *cores = options->cores ? options->cores : "";
	const char *comma = strchr(cores, ',');
	uint64_t first, last;

	pair->server = pair->client = *options;
	if (comma) {
		snprintf(pair->server_cores, sizeof(pair->server_cores), "%.*s",
			 (int)(comma - cores), cores);
		pair->server.cores = pair->server_cores;
		pair->client.cores = comma + 1;
	} else if (is_range(cores, &first, &last)) {
		snprintf(pair->server_cores, sizeof(pair->server_cores), "%" PRIu64, first);
		snprintf(pair->client_cores, sizeof(pair->client_cores), "%" PRIu64 "-%" PRIu64,
			 first + 1, last);
		pair->server.cores = pair->server_cores;
		pair->client.cores = pair->client_cores;
	}
}
