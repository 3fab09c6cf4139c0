/* SPDX-License-Identifier: BSD-3-Clause */
/* Connection private data, against RFC 8797 4 and 5. */
#include "wire/private_data.h"

#include <criterion/criterion.h>

static void assert_decodes(const char *bytes, uint32_t len, struct private_data expected)
{
	const struct private_data data = private_data_decode((const uint8_t *)bytes, len);

	cr_assert_eq(data.send_size, expected.send_size);
	cr_assert_eq(data.receive_size, expected.receive_size);
	cr_assert_eq(data.remote_invalidation, expected.remote_invalidation);
}

static const struct private_data defaults = {1024, 1024, false};

Test(private_data, has_the_bytes_of_the_rfc)
{
	const struct {
		struct private_data data;
		const char *bytes;
	} vectors[] = {
		{{4096, 4096, true}, "\xf6\xab\x0e\x18\x01\x01\x03\x03"},
		{{1024, 262144, false}, "\xf6\xab\x0e\x18\x01\x00\x00\xff"},
	};

	for (size_t i = 0; i < 2; i++) {
		uint8_t bytes[PRIVATE_DATA_SIZE];

		private_data_encode(vectors[i].data, bytes);
		cr_assert_arr_eq(bytes, vectors[i].bytes, 8);
		assert_decodes(vectors[i].bytes, 8, vectors[i].data);
	}
}

Test(private_data, is_found_at_any_offset_if_all_of_it_is_there)
{
	for (uint32_t offset = 0; offset <= 48; offset++) {
		char bytes[56];

		memset(bytes, 0xf6, sizeof(bytes));
		memcpy(bytes + offset, (uint8_t[]){0xf6, 0xab, 0x0e, 0x18, 1, 1, 7, 1}, 8);
		for (uint32_t len = 0; len <= sizeof(bytes); len++)
			assert_decodes(bytes, len,
				       len < offset + 8 ? defaults
							: (struct private_data){8192, 2048, true});
	}
}

Test(private_data, absent_or_foreign_bytes_give_the_defaults)
{
	assert_decodes(NULL, 0, defaults);
	assert_decodes("\0\0\0\0\0\0\0\0\0\0\0", 12, defaults);
	assert_decodes("\x18\x0e\xab\xf6\x01\x01\x03\x03", 8, defaults);
	assert_decodes("\xf6\xab\x0e\x18\x02\x01\x03\x03", 8, defaults);
}

Test(private_data, reserved_flags_are_ignored)
{
	assert_decodes("\xf6\xab\x0e\x18\x01\xfe\x00\x00", 8, defaults);
	assert_decodes("\xf6\xab\x0e\x18\x01\xff\x00\x00", 8,
		       (struct private_data){1024, 1024, true});
}
