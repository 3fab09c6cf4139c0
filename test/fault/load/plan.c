/* SPDX-License-Identifier: BSD-3-Clause */
#include "load/plan.h"

#include <stdatomic.h>
#include <sys/mman.h>

#include "dice.h"
#include "mem/region.h"
#include "require.h"

enum {
	NOISE_STARTS = 65521, /* a prime */
	LEDGER_SIZE = 1 << 18,
	FORBIDDEN = 1 << 16,
};

static uint8_t noise[NOISE_STARTS + PLAN_MAX_LEN];

static struct {
	_Atomic uint32_t ids_given;
	_Atomic uint64_t entries[LEDGER_SIZE]; /* an id, then its runs */
} * ledger;

void plans_join(int ledger_fd)
{
	dice_seed(0);
	for (uint32_t i = 0; i < sizeof(noise); i++)
		noise[i] = (uint8_t)roll(256);
	ledger = mmap(NULL, sizeof(*ledger), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_POPULATE,
		      ledger_fd, 0);
	require(ledger != MAP_FAILED, "cannot map the ledger: %m");
}

int plans_start(void)
{
	static int ledger_fd = -1;

	if (!ledger) {
		ledger_fd = sealed_memfd("ledger", sizeof(*ledger), 0);
		plans_join(ledger_fd);
	}
	return ledger_fd;
}

/* Mostly short, and often near an inline threshold. */
static uint32_t random_len(uint32_t max_len)
{
	const uint32_t len = PICK(roll(9), roll(200), 800 + roll(256), 3850 + roll(256),
				  roll(max_len), max_len - roll(4));

	return MIN(len, max_len);
}

struct plan plan_random(uint32_t max_len)
{
	static const struct {
		enum plan_flags flag;
		uint32_t odds;
	} manners[] = {{PLAN_IDEMPOTENT, 2}, {PLAN_DEFER, 4}, {PLAN_PLACE, 3},
		       {PLAN_LEND, 3},	     {PLAN_ECHO, 6},  {PLAN_REFUSE, 30}};
	struct plan plan = {0};

	for (size_t i = 0; i < ARRAY_SIZE(manners); i++)
		plan.flags |= one_in(manners[i].odds) ? manners[i].flag : 0;
	for (enum half half = ARGS; half <= RESULTS; half++) {
		struct shape *shape = &plan.halves[half];

		shape->filler = one_in(3) ? random_len(max_len / 2) & ~3U : 0;
		shape->items = PICK(0, 0, 1, 1, 1, 2, PLAN_ITEMS);
		for (uint32_t i = 0; i < shape->items; i++)
			shape->lens[i] = random_len(max_len);
	}
	if (!plan.halves[ARGS].items || !plan.halves[RESULTS].items)
		plan.flags &= ~PLAN_ECHO;
	if (plan.flags & PLAN_ECHO)
		plan.halves[RESULTS].lens[0] = plan.halves[ARGS].lens[0];
	return plan;
}

struct plan plan_moving(uint32_t arg_len, uint32_t result_len, uint32_t flags)
{
	return (struct plan){
		.flags = flags,
		.halves = {{0, arg_len > 0, {arg_len}}, {0, result_len > 0, {result_len}}}};
}

static _Atomic uint64_t *entry_of(const struct plan *plan)
{
	return &ledger->entries[plan->id % LEDGER_SIZE];
}

void plan_give_id(struct plan *plan)
{
	plan->id = ++ledger->ids_given;
	*entry_of(plan) = (uint64_t)plan->id << 32;
}

const uint8_t *plan_bytes(const struct plan *plan, enum half half, uint32_t item)
{
	if (plan->flags & PLAN_ECHO && item == 0)
		half = ARGS;
	return noise + ((uint64_t)plan->id * 8 + half * 4 + item) * 1021 % NOISE_STARTS;
}

/* Returns the entry's earlier runs and marks; 0 for a call so old that another has its entry. */
static uint32_t add_to_entry(const struct plan *plan, uint32_t amount)
{
	uint64_t entry = *entry_of(plan);

	while (entry >> 32 == plan->id)
		if (atomic_compare_exchange_weak(entry_of(plan), &entry, entry + amount))
			return (uint32_t)entry;
	return 0;
}

void plan_note_run(const struct plan *plan)
{
	const uint32_t before = add_to_entry(plan, 1);

	require(before < FORBIDDEN, "call %u ran although it was reported as never sent", plan->id);
	require(before == 0 || plan->flags & PLAN_IDEMPOTENT,
		"call %u ran twice although it is not safe to repeat", plan->id);
}

void plan_forbid(const struct plan *plan)
{
	require(add_to_entry(plan, FORBIDDEN) == 0,
		"call %u is reported as never sent, but has run", plan->id);
}

uint32_t plan_runs(const struct plan *plan)
{
	return add_to_entry(plan, 0) % FORBIDDEN;
}

bool is_poisoned(const void *bytes, size_t len)
{
	const uint8_t *first = bytes;

	return len == 0 || (*first == POISON && memcmp(first, first + 1, len - 1) == 0);
}
