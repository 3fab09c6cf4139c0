/* SPDX-License-Identifier: BSD-3-Clause */
#include "load/service.h"

#include <errno.h>

#include "dice.h"
#include "nic/nic.h"
#include "require.h"

static struct plan read_plan(struct rpcrdma_reader *args)
{
	const uint8_t *bytes = rpcrdma_get_bytes(args, sizeof(struct plan));
	struct plan plan;

	require(bytes, "a call is too short for its plan");
	memcpy(&plan, bytes, sizeof(plan));
	return plan;
}

static struct plan plan_of(const struct rpcrdma_request *request)
{
	struct rpcrdma_reader args = request->args;

	return read_plan(&args);
}

static void take_back(void *context)
{
	struct loan *loan = context;

	require(loan->out, "a request was released twice");
	require(!nic_reaches(loan->memory, loan->used),
		"a request was released with its buffers still in the device's reach");
	memset(loan->memory, POISON, loan->used);
	loan->out = false;
}

/* Leaves request->context NULL if all loans are out. */
static void lend(struct service *service, struct rpcrdma_request *request)
{
	for (struct loan *loan = service->loans;
	     !request->context && loan < service->loans + SERVICE_LOANS; loan++) {
		if (loan->out)
			continue;
		require(is_poisoned(loan->memory, loan->used),
			"a request's buffers were written to after their release");
		loan->out = true;
		loan->used = 0;
		request->context = loan;
		request->release = take_back;
	}
}

static uint8_t *take_room(const struct service *service, struct loan *loan, uint32_t len)
{
	loan->used += len;
	require(loan->used <= service->loan_size, "a plan is too large for its loan");
	return loan->memory + loan->used - len;
}

static void place(struct rpcrdma_request *request, void *context)
{
	struct service *service = context;
	struct rpcrdma_buf bufs[RPCRDMA_MAX_CHUNKS];
	uint32_t count = 0;

	if (plan_of(request).flags & PLAN_PLACE)
		lend(service, request);
	for (struct loan *loan = request->context; loan && count < request->chunk_count; count++) {
		const uint32_t len = request->chunks[count].len;

		loan->places[count] = take_room(service, loan, len);
		bufs[count] = (struct rpcrdma_buf){loan->places[count], len, RPCRDMA_DATA,
						   service->region};
	}
	require_ok(rpcrdma_request_pull(request, bufs, count));
}

static bool has_bytes(const struct plan *plan, uint32_t item, const uint8_t *bytes, uint32_t len)
{
	return bytes && memcmp(bytes, plan_bytes(plan, ARGS, item), len) == 0;
}

/* Returns the first item, where it lies. */
static struct rpcrdma_buf check_args(const struct service *service,
				     const struct rpcrdma_request *request)
{
	struct rpcrdma_reader args = request->args;
	const struct plan plan = read_plan(&args);
	const struct shape *shape = &plan.halves[ARGS];
	const struct loan *loan = request->context;
	struct rpcrdma_buf first = {0};
	uint32_t chunk = 0;

	require(has_bytes(&plan, PLAN_ITEMS, rpcrdma_get_bytes(&args, shape->filler),
			  shape->filler),
		"the arguments of call %u have the wrong bytes", plan.id);
	for (uint32_t item = 0; item < shape->items; item++) {
		const uint32_t len = rpcrdma_get_u32(&args);
		const bool placed = chunk < request->chunk_count &&
				    request->args.next + request->chunks[chunk].offset == args.next;
		const uint8_t *bytes =
			placed ? loan->places[chunk++] : rpcrdma_get_bytes(&args, len);

		require(len == shape->lens[item] && has_bytes(&plan, item, bytes, len),
			"argument %u of call %u has the wrong bytes", item, plan.id);
		require(placed || memcmp(bytes + len, "\0\0\0", -len % 4) == 0,
			"the padding in call %u shows other bytes", plan.id);
		if (item == 0)
			first = (struct rpcrdma_buf){(void *)bytes, len, RPCRDMA_DATA,
						     placed ? service->region : request->region};
	}
	require(rpcrdma_get_u32(&args) == plan.id && rpcrdma_remaining(&args) == 0,
		"the arguments of call %u end wrongly", plan.id);
	return first;
}

static struct rpcrdma_buf make_result(const struct service *service, struct loan *loan,
				      const uint8_t *bytes, uint32_t len,
				      enum rpcrdma_buf_kind kind)
{
	if (!loan)
		return (struct rpcrdma_buf){(void *)bytes, len, kind, NULL};
	return (struct rpcrdma_buf){memcpy(take_room(service, loan, len), bytes, len), len, kind,
				    service->region};
}

static void reply(const struct service *service, struct rpcrdma_request *request,
		  const struct plan *plan, struct rpcrdma_buf echo)
{
	const struct shape *shape = &plan->halves[RESULTS];
	struct loan *loan = plan->flags & PLAN_LEND ? request->context : NULL;
	struct rpcrdma_buf bufs[3 + 3 * PLAN_ITEMS];
	struct rpcrdma_buf *buf = bufs;
	uint32_t words[1 + PLAN_ITEMS] = {rpcrdma_be32(plan->id)};
	int status;

	*buf++ = (struct rpcrdma_buf){words, 4, RPCRDMA_XDR, NULL};
	*buf++ = make_result(service, loan, plan_bytes(plan, RESULTS, PLAN_ITEMS), shape->filler,
			     RPCRDMA_XDR);
	for (uint32_t item = 0; item < shape->items; item++) {
		const uint8_t *bytes = plan_bytes(plan, RESULTS, item);
		const uint32_t len = shape->lens[item];
		const uint32_t head = one_in(2) ? len : roll(len);

		words[1 + item] = rpcrdma_be32(len);
		*buf++ = (struct rpcrdma_buf){&words[1 + item], 4, RPCRDMA_XDR, NULL};
		if (item == 0 && plan->flags & PLAN_ECHO) {
			*buf++ = echo;
			continue;
		}
		*buf++ = make_result(service, loan, bytes, head, RPCRDMA_DATA);
		if (head < len)
			*buf++ = make_result(service, loan, bytes + head, len - head, RPCRDMA_MORE);
	}
	*buf++ = bufs[0];
	status = rpcrdma_reply(request, bufs, (uint32_t)(buf - bufs));
	require(status == 0 || status == -ENOMEM, "call %u: %s", plan->id, rpcrdma_last_error());
}

void service_answer(const struct service *service, struct rpcrdma_request *request)
{
	const struct plan plan = plan_of(request);
	const struct rpcrdma_buf echo = check_args(service, request);

	if (plan.flags & PLAN_DROP)
		rpcrdma_drop(request);
	else if (plan.flags & PLAN_REFUSE)
		rpcrdma_refuse(request, RPCRDMA_PROC_UNAVAIL);
	else
		reply(service, request, &plan, echo);
}

static void handle(struct rpcrdma_request *request, void *context)
{
	struct service *service = context;
	const struct plan plan = plan_of(request);

	plan_note_run(&plan);
	service->served++;
	if (plan.flags & PLAN_LEND)
		lend(service, request);
	if (plan.flags & PLAN_CALL_BACK)
		service->call_back(request);
	if (plan.flags & PLAN_DEFER && service->deferred_count < SERVICE_MAX_DEFERRED)
		service->deferred[service->deferred_count++] = request;
	else
		service_answer(service, request);
}

struct rpcrdma_request *service_take_deferred(struct service *service)
{
	struct rpcrdma_request **slot = &service->deferred[roll(service->deferred_count)];
	struct rpcrdma_request *request = *slot;

	*slot = service->deferred[--service->deferred_count];
	return request;
}

void service_answer_deferred(struct service *service)
{
	while (service->deferred_count)
		service_answer(service, service_take_deferred(service));
}

uint32_t service_loans_out(const struct service *service)
{
	uint32_t count = 0;

	for (size_t i = 0; i < SERVICE_LOANS; i++)
		count += service->loans[i].out;
	return count;
}

void service_init(struct service *service, struct rpcrdma_region *region, uint8_t *memory,
		  size_t loan_size)
{
	service->program = (struct rpcrdma_program){
		.program = PLAN_PROGRAM, .handler = handle, .place = place, .context = service};
	service->region = region;
	service->loan_size = loan_size;
	service->deferred_count = 0;
	for (size_t i = 0; i < SERVICE_LOANS; i++)
		service->loans[i] = (struct loan){.memory = memory + i * loan_size};
}
