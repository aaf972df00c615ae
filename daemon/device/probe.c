#include "daemon/device/probe.h"

#include "daemon/common/task.h"
#include "daemon/device/device.h"
#include "proto/codec.h"
#include "proto/text.h"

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

static bool run_probe(const union internal_params *request, void *result, msgpack_zone *zone,
                      struct error *error) {
    const struct probe_params *params = &request->probe;
    wire_probe *probe = result;
    struct device_spec spec = {.backend = backend_for_kind(params->kind, strlen(params->kind))};
    int count = (int)params->devices.count;
    if (count == 0) {
        SCOPED_ERROR(cause);
        if (!device_count(&spec, &count, &cause) && cause.status != STATUS_NOT_FOUND) {
            error_copy(error, &cause);
            return fail_within(error, "%s: ", params->kind);
        }
        if (count == 0)
            return explain_absence(spec.backend, &cause, probe, zone, error);
    }

    wire_device *devices = zone_allocate(zone, (size_t)count, sizeof *devices);
    if (!devices)
        return fail_no_memory(error);
    for (int i = 0; i < count; i++) {
        spec.index = i;
        if (params->devices.count > 0 && !device_spec_parse(params->devices.items[i], &spec, error))
            return false;
        if (!device_open(&spec, error) || !device_describe(&spec, &devices[i], zone, error))
            return fail_within(error, "%s:%d: ", params->kind, spec.index);
    }
    probe->devices.count = (size_t)count;
    probe->devices.items = devices;
    return true;
}

int probe_main(void) {
    return task_serve(method_probe(), run_probe);
}
