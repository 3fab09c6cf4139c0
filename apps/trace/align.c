/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * A server has a call only after the client sent it, and answers before the client has the reply.
 * So each call seen at both ends bounds the offset between their clocks, from below and above. If
 * all the bounds agree, the offset is their middle. If they do not, the clocks drift, and a line
 * through the tightest early and late bounds takes its place.
 *
 * The calls of all clocks but one are sampled into a table of fixed size, and the calls of that one
 * are looked up in it. Each clock that this sets is then looked up in turn.
 */
#include "align.h"

#include <inttypes.h>
#include <math.h>

#include "tracker.h"

enum {
	MAX_SAMPLES = 1 << 18,
};

/* Allows for a tick rate that was measured badly, as in an emulator. */
#define MAX_DRIFT 1e-2

struct sample {
	struct timebase *timebase; /* NULL in a free slot */
	int64_t sent_ns;
	int64_t answered_ns;
	uint32_t xid;
	uint8_t side;
};

/* At @at_ns, what must be added to a clock lies between @low and @high. */
struct bound {
	int64_t at_ns;
	int64_t low;
	int64_t high;
};

struct aligner {
	struct trace_input *input;
	struct sample *samples;
	uint32_t mask;
	GHashTable *bounds; /* a GArray for each timebase */
};

static bool is_round_trip(const struct call *call)
{
	return call->answered && !call->untimed;
}

/* Linux counts its XIDs in the first byte, and we count in the last. */
static struct sample *slot_of(const struct aligner *aligner, uint32_t xid, enum side side)
{
	return &aligner->samples[((xid ^ GUINT32_SWAP_LE_BE(xid) * 0x9e3779b1U) * 2 + side) &
				 aligner->mask];
}

static void take_sample(void *context, const struct call *call)
{
	if (is_round_trip(call))
		*slot_of(context, call->xid, call->side) =
			(struct sample){call->source->timebase, call->sent_ns, call->answered_ns,
					call->xid, call->side};
}

static void match_sample(void *context, const struct call *call)
{
	struct aligner *aligner = context;
	struct sample *sample = slot_of(aligner, call->xid, !call->side);
	const int64_t outward = call->sent_ns - sample->sent_ns;
	const int64_t back = call->answered_ns - sample->answered_ns;
	const bool calling = call->side == SIDE_CLIENT;
	const struct bound bound = {sample->sent_ns, calling ? outward : back,
				    calling ? back : outward};
	GArray *bounds;

	if (!is_round_trip(call) || !sample->timebase || sample->xid != call->xid ||
	    sample->timebase == call->source->timebase || sample->timebase->reference)
		return;
	bounds = g_hash_table_lookup(aligner->bounds, sample->timebase);
	if (!bounds) {
		bounds = g_array_new(false, false, sizeof(bound));
		g_hash_table_insert(aligner->bounds, sample->timebase, bounds);
	}
	g_array_append_val(bounds, bound);
	sample->timebase = NULL;
}

static void visit_calls(struct aligner *aligner, const struct timebase *timebase,
			void (*visit)(void *context, const struct call *call))
{
	struct tracker tracker;
	struct merge merge;

	tracker_init(&tracker, aligner->input, (struct tracker_hooks){visit, .context = aligner});
	merge_open(&merge, aligner->input, timebase, WHOLE_TRACE);
	for (struct run run; merge_next(&merge, &run);)
		for (const struct event *event = run.begin; event < run.end; event++)
			tracker_feed(&tracker, event);
	tracker_finish(&tracker);
	merge_close(&merge);
	tracker_clear(&tracker);
}

static int compare_bounds(const void *left, const void *right)
{
	const struct bound *one = left;
	const struct bound *other = right;

	return (one->at_ns > other->at_ns) - (one->at_ns < other->at_ns);
}

static __int128 width(const struct bound *bound)
{
	return (__int128)bound->high - bound->low;
}

static int64_t middle(const struct bound *bound)
{
	return (int64_t)(bound->low + width(bound) / 2);
}

static const struct bound *tightest(const struct bound *bounds, size_t count)
{
	const struct bound *best = bounds;

	for (size_t i = 1; i < count; i++)
		if (width(&bounds[i]) < width(best))
			best = &bounds[i];
	return best;
}

/* What all bounds allow at the time of the first, given @drift. Reversed if they disagree. */
static struct bound intersect(const struct bound *bounds, size_t count, double drift)
{
	struct bound all = bounds[0];

	for (size_t i = 1; i < count; i++) {
		const int64_t drifted = (int64_t)(drift * (double)(bounds[i].at_ns - all.at_ns));

		all.low = MAX(all.low, bounds[i].low - drifted);
		all.high = MIN(all.high, bounds[i].high - drifted);
	}
	return all;
}

/* 0 if the early and late bounds allow that, or if no real pair of clocks would drift so. */
static double estimate_drift(const struct bound *bounds, size_t count)
{
	const size_t quarter = (count + 3) / 4;
	const struct bound *early = tightest(bounds, quarter);
	const struct bound *late = tightest(bounds + count - quarter, quarter);
	const double rise = (double)((__int128)middle(late) - middle(early));
	const double span = (double)(late->at_ns - early->at_ns);

	if (late->low <= early->high && early->low <= late->high)
		return 0;
	return fabs(rise) < MAX_DRIFT * span ? rise / span : 0;
}

/* A call that seems shorter than its own serving has a stale timestamp. Such are a last resort. */
static void drop_reversed(GArray *array)
{
	struct bound *bounds = (void *)array->data;
	guint sound = 0;

	for (guint i = 0; i < array->len; i++)
		if (width(&bounds[i]) >= 0)
			bounds[sound++] = bounds[i];
	for (guint i = 0; !sound && i < array->len; i++)
		bounds[i] = (struct bound){bounds[i].at_ns, bounds[i].high, bounds[i].low};
	if (sound)
		g_array_set_size(array, sound);
}

static void fit(struct timebase *timebase, const struct timebase *reference, GArray *array)
{
	const struct bound *bounds = (const void *)array->data;
	struct bound found;
	double drift = 0;

	drop_reversed(array);
	g_array_sort(array, compare_bounds);
	found = intersect(bounds, array->len, 0);
	if (width(&found) < 0) {
		const struct bound *best = tightest(bounds, array->len);

		drift = estimate_drift(bounds, array->len);
		found = intersect(bounds, array->len, drift);
		/* One call that was resent, or that only shares an XID, must not move the rest. */
		if (-width(&found) > width(best))
			found = *best;
	}
	timebase->reference = reference;
	timebase->matches = array->len;
	timebase->offset_ns = middle(&found);
	timebase->error_ns = (int64_t)(ABS(width(&found)) / 2);
	timebase->drift_ppm = drift * 1e6;
	timebase->wall = reference->wall;
	timebase->anchor_ns =
		time_clamp((__int128)timebase->anchor_ns + timebase->offset_ns +
			   (int64_t)(drift * (double)(timebase->anchor_ns - found.at_ns)));
	timebase->scale += (int64_t)(drift * (double)timebase->scale);
}

/* Sets every clock that shares calls with @reference, and adds it to @pending. */
static void align_to(struct aligner *aligner, const struct timebase *reference, GQueue *pending)
{
	visit_calls(aligner, reference, match_sample);
	for (guint i = 0; i < aligner->input->timebases->len; i++) {
		struct timebase *timebase = aligner->input->timebases->pdata[i];
		GArray *bounds = g_hash_table_lookup(aligner->bounds, timebase);

		if (!bounds)
			continue;
		fit(timebase, reference, bounds);
		g_array_unref(bounds);
		g_queue_push_tail(pending, timebase);
	}
	g_hash_table_remove_all(aligner->bounds);
}

/* The largest file that knows the time of day, or else the largest. */
static const struct source *choose_reference(const struct trace_input *input, uint64_t *total)
{
	const struct source *best = input_source(input, 0);

	for (guint i = 0; i < input->sources->len; i++) {
		const struct source *source = input_source(input, i);
		const int gain = source->timebase->wall - best->timebase->wall;

		if (gain > 0 || (!gain && source->size > best->size))
			best = source;
		*total += source->size;
	}
	return best;
}

void align_timebases(struct trace_input *input)
{
	struct aligner aligner = {.input = input};
	GQueue pending = G_QUEUE_INIT;
	struct timebase *first;
	uint64_t events = 0;
	guint unset = input->timebases->len;

	if (input->timebases->len < 2)
		return;
	first = choose_reference(input, &events)->timebase;
	first->reference = first;
	aligner.mask = (1U << g_bit_storage(MIN(16 * events, MAX_SAMPLES - 1))) - 1;
	aligner.samples = g_new0(struct sample, aligner.mask + 1);
	aligner.bounds = g_hash_table_new(NULL, NULL);
	for (guint i = 0; i < input->timebases->len; i++)
		if (input->timebases->pdata[i] != first)
			visit_calls(&aligner, input->timebases->pdata[i], take_sample);
	for (const struct timebase *next = first; next; next = g_queue_pop_head(&pending))
		if (--unset > pending.length)
			align_to(&aligner, next, &pending);
	g_hash_table_unref(aligner.bounds);
	g_free(aligner.samples);
}

char *align_describe(const struct trace_input *input, const struct timebase *timebase)
{
	const char *name = timebase->source->host;
	const uint64_t offset = (uint64_t)ABS(timebase->offset_ns);

	if (input->timebases->len == 1 || timebase->reference == timebase)
		return NULL;
	if (!timebase->reference)
		return g_strdup_printf("%s shares no call with the others, and keeps its own clock",
				       name);
	return g_strdup_printf(
		"%s is set to the clock of %s by %" PRIu64 " calls: offset %c%" PRIu64 ".%09" PRIu64
		" s, within %.1f us, drift %.1f ppm",
		name, timebase->reference->source->host, timebase->matches,
		timebase->offset_ns < 0 ? '-' : '+', offset / NS_PER_S, offset % NS_PER_S,
		(double)timebase->error_ns / NS_PER_US, timebase->drift_ppm);
}
