/* SPDX-License-Identifier: BSD-3-Clause */
/* The procedures of a server that goes wrong on demand. */
#pragma once

enum {
	STUCK_PROGRAM = 400000,
	STUCK_VERSION = 1,
	STUCK_NAP_MS = 200,
};

enum stuck_procedure {
	STUCK_ANSWER,
	STUCK_NAP,    /* sleeps for STUCK_NAP_MS, then answers */
	STUCK_FORGET, /* returns, and never answers */
	STUCK_HANG,   /* prints "hanging", and sleeps for ever */
};
