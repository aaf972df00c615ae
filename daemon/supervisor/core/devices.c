#include "daemon/supervisor/core/devices.h"

#include "daemon/ipc/log.h"
#include "daemon/supervisor/core/backoff.h"
#include "daemon/supervisor/core/shutdown.h"
#include "daemon/supervisor/core/supervisor.h"
#include "util/clock.h"
#include "util/text.h"

#include <signal.h>
#include <string.h>

/* A device that opens for a probe may still fail for a context, so it stays failed this long. */
#define RETRY_DELAY (30 * SECOND)

uint64_t devices_total_memory(struct supervisor *supervisor) {
    uint64_t total = 0;
    devices_for_each(device, supervisor)
        total += device->info.total_memory;
    return total;
}

void devices_add(struct supervisor *supervisor, const struct device_spec *spec,
                 const wire_device *identity) {
    struct device *device = &supervisor->devices[supervisor->device_count];
    device->supervisor = supervisor;
    device->index = supervisor->device_count++;
    device->probe.owner = device;
    timeslice_init(&device->timeslice, supervisor->loop);
    standby_init(&device->standby, supervisor->loop);
    device->spec = *spec;
    device_spec_format(spec, device->spec_text, sizeof device->spec_text);
    snprintf(device->id, sizeof device->id, "%s:%d", spec->backend->kind, spec->index);
    device->info = identity ? *identity : (wire_device){.name = "", .arch = ""};
    device->info.id = device->id;
    if (*spec->node)
        device->info.node = device->spec.node;
}

bool device_has_name(const struct device *device, const char *name) {
    return !text_is_set(name) || strcmp(name, "any") == 0 ||
           device_is_named(&device->info, device->index, name);
}

bool devices_check_name(struct supervisor *supervisor, const char *name, struct error *error) {
    devices_for_each(device, supervisor)
        if (device_has_name(device, name))
            return true;
    error_set(error, STATUS_NOT_FOUND, "this daemon has no device '%s'; it has", name);
    devices_for_each(device, supervisor)
        error_append(error, "%s %s", device->index == 0 ? "" : ",", device->id);
    return false;
}

static void announce(const struct device *device, int level, const char *news, const char *detail) {
    struct supervisor *supervisor = device->supervisor;
    SCOPED_STRV(fields);
    strv_printf(&fields, "GPUD_DEVICE=%s", device->id);
    log_event(level, &fields, "%s %s%s", device->id, news, detail);
    supervisor->hooks->on_status_change(supervisor);
}

static void mark_failed(struct device *device, const struct error *cause) {
    /* One that is absent from the start stops the daemon, whose last line says why. */
    bool is_fatal = device->supervisor->phase == PHASE_STARTING && device->probe.result.absence;
    if (!device_has_failed(device) && !is_fatal)
        announce(device, LOG_ERR, "has failed: ", error_text(cause));
    error_copy(&device->problem, cause);
    device->failed_at = clock_now();
}

static void mark_working(struct device *device) {
    if (device_has_failed(device))
        announce(device, LOG_NOTICE, "works again", "");
    error_clear(&device->problem);
}

static bool is_due_for_retry(const struct device *device) {
    return device->failed_at == 0 || clock_now() - device->failed_at >= RETRY_DELAY;
}

static bool adopt_description(struct device *device, const wire_device *found,
                              struct error *error) {
    struct supervisor *supervisor = device->supervisor;
    wire_device info;
    if (!supervisor->device_zone && !(supervisor->device_zone = msgpack_zone_new(KIB)))
        return fail_no_memory(error);
    if (!wire_clone(wire_device_type(), found, &info, supervisor->device_zone, error))
        return false;
    device->is_described = true;
    info.protects |= device->info.protects;
    device->info = info;
    device->info.id = device->id;
    log_line("serving %s: %s (%s)", device->id, info.name, info.arch);
    users_update_limits(supervisor); /* their shares are of all devices together */
    return true;
}

/* A lack of memory, descriptors or processes says nothing about the device. */
static bool is_to_blame(const struct child *child, const struct error *failure) {
    return child->was_spawned && failure->status != STATUS_OUT_OF_MEMORY;
}

static void read_probe_result(struct device *device) {
    const wire_probe *result = &device->probe.result;
    struct error *error = &device->probe.error;
    const wire_device *found = result->devices.count ? result->devices.items : NULL;
    device->info.free_memory = found ? found->free_memory : 0;
    device->probe.skips_trial |= found && found->protects;
    device->info.protects |= found && found->protects;
    if (!found && error->status == STATUS_OK)
        error_set(error, STATUS_NOT_FOUND, "%s", result->absence ? result->absence : "it is gone");
    if (found && (device->is_described || adopt_description(device, found, error))) {
        if (is_due_for_retry(device))
            mark_working(device);
    } else if (is_to_blame(&device->probe.child, error) || !device->is_described) {
        mark_failed(device, error);
    }
}

bool devices_are_being_probed(struct supervisor *supervisor) {
    devices_for_each(device, supervisor)
        if (device->probe.running)
            return true;
    return false;
}

static void start_probe(struct device *device);

static void on_probed(struct probe *probe) {
    struct device *device = probe->owner;
    struct supervisor *supervisor = device->supervisor;
    /* A driver that cannot export memory may crash when it is asked to. */
    if (probe->child.signal && probe->child.signal != SIGKILL && !probe->skips_trial &&
        !device->is_described) {
        probe->skips_trial = true;
        start_probe(device);
    }
    if (!probe->running)
        read_probe_result(device);
    if (!devices_are_being_probed(supervisor))
        supervisor->hooks->on_probes_done(supervisor);
}

/* A drained device is left alone, since it may be about to be reset. */
static void start_probe(struct device *device) {
    struct supervisor *supervisor = device->supervisor;
    if (!device->probe.running && !device->drained && supervisor->phase != PHASE_STOPPED)
        probe_start(&device->probe, supervisor->loop, device->spec.backend, device->spec_text,
                    on_probed);
}

void devices_probe_all(struct supervisor *supervisor) {
    devices_for_each(device, supervisor)
        if (!device_has_failed(device) || is_due_for_retry(device))
            start_probe(device);
}

void devices_retry(struct supervisor *supervisor) {
    devices_for_each(device, supervisor)
        if (device_has_failed(device) && is_due_for_retry(device))
            start_probe(device);
}

void device_note_start(struct device *device, const struct child *context,
                       const struct error *failure) {
    *(failure ? &device->failed_starts : &device->starts) += 1;
    if (!failure)
        mark_working(device);
    else if (is_to_blame(context, failure))
        mark_failed(device, failure);
    if (!failure && !device->is_described)
        start_probe(device);
}

void devices_stop(struct supervisor *supervisor) {
    devices_for_each(device, supervisor)
        probe_stop(&device->probe);
}

static void announce_order(const struct device *device, const char *news, uid_t admin) {
    char author[32];
    snprintf(author, sizeof author, " by user %u", admin);
    announce(device, LOG_NOTICE, news, author);
}

void device_drain(struct device *device, bool force, uid_t admin) {
    if (!device->drained)
        announce_order(device, "is drained", admin);
    device->drained = true;
    standby_stop(device);
    if (force) {
        announce_order(device, "has its contexts ended", admin);
        contexts_terminate(device->supervisor, device, DRAINED_REASON);
    }
}

void device_resume(struct device *device, uid_t admin) {
    if (device->drained)
        announce_order(device, "is resumed", admin);
    device->drained = false;
    backoff_reset(&device->group_backoff);
    list_for_each(user, &device->supervisor->users, struct user, in_all)
        backoff_reset(&user->backoffs[device->index]);
    device->failed_at = device->standby.not_before = 0;
    standby_review(device);
    if (device_has_failed(device))
        start_probe(device);
}

/* A device that was named and is not there is a mistake. One that does not open has only failed. */
bool devices_check_usable(struct supervisor *supervisor, struct error *error) {
    bool any_works = false;
    devices_for_each(device, supervisor) {
        any_works |= !device_has_failed(device);
        if (device->probe.result.absence)
            error_set(error, STATUS_NOT_FOUND, "%s: %s", device->id, device->probe.result.absence);
    }
    if (!any_works && error->status == STATUS_OK)
        error_set(error, STATUS_DEVICE_ERROR,
                  "no device works; to go on without a GPU, give --device cpu");
    return error->status == STATUS_OK;
}
