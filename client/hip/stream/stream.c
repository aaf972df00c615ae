#include "client/hip/stream/stream.h"

#include "client/hip/core/fork.h"
#include "client/hip/core/handle.h"
#include "client/hip/stream/capture.h"

#include <pthread.h>
#include <stdlib.h>

static struct {
    pthread_mutex_t lock;
    struct list with_handles;
    _Atomic uint64_t last_number;
    pthread_key_t thread_end;
    struct stream null_streams[DEVICE_LIMIT];
    atomic_bool has_had_non_blocking[DEVICE_LIMIT];
} streams = {PTHREAD_MUTEX_INITIALIZER, LIST_INITIALIZER(streams.with_handles), DEVICE_LIMIT};
RENEW_AFTER_FORK(streams.lock, PTHREAD_MUTEX_DEFAULT)

static _Thread_local struct {
    bool is_default;
    hipStream_t handles[DEVICE_LIMIT]; /* stale after hipDeviceReset() */
} per_thread;

void stream_destroy(struct stream *stream) {
    if (!stream)
        return;
    if (stream->capture)
        capture_hooks()->forget_stream(stream);
    pthread_mutex_lock(&streams.lock);
    list_remove(&stream->in_streams);
    pthread_mutex_unlock(&streams.lock);
    struct device *device = stream->device;
    if (!device->lost && stream->generation == device->generation)
        device_check(device, gpud_stream_destroy(device->connection, stream->id));
    free(stream);
}

static void destroy_streams_of(struct device *device) {
    struct list taken = LIST_INITIALIZER(taken);
    pthread_mutex_lock(&streams.lock);
    list_for_each(stream, &streams.with_handles, struct stream, in_streams) {
        if (stream->device == device && handle_take(HANDLE_STREAM, stream->handle)) {
            list_remove(&stream->in_streams);
            list_append(&taken, &stream->in_streams);
        }
    }
    pthread_mutex_unlock(&streams.lock);
    for (struct stream *stream; (stream = list_pop(&taken, struct stream, in_streams));)
        stream_destroy(stream);
}

static void destroy_own_streams(void *unused) {
    (void)unused;
    for (size_t i = 0; i < DEVICE_LIMIT; i++)
        stream_destroy(handle_take(HANDLE_STREAM, per_thread.handles[i]));
}

__attribute__((constructor)) static void set_up(void) {
    for (int i = 0; i < DEVICE_LIMIT; i++)
        streams.null_streams[i] = (struct stream){device_slot(i), .number = (uint64_t)i + 1};
    pthread_key_create(&streams.thread_end, destroy_own_streams);
}

static hipError_t stream_new(struct device *device, bool non_blocking, int priority,
                             struct stream **created) {
    TRY(device_connect(device));
    struct stream *stream = malloc(sizeof *stream);
    if (!stream)
        return hipErrorOutOfMemory;
    *stream =
        (struct stream){device, .generation = device->generation, .non_blocking = non_blocking,
                        .priority = priority, .number = ++streams.last_number};
    list_init(&stream->in_streams);
    if (non_blocking)
        streams.has_had_non_blocking[device->index] = true;
    gpud_stream_options options = {sizeof options, non_blocking ? GPUD_STREAM_NON_BLOCKING : 0,
                                   priority};
    hipError_t error =
        device_check(device, gpud_stream_create(device->connection, &options, &stream->id));
    if (error == hipSuccess)
        *created = stream;
    else
        free(stream);
    return error;
}

hipError_t stream_create_internal(struct device *device, struct stream **stream) {
    return stream_new(device, true, 0, stream);
}

hipError_t stream_create(struct device *device, bool non_blocking, int priority,
                         hipStream_t *handle) {
    static struct device_observer observer = {.reset = destroy_streams_of};
    device_observe(&observer);
    struct stream *stream;
    TRY(stream_new(device, non_blocking, priority, &stream));
    if (!(stream->handle = handle_create(HANDLE_STREAM, stream))) {
        stream_destroy(stream);
        return hipErrorOutOfMemory;
    }
    *handle = stream->handle;
    pthread_mutex_lock(&streams.lock);
    list_append(&streams.with_handles, &stream->in_streams);
    pthread_mutex_unlock(&streams.lock);
    return hipSuccess;
}

struct stream *stream_null(const struct device *device) {
    return &streams.null_streams[device->index];
}

bool stream_null_covers_device(const struct device *device) {
    return !streams.has_had_non_blocking[device->index];
}

void stream_set_per_thread_default(bool is_default) {
    per_thread.is_default = is_default;
}

bool stream_has_per_thread_default(void) {
    return per_thread.is_default;
}

hipError_t stream_peek(hipStream_t handle, struct stream **stream) {
    if ((uintptr_t)handle <= (uintptr_t)hipStreamPerThread) {
        struct device *device;
        TRY(device_current(&device));
        if (handle == hipStreamLegacy || (!handle && !per_thread.is_default)) {
            *stream = stream_null(device);
            return hipSuccess;
        }
        hipStream_t *own = &per_thread.handles[device->index];
        if (!handle_find(HANDLE_STREAM, *own)) {
            TRY(stream_create(device, false, 0, own));
            pthread_setspecific(streams.thread_end, own);
        }
        handle = *own;
    }
    *stream = handle_find(HANDLE_STREAM, handle);
    return *stream ? hipSuccess : hipErrorContextIsDestroyed;
}

hipError_t stream_get(hipStream_t handle, struct stream **stream) {
    TRY(stream_peek(handle, stream));
    return device_connect((*stream)->device);
}
