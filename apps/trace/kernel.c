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
#include <string.h>

#include "text.h"

enum {
	MAX_WORD = 31, /* of a procedure's name */
};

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

static uint64_t number_at(const char *text)
{
	if (text[0] != '0' || text[1] != 'x')
		return take_decimal(&text);
	text += 2;
	return take_hex(&text);
}

/* Writes the word that @text begins with. */
static char *put_word(char *out, const char *text)
{
	return mempcpy(out, text, MIN(strcspn(text, " "), MAX_WORD));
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
	const char *program = strchr(view->line->text, ' ');
	const char *procedure = program ? strchr(++program, ' ') : NULL;
	char name[2 * (MAX_WORD + 1)];

	view->event->flags &= (uint16_t)~EVENT_XID;
	*view->owner = (struct binding){0};
	if (!procedure)
		return;
	*put_word(put_literal(put_word(name, program), " "), procedure + 1) = '\0';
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
	view->event->words[WORD_XID] = (uint32_t)(number_at(offset + 1) >> 32);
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
	const char *version = find_value(view->line->text, "vers=");
	const char *procedure = find_value(view->line->text, "proc=");
	char name[3 * (MAX_WORD + 1)];
	char *end;

	if (!service || !version || !procedure)
		return;
	end = put_word(name, strncmp(service, "nfsd ", strlen("nfsd ")) ? service : "nfs");
	end = put_word(put_literal(end, "v"), version);
	*put_word(put_literal(end, " "), procedure) = '\0';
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
	made->of_thread =
		g_str_has_prefix(name, "svc") && !strstr(name, "_wc_") &&
		(made->meaning->name || strstr(name, "_encode_") || strstr(name, "_send_"));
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

/* Whether the word of @text that ends at @end is @key. */
static inline bool word_is(const char *text, const char *end, const char *key)
{
	const size_t length = strlen(key);
	const size_t before = (size_t)(end - text);

	return before >= length && !memcmp(end - length, key, length) &&
	       (before == length || text[before - length - 1] == ' ');
}

/* Of two fields with one name, the first counts. */
static void read_number(struct event *event, uint16_t flag, const char *text, uint32_t *number)
{
	if (!(event->flags & flag))
		*number = (uint32_t)number_at(text);
	event->flags |= flag;
}

/* The client's completions have one event for every status. */
static bool is_failure(const char *status)
{
	return g_ascii_isupper(*status) && strstr(status, "_ERR") &&
	       !g_str_has_prefix(status, "WR_FLUSH_ERR");
}

static void read_fields(const char *text, struct event *event)
{
	for (const char *at = text; (at = strchr(at, '=')); at++) {
		/* Linux 6.1 prints cq_id in some events. */
		if (word_is(text, at, "cq.id") || word_is(text, at, "cq_id"))
			read_number(event, EVENT_CQ, at + 1, &event->cq);
		else if (word_is(text, at, "cid"))
			read_number(event, EVENT_CID, at + 1, &event->words[WORD_CID]);
		else if (word_is(text, at, "xid"))
			read_number(event, EVENT_XID, at + 1, &event->words[WORD_XID]);
		else if (word_is(text, at, "status") && is_failure(at + 1))
			event->flags |= EVENT_ERROR;
	}
}

/* The task of "task:PID@CLIENT ...", or the server thread whose request an event is part of. */
static struct binding *find_owner(const struct line_view *view, const struct kernel_type *type)
{
	const char *at = view->line->text;
	uint32_t pid;

	if (*at != 't' || strncmp(at, "task:", strlen("task:")) != 0)
		return type->of_thread ? binding_at(&view->state->threads, view->line->pid) : NULL;
	at += strlen("task:");
	pid = (uint32_t)take_hex(&at);
	at += *at == '@';
	return binding_at(&view->state->tasks, map_key(pid, (uint32_t)take_hex(&at)));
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
