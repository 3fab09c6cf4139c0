/* SPDX-License-Identifier: BSD-3-Clause */
#include "core/device.h"

#include <stdlib.h>

#include "core/control.h"
#include "core/link.h"
#include "core/port.h"

static int register_with(const struct open_device *open, struct rpcrdma_region *region)
{
	return open->ops->region_register(open->device, region,
					  &region->devices[open->device->index]);
}

static void deregister_from(const struct open_device *open, struct rpcrdma_region *region)
{
	struct registration *registration = &region->devices[open->device->index];

	if (registration->handle)
		open->ops->region_deregister(open->device, registration);
	*registration = (struct registration){0};
}

static void device_close(struct rpcrdma_engine *engine, struct open_device *open)
{
	for (uint32_t slot = 0; slot < RPCRDMA_MAX_REGIONS; slot++)
		if (engine->regions[slot])
			deregister_from(open, engine->regions[slot]);
	open->ops->device_close(open->device);
	*open = (struct open_device){0};
}

/* With NULL, finds a free entry. */
static struct open_device *find_device(struct rpcrdma_engine *engine, const struct device *device)
{
	for (uint32_t i = 0; i < MAX_DEVICES; i++)
		if (engine->devices[i].device == device)
			return &engine->devices[i];
	return NULL;
}

int device_open(struct rpcrdma_engine *engine, const struct driver_ops *ops, struct device *device)
{
	struct open_device *open = find_device(engine, device);
	int status;

	if (open)
		return open->lost ? fail(-ENODEV, "%s is being removed", device->name) : 0;
	open = find_device(engine, NULL);
	if (!open)
		return fail(-ENOSPC, "cannot open %s: an engine uses at most %d devices",
			    device->name, MAX_DEVICES);
	device->index = (uint32_t)(open - engine->devices);
	status = ops->device_open(device);
	if (status)
		return status;
	*open = (struct open_device){.device = device, .ops = ops};
	for (uint32_t slot = 0; slot < RPCRDMA_MAX_REGIONS && status == 0; slot++)
		if (engine->regions[slot])
			status = register_with(open, engine->regions[slot]);
	if (status)
		device_close(engine, open);
	return status;
}

void device_lost(struct rpcrdma_engine *engine, struct device *device)
{
	struct open_device *open = find_device(engine, device);

	control_report(engine, TRACE_DEVICE_ERR, 0, fail(-ENODEV, "%s was removed", device->name));
	if (open)
		open->lost = true;
	links_break_device(engine, device);
}

void devices_reap(struct rpcrdma_engine *engine)
{
	for (uint32_t i = 0; i < MAX_DEVICES; i++) {
		if (!engine->devices[i].lost)
			continue;
		ports_withdraw_unused(engine, engine->devices[i].device);
		if (engine->devices[i].port_count == 0)
			device_close(engine, &engine->devices[i]);
	}
}

void devices_close(struct rpcrdma_engine *engine)
{
	for (uint32_t i = 0; i < MAX_DEVICES; i++)
		if (engine->devices[i].device)
			device_close(engine, &engine->devices[i]);
}

void region_remove(struct rpcrdma_engine *engine, struct rpcrdma_region *region)
{
	for (uint32_t i = 0; i < MAX_DEVICES; i++)
		if (engine->devices[i].device)
			deregister_from(&engine->devices[i], region);
	engine->regions[region->slot] = NULL;
	region_release(region);
	free(region);
}

int region_add(struct rpcrdma_engine *engine, struct rpcrdma_region *region,
	       struct rpcrdma_region **added)
{
	struct rpcrdma_region *copy;
	uint32_t slot = 0;

	while (slot < RPCRDMA_MAX_REGIONS && engine->regions[slot])
		slot++;
	copy = slot < RPCRDMA_MAX_REGIONS ? malloc(sizeof(*copy)) : NULL;
	if (!copy) {
		region_release(region);
		if (slot < RPCRDMA_MAX_REGIONS)
			return fail(-ENOMEM, "out of memory for a region");
		return fail(-ENOSPC, "an engine holds at most %d regions; use fewer, larger ones",
			    RPCRDMA_MAX_REGIONS);
	}
	*copy = *region;
	copy->slot = slot;
	copy->serial = ++engine->regions_made;
	engine->regions[slot] = copy;

	for (uint32_t i = 0; i < MAX_DEVICES; i++) {
		const struct open_device *open = &engine->devices[i];
		const int status = open->device && !open->lost ? register_with(open, copy) : 0;

		if (status) {
			region_remove(engine, copy);
			return control_report(engine, TRACE_REGISTER_ERR, 0, status);
		}
	}
	*added = copy;
	return 0;
}
