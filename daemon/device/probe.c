#include "daemon/device/probe.h"

#include "daemon/device/device.h"
#include "daemon/device/exportable.h"
#include "daemon/ipc/oneshot.h"
#include "proto/codec.h"

#include <stdlib.h>
#include <string.h>

static bool explain_absence(const struct backend *backend, const struct error *missing_runtime,
                            wire_probe *probe, msgpack_zone *zone, struct error *error) {
    const char *const *variable = backend->visibility_variables;
    while (*variable && !getenv(*variable))
        variable++;

    SCOPED_BYTES(reason);
    if (!backend->hardware_present()) {
        bytes_printf(&reason, "no %s GPU is present", backend->vendor);
    } else if (missing_runtime->status != STATUS_OK) {
        bytes_printf(&reason, "an %s GPU is present, but %s", backend->vendor,
                     error_text(missing_runtime));
        probe->unusable = true;
    } else if (*variable) {
        bytes_printf(&reason, "%s='%s' leaves no %s GPU", *variable, getenv(*variable),
                     backend->vendor);
    } else {
        bytes_printf(&reason,
                     "an %s GPU is present, but its runtime cannot use it; check this user's "
                     "access to its device nodes",
                     backend->vendor);
        probe->unusable = true;
    }
    probe->absence = zone_text(zone, bytes_data(&reason), bytes_size(&reason));
    return probe->absence || fail_no_memory(error);
}

static bool survey(const struct backend *backend, wire_probe *probe, msgpack_zone *zone,
                   struct error *error) {
    SCOPED_ERROR(cause);
    struct device_spec spec = {.backend = backend};
    int count = 0;
    if (!device_count(&spec, &count, &cause) && cause.status != STATUS_NOT_FOUND)
        return fail(error, cause.status, "%s: %s", backend->kind, error_text(&cause));
    if (count == 0)
        return explain_absence(backend, &cause, probe, zone, error);

    wire_device *devices = zone_allocate(zone, (size_t)count, sizeof *devices);
    if (!devices)
        return fail_no_memory(error);
    for (; spec.index < count; spec.index++)
        if (!device_identify(&spec, &devices[spec.index], zone, error))
            return false;
    *probe = (wire_probe){{(size_t)count, devices}};
    return true;
}

static bool examine(const struct probe_params *params, wire_probe *probe, msgpack_zone *zone,
                    struct error *error) {
    SCOPED_ERROR(cause);
    struct device_spec spec;
    if (!device_spec_parse(params->device, &spec, error))
        return false;
    if (!device_check(&spec, &cause)) {
        probe->absence = zone_text(zone, error_text(&cause), strlen(error_text(&cause)));
        return probe->absence || fail_no_memory(error);
    }
    wire_device *device = zone_allocate(zone, 1, sizeof *device);
    *probe = (wire_probe){{1, device}};
    if (!(device || fail_no_memory(error)) || !device_open(&spec, error) ||
        !device_describe(&spec, device, zone, error))
        return false;
    device->protects = !params->skips_trial && exportable_try();
    return true;
}

static bool run_probe(const union internal_params *request, int fd, void *result,
                      msgpack_zone *zone, struct error *error) {
    (void)fd;
    const struct probe_params *params = &request->probe;
    return params->device
               ? examine(params, result, zone, error)
               : survey(backend_for_kind(params->kind, strlen(params->kind)), result, zone, error);
}

int probe_main(void) {
    return oneshot_serve(method_probe(), run_probe);
}
