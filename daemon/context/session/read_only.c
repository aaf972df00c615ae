#include "daemon/context/session/read_only.h"

#include "daemon/context/session/session.h"

bool protection_check(const struct buffer *buffer, struct error *error) {
    if (buffer->is_read_only)
        return true;
    if (!buffer->block || buffer->loan)
        return fail(
            error, STATUS_INVALID_ARGUMENT,
            "only a device buffer of this context can become read-only, and no host buffer or "
            "variable");
    if (!buffer->block->slab->chunk.place)
        return fail(error, STATUS_UNSUPPORTED,
                    "this device's driver cannot protect memory; see 'gpuctl devices'");
    return buffer->object.ids == 1 ||
           fail(error, STATUS_INVALID_ARGUMENT, "others have opened it already, and may write it");
}

static void finish(struct protection *protection, const struct error *error) {
    struct buffer *buffer = protection->buffer;
    object_release(protection->copy ? &protection->copy->object : NULL);
    protection->done(protection, error);
    object_release(&buffer->object);
}

static bool protect(struct work *work, struct error *error) {
    const struct protection *protection = CONTAINER_OF(work, struct protection, work);
    const struct buffer *buffer = protection->buffer, *copy = protection->copy;
    return (!copy || device_copy(copy->address, buffer->address, buffer->size,
                                 buffer->context->heap.worker_stream, error)) &&
           chunk_protect(&(copy ? copy : buffer)->block->slab->chunk, error);
}

/* The copy's struct is left with the old memory, which queued work, a graph or the client's own
 * pointers may still lead to. */
static void move_into_copy(struct protection *protection) {
    struct buffer *buffer = protection->buffer, *copy = protection->copy, old = *buffer;
    buffer->block = copy->block;
    buffer->address = copy->address;
    buffer->charge = copy->charge;
    buffer->guard = 0;
    copy->block = old.block;
    copy->address = old.address;
    copy->charge = old.charge;
    copy->used = true;
    buffer->context->buffer_map.version++;
    /* One reference is its id's, and one is ours. */
    if (buffer->is_addressed || buffer->object.references > 2 ||
        !list_empty(&protection->session->sched.work.ops)) {
        buffer->former = copy;
        protection->copy = NULL;
    }
}

static void on_protected(struct work *work, const struct error *error) {
    struct protection *protection = CONTAINER_OF(work, struct protection, work);
    struct buffer *buffer = protection->buffer;
    if (!error && protection->copy)
        move_into_copy(protection);
    if (!error)
        buffer->is_read_only = buffer->block->slab->chunk.is_read_only = true;
    finish(protection, error);
}

static void on_copy(struct buffer_request *request, struct buffer *copy,
                    const struct error *error) {
    struct protection *protection = CONTAINER_OF(request, struct protection, request);
    protection->copy = copy;
    if (copy)
        worker_queue(&copy->context->worker, &protection->work, protect, on_protected);
    else
        finish(protection, error);
}

static void on_work_done(struct deferred *deferred) {
    struct protection *protection = CONTAINER_OF(deferred, struct protection, after_work);
    struct session *session = protection->session;
    struct buffer *buffer = protection->buffer;
    list_for_each(queue, &session->sched.queues.active, struct queue, in_active) {
        /* What it should hold may never have been written. */
        if (queue->failure && !queue->failure->reported) {
            finish(protection, &queue->failure->error);
            return;
        }
    }
    if (buffer->is_read_only)
        finish(protection, NULL);
    else if (session->closed || session->sched.interruption)
        finish(protection, &(struct error){STATUS_CANCELLED, NULL});
    else if (block_take_whole_chunk(buffer->block))
        worker_queue(&session->context->worker, &protection->work, protect, on_protected);
    else
        buffer_create(&protection->request, session, buffer->size, BUFFER_WHOLE_CHUNK, on_copy);
}

void protection_start(struct protection *protection, struct session *session,
                      struct buffer *buffer) {
    *protection = (struct protection){protection->done, session, buffer};
    object_retain(&buffer->object);
    sched_client_defer(&session->sched, &protection->after_work, on_work_done);
}
