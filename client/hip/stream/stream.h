/* A stream is one of libgpud's, and a device's null stream is its connection's default stream. The
 * daemon orders the null stream and the blocking streams against each other. */
#pragma once

#include "client/hip/core/device.h"
#include "util/list.h"

/* A stream's work up to a time of stream_clock_advance(). With a time of 0 it is nothing. */
struct stream_point {
    _Atomic uint64_t stream; /* its number */
    _Atomic uint64_t time;
};

struct stream {
    struct device *device;
    gpud_stream id;
    uint64_t generation; /* the device's, when `id` was made */
    hipStream_t handle;  /* NULL for the null stream and for the library's own streams */
    bool non_blocking;
    int priority;                           /* -1 is high and 1 is low */
    _Atomic int wait_policy;                /* a hint; libgpud decides how long to spin */
    uint64_t number;                        /* never reused in the process */
    struct stream_capture *_Atomic capture; /* graph/ owns it; set while it is captured */
    struct stream_point awaited;            /* the last event that it has waited for */
    struct list in_streams;
};

/* Returns a time that comes after all records of events so far, and before all later ones. */
uint64_t stream_clock_advance(void);
/* Work of another stream that this one's later work is known to follow. */
struct stream_point stream_awaited(const struct stream *stream);

/* Resolves any handle that a program may pass. NULL and hipStreamLegacy mean the current device's
 * null stream, or within an _spt call the thread's own stream. The stream's device is connected and
 * not lost. A stale or wild handle is hipErrorContextIsDestroyed. Takes no lock. */
hipError_t stream_get(hipStream_t handle, struct stream **stream);

/* For queries. The same as stream_get(), but it does not connect for the null stream, and it works
 * on a device that is lost. */
hipError_t stream_peek(hipStream_t handle, struct stream **stream);

struct stream *stream_null(const struct device *device);
/* Whether the device has had blocking streams only, so that its null stream waits for all. */
bool stream_null_covers_device(const struct device *device);

static inline bool stream_is_null(const struct stream *stream) {
    return stream->id == GPUD_DEFAULT_STREAM;
}

/* Waits for the stream's work, and prints its kernels' output. Applies no rule of capture. */
hipError_t stream_synchronize(struct stream *stream);
/* The same for all of the process's work on the device. Does not connect. */
hipError_t stream_synchronize_device(struct device *device);

hipError_t stream_create(struct device *device, bool non_blocking, int priority,
                         hipStream_t *handle);
/* A non-blocking stream for the library's own use, with no handle. It costs a round trip, so keep
 * it. hipDeviceSynchronize() waits for it, and hipDeviceReset() leaves it alone; destroy it in the
 * observer's `disconnect`. */
hipError_t stream_create_internal(struct device *device, struct stream **stream);
/* Its queued work still runs. Takes NULL. */
void stream_destroy(struct stream *stream);

/* Later work on `stream` waits for what `other` holds now, which may be on another device. Applies
 * no rule of capture. On one device it costs no round trip after the first time. */
hipError_t stream_wait_stream(struct stream *stream, struct stream *other);

/* Set for the length of an _spt call. */
void stream_set_per_thread_default(bool is_default);
bool stream_has_per_thread_default(void);
