#include "daemon/supervisor/devices.h"

#include "daemon/common/log.h"
#include "daemon/supervisor/child.h"
#include "daemon/supervisor/control.h"
#include "daemon/supervisor/supervisor.h"
#include "proto/text.h"

#include <ctype.h>
#include <string.h>

#define BACKEND_COUNT 3
#define PROBE_MILLISECONDS 120000

struct probe {
    struct child child;
    struct peer_call call;
    const struct backend *backend;
    bool running, answered;
    msgpack_zone *zone;
    wire_probe result;
    struct error error;
};

static struct {
    struct device devices[DEVICE_LIMIT];
    size_t count;
    msgpack_zone zone;
    struct probe probes[BACKEND_COUNT];
    void (*on_probed)(void);
    void (*on_found)(const struct error *error);
    struct list listings;
} state = {.listings = LIST_INITIALIZER(state.listings)};

static void on_probe_reply(struct peer_call *call, const void *result, const struct error *error) {
    struct probe *probe = CONTAINER_OF(call, struct probe, call);
    probe->answered = true;
    if (!result)
        error_copy(&probe->error, error);
    else if (!(probe->zone = msgpack_zone_new(KIB)))
        error_set_no_memory(&probe->error);
    else
        wire_clone(wire_probe_type(), result, &probe->result, probe->zone, &probe->error);
}

static void on_probe_exit(struct child *child, const char *how) {
    struct probe *probe = CONTAINER_OF(child, struct probe, child);
    probe->running = false;
    if (!probe->answered)
        error_set(&probe->error, STATUS_DEVICE_ERROR, "%s: the process that looks for devices %s",
                  probe->backend->kind, how);
    for (size_t i = 0; i < BACKEND_COUNT; i++)
        if (state.probes[i].running)
            return;
    if (state.on_probed)
        state.on_probed();
}

/* Asks for the listed devices or, while there are none, for every GPU. */
static void start_probes(void (*on_probed)(void)) {
    static const struct child_handlers handlers = {.on_exit = on_probe_exit};
    state.on_probed = on_probed;
    for (size_t i = 0; i < BACKEND_COUNT; i++) {
        struct probe *probe = &state.probes[i];
        msgpack_zone_free(probe->zone);
        error_clear(&probe->error);
        *probe = (struct probe){.backend = backends[i], .call.on_reply = on_probe_reply};

        const char *wanted[DEVICE_LIMIT];
        struct probe_params params = {probe->backend->kind, {0, wanted}};
        for (size_t k = 0; k < state.count; k++)
            if (state.devices[k].spec.backend == probe->backend)
                wanted[params.devices.count++] = state.devices[k].spec_text;
        probe->running = state.count ? params.devices.count > 0 : probe->backend != &cpu_backend;
        if (!probe->running)
            continue;
        child_spawn(&probe->child, supervisor_loop(), "probe", &handlers);
        child_set_deadline(&probe->child, PROBE_MILLISECONDS, "hung in the driver");
        child_request(&probe->child, &probe->call, method_probe(), &params, -1);
    }
}

static void add_device(struct device_spec spec) {
    struct device *device = &state.devices[state.count++];
    device->spec = spec;
    int size = snprintf(device->spec_text, sizeof device->spec_text, "%s:%d", spec.backend->kind,
                        spec.index);
    if (spec.wave_size)
        snprintf(device->spec_text + size, sizeof device->spec_text - (size_t)size, ",wave=%u",
                 spec.wave_size);
}

/* What the last probes said of a listed device, or NULL. */
static const wire_device *probed(size_t position) {
    const struct backend *backend = state.devices[position].spec.backend;
    size_t earlier = 0;
    for (size_t i = 0; i < position; i++)
        earlier += state.devices[i].spec.backend == backend;
    const struct probe *probe = state.probes;
    while (probe->backend != backend)
        probe++;
    return earlier < probe->result.devices.count ? &probe->result.devices.items[earlier] : NULL;
}

static bool check_probes(struct error *error) {
    for (size_t i = 0; i < BACKEND_COUNT; i++) {
        if (state.probes[i].error.status != STATUS_OK) {
            error_copy(error, &state.probes[i].error);
            return false;
        }
    }
    return true;
}

static void on_listed_probed(void) {
    SCOPED_ERROR(error);
    bool ok =
        check_probes(&error) && (msgpack_zone_init(&state.zone, KIB) || fail_no_memory(&error));
    for (size_t i = 0; ok && i < state.count; i++) {
        wire_device *info = &state.devices[i].info;
        ok = probed(i)
                 ? wire_clone(wire_device_type(), probed(i), info, &state.zone, &error)
                 : fail(&error, STATUS_DEVICE_ERROR, "%s is gone", state.devices[i].spec_text);
        if (ok)
            log_line("serving %s: %s (%s)", info->id, info->name, info->arch);
    }
    state.on_found(ok ? NULL : &error);
}

static void on_all_probed(void) {
    SCOPED_BYTES(absences);
    SCOPED_ERROR(error);
    bool unusable = false;
    for (size_t i = 0; i < BACKEND_COUNT; i++) {
        const struct probe *probe = &state.probes[i];
        for (size_t k = 0; k < probe->result.devices.count && state.count < DEVICE_LIMIT; k++)
            add_device((struct device_spec){probe->backend, (int)k, 0});
        if (probe->result.absence)
            bytes_printf(&absences, "%s%s", bytes_size(&absences) ? "; " : "",
                         probe->result.absence);
        unusable |= probe->result.unusable;
    }

    if (!check_probes(&error) ||
        (unusable && state.count == 0 &&
         !fail(&error, STATUS_DEVICE_ERROR, "%s", bytes_text(&absences)))) {
        error_append(&error, "; to go on without it, name the devices, as in --device cpu");
        state.on_found(&error);
    } else if (state.count > 0) {
        /* Say, the display chip of a machine that computes on another vendor's card. */
        if (unusable)
            log_line("warning: %s", bytes_text(&absences));
        on_listed_probed();
    } else {
        log_line("no GPU to serve, so the CPU device stands in: %s", bytes_text(&absences));
        add_device((struct device_spec){&cpu_backend, 0, 0});
        start_probes(on_listed_probed);
    }
}

void devices_find(const struct settings *settings, void (*done)(const struct error *error)) {
    state.on_found = done;
    for (size_t i = 0; i < settings->device_count; i++)
        add_device(settings->devices[i]);
    start_probes(state.count ? on_listed_probed : on_all_probed);
}

void devices_stop(void) {
    state.on_probed = NULL;
    for (size_t i = 0; i < BACKEND_COUNT; i++)
        if (state.probes[i].running)
            child_set_deadline(&state.probes[i].child, 0, "was stopped");
}

uint64_t devices_total_memory(void) {
    uint64_t total = 0;
    for (size_t i = 0; i < state.count; i++)
        total += state.devices[i].info.total_memory;
    return total;
}

const struct device *devices_select(const char *name, struct error *error) {
    if (!text_is_set(name))
        return &state.devices[0];
    char *end;
    unsigned long position = strtoul(name, &end, 10);
    if (isdigit((unsigned char)*name) && !*end && position < state.count)
        return &state.devices[position];
    for (size_t i = 0; i < state.count; i++) {
        const struct device *device = &state.devices[i];
        if (strcmp(name, device->info.id) == 0 || strcmp(name, device->spec.backend->kind) == 0)
            return device;
    }
    error_set(error, STATUS_NOT_FOUND, "this daemon has no device '%s'; it has", name);
    for (size_t i = 0; i < state.count; i++)
        error_append(error, "%s %s", i ? "," : "", state.devices[i].info.id);
    return NULL;
}

static void on_refreshed(void) {
    wire_device infos[DEVICE_LIMIT];
    for (size_t i = 0; i < state.count; i++) {
        infos[i] = state.devices[i].info;
        /* A device that is too full to open has nothing to offer a new context. */
        infos[i].free_memory = probed(i) ? probed(i)->free_memory : 0;
    }
    state.on_probed = NULL;
    list_for_each(request, &state.listings, struct request, in_waiting)
        request_reply(request, &(wire_device_list){{state.count, infos}}, NULL);
}

/* Reads the free memory anew. */
CONTROL_HANDLER(devices) {
    (void)params, (void)error;
    list_append(&state.listings, &request->in_waiting);
    if (state.on_probed != on_refreshed)
        start_probes(on_refreshed);
    return true;
}
