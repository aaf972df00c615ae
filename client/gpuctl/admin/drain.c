#include "commands/command.h"
#include "common/failure.h"
#include "common/output.h"
#include "common/report.h"
#include "connection.h"

#include <string.h>
#include <unistd.h>

#define POLL_MICROSECONDS 100000

static bool waits;

static const struct option drain_options[] = {
    {"--wait", NULL, "return when the drained devices have no client", option_take_flag, &waits},
    {0}};

/* $GPUD_DEVICE does not count, since it is for where work goes. */
static const char *chosen_device(const struct words *operands) {
    return operands->count ? operands->items[0] : connection_settings.device;
}

static bool count_remaining(const gpud_daemon_info *daemon, size_t *count) {
    SCOPED_INFO(gpud_client_list_info, list);
    if (!succeeds(gpud_client_list(&connection_settings, &list)))
        return false;
    *count = 0;
    for (size_t i = 0; i < daemon->device_count; i++)
        for (size_t k = 0; k < list->count; k++)
            *count += (daemon->devices[i]->flags & GPUD_DEVICE_DRAINING) &&
                      strcmp(daemon->devices[i]->id, list->clients[k]->device) == 0;
    return true;
}

static void show_drained(const gpud_daemon_info *daemon, size_t remaining) {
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
        report_add("clients", report_count(remaining));
    } else if (*names) {
        output_note("Drained:%s. Clients still there: %zu.", names, remaining);
    } else {
        output_note("No device is drained.");
    }
}

static bool conclude(void) {
    SCOPED_INFO(gpud_daemon_info, daemon);
    size_t remaining;
    if (!succeeds(gpud_daemon_describe(&connection_settings, &daemon)))
        return false;
    for (;; usleep(POLL_MICROSECONDS)) {
        if (!count_remaining(daemon, &remaining))
            return false;
        if (!waits || remaining == 0)
            break;
    }
    show_drained(daemon, remaining);
    return true;
}

static bool drain(const struct words *operands) {
    return succeeds(gpud_daemon_drain(&connection_settings, chosen_device(operands))) && conclude();
}

static bool resume(const struct words *operands) {
    return succeeds(gpud_daemon_resume(&connection_settings, chosen_device(operands))) &&
           conclude();
}

const struct command command_drain = {
    .name = "drain",
    .operands = "[DEVICE]",
    .max_operands = 1,
    .summary = "Refuse new clients, on one device or on all",
    .details = "For admins. Connected clients go on, and each context ends with its last client.\n",
    .options = (const struct option *const[]){drain_options, NULL},
    .run = drain,
};

const struct command command_resume = {
    .name = "resume",
    .operands = "[DEVICE]",
    .max_operands = 1,
    .summary = "End a drain, and give a failed device another try",
    .details = "For admins. Without DEVICE it is all of them.\n",
    .run = resume,
};
