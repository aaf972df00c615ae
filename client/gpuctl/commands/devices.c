#include "admin/names.h"
#include "commands/command.h"
#include "common/number.h"
#include "common/output.h"
#include "common/report.h"
#include "connection.h"

#include <inttypes.h>

static json_t *device_json(const gpud_device_info *device) {
    json_t *json = json_object();
    json_object_set_new(json, "id", report_text(device->id));
    json_object_set_new(json, "name", report_text(device->name));
    json_object_set_new(json, "arch", report_text(device->arch));
    json_object_set_new(json, "compute_units", report_count(device->compute_units));
    json_object_set_new(json, "wave_size", report_count(device->wave_size));
    json_object_set_new(json, "max_block_threads", report_count(device->max_block_threads));
    json_object_set_new(json, "max_block", report_dim3(device->max_block));
    json_object_set_new(json, "max_grid", report_dim3(device->max_grid));
    json_object_set_new(json, "max_grid_threads", report_count(device->max_grid_threads));
    json_object_set_new(json, "max_shared_bytes", report_count(device->max_shared_bytes));
    json_object_set_new(json, "total_memory", report_count(device->total_memory));
    json_object_set_new(json, "free_memory", report_count(device->free_memory));
    json_object_set_new(json, "state", report_text(name_of_state(device)));
    json_object_set_new(json, "uuid", report_text(*device->uuid ? device->uuid : NULL));
    json_object_set_new(json, "pci_address",
                        report_text(*device->pci_address ? device->pci_address : NULL));
    return json;
}

static void report_devices(const gpud_device_list_info *list) {
    json_t *devices = json_array();
    for (size_t i = 0; i < list->count; i++)
        json_array_append_new(devices, device_json(list->devices[i]));
    report_add("devices", devices);
}

static void print_devices(const gpud_device_list_info *list) {
    static const char *const titles[] = {"DEVICE", "ARCH",   "UNITS", "WAVE",  "BLOCK",
                                         "SHARED", "MEMORY", "FREE",  "STATE", "NAME"};
    struct words cells = {0};
    for (size_t i = 0; i < list->count; i++) {
        const gpud_device_info *device = list->devices[i];
        words_add(&cells, device->id);
        words_add(&cells, device->arch);
        words_add(&cells, text_format("%" PRIu64, device->compute_units));
        words_add(&cells, text_format("%" PRIu64, device->wave_size));
        words_add(&cells, text_format("%" PRIu64, device->max_block_threads));
        words_add(&cells, number_size_text(device->max_shared_bytes));
        words_add(&cells, number_size_text(device->total_memory));
        words_add(&cells, number_size_text(device->free_memory));
        words_add(&cells, name_of_state(device));
        words_add(&cells, device->name);
    }
    output_table(titles, COUNT_OF(titles), &cells);
}

static bool run(const struct words *operands) {
    (void)operands;
    SCOPED_INFO(gpud_device_list_info, list);
    if (!connection_list_devices(&list))
        return false;
    (report_wanted ? report_devices : print_devices)(list);
    return true;
}

const struct command command_devices = {
    .name = "devices",
    .operands = "",
    .summary = "List the daemon's devices",
    .run = run,
};
