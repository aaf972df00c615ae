#include "commands/command.h"
#include "common/failure.h"
#include "common/output.h"
#include "common/report.h"
#include "connection.h"

#include <inttypes.h>
#include <unistd.h>

#define POLL_MICROSECONDS 100000

static bool waits, forces;

static const struct option drain_options[] = {
    {"--wait", NULL, "return when the daemon has closed all drained devices", option_take_flag,
     &waits},
    {"--force", NULL, "end their clients, kernels and persistent buffers now", option_take_flag,
     &forces},
    {0}};

/* $GPUD_DEVICE does not count, since it is for where work goes. */
static bool choose_device(const struct words *operands, const char **device) {
    *device = operands->count ? operands->items[0] : connection_settings.device;
    /* A script's unset variable must not mean all of them. */
    return !*device || **device || fail_usage("DEVICE is empty; leave it out to mean all devices");
}

/* What is left on the drained devices. */
struct remainder {
    uint64_t clients, contexts, persistent_buffers;
};

static struct remainder count_remainder(const gpud_daemon_info *daemon) {
    struct remainder left = {0};
    for (size_t i = 0; i < daemon->device_count; i++) {
        const gpud_device_info *device = daemon->devices[i];
        if (device->flags & GPUD_DEVICE_DRAINING) {
            left.clients += device->clients;
            left.contexts += device->contexts;
            left.persistent_buffers += device->persistent_buffers;
        }
    }
    return left;
}

static void show_drained(const gpud_daemon_info *daemon, struct remainder left) {
    json_auto_t *ids = json_array();
    const char *names = "";
    for (size_t i = 0; i < daemon->device_count; i++) {
        if (daemon->devices[i]->flags & GPUD_DEVICE_DRAINING) {
            json_array_append_new(ids, report_text(daemon->devices[i]->id));
            names = text_format("%s %s", names, daemon->devices[i]->id);
        }
    }
    if (report_wanted) {
        report_add("drained", json_incref(ids));
        report_add("clients", report_count(left.clients));
        report_add("persistent_buffers", report_count(left.persistent_buffers));
    } else if (*names) {
        output_note("Drained:%s. Clients still there: %" PRIu64 ". Persistent buffers: %" PRIu64
                    ".",
                    names, left.clients, left.persistent_buffers);
    } else {
        output_note("No device is drained.");
    }
}

static bool conclude(void) {
    for (;; usleep(POLL_MICROSECONDS)) {
        SCOPED_INFO(gpud_daemon_info, daemon);
        if (!succeeds(gpud_daemon_describe(&connection_settings, &daemon)))
            return false;
        struct remainder left = count_remainder(daemon);
        if (!waits || left.contexts == 0) {
            show_drained(daemon, left);
            return true;
        }
        /* Their owners cannot get in to remove them, so the wait would never end. */
        if (left.clients == 0 && left.persistent_buffers > 0)
            return fail("no client is left, but persistent buffers (%" PRIu64 ") keep a drained "
                        "device open; resume it for their owners, or discard them with --force",
                        left.persistent_buffers);
    }
}

static bool drain(const struct words *operands) {
    const char *device;
    return choose_device(operands, &device) &&
           succeeds(
               gpud_daemon_drain(&connection_settings, device, forces ? GPUD_DRAIN_FORCE : 0)) &&
           conclude();
}

static bool resume(const struct words *operands) {
    const char *device;
    return choose_device(operands, &device) &&
           succeeds(gpud_daemon_resume(&connection_settings, device)) && conclude();
}

const struct command command_drain = {
    .name = "drain",
    .operands = "[DEVICE]",
    .max_operands = 1,
    .summary = "Refuse new clients, on one device or on all",
    .details = "For admins. Connected clients go on, and each context ends with its last client.\n"
               "A kind, such as hip, is all its devices.\n",
    .options = (const struct option *const[]){drain_options, NULL},
    .reach = REACH_DEVICE,
    .run = drain,
};

const struct command command_resume = {
    .name = "resume",
    .operands = "[DEVICE]",
    .max_operands = 1,
    .summary = "End a drain, and give a failed device another try",
    .details = "For admins. Without DEVICE it is all of them.\n",
    .reach = REACH_DEVICE,
    .run = resume,
};
