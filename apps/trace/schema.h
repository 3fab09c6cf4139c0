/* SPDX-License-Identifier: BSD-3-Clause */
/* Event types, made from the lines of a trace file's schema. */
#pragma once

#include "event.h"

/* Parses "EVENT FIELD:WORD:FORMAT ...". NULL if it is malformed. */
struct event_type *event_type_parse(const char *line);
void event_type_free(void *type);

/* As Linux names an enum ibv_wc_status. */
const char *wc_status_name(uint32_t status);
/* The name of a FORMAT_NAMES value. */
const char *field_value_name(const struct field *field, uint32_t value);
