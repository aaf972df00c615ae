#include "daemon/context/rpc/fence.h"

#include "daemon/context/rpc/handlers.h"
#include "daemon/context/sched/default_stream.h"
#include "daemon/ipc/shared_memory.h"

#include <stdlib.h>

struct fences {
    struct connection *connection;
    struct host_memory *memory;
    bool pinned; /* until then, or if that fails, the daemon writes the words */
    struct work pinning;
    uint32_t uses[FENCE_SLOTS];
};

struct fence_op {
    struct op op;
    struct connection *connection;
    size_t slot;
    uint32_t value;
};

void fences_free(struct fences *fences) {
    if (fences)
        host_memory_release(fences->memory);
    free(fences);
}

static _Atomic uint32_t *word_of(const struct fences *fences, size_t slot) {
    return &((struct fence_page *)(void *)fences->memory->host)->slots[slot];
}

static bool pin(struct work *work, struct error *error) {
    (void)error;
    host_memory_try_pin(CONTAINER_OF(work, struct fences, pinning)->memory);
    return true;
}

static void on_pinned(struct work *work, const struct error *error) {
    struct fences *fences = CONTAINER_OF(work, struct fences, pinning);
    fences->pinned = !error && fences->memory->device;
    session_release(&fences->connection->session);
}

static void start_pinning(struct fences *fences) {
    struct session *session = &fences->connection->session;
    session_retain(session);
    worker_queue(&session->context->worker, &fences->pinning, pin, on_pinned);
}

HANDLER(map_fences) {
    (void)params;
    struct connection *connection = call->connection;
    if (connection->fences)
        return fail(error, STATUS_EXISTS, "this connection has its fence page already");
    struct fences *fences = calloc(1, sizeof *fences);
    if (!fences)
        return fail_no_memory(error);
    fences->memory = host_memory_new(&call->session->context->host_heap, sizeof(struct fence_page),
                                     HOST_SHARED, error);
    SCOPED_FD fd = fences->memory ? shared_memory_open_read_only(fences->memory->fd, error) : -1;
    if (fd < 0 || !call_reply_with_descriptor(call, &(wire_uint){FENCE_SLOTS}, fd, error)) {
        fences_free(fences);
        return false;
    }
    fences->connection = connection;
    connection->fences = fences;
    start_pinning(fences);
    return true;
}

/* Whether the client can already see every reply and all output. */
static bool has_flushed(struct connection *connection) {
    channel_flush(&connection->channel);
    return channel_backlog(&connection->channel) == 0;
}

static enum op_step submit_fence(struct op *op, struct queue *queue) {
    const struct fence_op *fence = (struct fence_op *)op;
    const struct fences *fences = fence->connection->fences;
    if (list_empty(&queue->inflight) || queue->output_senders > 0 || !fences->pinned ||
        hw_stream_ends_in_fence_kernel(queue->hw) || !has_flushed(fence->connection))
        return OP_PASSED;
    hipError_t result = hw_stream_write_fence(
        queue->hw, (struct fence){word_of(fences, fence->slot),
                                  fences->memory->device + fence->slot * sizeof(uint32_t),
                                  fence->value, op->sequence});
    return result == hipSuccess ? OP_PASSED : queue_submitted(queue, op, result);
}

static void pass(struct connection *connection, size_t slot, uint32_t value, bool ask) {
    _Atomic uint32_t *word = word_of(connection->fences, slot);
    if (connection->session.closed)
        return;
    if (!fence_passed(atomic_load_explicit(word, memory_order_relaxed), value))
        atomic_store_explicit(word, value | (ask || !has_flushed(connection) ? FENCE_ASK : 0),
                              memory_order_release);
    channel_wake(&connection->channel);
    /* Its next request will follow at once. */
    connection_start_polling(connection);
}

static void finish_fence(struct op *op, struct queue *queue, struct failure *failure) {
    (void)queue;
    const struct fence_op *fence = (struct fence_op *)op;
    pass(fence->connection, fence->slot, fence->value, failure != NULL);
}

static void snapshot_fence(struct snapshot *snapshot, struct op *op, struct queue *queue) {
    struct fence_op *fence = (struct fence_op *)op;
    fence->connection = CONTAINER_OF(queue->client, struct connection, session.sched);
    SNAPSHOT(snapshot, fence->slot);
    SNAPSHOT(snapshot, fence->value);
}

static const struct op_type fence_type = {submit_fence, finish_fence, .awaited = true,
                                          .snapshot = snapshot_fence};
SNAPSHOT_CONSTANT(fence_type);

void fences_pass_all(struct connection *connection) {
    for (size_t slot = 0; connection->fences && slot < FENCE_SLOTS; slot++)
        if (connection->fences->uses[slot])
            pass(connection, slot, FENCE_VALUE(connection->fences->uses[slot]), true);
}

void fences_snapshot(struct snapshot *snapshot, struct connection *connection) {
    if (!snapshot_number(snapshot, connection->fences != NULL))
        return;
    if (!connection->fences)
        connection->fences = snapshot_allocate(snapshot, sizeof *connection->fences);
    struct fences *fences = connection->fences;
    snapshot_raw(snapshot, fences->uses, sizeof fences->uses);
    host_memory_snapshot(snapshot, &connection->session.context->host_heap, &fences->memory, false);
    if (!snapshot->is_restoring)
        return;
    fences->connection = connection;
    start_pinning(fences);
}

HANDLER(fence) {
    struct connection *connection = call->connection;
    struct fences *fences = connection->fences;
    size_t slot = params->slot;
    if (!fences)
        return fail(error, STATUS_INVALID_ARGUMENT, "call map_fences first");
    /* Work that was given up may yet write an earlier value. */
    bool is_interrupted = call->session->sched.interruption != NULL;
    if (slot >= FENCE_SLOTS ||
        (!is_interrupted && !fence_passed(*word_of(fences, slot), FENCE_VALUE(fences->uses[slot]))))
        return fail(error, STATUS_INVALID_ARGUMENT, "slot %zu is in use or beyond the page", slot);

    /* Whatever goes wrong now, the slot must pass; `stream_wait` then tells the client what. */
    SCOPED_ERROR(cause);
    uint32_t value = FENCE_VALUE(++fences->uses[slot]);
    struct stream *stream = session_stream(call->session, params->stream, &cause);
    bool may_be_refused = stream && (stream->capture || (stream == &call->session->default_stream &&
                                                         !list_empty(&call->session->captures)));
    struct fence_op *fence =
        stream && !may_be_refused && !is_interrupted && queue_before_wait(stream->queue, &cause)
            ? queue_new_op(stream->queue, &fence_type, sizeof *fence, "a wait", &cause)
            : NULL;
    if (!fence) {
        pass(connection, slot, value, true);
        return true;
    }
    *fence = (struct fence_op){fence->op, connection, slot, value};
    fence->op.is_hosts_wait = true;
    queue_push(stream->queue, &fence->op);
    return true;
}
