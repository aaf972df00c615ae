#include "commands/command.h"
#include "common/connection.h"
#include "common/json_output.h"
#include "common/names.h"
#include "common/number.h"
#include "common/output.h"

#include <inttypes.h>

static json_t *device_json(const gpud_device_info *device) {
    json_t *json = json_object();
    json_object_set_new(json, "id", json_from_text(device->id));
    json_object_set_new(json, "name", json_from_text(device->name));
    json_object_set_new(json, "arch", json_from_text(device->arch));
    json_object_set_new(json, "compute_units", json_from_count(device->compute_units));
    json_object_set_new(json, "wave_size", json_from_count(device->wave_size));
    json_object_set_new(json, "max_block_threads", json_from_count(device->max_block_threads));
    json_object_set_new(json, "max_block", json_from_dim3(device->max_block));
    json_object_set_new(json, "max_grid", json_from_dim3(device->max_grid));
    json_object_set_new(json, "max_grid_threads", json_from_count(device->max_grid_threads));
    json_object_set_new(json, "max_shared_bytes", json_from_count(device->max_shared_bytes));
    json_object_set_new(json, "total_memory", json_from_count(device->total_memory));
    json_object_set_new(json, "free_memory", json_from_count(device->free_memory));
    json_object_set_new(json, "state", json_from_text(name_of_state(device)));
    json_object_set_new(json, "protects", json_boolean(device->flags & GPUD_DEVICE_PROTECTS));
    json_object_set_new(json, "uuid", json_from_text(*device->uuid ? device->uuid : NULL));
    json_object_set_new(json, "pci_address",
                        json_from_text(*device->pci_address ? device->pci_address : NULL));
    return json;
}

static void output_devices_json(const gpud_device_list_info *list) {
    json_t *devices = json_array();
    for (size_t i = 0; i < list->count; i++)
        json_array_append_new(devices, device_json(list->devices[i]));
    json_output_add("devices", devices);
}

static void print_devices(const gpud_device_list_info *list) {
    static const char *const titles[] = {"DEVICE", "ARCH", "UNITS", "WAVE",     "BLOCK", "SHARED",
                                         "MEMORY", "FREE", "STATE", "SURVIVES", "NAME"};
    struct string_list cells = {0};
    for (size_t i = 0; i < list->count; i++) {
        const gpud_device_info *device = list->devices[i];
        string_list_add(&cells, device->id);
        string_list_add(&cells, device->arch);
        string_list_add(&cells, arena_printf("%" PRIu64, device->compute_units));
        string_list_add(&cells, arena_printf("%" PRIu64, device->wave_size));
        string_list_add(&cells, arena_printf("%" PRIu64, device->max_block_threads));
        string_list_add(&cells, number_size_text(device->max_shared_bytes));
        string_list_add(&cells, number_size_text(device->total_memory));
        string_list_add(&cells, number_size_text(device->free_memory));
        string_list_add(&cells, name_of_state(device));
        string_list_add(&cells, device->flags & GPUD_DEVICE_PROTECTS ? "faults" : "restarts");
        string_list_add(&cells, device->name);
    }
    output_table(titles, COUNT_OF(titles), &cells);
}

static bool run(const struct string_list *operands) {
    (void)operands;
    SCOPED_INFO(gpud_device_list_info, list);
    if (!connection_list_devices(&list))
        return false;
    (json_output_enabled ? output_devices_json : print_devices)(list);
    return true;
}

const struct command command_devices = {
    .name = "devices",
    .operands = "",
    .summary = "List the daemon's devices",
    .details =
        "SURVIVES says what clients' memory outlives: faults and restarts, or only restarts.\n",
    .run = run,
};
