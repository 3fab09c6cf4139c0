/* SPDX-License-Identifier: BSD-3-Clause */
/* Circular intrusive lists. Unlike <sys/queue.h>, a node can leave without naming its list. */
#pragma once

#include <stdbool.h>

#include "base/compiler.h"

/* A list's head, or a node. A node on no list points to itself. */
struct list {
	struct list *next;
	struct list *prev;
};

static inline void list_init(struct list *list)
{
	list->next = list;
	list->prev = list;
}

static inline bool list_empty(const struct list *list)
{
	return list->next == list;
}

static inline bool list_linked(const struct list *node)
{
	return node->next != node;
}

static inline void list_append(struct list *list, struct list *node)
{
	struct list *last = list->prev;

	node->next = list;
	node->prev = last;
	last->next = node;
	list->prev = node;
}

static inline void list_prepend(struct list *list, struct list *node)
{
	list_append(list->next, node);
}

/* Leaves @node's own pointers stale. */
static inline void list_unlink(const struct list *node)
{
	struct list *next = node->next;
	struct list *prev = node->prev;

	prev->next = next;
	next->prev = prev;
}

/* Harmless on a node that is on no list. */
static inline void list_remove(struct list *node)
{
	list_unlink(node);
	list_init(node);
}

/* Takes the first node off a list that is not empty. */
static inline struct list *list_pop(struct list *list)
{
	struct list *node = list->next;

	list->next = node->next;
	node->next->prev = list;
	list_init(node);
	return node;
}

/* Makes @to, which need not be initialised, hold all of @from's nodes. */
static inline void list_take(struct list *to, struct list *from)
{
	list_append(from, to);
	list_remove(from);
}

/* Visits each struct list *@node. The body may remove that node, but no other. */
#define list_for_each(node, head)                                                                \
	for (struct list * (node) = (head)->next, *node##_next = (node)->next; (node) != (head); \
	     (node) = node##_next, node##_next = (node)->next)
