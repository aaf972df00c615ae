#include "daemon/context/session/launch_check.h"

#include "daemon/context/sched/default_stream.h"
#include "daemon/context/sched/verdict.h"
#include "daemon/context/session/check_report.h"
#include "daemon/context/session/guard_check.h"
#include "daemon/context/session/module.h"

#include <stdlib.h>
#include <string.h>

_Static_assert(sizeof(struct gpud_check_launch) +
                       (BUFFER_RANGE_LIMIT + 1) * sizeof(struct gpud_check_range) <=
                   HW_STREAM_BOUNCE_SIZE,
               "a record is sent in one copy");

/* Device memory for a gpud_check_launch. */
struct record {
    struct list in_session;
    struct session *session;
    struct heap_request request;
    bool is_requested;
    struct queue *waiter; /* the queue that has it, if any */
    struct error failure; /* of the request */
    struct block *block;
    uint64_t sort_count; /* that of the ranges which it holds */
};

/* Follows the launch, and so outlives it. */
struct fetch_op {
    struct op op;
    struct verdict_op *verdict;
    struct record *record;
    bool is_sent;
    const struct gpud_check_launch *fetched;
    struct checked_launch launch;
    _Alignas(16) char arguments[];
};

struct send_op {
    struct op op;
    struct fetch_op *fetch;
    struct launch_op *launch; /* NULL if that could not be queued */
};

static void release_block(struct record *record) {
    /* It is not charged, so that a client can use its whole quota with checks as without. */
    if (record->block)
        block_release(record->block, true,
                      &(struct charge){record->session->account, RESOURCE_DEVICE_MEMORY});
    record->block = NULL;
    record->sort_count = 0;
}

void launch_checks_clear(struct launch_checks *checks) {
    for (struct record *record; (record = list_pop(&checks->records, struct record, in_session));) {
        release_block(record);
        error_clear(&record->failure);
        free(record);
    }
}

static void on_block(struct heap_request *request, struct block *block, const struct error *error) {
    struct record *record = CONTAINER_OF(request, struct record, request);
    record->is_requested = false;
    record->block = block;
    if (error)
        error_copy(&record->failure, error);
    if (record->waiter)
        scheduler_wake(record->waiter);
    session_release(record->session);
}

/* It may not have its memory yet, and then wakes the queue later. */
static bool take_record(struct fetch_op *fetch, struct queue *queue, size_t size,
                        struct error *error) {
    struct session *session = fetch->launch.session;
    if (!fetch->record)
        fetch->record = list_pop(&session->checks.records, struct record, in_session);
    if (!fetch->record && !(fetch->record = calloc(1, sizeof *fetch->record)))
        return fail_no_memory(error);
    struct record *record = fetch->record;
    record->session = session;
    record->waiter = queue;
    if (record->failure.status != STATUS_OK) {
        error_copy(error, &record->failure);
        error_clear(&record->failure);
        return fail_within(error, "cannot check %s: ", fetch->launch.function->label);
    }
    if (record->is_requested || (record->block && record->block->size >= size))
        return true;
    release_block(record);
    record->is_requested = true;
    session_retain(session);
    record->request = (struct heap_request){on_block, 2 * size};
    heap_acquire(session->pool, &record->request);
    return true;
}

static void fill_head(struct gpud_check_launch *head, const struct send_op *send) {
    const struct checked_launch *launch = &send->fetch->launch;
    struct context *context = launch->session->context;
    const struct buffer_map *map = &context->buffer_map;
    const struct launch_dims *dims = &send->launch->dims;
    *head = (struct gpud_check_launch){
        .range_count = bytes_size(&map->ranges) / sizeof *head->ranges,
        .allows_unknown = launch->session->checks.has_heap,
        .dynamic_shared_bytes = dims->shared_bytes,
        .hooks = hip.check_hooks,
        .serial = ++context->checked_launches,
        .block_size = {dims->block[0], dims->block[1], dims->block[2]},
        .wave_size = (uint32_t)context->device.wave_size,
    };
    const wire_signature *signature = &launch->function->info.signature;
    for (size_t i = 0; i < MIN(signature->params.count, GPUD_CHECK_ARGUMENTS); i++) {
        uint64_t address;
        if (signature->params.items[i].size != sizeof address)
            continue;
        memcpy(&address, launch->arguments + signature->params.items[i].offset, sizeof address);
        head->arguments[i] = buffer_map_bounds(map, address);
    }
}

static enum op_step submit_send(struct op *op, struct queue *queue) {
    struct send_op *send = (struct send_op *)op;
    struct fetch_op *fetch = send->fetch;
    struct buffer_map *map = &fetch->launch.session->context->buffer_map;
    struct gpud_check_launch *head;
    SCOPED_ERROR(error);
    if (!send->launch)
        return OP_PASSED;
    if (!buffer_map_sort(map, fetch->launch.version, &error) ||
        !take_record(fetch, queue, sizeof *head + bytes_size(&map->ranges), &error)) {
        if (!scheduler_check_device(queue))
            return OP_NEEDS_WAKE;
        queue->failure = failure_new(&error);
        return OP_FAILED;
    }
    struct record *record = fetch->record;
    if (!record->block)
        return OP_NEEDS_WAKE;
    size_t table_size = record->sort_count == map->sort_count ? 0 : bytes_size(&map->ranges);
    if (!(head = (void *)hw_stream_take_bounce(queue->hw, sizeof *head + table_size)))
        return OP_NEEDS_DRAIN;
    fill_head(head, send);
    memcpy(head->ranges, bytes_data(&map->ranges), table_size);
    hipError_t result = hip.hipMemcpyAsync(record->block->address, head, sizeof *head + table_size,
                                           hipMemcpyDefault, queue->hw->handle);
    if (result == hipSuccess) {
        record->sort_count = map->sort_count;
        send->launch->check_record = record->block->address;
        fetch->is_sent = true;
    }
    return queue_submitted(queue, op, result);
}

static enum op_step submit_fetch(struct op *op, struct queue *queue) {
    struct fetch_op *fetch = (struct fetch_op *)op;
    if (!fetch->is_sent)
        return OP_PASSED;
    void *bounce = hw_stream_take_bounce(queue->hw, sizeof *fetch->fetched);
    if (!bounce)
        return OP_NEEDS_DRAIN;
    fetch->fetched = bounce;
    return queue_submitted(queue, op,
                           hip.hipMemcpyAsync(bounce, fetch->record->block->address,
                                              sizeof *fetch->fetched, hipMemcpyDefault,
                                              queue->hw->handle));
}

static void finish_fetch(struct op *op, struct queue *queue, struct failure *failure) {
    (void)queue;
    struct fetch_op *fetch = (struct fetch_op *)op;
    if (!failure && fetch->fetched)
        check_report(&fetch->launch, fetch->fetched, &fetch->verdict->finding);
    if (fetch->record) {
        fetch->record->waiter = NULL;
        list_prepend(&fetch->launch.session->checks.records, &fetch->record->in_session);
    }
}

static void snapshot_fetch(struct snapshot *snapshot, struct op *op, struct queue *queue) {
    struct fetch_op *fetch = (struct fetch_op *)op;
    op_snapshot(snapshot, op->pool, queue, &fetch->verdict);
    session_ref(snapshot, &fetch->launch.session);
    function_snapshot(snapshot, &fetch->launch.function);
    SNAPSHOT(snapshot, fetch->launch.version);
    fetch->launch.arguments = fetch->arguments;
    launch_arguments_snapshot(snapshot, fetch->launch.function, fetch->arguments);
}

static void snapshot_record(struct snapshot *snapshot, struct op *op, struct queue *queue) {
    struct send_op *send = (struct send_op *)op;
    op_snapshot(snapshot, op->pool, queue, &send->fetch);
    op_snapshot(snapshot, op->pool, queue, &send->launch);
}

static const struct op_type fetch_type = {submit_fetch, finish_fetch, .uses_hw_stream = true,
                                          .awaited = true, .snapshot = snapshot_fetch};
static const struct op_type send_type = {submit_send, .uses_hw_stream = true,
                                         .snapshot = snapshot_record};
SNAPSHOT_CONSTANT(fetch_type);
SNAPSHOT_CONSTANT(send_type);

static struct fetch_op *fetch_new(struct session *session, const struct queue *queue,
                                  const struct launch_op *launch, struct error *error) {
    size_t size = launch->function->arguments_size;
    struct fetch_op *fetch =
        queue_new_op(queue, &fetch_type, sizeof *fetch + size, "a check", error);
    if (!fetch)
        return NULL;
    *fetch = (struct fetch_op){fetch->op};
    /* A graph keeps its buffers, even those that the client has freed. */
    fetch->launch =
        (struct checked_launch){session, launch->function, fetch->arguments,
                                launch->is_in_graph ? 0 : session->context->buffer_map.version};
    memcpy(fetch->arguments, launch->arguments, size);
    return fetch;
}

bool launch_check_push(struct session *session, struct queue *queue, struct launch_op *launch,
                       struct error *error) {
    struct fetch_op *fetch =
        queue_before_work(queue, error) ? fetch_new(session, queue, launch, error) : NULL;
    struct send_op *send =
        fetch ? queue_new_op(queue, &send_type, sizeof *send, "a check", error) : NULL;
    if (!send || !(fetch->verdict = verdict_op_new(queue, error))) {
        op_free(send ? &send->op : NULL);
        op_free(fetch ? &fetch->op : NULL);
        op_free(&launch->op);
        return false;
    }
    *send = (struct send_op){send->op, fetch};
    uint64_t before = session->sched.work.last_sequence;
    queue_push(queue, &send->op);
    bool ok = launch->function->image->program.is_partly_checked
                  ? guard_check_push(queue, launch, &session->handles, error)
                  : queue_push_work(queue, &launch->op, error);
    send->launch = ok ? launch : NULL;
    queue_push(queue, &fetch->op);
    queue_push(queue, &fetch->verdict->op);
    queue_after_work(queue);
    queue_group(queue, before);
    return ok;
}
