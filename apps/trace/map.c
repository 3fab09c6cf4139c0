/* SPDX-License-Identifier: BSD-3-Clause */
/* The parts of the hash table that need not be inline. */
#include "map.h"

enum {
	FIRST_SLOTS = 64,
};

void map_init(struct map *map)
{
	*map = (struct map){g_new0(struct map_slot, FIRST_SLOTS), FIRST_SLOTS - 1, 0};
}

void map_clear(struct map *map, void (*destroy)(void *value))
{
	size_t at = 0;

	for (void *value; destroy && (value = map_next(map, &at));)
		destroy(value);
	g_free(map->slots);
}

void map_grow(struct map *map)
{
	const struct map old = *map;

	map->mask = 2 * old.mask + 1;
	map->slots = g_new0(struct map_slot, map->mask + 1);
	for (size_t at = 0; at <= old.mask; at++)
		if (old.slots[at].value)
			*map_find(map, old.slots[at].key) = old.slots[at];
	g_free(old.slots);
}

void map_set(struct map *map, uint64_t key, void *value)
{
	struct map_slot *slot = map_find(map, key);

	if (value)
		map_fill(map, slot, key, value);
	else if (slot->value)
		map_empty(map, slot);
}

void *map_next(const struct map *map, size_t *at)
{
	while (*at <= map->mask)
		if (map->slots[(*at)++].value)
			return map->slots[*at - 1].value;
	return NULL;
}

GPtrArray *map_values(const struct map *map, GPtrArray *array)
{
	size_t at = 0;

	for (void *value; (value = map_next(map, &at));)
		g_ptr_array_add(array, value);
	return array;
}
