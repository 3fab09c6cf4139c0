/* SPDX-License-Identifier: BSD-3-Clause */
/* Addresses as people write them. */
#include <stdio.h>

#include "support/node.h"

Test(address, each_form_is_understood_and_written_back_in_full)
{
	const char *const forms[][3] = {
		{"shm://a.B_c-9", "a.B_c-9", "shm://a.B_c-9"},
		{"SHM://x", "x", "shm://x"},
		{"rdma://nfs.example", "nfs.example", "rdma://nfs.example:20049"},
		{"RDMA://192.0.2.1:0", "192.0.2.1", "rdma://192.0.2.1:0"},
		{"rdma://[::]", "::", "rdma://[::]:20049"},
		{"rdma://[fe80::1%ib0]:65535", "fe80::1%ib0", "rdma://[fe80::1%ib0]:65535"},
	};

	for (size_t i = 0; i < ARRAY_SIZE(forms); i++) {
		struct address parsed;
		char url[URL_MAX];

		assert_ok(address_parse(forms[i][0], &parsed));
		cr_assert_str_eq(parsed.name, forms[i][1]);
		address_format(&parsed, url);
		cr_assert_str_eq(url, forms[i][2]);
	}
}

Test(address, a_mistake_is_named)
{
	const char *const mistakes[][2] = {
		{NULL, "shm://NAME"},	      {"", "shm://NAME"},
		{"host:20049", "shm://NAME"}, {"tcp://host", "shm://NAME"},
		{"shm://", "shm name"},	      {"shm://a/b", "shm name"},
		{"shm://a b", "shm name"},    {"shm://a:1", "shm name"},
		{"rdma://", "host"},	      {"rdma://:1", "host"},
		{"rdma://::1", "brackets"},   {"rdma://2001:db8::1", "brackets"},
		{"rdma://[::1", "brackets"},  {"rdma://[]", "brackets"},
		{"rdma://[::1]1", "host"},    {"rdma://h/export", "host"},
		{"rdma://h:", "port"},	      {"rdma://h:65536", "port"},
		{"rdma://h:-1", "port"},      {"rdma://h: 1", "port"},
		{"rdma://h:1x", "port"},      {"rdma://h:18446744073709551617", "port"},
	};
	struct address parsed;

	for (size_t i = 0; i < ARRAY_SIZE(mistakes); i++)
		assert_fails(address_parse(mistakes[i][0], &parsed), -EINVAL, mistakes[i][1]);
}

static int parse_long(const char *prefix, int name_len, const char *suffix)
{
	char written[URL_MAX];
	struct address parsed;
	char url[512];
	int status;

	snprintf(url, sizeof(url), "%s%0*d%s", prefix, name_len, 0, suffix);
	status = address_parse(url, &parsed);
	if (status == 0) {
		address_format(&parsed, written);
		cr_assert_str_eq(written, url);
	}
	return status;
}

Test(address, the_longest_names_fit)
{
	assert_ok(parse_long("shm://", 64, ""));
	assert_fails(parse_long("shm://", 65, ""), -EINVAL, "1 to 64");
	assert_ok(parse_long("rdma://[:", 254, "]:65535"));
	assert_fails(parse_long("rdma://", 256, ""), -EINVAL, "host");
}
