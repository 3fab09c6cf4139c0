/* SPDX-License-Identifier: BSD-3-Clause */
#include "driver/address.h"

#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/error.h"

static const char shm_prefix[] = "shm://";
static const char rdma_prefix[] = "rdma://";

static size_t name_length(const char *text, const char *punctuation)
{
	size_t len = 0;

	while (isalnum((unsigned char)text[len]) || (text[len] && strchr(punctuation, text[len])))
		len++;
	return len;
}

static int parse_shm(const char *url, const char *name, struct address *address)
{
	const size_t len = name_length(name, "._-");

	if (len == 0 || len > SHM_NAME_MAX || name[len])
		return fail(-EINVAL,
			    "bad address '%.100s': an shm name is 1 to %d letters, digits, '.', "
			    "'_' or '-'",
			    url, SHM_NAME_MAX);
	*address = (struct address){.scheme = SCHEME_SHM};
	memcpy(address->name, name, len);
	return 0;
}

static int parse_rdma(const char *url, const char *host, struct address *address)
{
	const bool bracketed = *host == '[';
	const size_t len = name_length(host + bracketed, bracketed ? ":.%_-" : "._-");
	const char *rest = host + bracketed + len;
	unsigned long port = DEFAULT_PORT;

	if (len == 0 || len >= sizeof(address->name) || (bracketed && *rest++ != ']') ||
	    (*rest && (*rest != ':' || strchr(rest + 1, ':'))))
		return fail(-EINVAL,
			    "bad address '%.100s': the host is a name, an IPv4 address or an "
			    "[IPv6] address in brackets",
			    url);
	if (*rest) {
		char *end;

		port = strtoul(rest + 1, &end, 10);
		if (!isdigit((unsigned char)rest[1]) || *end || port > UINT16_MAX)
			return fail(-EINVAL, "bad address '%.100s': the port is 0 to 65535", url);
	}
	*address = (struct address){.scheme = SCHEME_RDMA, .port = (uint16_t)port};
	memcpy(address->name, host + bracketed, len);
	return 0;
}

int address_parse(const char *url, struct address *address)
{
	if (!url)
		url = "";
	if (strncasecmp(url, shm_prefix, strlen(shm_prefix)) == 0)
		return parse_shm(url, url + strlen(shm_prefix), address);
	if (strncasecmp(url, rdma_prefix, strlen(rdma_prefix)) == 0)
		return parse_rdma(url, url + strlen(rdma_prefix), address);
	return fail(-EINVAL, "bad address '%.100s': use shm://NAME or rdma://HOST[:PORT]", url);
}

void address_format(const struct address *address, char url[URL_MAX])
{
	if (address->scheme == SCHEME_SHM)
		snprintf(url, URL_MAX, "%s%s", shm_prefix, address->name);
	else if (strchr(address->name, ':'))
		snprintf(url, URL_MAX, "%s[%s]:%u", rdma_prefix, address->name, address->port);
	else
		snprintf(url, URL_MAX, "%s%s:%u", rdma_prefix, address->name, address->port);
}
