/* SPDX-License-Identifier: BSD-3-Clause */
/* A hash table from integers to pointers. GHashTable costs too much to use on every event. */
#pragma once

#include <glib.h>
#include <stddef.h>
#include <stdint.h>

struct map_slot {
	uint64_t key;
	void *value; /* NULL in an empty slot */
};

/* Linear probing, at most a quarter full. */
struct map {
	struct map_slot *slots;
	size_t mask;
	size_t count;
};

void map_init(struct map *map);
/* @destroy, if not NULL, is given each value. */
void map_clear(struct map *map, void (*destroy)(void *value));
void map_grow(struct map *map);

static inline size_t map_home(const struct map *map, uint64_t key)
{
	const unsigned __int128 product = (unsigned __int128)key * 0x9e3779b97f4a7c15;

	return (size_t)((uint64_t)product >> 32 ^ (uint64_t)(product >> 64)) & map->mask;
}

/* The slot that holds @key, or the empty one that would. Valid until the map changes. */
static inline struct map_slot *map_find(const struct map *map, uint64_t key)
{
	size_t at = map_home(map, key);

	while (map->slots[at].value && map->slots[at].key != key)
		at = (at + 1) & map->mask;
	return &map->slots[at];
}

static inline void *map_get(const struct map *map, uint64_t key)
{
	return map_find(map, key)->value;
}

/* @slot is what map_find() gave for @key. */
static inline void map_fill(struct map *map, struct map_slot *slot, uint64_t key, void *value)
{
	map->count += !slot->value;
	*slot = (struct map_slot){key, value};
	if (map->count > map->mask / 4)
		map_grow(map);
}

/* Empties a full slot, and closes the gap that this leaves in later keys' probes. */
static inline void map_empty(struct map *map, struct map_slot *slot)
{
	size_t gap = (size_t)(slot - map->slots);

	for (size_t at = (gap + 1) & map->mask; map->slots[at].value; at = (at + 1) & map->mask) {
		const size_t home = map_home(map, map->slots[at].key);

		if (((at - home) & map->mask) >= ((at - gap) & map->mask)) {
			map->slots[gap] = map->slots[at];
			gap = at;
		}
	}
	map->slots[gap].value = NULL;
	map->count--;
}

/* A NULL @value removes @key. */
void map_set(struct map *map, uint64_t key, void *value);

/* The value after the slot *@at, which starts as 0; NULL at the end. */
void *map_next(const struct map *map, size_t *at);

/* Appends the values to @array, and returns that. */
GPtrArray *map_values(const struct map *map, GPtrArray *array);

static inline uint64_t map_key(uint32_t high, uint32_t low)
{
	return (uint64_t)high << 32 | low;
}
