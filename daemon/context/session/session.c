#include "daemon/context/session/session.h"

#include "daemon/context/memory/heap_snapshot.h"
#include "daemon/context/session/address_set.h"
#include "daemon/context/session/capture.h"
#include "daemon/context/session/graph.h"
#include "daemon/context/session/module.h"

#include <stdio.h>
#include <stdlib.h>

/* For the kernel of a client that has died, where stopping it costs the others only a pause. */
#define DEFAULT_GRACE (3 * SECOND)

static void destroy_stream(struct object *object) {
    queue_close(((struct stream *)object)->queue);
    free(object);
}

/* The queue waits for its own work. */
static bool needs_no_wait(const struct object *object) {
    (void)object;
    return true;
}

static void *snapshot_stream(struct snapshot *snapshot, void *object) {
    struct stream *stream = object;
    if (!stream) {
        stream = object_restored(snapshot, calloc(1, sizeof *stream));
        stream->object = object_new(&stream_type);
    }
    session_ref(snapshot, &stream->session);
    queue_snapshot(snapshot, &stream->session->sched, &stream->queue);
    return stream;
}

const struct object_type stream_type = {"stream", destroy_stream, .needs_no_wait = needs_no_wait,
                                        .snapshot = snapshot_stream};
SNAPSHOT_CONSTANT(stream_type);

static enum priority queue_priority(const struct session *session, int64_t priority) {
    int64_t sum = session->sched.fair.priority + (priority < 0 ? -1 : priority > 0);
    /* As in HIP, a priority that is out of reach becomes the nearest that is not. */
    return sum < 0 && session->may_use_high_priority ? PRIORITY_HIGH
           : sum > 0                                 ? PRIORITY_LOW
                                                     : PRIORITY_NORMAL;
}

bool session_add_stream(struct session *session, uint64_t id, int64_t priority, bool blocking,
                        struct error *error) {
    struct stream *stream = malloc(sizeof *stream);
    if (!stream)
        return fail_no_memory(error);
    *stream = (struct stream){
        object_new(&stream_type), session,
        queue_new(&session->sched, queue_priority(session, priority), blocking, error)};
    if (stream->queue) {
        stream->queue->stream = id;
        return handle_table_add(&session->handles, id, &stream->object, error);
    }
    free(stream);
    return false;
}

struct stream *session_stream(struct session *session, uint64_t id, struct error *error) {
    return id == DEFAULT_STREAM ? &session->default_stream
                                : handle_table_get(&session->handles, id, &stream_type, error);
}

void session_update_settings(struct session *session, const wire_client_settings *settings) {
    struct sched_client *sched = &session->sched;
    sched->deadlines.kernel = settings->timeout_us * MICROSECOND;
    sched->is_profiled = settings->profile != 0;
    sched->fair.priority = settings->priority;
    sched->fair.entity.user_weight = (double)settings->user_weight;
    sched->fair.entity.boost = fair_share_boost(settings->priority);
    account_set_cap(session->account, settings->memory_limit);
    session->may_use_high_priority = settings->may_use_high;
    session->default_stream.queue->priority = queue_priority(session, 0);
    sched_client_update_deadlines(sched);
}

bool session_reserve_units(struct session *session, uint64_t count, struct error *error) {
    if (count == 0)
        return true;
    session->sched.reservation = &session->reservation;
    session->sched.fair.has_reservation = true;
    return reservation_take(&session->context->scheduler.hw_streams.partitions,
                            &session->reservation, count, error);
}

bool session_init(struct session *session, struct context *context, const struct session_ops *ops,
                  const wire_client_settings *settings, struct error *error) {
    session->account = account_for_client(&context->accounts, (uid_t)settings->uid);
    session->pool = session->account ? pool_new(&context->heap, session->account) : NULL;
    if (!session->pool) {
        account_leave(session->account);
        return fail_no_memory(error);
    }
    snprintf(session->name, sizeof session->name, "%s", settings->name ? settings->name : "");
    list_append(&context->sessions, &session->in_context);
    list_init(&session->modules);
    session->context = context;
    session->ops = ops;
    session->references = 1;
    session->output.heap = &context->host_heap;
    list_init(&session->captures);
    list_init(&session->checks.records);

    struct sched_client *sched = &session->sched;
    sched_client_init(sched, &context->scheduler, &ops->sched, (pid_t)settings->pid,
                      account_stats(session->account));
    sched->id = settings->client;
    sched->deadlines.grace = settings->grace_us * MICROSECOND;
    sched->deadlines.default_grace = context->device.protects ? DEFAULT_GRACE : 0;
    sched->fair.entity.user = settings->uid;
    sched->fair.entity.weight = (double)settings->weight;
    handle_table_init(&session->handles, sched, session->account);

    sched->queues.default_queue = queue_new(sched, PRIORITY_NORMAL, false, error);
    session->default_stream = (struct stream){.session = session, sched->queues.default_queue};
    if (!sched->queues.default_queue ||
        !session_reserve_units(session, settings->reserve_units, error)) {
        session_discard(session);
        return false;
    }
    session_update_settings(session, settings);
    suspects_judge(session, true);
    return true;
}

static void leave_scheduler(struct session *session) {
    sched_client_clear(&session->sched);
    reservation_release(&session->reservation);
}

static void leave_context(struct session *session) {
    list_remove(&session->in_context);
    modules_disown(session);
    interruption_clear(&session->interruption);
    error_clear(&session->restore_error);
    pool_close(session->pool);
    account_leave(session->account);
}

void session_discard(struct session *session) {
    leave_scheduler(session);
    leave_context(session);
}

void session_retain(struct session *session) {
    session->references++;
}

void session_release(struct session *session) {
    if (--session->references > 0)
        return;
    printf_buffer_clear(&session->output);
    launch_checks_clear(&session->checks);
    leave_context(session);
    session->ops->on_released(session);
}

static void on_drained(struct deferred *deferred) {
    struct session *session = CONTAINER_OF(deferred, struct session, drained);
    leave_scheduler(session);
    session_release(session);
}

void session_close(struct session *session, bool finish_work) {
    session->closed = true;
    if (finish_work)
        sched_client_abandon(&session->sched);
    else
        sched_client_cancel(&session->sched);
    captures_clear(session);
    handle_table_clear(&session->handles);
    sched_client_defer(&session->sched, &session->drained, on_drained);
}

bool session_describe_device(struct session *session, wire_device *device, struct error *error) {
    struct context *context = session->context;
    scheduler_catch_up(&context->scheduler);
    *device = context->device;
    device->context_memory = context->buffers_size;
    if (!hip_check(hip.hipMemGetInfo(&device->free_memory, &device->total_memory),
                   "cannot read the free memory", error))
        return false;
    /* An allocation gets back what the heap keeps, so that counts as free. */
    uint64_t available = device->free_memory + context->config.page->freed_memory;
    device->free_memory =
        MIN(MIN(available, device->total_memory), account_memory_left(session->account));
    return true;
}

bool session_is_in_device(const struct session *session) {
    list_for_each(queue, &session->sched.queues.active, struct queue, in_active)
        if (!list_empty(&queue->inflight))
            return true;
    return false;
}

void session_ref(struct snapshot *snapshot, struct session **session) {
    if (snapshot_ref(snapshot, session))
        snapshot_fail(snapshot, "an object has no session");
}

/* The session gives up those that it has been initialised with. */
static void adopt_pool(struct snapshot *snapshot, struct session *session) {
    struct context *context = session->context;
    if (snapshot->is_restoring) {
        pool_close(session->pool);
        account_leave(session->account);
    }
    pool_snapshot(snapshot, &context->heap, &context->accounts, &session->pool);
    if (!snapshot->is_restoring)
        return;
    session->pool->references++;
    session->pool->is_closed = false;
    session->handles.account = session->account = session->pool->account;
    account_join(session->account);
}

void session_snapshot(struct snapshot *snapshot, struct session *session) {
    adopt_pool(snapshot, session);
    SNAPSHOT(snapshot, session->checked);
    SNAPSHOT(snapshot, session->takes_runtime_output);
    SNAPSHOT(snapshot, session->checks.has_heap);
    SNAPSHOT(snapshot, session->strikes);
    SNAPSHOT(snapshot, session->is_convicted);
    if (snapshot_number(snapshot, session->output.runtime != NULL) && snapshot->is_restoring)
        printf_buffer_add_runtime(&session->output, &session->context->runtime_output);
    interruption_snapshot(snapshot, &session->interruption);
    sched_client_snapshot(snapshot, &session->sched);
    session->default_stream.queue = session->sched.queues.default_queue;
    handle_table_snapshot(snapshot, &session->handles);
    address_sets_snapshot(snapshot, session);
    graphs_snapshot_retired(snapshot, &session->sched);
    captures_snapshot(snapshot, session);
    if (snapshot->is_restoring)
        suspects_judge(session, false);
}
