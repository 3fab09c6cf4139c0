/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * Chance alone would seldom get past a header or make two records agree. So the input is a list of
 * steps that build two well-formed files from small numbers, and damage them.
 */
#include <string.h>

#include "fuzz.h"
#include "trace/schema.h"

enum {
	CAPACITY = 32,
	SCHEMA_BYTES = 6144,
};

enum action {
	ACTION_HEADER = 252, /* lower ones are events */
	ACTION_SCHEMA,
	ACTION_RECORDS,
	ACTION_TRUNCATE,
};

struct fuzz_step {
	uint8_t action;
	uint8_t where; /* the file, the ring and the connection */
	uint8_t elapsed;
	uint8_t cid;
	uint8_t xid;
	int8_t a;
	uint8_t b;
	uint8_t c;
};

struct image {
	struct trace_header header;
	char schema[SCHEMA_BYTES];
	struct trace_record records[TRACE_RING_COUNT][CAPACITY];
};

static void format_image(struct image *image)
{
	static struct trace_schema schema;

	if (!schema.count)
		trace_schema_init(&schema);
	if (schema.length > SCHEMA_BYTES)
		abort();
	*image = (struct image){.header = {
					.version = TRACE_VERSION,
					.schema_offset = offsetof(struct image, schema),
					.schema_length = schema.length,
					.ticks_per_second = NS_PER_S,
					.boot_id = "same",
				}};
	memcpy(image->header.magic, TRACE_MAGIC, sizeof(image->header.magic));
	memset((void *)image->header.enabled, true, sizeof(image->header.enabled));
	memcpy(image->schema, schema.text, schema.length);
	for (size_t ring = 0; ring < TRACE_RING_COUNT; ring++) {
		image->header.rings[ring].offset =
			(size_t)((char *)image->records[ring] - (char *)image);
		image->header.rings[ring].capacity = CAPACITY;
	}
}

static void take_step(struct image *image, size_t *size, const struct fuzz_step *step,
		      uint64_t ticks)
{
	const size_t place = (size_t)step->cid << 8 | step->xid;
	const int ring = step->where >> 1 & 1;

	if (step->action == ACTION_HEADER)
		((uint8_t *)&image->header)[place % offsetof(struct trace_header, enabled[64])] =
			step->b;
	else if (step->action == ACTION_SCHEMA)
		image->schema[place % SCHEMA_BYTES] = (char)step->b;
	else if (step->action == ACTION_RECORDS)
		((uint8_t *)image->records)[place % sizeof(image->records)] = step->b;
	else if (step->action == ACTION_TRUNCATE)
		*size = place % sizeof(*image);
	else
		image->records[ring][image->header.rings[ring].head++ % CAPACITY] =
			(struct trace_record){ticks,
					      (step->where >> 6) << 8 |
						      step->action % TRACE_EVENT_COUNT,
					      step->cid % 8,
					      step->xid % 4,
					      (uint32_t)(step->a / 16),
					      step->b % 4,
					      step->c % 8 | (step->c >> 7) << 16};
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	const struct fuzz_step *steps = (const void *)data;
	size_t sizes[2] = {sizeof(struct image), sizeof(struct image)};
	struct image images[2];
	struct trace_input input;
	uint64_t ticks = 1;

	format_image(&images[0]);
	format_image(&images[1]);
	if (size / 2 % 2)
		images[1].header.boot_id[0] = 'n';
	for (size_t i = 0; i < size / sizeof(*steps); i++) {
		ticks += (uint64_t)(steps[i].elapsed % 8) << steps[i].elapsed / 8;
		take_step(&images[steps[i].where & 1], &sizes[steps[i].where & 1], &steps[i],
			  ticks);
	}
	input_init(&input);
	fuzz_add_file(&input, &images[0], sizes[0]);
	fuzz_add_file(&input, &images[1], sizes[1]);
	fuzz_analyse(&input, size % 2);
	return 0;
}
