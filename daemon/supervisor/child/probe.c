#include "daemon/supervisor/child/probe.h"

#define PROBE_MILLISECONDS 120000

static void on_reply(struct rpc_call *call, const void *result, const struct error *error) {
    struct probe *probe = CONTAINER_OF(call, struct probe, call);
    probe->answered = true;
    if (!result)
        error_copy(&probe->error, error);
    else if (!(probe->zone = msgpack_zone_new(KIB)))
        error_set_no_memory(&probe->error);
    else if (!wire_clone(wire_probe_type(), result, &probe->result, probe->zone, &probe->error))
        probe->result = (wire_probe){0};
}

static void on_probe_exit(struct child *child, const char *how) {
    struct probe *probe = CONTAINER_OF(child, struct probe, child);
    probe->running = false;
    if (!probe->answered)
        error_set(&probe->error,
                  child->peer.lacked_memory ? STATUS_OUT_OF_MEMORY : STATUS_DEVICE_ERROR,
                  "the process that looks at %s devices %s", probe->backend->kind, how);
    if (probe->done)
        probe->done(probe);
}

void probe_start(struct probe *probe, uv_loop_t *loop, const struct backend *backend,
                 const char *device, void (*done)(struct probe *probe)) {
    static const struct child_handlers handlers = {.on_exit = on_probe_exit};
    msgpack_zone_free(probe->zone);
    error_clear(&probe->error);
    *probe = (struct probe){.owner = probe->owner,
                            .skips_trial = probe->skips_trial,
                            .running = true,
                            .done = done,
                            .backend = backend,
                            .call.on_reply = on_reply};
    child_spawn(&probe->child, loop, "probe", STDERR_FILENO, &handlers);
    child_set_deadline(&probe->child, PROBE_MILLISECONDS, "hung in the driver");
    child_request(&probe->child, &probe->call, method_probe(),
                  &(struct probe_params){backend->kind, device, probe->skips_trial}, -1);
}

void probe_stop(struct probe *probe) {
    probe->done = NULL;
    if (probe->running)
        child_set_deadline(&probe->child, 0, "was stopped");
}
