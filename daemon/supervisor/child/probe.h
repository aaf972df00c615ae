/* A process that loads a runtime and looks at devices, so that the supervisor never has to. */
#pragma once

#include "daemon/device/backend.h"
#include "daemon/supervisor/child/child.h"

/* Zeroed, it is idle. The outcome stays until its next start. */
struct probe {
    void *owner;      /* the caller's own */
    bool skips_trial; /* the caller's too; as in the method */
    bool running;
    wire_probe result;
    struct error error;

    void (*done)(struct probe *probe);
    const struct backend *backend;
    struct child child;
    struct rpc_call call;
    msgpack_zone *zone;
    bool answered;
};

/* Opens and describes `device`. With NULL it lists all of that backend's, and opens none. */
void probe_start(struct probe *probe, uv_loop_t *loop, const struct backend *backend,
                 const char *device, void (*done)(struct probe *probe));
/* `done` is then not called. */
void probe_stop(struct probe *probe);
