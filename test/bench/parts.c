/* SPDX-License-Identifier: BSD-3-Clause */
/* The tools' pure parts: quantities, lists of cores, the histogram and the payload pattern. */
#include <criterion/criterion.h>
#include <string.h>

#include "bench/pair.h"
#include "bench/pattern.h"
#include "common/histogram.h"
#include "common/setting.h"

#define COUNT(array) (sizeof(array) / sizeof((array)[0]))

static bool parse(enum setting_type type, const char *text, uint64_t *value)
{
	const struct setting setting = {.type = type, .width = sizeof(*value), .max = UINT64_MAX};

	return setting_store(&setting, text, value);
}

Test(quantity, units)
{
	const struct {
		enum setting_type type;
		const char *text;
		uint64_t value;
	} cases[] = {
		{SETTING_SIZE, "0", 0},
		{SETTING_SIZE, "010", 10},
		{SETTING_SIZE, "4k", 4096},
		{SETTING_SIZE, " 4 KiB ", 4096},
		{SETTING_SIZE, "1.5M", 3 << 19},
		{SETTING_SIZE, "8g", 8ULL << 30},
		{SETTING_NUMBER, "10k", 10000},
		{SETTING_NUMBER, "2.5m", 2500000},
		{SETTING_TIME, "3", 3000000},
		{SETTING_TIME, "0.1s", 100000},
		{SETTING_TIME, "2 min", 120000000},
		{SETTING_TIME, "3sec", 3000000},
		{SETTING_TIME, "20ms", 20000},
		{SETTING_TIME, "50us", 50},
		{SETTING_TIME, "2m", 120000000},
	};

	for (size_t i = 0; i < COUNT(cases); i++) {
		uint64_t value, again;

		cr_assert(parse(cases[i].type, cases[i].text, &value), "%s", cases[i].text);
		cr_assert_eq(value, cases[i].value, "%s", cases[i].text);
		cr_assert(parse(cases[i].type, format_quantity(cases[i].type, value).text, &again));
		cr_assert_eq(again, value, "%s", cases[i].text);
	}
}

Test(quantity, nothing_is_guessed_or_rounded)
{
	const char *const texts[] = {"",
				     "k",
				     ".",
				     "-1",
				     "+1",
				     "4x",
				     "4kk",
				     "4 4",
				     "4,096",
				     "4.000",
				     "0.1k",
				     "1e3",
				     "0x10",
				     "1.2.3k",
				     "99999999999999999999",
				     "99999999999g"};
	uint64_t value;

	for (size_t i = 0; i < COUNT(texts); i++)
		cr_assert_not(parse(SETTING_SIZE, texts[i], &value), "%s", texts[i]);
}

Test(pair, the_server_gets_the_first_cores)
{
	/* The list, the server's and the client's. */
	const char *const cases[][3] = {
		{"3", "3", "3"},     {"3,1", "3", "1"},		{"2-3", "2", "3-3"},
		{"2-5", "2", "3-5"}, {"0-1,2,3", "0-1", "2,3"}, {"5-2", "5-2", "5-2"},
	};

	for (size_t i = 0; i < COUNT(cases); i++) {
		struct pair pair;

		pair_init(&pair, &(struct app_options){.cores = cases[i][0]});
		cr_assert_str_eq(pair.server.cores, cases[i][1]);
		cr_assert_str_eq(pair.client.cores, cases[i][2]);
	}
}

Test(histogram, quantiles_err_upwards_by_under_one_percent)
{
	static struct histogram histogram;

	for (uint64_t i = 0; i < 640; i++) {
		const uint64_t value = pattern_scatter(i) >> i % 64;
		uint64_t median;

		memset(&histogram, 0, sizeof(histogram));
		histogram_add(&histogram, value);
		histogram_add(&histogram, UINT64_MAX);
		median = histogram_quantile(&histogram, 500);
		cr_assert(median >= value && median - value <= value / 100, "%lu", value);
		cr_assert_eq(histogram_quantile(&histogram, 1000), UINT64_MAX);
	}
}

Test(histogram, ranks_survive_a_merge)
{
	static struct histogram odd, even;

	cr_assert_eq(histogram_quantile(&odd, 500), 0);
	for (uint64_t value = 1; value <= 100; value++)
		histogram_add(value % 2 ? &odd : &even, value);
	histogram_merge(&odd, &even);
	cr_assert_eq(histogram_quantile(&odd, 500), 50);
	cr_assert_eq(histogram_quantile(&odd, 990), 99);
	cr_assert_eq(histogram_quantile(&odd, 999), 100);
}

Test(pattern, any_piece_matches_the_whole_and_any_wrong_byte_is_found)
{
	uint8_t whole[64], piece[40];

	pattern_fill(whole, sizeof(whole), 0);
	for (size_t position = 0; position < 17; position++) {
		for (size_t len = 0; len <= sizeof(piece); len++) {
			pattern_fill(piece, len, position);
			cr_assert_eq(memcmp(piece, whole + position, len), 0);
			cr_assert_eq(pattern_mismatch(piece, len, position), len);
			for (size_t at = 0; at < len; at++) {
				piece[at] ^= 0x10;
				cr_assert_eq(pattern_mismatch(piece, len, position), at);
				piece[at] ^= 0x10;
			}
		}
	}
}
