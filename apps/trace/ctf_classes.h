/* SPDX-License-Identifier: BSD-3-Clause */
/* Our sources and events in the terms of libbabeltrace2. */
#pragma once

#include <babeltrace2/babeltrace.h>

#include "source.h"

/* libbabeltrace2 returns NULL only when memory runs out. */
#define created(object) ((__typeof__(object))must_have(object))

bt_stream_class *ctf_stream_class(bt_trace_class *trace_class, bt_clock_class *clock_class);

/* For all events of @event's type. */
bt_event_class *ctf_event_class(bt_stream_class *stream_class, const struct event *event);

void ctf_fill_event(bt_event *out, const struct event *event);
