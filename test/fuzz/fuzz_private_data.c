/* SPDX-License-Identifier: BSD-3-Clause */
/* Any bytes as private data give usable thresholds, which survive being sent again. */
#include "input.h"
#include "wire/private_data.h"

static bool is_threshold(uint32_t size)
{
	return size >= KIB && size <= 256 * KIB && size % KIB == 0;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	const struct private_data first = private_data_decode(data, (uint32_t)size);
	uint8_t bytes[PRIVATE_DATA_SIZE];
	struct private_data again;

	check(is_threshold(first.send_size) && is_threshold(first.receive_size));
	private_data_encode(first, bytes);
	again = private_data_decode(bytes, sizeof(bytes));
	check(again.send_size == first.send_size && again.receive_size == first.receive_size &&
	      again.remote_invalidation == first.remote_invalidation);
	return 0;
}
