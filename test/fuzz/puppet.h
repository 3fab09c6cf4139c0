/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * A driver whose peer is the fuzzer's input. It lets that peer say anything, and holds the engine
 * to what a NIC would: registered local memory, the send queue's depth, thresholds and grants.
 */
#pragma once

#include "script.h"

extern const struct driver_ops puppet_driver;

/* The input describes the peer and the device of the connections that follow. */
void puppet_reset(void);
/* Connects to the engine's listener. */
void puppet_knock(void);
/* One move of the peer, for script_run(). */
void puppet_step(void);
void puppet_hang_up(void);
bool puppet_exposes(const uint8_t *addr, size_t len);
