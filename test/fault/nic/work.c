/* SPDX-License-Identifier: BSD-3-Clause */
/* The model NIC's send queues: work is posted, carried out and completed in separate steps. */
#include <string.h>

#include "nic/parts.h"

static struct nic_entry *entry_at(const struct nic_link *link, uint64_t sequence)
{
	return &link->entries[sequence % link->link.send_depth];
}

/* Of a Send's first bytes, which hold its XID. A NIC may read them again until it completes. */
static uint64_t digest(const struct work *work)
{
	uint64_t head = 0;

	if (work->op <= WORK_SEND_INVALIDATE && work->len)
		memcpy(&head, work->addr, MIN(work->len, sizeof(head)));
	return head;
}

static enum completion_status refuse(struct nic_link *peer, enum completion_status status)
{
	nic_break(peer, -ECONNRESET);
	return status;
}

static enum completion_status deliver(struct nic_link *peer, const struct work *work)
{
	struct nic_port *port = peer->port;
	struct completion received = {
		.len = work->len, .messages = work->flags & WORK_PACK ? (uint16_t)work->rkey : 0};
	struct nic_window *window = NULL;
	struct nic_completion *slot;
	uint32_t index;

	if (port->posted_count < MAX(received.messages, 1)) {
		nic.not_ready += peer->joined;
		return COMPLETION_RNR_RETRIES;
	}
	port->posted_count--;
	slot = CONTAINER_OF(list_pop(&port->posted), struct nic_completion, node);
	index = (uint32_t)(slot - port->receives);
	received.id = work_id(port->config.queue_id, index);
	if (work->op == WORK_SEND_INVALIDATE) {
		require(peer->link.has_windows, "a Send invalidates a key that is no window's");
		window = nic_find_window(peer, work->rkey);
		received.status = window ? COMPLETION_SUCCESS : COMPLETION_REMOTE_ACCESS;
	}
	if (work->len > port->config.receive_size || nic_fails(NIC_RECEIVE))
		received.status = COMPLETION_LOCAL_LENGTH;
	if (received.status) {
		nic_report(peer, slot, received);
		return refuse(peer, COMPLETION_REMOTE_INVALID_REQUEST);
	}
	if (window) {
		nic_set_window(window, WINDOW_FREE);
		received.invalidated = true;
		received.invalidated_key = work->rkey;
	}
	memcpy(port->config.receive_base + (size_t)index * port->config.receive_stride, work->addr,
	       work->len);
	nic_report(peer, slot, received);
	return COMPLETION_SUCCESS;
}

static enum completion_status transfer(struct nic_link *peer, const struct work *work)
{
	const struct nic_window *window = nic_find_window(peer, work->rkey);
	const bool reads = work->op == WORK_READ;
	const uint64_t offset = window ? work->remote - window->bind.remote : 0;

	if (!window || !(window->bind.flags & (reads ? WORK_REMOTE_READ : WORK_REMOTE_WRITE)) ||
	    offset > window->bind.len || work->len > window->bind.len - offset)
		return refuse(peer, COMPLETION_REMOTE_ACCESS);
	if (reads)
		memcpy(work->addr, window->bind.addr + offset, work->len);
	else
		memcpy(window->bind.addr + offset, work->addr, work->len);
	return COMPLETION_SUCCESS;
}

static enum completion_status change_window(const struct nic_link *link, const struct work *work)
{
	struct nic_window *window = &link->windows[work->window];
	const bool binds = work->op == WORK_BIND;

	/* A device may fail the bind of a window that has gone, or skip it. */
	if (binds && window->state == WINDOW_SPENT)
		return one_in(2) ? COMPLETION_BIND : COMPLETION_SUCCESS;
	require(link->link.has_windows && window->bind.rkey == work->rkey &&
			window->state == (binds ? WINDOW_PREPARED : WINDOW_LIVE),
		"window %u was bound or invalidated out of turn", work->window);
	if (binds)
		nic_check_local(link, work);
	nic_set_window(window, binds ? WINDOW_LIVE : WINDOW_FREE);
	return COMPLETION_SUCCESS;
}

static enum completion_status execute(const struct nic_link *link, const struct work *work)
{
	const bool is_probe = link->link.needs_probes && work->op == WORK_WRITE && !work->len;

	if (work->op >= WORK_BIND)
		return change_window(link, work);
	if (!is_probe)
		nic_check_local(link, work);
	if (!link->peer || link->peer->failed || nic_fails(NIC_LOSE_REQUEST))
		return COMPLETION_RETRIES;
	if (is_probe)
		return COMPLETION_SUCCESS;
	if (work->op >= WORK_READ)
		return transfer(link->peer, work);
	return deliver(link->peer, work);
}

static uint32_t carry_out(struct nic_link *link, uint32_t most)
{
	uint32_t count = 0;

	if (!link->peer && nic.model.retries_for_ever)
		return 0;
	for (; count < most && !link->failed && link->carried_out < link->posted; count++) {
		link->failure = execute(link, &entry_at(link, link->carried_out)->work);
		if (!link->failure && nic_fails(NIC_LOSE_ACK))
			link->failure = COMPLETION_RETRIES;
		link->failed |= link->failure;
		link->carried_out += !link->failure;
		nic.work_done++;
	}
	return count;
}

static void report_next(struct nic_link *link, enum completion_status status)
{
	struct nic_entry *entry = entry_at(link, link->completed++);

	require(status || entry->digest == digest(&entry->work),
		"a Send's buffer was reused before its completion");
	entry->completion.retires = link->completed;
	if (status || entry->work.flags & WORK_SIGNALLED)
		nic_report(link, &entry->completion,
			   (struct completion){.id = entry->work.id, .status = status});
}

static uint32_t complete(struct nic_link *link, uint32_t most)
{
	uint32_t count = 0;

	for (; count < most && !link->stopped && link->completed < link->posted; count++) {
		if (link->completed < link->carried_out) {
			report_next(link, COMPLETION_SUCCESS);
		} else if (link->failure) {
			report_next(link, link->failure);
			link->failure = COMPLETION_SUCCESS;
		} else if (link->failed && nic.model.flushes) {
			report_next(link, COMPLETION_FLUSHED);
		} else {
			break;
		}
	}
	return count;
}

uint32_t nic_carry_out(uint32_t nth, uint32_t most)
{
	return carry_out(nic_nth_link(nth), most);
}

uint32_t nic_complete(uint32_t nth, uint32_t most)
{
	return complete(nic_nth_link(nth), most);
}

int nic_post(struct link *generic, const struct work *work, uint32_t count)
{
	struct nic_link *link = NIC_OF(generic, link);
	const bool fails = nic_fails(NIC_POST);

	require(link->joined, "work was posted to a link that is not polled");
	require(link->posted + count - link->retired <= generic->send_depth,
		"the send queue of %u entries overflowed", generic->send_depth);
	if (link->clogged)
		return 0;
	/* As with ibv_post_send(), the start of a failed burst may go out. */
	if (fails || nic_fails(NIC_POST_SOME))
		count = roll(count);
	for (uint32_t i = 0; i < count; i++, work++) {
		struct nic_entry *entry = entry_at(link, link->posted++);

		require(work->op == WORK_BIND || work->len <= generic->max_transfer ||
				work->op <= WORK_SEND_INVALIDATE,
			"a transfer of %u bytes is too long for the device", work->len);
		entry->work = *work;
		entry->digest = digest(work);
	}
	if (nic.model.immediate) {
		carry_out(link, UINT32_MAX);
		complete(link, UINT32_MAX);
	}
	return fails ? -EIO : (int)count;
}
