#pragma once

#include "client/hip/stream/op.h"

struct event {
    struct device *device;
    gpud_event id;
    uint64_t generation; /* the device's, when `id` was made */
    hipEvent_t handle;
    unsigned flags;
    atomic_bool recorded;
    struct stream_point point;             /* of its last record, if that is known */
    struct event_capture *_Atomic capture; /* graph/ owns it; set while its record is a capture's */
    unsigned char token[16]; /* names it for other processes, once it has an IPC handle */
};

/* NULL, a stale or a wild handle is hipErrorInvalidHandle. The event's device is connected and not
 * lost. Takes no lock. */
hipError_t event_get(hipEvent_t handle, struct event **event);

/* `flags` are HIP's. The second gives an id a new handle, and takes the id even if it fails. */
hipError_t event_create_id(struct device *device, unsigned flags, gpud_event *id);
hipError_t event_adopt(struct device *device, gpud_event id, unsigned flags, hipEvent_t *handle);

/* Queue a record or a wait, and apply no rule of capture. A stream may wait for an event of another
 * device, but not record it. */
hipError_t event_record(struct event *event, struct stream *stream);
hipError_t event_wait(struct event *event, struct stream *stream);

/* It holds the handle, so it notices when the event is destroyed. */
struct event_op {
    struct stream_op op;
    hipEvent_t event;
};

struct event_op event_op_record(hipEvent_t event);
struct event_op event_op_wait(hipEvent_t event);
