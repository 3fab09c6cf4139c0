/* SPDX-License-Identifier: BSD-3-Clause */
/* Doorbells and completions name no XID: each covers every cid of its connection up to its own. */
#include "follower.h"

enum {
	MAX_POSTS = 256,
};

/* One call's work requests on one connection, from the first that is not retired. */
struct posts {
	void *owner;
	const struct source *source;
	uint32_t conn;
	uint32_t first_cid;
	uint32_t first_unrung_cid;
	uint32_t last_cid;
	bool rung;
};

void follower_init(struct follower *follower, follower_fn *found)
{
	map_init(&follower->owners);
	follower->posts = g_array_new(false, false, sizeof(struct posts));
	follower->found = found;
}

void follower_clear(struct follower *follower)
{
	map_clear(&follower->owners, NULL);
	g_array_unref(follower->posts);
}

static bool same_connection(const struct posts *posts, const struct event *event)
{
	return posts->source == event->source && posts->conn == event->conn;
}

void follower_note_post(struct follower *follower, const struct event *event, void *owner)
{
	const uint32_t cid = event->words[WORD_CID];
	const struct posts first = {owner, event->source, event->conn, cid, cid, cid, false};

	for (guint i = 0; i < follower->posts->len; i++) {
		struct posts *posts = &g_array_index(follower->posts, struct posts, i);

		if (posts->owner != owner || !same_connection(posts, event))
			continue;
		if (posts->rung)
			posts->first_unrung_cid = cid;
		posts->rung = false;
		posts->last_cid = cid;
		return;
	}
	if (follower->posts->len < MAX_POSTS)
		g_array_append_val(follower->posts, first);
}

void follower_match_work(struct follower *follower, const struct event *event)
{
	const uint32_t cid = event->words[WORD_CID];

	for (guint i = follower->posts->len; i-- > 0;) {
		struct posts *posts = &g_array_index(follower->posts, struct posts, i);
		const bool reaches_last = cid_reaches(cid, posts->last_cid);

		if (!same_connection(posts, event))
			continue;
		if (event->flags & EVENT_DOORBELL) {
			if (posts->rung || !cid_reaches(cid, posts->first_unrung_cid))
				continue;
			posts->rung = reaches_last;
			follower->found(posts->owner, event);
		} else if (event->flags & EVENT_DISCONNECT || cid_reaches(cid, posts->first_cid)) {
			follower->found(posts->owner, event);
			if (event->flags & EVENT_DISCONNECT || reaches_last)
				g_array_remove_index_fast(follower->posts, i);
		}
	}
}
