#include "commands/command.h"
#include "common/connection.h"
#include "common/escape.h"
#include "common/failure.h"
#include "common/json_output.h"
#include "common/names.h"
#include "common/number.h"
#include "common/output.h"

#include <inttypes.h>

static json_t *text_or_null(const char *text) {
    return json_from_text(*text ? text : NULL);
}

static json_t *device_json(const gpud_device_info *device) {
    json_t *json = json_object();
    json_object_set_new(json, "id", json_from_text(device->id));
    json_object_set_new(json, "name", json_from_text(device->name));
    json_object_set_new(json, "state", json_from_text(name_of_state(device)));
    json_object_set_new(json, "drained", json_boolean(device->flags & GPUD_DEVICE_DRAINED));
    json_object_set_new(json, "problem", text_or_null(device->problem));
    json_object_set_new(json, "clients", json_from_count(device->clients));
    json_object_set_new(json, "contexts", json_from_count(device->contexts));
    json_object_set_new(json, "persistent_buffers", json_from_count(device->persistent_buffers));
    json_object_set_new(json, "held_memory", json_from_count(device->held_memory));
    json_object_set_new(json, "freed_memory", json_from_count(device->freed_memory));
    json_object_set_new(json, "total_memory", json_from_count(device->total_memory));
    return json;
}

static json_t *quota_json(const gpud_quota *quota) {
    json_t *json = json_object();
    json_object_set_new(json, "uid", json_from_count(quota->uid));
    json_object_set_new(json, "user", json_from_text(name_of_user(quota->uid)));
    json_object_set_new(json, "container", text_or_null(quota->container));
    json_object_set_new(json, "clients", json_from_count(quota->clients));
    json_object_set_new(json, "device_memory", json_from_count(quota->device_memory));
    json_object_set_new(json, "device_memory_limit", json_from_count(quota->device_memory_limit));
    json_object_set_new(json, "client_memory_limit", json_from_count(quota->client_memory_limit));
    json_object_set_new(json, "pinned_memory", json_from_count(quota->pinned_memory));
    json_object_set_new(json, "pinned_memory_limit", json_from_count(quota->pinned_memory_limit));
    return json;
}

static void print_quotas(const gpud_daemon_info *daemon) {
    static const char *const titles[] = {"USER",  "CONTAINER",  "CLIENTS", "HELD",
                                         "QUOTA", "PER CLIENT", "PINNED",  "PINNED QUOTA"};
    struct string_list cells = {0};
    for (size_t i = 0; i < daemon->quota_count; i++) {
        const gpud_quota *quota = daemon->quotas[i];
        string_list_add(&cells, name_of_user(quota->uid));
        string_list_add(&cells, name_or_dash(quota->container));
        string_list_add(&cells, arena_printf("%" PRIu64, quota->clients));
        string_list_add(&cells, number_size_text(quota->device_memory));
        string_list_add(&cells, number_size_text(quota->device_memory_limit));
        string_list_add(&cells, number_size_text(quota->client_memory_limit));
        string_list_add(&cells, number_size_text(quota->pinned_memory));
        string_list_add(&cells, number_size_text(quota->pinned_memory_limit));
    }
    putchar('\n');
    output_table(titles, COUNT_OF(titles), &cells);
}

static void output_status_json(const gpud_daemon_info *daemon) {
    json_t *devices = json_array();
    for (size_t i = 0; i < daemon->device_count; i++)
        json_array_append_new(devices, device_json(daemon->devices[i]));
    json_output_add("release", json_from_text(daemon->release));
    json_output_add("pid", json_from_count(daemon->pid));
    json_output_add("uptime_microseconds", json_from_count(daemon->uptime_microseconds));
    json_output_add("stopping", json_boolean(daemon->flags & GPUD_DAEMON_STOPPING));
    json_output_add("restarting", json_boolean(daemon->flags & GPUD_DAEMON_RESTARTING));
    json_output_add("config", text_or_null(daemon->config));
    json_output_add("config_problem", text_or_null(daemon->config_problem));
    json_output_add("clients", json_from_count(daemon->clients));
    json_output_add("contexts", json_from_count(daemon->contexts));
    json_output_add("devices", devices);
    json_t *quotas = json_array();
    for (size_t i = 0; i < daemon->quota_count; i++)
        json_array_append_new(quotas, quota_json(daemon->quotas[i]));
    json_output_add("quotas", quotas);
}

static const char *uptime_text(uint64_t microseconds) {
    uint64_t seconds = microseconds / MICROSECONDS_PER_SECOND, minutes = seconds / 60;
    uint64_t hours = minutes / 60;
    if (hours >= 24)
        return arena_printf("%" PRIu64 " d %" PRIu64 " h", hours / 24, hours % 24);
    if (hours)
        return arena_printf("%" PRIu64 " h %" PRIu64 " min", hours, minutes % 60);
    return minutes ? arena_printf("%" PRIu64 " min", minutes)
                   : arena_printf("%" PRIu64 " s", seconds);
}

static void print_status(const gpud_daemon_info *daemon) {
    printf("gpud %s, process %" PRIu64 ", up %s%s%s\n", escape_line(daemon->release), daemon->pid,
           uptime_text(daemon->uptime_microseconds),
           daemon->flags & GPUD_DAEMON_STOPPING ? ", stopping" : "",
           daemon->flags & GPUD_DAEMON_RESTARTING ? ", restarting" : "");
    printf("Configuration: %s\n", *daemon->config ? escape_line(daemon->config) : "the defaults");
    if (*daemon->config_problem)
        printf("The last reload was refused: %s\n", escape_line(daemon->config_problem));
    printf("Clients: %" PRIu64 "\nContexts: %" PRIu64 "\n\n", daemon->clients, daemon->contexts);

    static const char *const titles[] = {"DEVICE", "STATE",   "HELD",     "FREED",
                                         "MEMORY", "CLIENTS", "CONTEXTS", "NAME"};
    struct string_list cells = {0};
    for (size_t i = 0; i < daemon->device_count; i++) {
        const gpud_device_info *device = daemon->devices[i];
        string_list_add(&cells, device->id);
        bool is_both = device->flags & GPUD_DEVICE_FAILED && device->flags & GPUD_DEVICE_DRAINED;
        string_list_add(&cells, is_both ? "failed, drained" : name_of_state(device));
        string_list_add(&cells, number_size_text(device->held_memory));
        string_list_add(&cells, number_size_text(device->freed_memory));
        string_list_add(&cells, number_size_text(device->total_memory));
        string_list_add(&cells, arena_printf("%" PRIu64, device->clients));
        string_list_add(&cells, arena_printf("%" PRIu64, device->contexts));
        string_list_add(&cells, device->name);
    }
    output_table(titles, COUNT_OF(titles), &cells);
    for (size_t i = 0; i < daemon->device_count; i++)
        if (*daemon->devices[i]->problem)
            printf("%s has failed: %s\n", escape_line(daemon->devices[i]->id),
                   escape_line(daemon->devices[i]->problem));
    if (daemon->quota_count > 0)
        print_quotas(daemon);
}

static bool run(const struct string_list *operands) {
    (void)operands;
    SCOPED_INFO(gpud_daemon_info, daemon);
    if (!succeeds(gpud_daemon_describe(&connection_settings, &daemon)))
        return false;
    (json_output_enabled ? output_status_json : print_status)(daemon);
    return true;
}

const struct command command_status = {
    .name = "status",
    .operands = "",
    .summary = "Show the state of the daemon, its devices and the quotas",
    .details = "It starts no daemon and opens no device. The exit status is 1 if none answers.\n",
    .run = run,
};
