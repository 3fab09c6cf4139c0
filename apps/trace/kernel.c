/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * Few of Linux's events print an XID, so it is carried over from those that do.
 *
 * The client's events name an RPC task. The server's belong to the request that their thread last
 * took up. A completion belongs to whatever posted its <cq.id, cid>. The procedure's name comes
 * from the sunrpc events rpc_request and svc_process, if they were recorded.
 */
#include "kernel.h"

#include <glib.h>
#include <stdio.h>
#include <string.h>

/* The call that a task, thread or context is working on. */
struct binding {
	int64_t since_ns;
	uint32_t xid;
	GQuark procedure;
	bool has_xid;
	bool marshalled;
};

struct line_view {
	struct kernel_state *state;
	struct kernel_line *line;
	struct event *event;
	struct binding *owner; /* its task or thread, if it has one */
};

struct kernel_meaning {
	const char *name;
	uint8_t step;	/* enum step */
	uint16_t flags; /* enum event_flags */
	void (*apply)(const struct line_view *view);
};

/* What follows @key, where that begins a word. */
static const char *find_value(const char *text, const char *key)
{
	for (const char *at = text; (at = strstr(at, key)); at++)
		if (at == text || at[-1] == ' ')
			return at + strlen(key);
	return NULL;
}

static bool find_number(const char *text, const char *key, uint32_t *number)
{
	const char *value = find_value(text, key);

	if (value)
		*number = (uint32_t)strtoull(value, NULL, 0);
	return value;
}

static struct binding *binding_at(struct map *map, uint64_t key)
{
	struct binding *binding = map_get(map, key);

	if (!binding) {
		binding = g_new0(struct binding, 1);
		map_set(map, key, binding);
	}
	return binding;
}

static struct binding *context_of(const struct line_view *view)
{
	return binding_at(&view->state->contexts,
			  map_key(view->event->cq, view->event->words[WORD_CID]));
}

static void inherit(struct event *event, const struct binding *binding)
{
	if (!binding->has_xid || event->flags & EVENT_XID)
		return;
	event->words[WORD_XID] = binding->xid;
	event->flags |= EVENT_XID;
}

static void bequeath(const struct event *event, struct binding *binding)
{
	binding->xid = event->words[WORD_XID];
	binding->has_xid = event->flags & EVENT_XID;
}

/* "task:... nfsv3 READ (async)" */
static void begin_task(const struct line_view *view)
{
	char program[32];
	char procedure[32];
	char name[64];

	view->event->flags &= (uint16_t)~EVENT_XID;
	*view->owner = (struct binding){0};
	if (sscanf(view->line->text, "%*s %31s %31s", program, procedure) != 2)
		return;
	g_snprintf(name, sizeof(name), "%s %s", program, procedure);
	view->owner->procedure = g_quark_from_string(name);
}

static void marshal(const struct line_view *view)
{
	view->owner->marshalled = true;
}

/* The client puts the XID in the upper half of each segment's offset. */
static void expose_chunk(const struct line_view *view)
{
	const char *offset = strstr(view->line->text, "@0x");

	if (!offset)
		return;
	view->event->words[WORD_XID] = (uint32_t)(strtoull(offset + 1, NULL, 16) >> 32);
	view->event->flags |= EVENT_XID;
	bequeath(view->event, view->owner);
}

static void post(const struct line_view *view)
{
	bequeath(view->event, context_of(view));
}

static void post_call(const struct line_view *view)
{
	/* A reply on the backchannel is sent in the same way, but is never marshalled. */
	if (!view->owner->marshalled)
		view->event->step = STEP_NONE;
	view->owner->marshalled = false;
	view->event->words[WORD_A] = view->owner->procedure;
	if (find_value(view->line->text, "signaled"))
		view->event->flags |= EVENT_POST;
	post(view);
}

static void complete(const struct line_view *view)
{
	view->event->flags &= (uint16_t)~EVENT_XID;
	inherit(view->event, context_of(view));
}

/* In Linux 6.12, any thread may carry on with a request once its Reads are done. */
static void resume(const struct line_view *view)
{
	complete(view);
	bequeath(view->event, view->owner);
}

static void receive(const struct line_view *view)
{
	*context_of(view) = (struct binding){.since_ns = view->event->ns};
}

static void take_request(const struct line_view *view)
{
	struct binding *context = context_of(view);

	if (context->since_ns)
		view->line->waited_ns = view->event->ns - context->since_ns;
	context->since_ns = 0;
	post(view);
}

/* "... service=nfsd vers=3 proc=READ" */
static void dispatch(const struct line_view *view)
{
	const char *service = find_value(view->line->text, "service=");
	char program[24];
	char version[8];
	char procedure[32];
	char name[72];

	if (!service ||
	    sscanf(service, "%23s vers=%7s proc=%31s", program, version, procedure) != 3)
		return;
	g_snprintf(name, sizeof(name), "%sv%s %s", strcmp(program, "nfsd") ? program : "nfs",
		   version, procedure);
	view->event->words[WORD_A] = g_quark_from_string(name);
}

static void post_reply(const struct line_view *view)
{
	post(view);
	view->owner->has_xid = false;
}

static const struct kernel_meaning meanings[] = {
	{"rpc_request", STEP_NONE, 0, begin_task},
	{"xprtrdma_marshal", STEP_NONE, 0, marshal},
	{"xprtrdma_chunk_read", STEP_NONE, 0, expose_chunk},
	{"xprtrdma_chunk_write", STEP_NONE, 0, expose_chunk},
	{"xprtrdma_chunk_reply", STEP_NONE, 0, expose_chunk},
	{"xprtrdma_post_send", STEP_CALL_POST, 0, post_call},
	{"xprtrdma_wc_send", STEP_NONE, EVENT_COMPLETION, complete},
	{"xprtrdma_reply", STEP_CALL_REPLY, 0, NULL},
	{"svcrdma_wc_recv", STEP_NONE, 0, receive},
	{"svcrdma_decode_rqst", STEP_REQUEST, 0, take_request},
	{"svcrdma_post_read_chunk", STEP_READ_POST, EVENT_POST, post},
	{"svcrdma_wc_read", STEP_REQUEST_RESUME, EVENT_COMPLETION, complete},
	{"svcrdma_wc_read_flush", STEP_REQUEST_DROP, EVENT_COMPLETION, complete},
	{"svcrdma_wc_read_err", STEP_REQUEST_DROP, EVENT_COMPLETION, complete},
	{"svcrdma_read_finished", STEP_NONE, 0, resume},
	{"svc_process", STEP_REQUEST_RESUME, 0, dispatch},
	{"svcrdma_sq_full", STEP_REQUEST_WAIT, 0, NULL},
	{"svcrdma_post_write_chunk", STEP_REPLY_PUSH, 0, post},
	{"svcrdma_post_reply_chunk", STEP_REPLY_PUSH, 0, post},
	{"svcrdma_wc_write", STEP_NONE, 0, complete},
	{"svcrdma_post_send", STEP_REPLY_POST, EVENT_POST, post_reply},
	{"svcrdma_wc_send", STEP_NONE, EVENT_COMPLETION, complete},
	{"svcrdma_wc_send_flush", STEP_NONE, EVENT_COMPLETION, complete},
	{"svcrdma_wc_send_err", STEP_NONE, EVENT_COMPLETION, complete},
	{"svcrdma_send_err", STEP_REQUEST_DROP, 0, NULL},
};

struct kernel_type *kernel_type_new(const char *name)
{
	static const struct kernel_meaning nothing;
	struct kernel_type *made = g_new0(struct kernel_type, 1);

	made->type.name = g_intern_string(name);
	made->type.name_length = (uint8_t)strlen(name);
	made->type.keys[KEY_PROGRAM] = (struct place){UINT32_MAX, WORD_A, 0};
	made->meaning = &nothing;
	for (size_t i = 0; i < G_N_ELEMENTS(meanings); i++)
		if (!strcmp(name, meanings[i].name))
			made->meaning = &meanings[i];
	made->type.step = made->meaning->step;
	made->type.flags = made->meaning->flags;
	if (g_str_has_suffix(name, "_err") || strstr(name, "_err_"))
		made->type.flags |= EVENT_ERROR;
	return made;
}

void kernel_state_init(struct kernel_state *state)
{
	map_init(&state->tasks);
	map_init(&state->threads);
	map_init(&state->contexts);
}

void kernel_state_clear(struct kernel_state *state)
{
	map_clear(&state->tasks, g_free);
	map_clear(&state->threads, g_free);
	map_clear(&state->contexts, g_free);
}

static void read_fields(const char *text, struct event *event)
{
	const char *status = find_value(text, "status=");

	/* Linux 6.1 prints cq_id in some events. */
	if (find_number(text, "cq.id=", &event->cq) || find_number(text, "cq_id=", &event->cq))
		event->flags |= EVENT_CQ;
	if (find_number(text, "cid=", &event->words[WORD_CID]))
		event->flags |= EVENT_CID;
	if (find_number(text, "xid=", &event->words[WORD_XID]))
		event->flags |= EVENT_XID;
	/* The client's completions have one event for every status. */
	if (status && g_ascii_isupper(*status) && strstr(status, "_ERR") &&
	    !g_str_has_prefix(status, "WR_FLUSH_ERR"))
		event->flags |= EVENT_ERROR;
}

/* The task of "task:PID@CLIENT", or the server thread whose request an event is part of. */
static struct binding *find_owner(const struct line_view *view, const struct kernel_type *type)
{
	const char *task = find_value(view->line->text, "task:");
	char *end;

	if (task) {
		const uint32_t pid = (uint32_t)strtoull(task, &end, 16);

		return binding_at(&view->state->tasks,
				  map_key(pid, *end ? (uint32_t)strtoull(end + 1, NULL, 16) : 0));
	}
	if (g_str_has_prefix(type->type.name, "svc") && !strstr(type->type.name, "_wc_") &&
	    (type->meaning->name || strstr(type->type.name, "_encode_") ||
	     strstr(type->type.name, "_send_")))
		return binding_at(&view->state->threads, view->line->pid);
	return NULL;
}

void kernel_interpret(struct kernel_state *state, const struct kernel_type *type,
		      struct kernel_line *line, struct event *event)
{
	struct line_view view = {state, line, event, NULL};
	struct binding nobody = {0};

	event->type = &type->type;
	event->kernel = line;
	event->flags = type->type.flags;
	event->step = type->type.step;
	read_fields(line->text, event);
	view.owner = find_owner(&view, type);
	if (!view.owner)
		view.owner = &nobody;
	inherit(event, view.owner);
	bequeath(event, view.owner);
	if (type->meaning->apply)
		type->meaning->apply(&view);
	if (!(event->flags & EVENT_XID))
		event->step = STEP_NONE;
}
