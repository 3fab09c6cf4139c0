/* SPDX-License-Identifier: BSD-3-Clause */
/* Follows each call from stage to stage. */
#include <string.h>

#include "schema.h"
#include "tracker.h"

enum {
	NFS_PROGRAM = 100003,
};

const char *const side_names[SIDE_COUNT] = {"client", "server"};
const char *const stage_names[STAGE_COUNT] = {"wait", "wire",	 "server",     "invalidate",
					      "pull", "handler", "reply_wait", "push"};

char *procedure_name(const struct call *call)
{
	static const char *const nfs3[] = {
		"NULL",	  "GETATTR", "SETATTR",	 "LOOKUP", "ACCESS",  "READLINK",
		"READ",	  "WRITE",   "CREATE",	 "MKDIR",  "SYMLINK", "MKNOD",
		"REMOVE", "RMDIR",   "RENAME",	 "LINK",   "READDIR", "READDIRPLUS",
		"FSSTAT", "FSINFO",  "PATHCONF", "COMMIT",
	};
	const uint32_t program = (uint32_t)(call->procedure >> 32);
	const uint16_t version = (uint16_t)(call->procedure >> 16);
	const uint16_t procedure = (uint16_t)call->procedure;

	if (!call->named)
		return g_strdup("unknown");
	if (call->source->state == SOURCE_KERNEL)
		return g_strdup(g_quark_to_string(program));
	if (program == NFS_PROGRAM && version == 3 && procedure < G_N_ELEMENTS(nfs3))
		return g_strconcat("nfsv3 ", nfs3[procedure], NULL);
	if (program == NFS_PROGRAM && version == 4 && procedure <= 1)
		return g_strconcat("nfsv4 ", procedure ? "COMPOUND" : "NULL", NULL);
	return g_strdup_printf("%u.%u.%u", program, version, procedure);
}

static void name_call(struct call *call, const struct event *event)
{
	const uint32_t program = event_key(event, KEY_PROGRAM);

	if (event->kernel && !program)
		return;
	call->named = true;
	call->procedure = map_key(program, event_key(event, KEY_VERSION) << 16 |
						   (uint16_t)event_key(event, KEY_PROCEDURE));
}

static struct call *begin_call(struct tracker *tracker, const struct event *event, enum side side,
			       enum stage stage)
{
	struct call *call = tracker->free_calls;

	if (call)
		tracker->free_calls = call->next_free;
	else
		call = g_new(struct call, 1);
	memset(call, 0, offsetof(struct call, durations));
	call->source = event->source;
	call->begin_ns = call->stage_ns = call->sent_ns = event->ns;
	call->xid = event->words[WORD_XID];
	call->conn = event->conn;
	call->side = (uint8_t)side;
	call->stage = (uint8_t)stage;
	return call;
}

static void free_call(struct tracker *tracker, struct call *call)
{
	call->next_free = tracker->free_calls;
	tracker->free_calls = call;
}

static void credit_stage(struct call *call, enum stage stage, uint64_t ns)
{
	call->durations[stage] = (call->visited & 1U << stage ? call->durations[stage] : 0) + ns;
	call->visited |= (uint8_t)(1U << stage);
}

static inline void enter(struct tracker *tracker, struct call *call, enum stage stage, int64_t ns)
{
	const uint64_t spent = (uint64_t)(ns - call->stage_ns);

	if (G_UNLIKELY(call->cause)) {
		if (tracker->hooks.stalled)
			tracker->hooks.stalled(tracker->hooks.context, call, spent);
		call->cause = NULL;
	}
	credit_stage(call, call->stage, spent);
	call->stage = (uint8_t)stage;
	call->stage_ns = ns;
}

void tracker_end_call(struct tracker *tracker, struct call *call, int64_t ns)
{
	enter(tracker, call, call->stage, ns);
	if (call->side == SIDE_CLIENT && call->link) {
		const uint64_t served =
			MIN((uint64_t)(MIN(call->server_end_ns, ns) - call->server_begin_ns),
			    call->durations[STAGE_WIRE]);

		call->durations[STAGE_WIRE] -= served;
		credit_stage(call, STAGE_SERVER, served);
	}
	tracker->hooks.ended(tracker->hooks.context, call);
	free_call(tracker, call);
}

/* An end with no beginning: that was overwritten, unless the call failed before it had one. */
static void end_unknown(struct tracker *tracker, const struct event *event, enum side side)
{
	const int32_t status = (int32_t)event_key(event, KEY_STATUS);
	struct call *call;

	if (!status || event->step == STEP_CALL_REPLY) {
		/* A reply with keys to revoke is followed by call_done. */
		tracker->unpaired += !event_key(event, KEY_KEYS);
		return;
	}
	call = begin_call(tracker, event, side, STAGE_WAIT);
	call->status = status;
	call->untimed = true;
	tracker->hooks.ended(tracker->hooks.context, call);
	free_call(tracker, call);
}

static const char *wait_cause(const struct event *event)
{
	if (event->type->cause)
		return field_value_name(event->type->cause, event_key(event, KEY_CAUSE));
	return g_intern_static_string(event->kernel ? "send_queue" : "connection");
}

/* A call's key is its XID, unless another source's call had that first. */
static struct map_slot *find_call(struct tracker *tracker, const struct event *event, uint64_t *key)
{
	const uint64_t own_key = map_key(event->source->index + 1, event->words[WORD_XID]);
	struct map_slot *slot;

	*key = own_key;
	if (G_UNLIKELY(tracker->displaced) && (slot = map_find(&tracker->calls, own_key))->value)
		return slot;
	slot = map_find(&tracker->calls, event->words[WORD_XID]);
	if (slot->value && ((struct call *)slot->value)->source != event->source)
		return map_find(&tracker->calls, own_key);
	*key = event->words[WORD_XID];
	return slot;
}

static void advance_call(struct tracker *tracker, const struct event *event, enum stage stage)
{
	uint64_t key;
	struct map_slot *slot = find_call(tracker, event, &key);
	struct call *call = slot->value;

	if (call) {
		enter(tracker, call, stage, event->ns);
	} else {
		call = begin_call(tracker, event, SIDE_CLIENT, stage);
		tracker->displaced += key > UINT32_MAX;
		map_fill(&tracker->calls, slot, key, call);
	}
	if (event->step != STEP_CALL_RESEND)
		name_call(call, event);
	if (stage == STAGE_WAIT) {
		call->cause = wait_cause(event);
	} else {
		call->sent_ns = event->ns;
		call->conn = event->conn;
	}
}

static void answer_call(struct tracker *tracker, const struct event *event)
{
	uint64_t key;
	struct map_slot *slot = find_call(tracker, event, &key);
	struct call *call = slot->value;

	if (!call) {
		end_unknown(tracker, event, SIDE_CLIENT);
		return;
	}
	call->status = (int32_t)event_key(event, KEY_STATUS);
	if (event->step == STEP_CALL_REPLY) {
		call->answered = true;
		call->answered_ns = event->ns;
	}
	if (event_key(event, KEY_KEYS)) {
		enter(tracker, call, STAGE_INVALIDATE, event->ns);
		return;
	}
	tracker->displaced -= key > UINT32_MAX;
	map_empty(&tracker->calls, slot);
	tracker_end_call(tracker, call, event->ns);
}

/* Ties a new request to the call that is on the wire with its XID, if that end was traced too. */
static void link_request(struct tracker *tracker, struct call *request)
{
	struct call *call = map_get(&tracker->calls, request->xid);

	if (!call || call->stage != STAGE_WIRE)
		return;
	if (!call->link)
		call->link = ++tracker->links;
	request->link = call->link;
	call->server_begin_ns = MAX(request->begin_ns, call->sent_ns);
	call->server_end_ns = TIME_MAX;
}

static struct call *begin_request(struct tracker *tracker, const struct event *event,
				  enum stage stage)
{
	struct call *request = begin_call(tracker, event, SIDE_SERVER, stage);

	if (event->kernel && event->kernel->waited_ns) {
		request->begin_ns = request->sent_ns = event->ns - event->kernel->waited_ns;
		credit_stage(request, STAGE_WAIT, (uint64_t)event->kernel->waited_ns);
	}
	link_request(tracker, request);
	return request;
}

/* The stage that @event puts @request in, which may be NULL. */
static enum stage next_stage(const struct event *event, const struct call *request)
{
	switch (event->step) {
	case STEP_REQUEST_WAIT:
		return request && request->stage >= STAGE_HANDLER ? STAGE_REPLY_WAIT : STAGE_WAIT;
	case STEP_REQUEST_PULL:
	case STEP_READ_POST:
		return STAGE_PULL;
	case STEP_REPLY_PUSH:
		return STAGE_PUSH;
	default:
		return STAGE_HANDLER;
	}
}

static void advance_request(struct tracker *tracker, const struct event *event,
			    struct map *requests, uint64_t key)
{
	const bool begins = event->step == STEP_REQUEST || event->step == STEP_REQUEST_PULL ||
			    (event->step == STEP_REQUEST_WAIT && !event->kernel);
	struct map_slot *slot = map_find(requests, key);
	struct call *request = slot->value;
	const enum stage stage = next_stage(event, request);

	/* A second request with the same XID takes the place of the first. */
	if (request && event->step == STEP_REQUEST && request->stage >= STAGE_HANDLER) {
		free_call(tracker, request);
		request = NULL;
	}
	if (request) {
		if (stage != request->stage || request->cause)
			enter(tracker, request, stage, event->ns);
	} else if (begins) {
		request = begin_request(tracker, event, stage);
		map_fill(requests, slot, key, request);
	} else {
		return;
	}
	if (stage == STAGE_HANDLER)
		name_call(request, event);
	else if (event->step == STEP_REQUEST_WAIT)
		request->cause = wait_cause(event);
}

static struct call *end_request(struct tracker *tracker, const struct event *event,
				struct map *requests, uint64_t key)
{
	struct map_slot *slot = map_find(requests, key);
	struct call *request = slot->value;
	struct call *call;

	if (!request) {
		end_unknown(tracker, event, SIDE_SERVER);
		return NULL;
	}
	map_empty(requests, slot);
	request->status = (int32_t)event_key(event, KEY_STATUS);
	request->answered = event->step == STEP_REPLY_POST;
	request->answered_ns = event->ns;
	call = request->link ? map_get(&tracker->calls, request->xid) : NULL;
	if (call && call->link == request->link)
		call->server_end_ns = event->ns;
	if (request->answered &&
	    (request->stage == STAGE_PUSH || request->visited & 1U << STAGE_PUSH)) {
		enter(tracker, request, STAGE_PUSH, event->ns);
		return request;
	}
	tracker_end_call(tracker, request, event->ns);
	return NULL;
}

struct call *tracker_step(struct tracker *tracker, const struct event *event)
{
	struct map *requests = &tracker->sources[event->source->index].requests;
	const uint64_t key = map_key(event->conn, event->words[WORD_XID]);

	switch (event->step) {
	case STEP_CALL_WAIT:
	case STEP_CALL_RESEND:
		advance_call(tracker, event, STAGE_WAIT);
		return NULL;
	case STEP_CALL_POST:
		advance_call(tracker, event, STAGE_WIRE);
		return NULL;
	case STEP_CALL_REPLY:
	case STEP_CALL_DONE:
		answer_call(tracker, event);
		return NULL;
	case STEP_REPLY_POST:
	case STEP_REQUEST_DROP:
		return end_request(tracker, event, requests, key);
	default:
		advance_request(tracker, event, requests, key);
		return NULL;
	}
}
