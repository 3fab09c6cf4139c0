/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * A model of a NIC and its network, behind the driver table, for one thread.
 *
 * Posted work waits until the test lets it be carried out, and its completion waits again. Any step
 * can be made to fail. Whatever a real device would punish, or silently get wrong, ends the test:
 * an overfull send queue, a buffer changed in flight, a window bound or invalidated twice.
 */
#pragma once

#include "driver/driver.h"

enum nic_fault {
	/* The operation of that name returns an error. */
	NIC_OPEN,
	NIC_LISTEN,
	NIC_CONNECT,
	NIC_DEVICE_OPEN,
	NIC_REGISTER,
	NIC_PORT_CREATE,
	NIC_ATTACH,
	NIC_JOIN,
	NIC_ESTABLISH,
	NIC_POST,
	NIC_EXPOSE,
	NIC_REVOKE,
	/* A work request fails: before it has had its effect, or after. */
	NIC_LOSE_REQUEST,
	NIC_LOSE_ACK,
	NIC_RECEIVE, /* a Receive completes with an error */

	/* From here on, a correct engine loses neither a connection nor a call. */
	NIC_FIRST_HARMLESS,
	NIC_POST_SOME = NIC_FIRST_HARMLESS,
	NIC_POST_SOME_RECEIVES,
	NIC_POLL_SOME,
	NIC_EXPOSE_LATER,
	NIC_REVOKE_LATER,
	NIC_STOP_LATER, /* and the link works meanwhile */
	NIC_REPEAT_COMPLETION,
	NIC_FAULT_COUNT,
};

/* What the links made from now on are like. */
struct nic_model {
	uint32_t client_send_depth;
	uint32_t server_send_depth;
	uint32_t signal_interval;
	uint32_t max_transfer;
	uint32_t chunk_worthwhile;
	uint32_t window_count;
	uint32_t read_depth;
	enum fabric fabric;
	bool exposes_only_fds;
	bool packs;
	bool needs_probes;
	bool retries_for_ever; /* work for a peer that has vanished never fails */
	bool flushes;	       /* reports the work behind a failed request */
	bool immediate;	       /* post() carries the work out and completes it */
};

struct nic {
	struct nic_model model;
	uint32_t odds[NIC_FAULT_COUNT];	     /* one time in so many; 0: never */
	uint32_t countdown[NIC_FAULT_COUNT]; /* only the Nth time from now; 0: never */

	uint32_t objects; /* drivers, acceptors, open devices, registrations, ports and links */
	uint32_t links;
	uint32_t keys;	    /* that a peer could use */
	uint32_t not_ready; /* Sends that found no Receive, on a link that was still in use */
	uint64_t work_done;
};

extern struct nic nic;
extern const struct driver_ops nic_driver;

/* An ordinary device with no faults. Nothing may be open. */
void nic_reset(void);

/* Each takes up to @most work requests of link number @nth one step on, and returns how many. */
uint32_t nic_carry_out(uint32_t nth, uint32_t most);
uint32_t nic_complete(uint32_t nth, uint32_t most);

/* Breaks link number @nth. Its peer hears nothing, and finds out when it next sends. */
void nic_cut(uint32_t nth);
/* The server's end of each present link of @client takes no work, as with a frozen shm peer. */
void nic_clog(const struct driver *client, bool clogged);
/* Tells the peers of all cut links, as a connection manager's timeouts would. */
void nic_expire_cut_links(void);

void nic_remove_device(struct driver *generic);
void nic_restore_device(struct driver *generic);

/* Whether a key, or work not yet carried out, reaches any of these bytes. */
bool nic_reaches(const void *addr, size_t len);
