/* SPDX-License-Identifier: BSD-3-Clause */
/* Picks out chosen calls' events, with the doorbells and completions of their work requests. */
#pragma once

#include <glib.h>

#include "event.h"
#include "map.h"

typedef void follower_fn(void *owner, const struct event *event);

struct follower {
	struct map owners; /* by XID */
	GArray *posts;
	follower_fn *found;
};

void follower_init(struct follower *follower, follower_fn *found);
void follower_clear(struct follower *follower);

static inline void follower_add(struct follower *follower, uint32_t xid, void *owner)
{
	map_set(&follower->owners, xid, owner);
}

void follower_note_post(struct follower *follower, const struct event *event, void *owner);
void follower_match_work(struct follower *follower, const struct event *event);

/* Gives @event to the owner of each call that it is part of. */
static inline void follower_feed(struct follower *follower, const struct event *event)
{
	void *owner;

	if (!(event->flags & EVENT_XID)) {
		if (follower->posts->len && event->flags & EVENT_WORK && !event->kernel)
			follower_match_work(follower, event);
	} else if ((owner = map_get(&follower->owners, event->words[WORD_XID]))) {
		follower->found(owner, event);
		if (event->flags & EVENT_POST && !event->kernel)
			follower_note_post(follower, event, owner);
	}
}
