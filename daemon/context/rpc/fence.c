#include "daemon/context/rpc/fence.h"

#include "daemon/context/rpc/handlers.h"
#include "daemon/context/sched/lane.h"
#include "daemon/context/sched/order.h"
#include "daemon/context/worker.h"

#include <stdlib.h>

struct fences {
    struct client *client;
    struct host_memory *memory;
    bool pinned; /* until then, or if that fails, the daemon writes the words */
    struct job pinning;
    uint32_t uses[FENCE_SLOTS];
};

struct fence_op {
    struct op op;
    struct client *client;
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

static bool pin(struct job *job, struct error *error) {
    (void)error;
    host_memory_try_pin(CONTAINER_OF(job, struct fences, pinning)->memory);
    return true;
}

static void on_pinned(struct job *job, const struct error *error) {
    struct fences *fences = CONTAINER_OF(job, struct fences, pinning);
    fences->pinned = !error && fences->memory->device;
    client_release(fences->client);
}

HANDLER(map_fences) {
    (void)params;
    struct client *client = call->client;
    if (client->fences)
        return fail(error, STATUS_EXISTS, "this connection has its fence page already");
    struct fences *fences = calloc(1, sizeof *fences);
    if (!fences)
        return fail_no_memory(error);
    fences->memory = host_memory_new(sizeof(struct fence_page), HOST_CLIENT_READS, error);
    if (!fences->memory ||
        !call_reply_with_descriptor(call, &(wire_uint){FENCE_SLOTS}, fences->memory->fd, error)) {
        fences_free(fences);
        return false;
    }
    fd_close(&fences->memory->fd);
    fences->client = client;
    client->fences = fences;
    client_retain(client);
    worker_queue(&fences->pinning, pin, on_pinned);
    return true;
}

/* Whether the client can already see every reply and all output. */
static bool has_published(struct client *client) {
    channel_flush(&client->channel);
    return channel_backlog(&client->channel) == 0;
}

static enum op_step submit_fence(struct op *op, struct stream *stream) {
    const struct fence_op *fence = (struct fence_op *)op;
    const struct fences *fences = fence->client->fences;
    if (list_empty(&stream->flight) || stream->publishers > 0 || !fences->pinned ||
        lane_ends_in_beacon(stream->lane) || !has_published(fence->client))
        return OP_PASSED;
    hipError_t result = lane_write_fence(
        stream->lane, (struct fence){word_of(fences, fence->slot),
                                     fences->memory->device + fence->slot * sizeof(uint32_t),
                                     fence->value, op->sequence});
    return result == hipSuccess ? OP_PASSED : stream_submitted(stream, op, result);
}

static void pass(struct client *client, size_t slot, uint32_t value, bool ask) {
    _Atomic uint32_t *word = word_of(client->fences, slot);
    if (client->closed)
        return;
    if (!fence_passed(atomic_load_explicit(word, memory_order_relaxed), value))
        atomic_store_explicit(word, value | (ask || !has_published(client) ? FENCE_ASK : 0),
                              memory_order_release);
    channel_wake(&client->channel);
    /* Its next request will follow at once. */
    client_heat(client);
}

static void finish_fence(struct op *op, struct stream *stream, struct failure *failure) {
    (void)stream;
    const struct fence_op *fence = (struct fence_op *)op;
    pass(fence->client, fence->slot, fence->value, failure != NULL);
}

HANDLER(fence) {
    static const struct op_type type = {submit_fence, finish_fence, .awaited = true};
    struct client *client = call->client;
    struct fences *fences = client->fences;
    size_t slot = params->slot;
    if (!fences)
        return fail(error, STATUS_INVALID_ARGUMENT, "call map_fences first");
    if (slot >= FENCE_SLOTS ||
        !fence_passed(*word_of(fences, slot), FENCE_VALUE(fences->uses[slot])))
        return fail(error, STATUS_INVALID_ARGUMENT, "slot %zu is in use or beyond the page", slot);

    /* Whatever goes wrong now, the slot must pass; `stream_wait` then tells the client what. */
    SCOPED_ERROR(cause);
    uint32_t value = FENCE_VALUE(++fences->uses[slot]);
    struct stream *stream = client_stream(client, params->stream, &cause);
    bool may_be_refused = stream && (stream->capture || (stream == client->tenant.default_stream &&
                                                         !list_empty(&client->captures)));
    struct fence_op *fence = stream && !may_be_refused && order_before_wait(stream, &cause)
                                 ? op_new(&type, sizeof *fence, "a wait", &cause)
                                 : NULL;
    if (!fence) {
        pass(client, slot, value, true);
        return true;
    }
    *fence = (struct fence_op){fence->op, client, slot, value};
    stream_push(stream, &fence->op);
    return true;
}
