#include "client/lib/connection.h"
#include "client/lib/info.h"

static gpud_dim3 dim3_from_wire(wire_dim3 size) {
    return (gpud_dim3){size.x, size.y, size.z};
}

static gpud_device_info device_from_wire(const wire_device *device) {
    return (gpud_device_info){
        .id = device->id,
        .name = device->name,
        .arch = device->arch,
        .compute_units = device->compute_units,
        .wave_size = device->wave_size,
        .max_block_threads = device->max_block_threads,
        .max_block = dim3_from_wire(device->max_block),
        .max_grid = dim3_from_wire(device->max_grid),
        .max_grid_threads = device->max_grid_threads,
        .max_shared_bytes = device->max_shared_bytes,
        .total_memory = device->total_memory,
        .free_memory = device->free_memory,
        .context_memory = device->context_memory,
        .max_unit_threads = device->max_unit_threads,
        .flags = device->cooperative ? GPUD_DEVICE_COOPERATIVE : 0,
    };
}

static bool list_devices(const gpud_connect_options *options, struct info *info,
                         struct error *error) {
    wire_device_list list = {0};
    struct call call = {method_devices(), .result = &list, .zone = info->zone};
    if (!dial_ask(options, call, error))
        return false;

    size_t count = list.devices.count;
    gpud_device_info *devices = zone_allocate(info->zone, count, sizeof *devices);
    const gpud_device_info **pointers = zone_allocate(info->zone, count, sizeof(void *));
    if (!devices || !pointers)
        return fail_no_memory(error);
    for (size_t i = 0; i < count; i++) {
        devices[i] = device_from_wire(&list.devices.items[i]);
        pointers[i] = &devices[i];
    }
    *(gpud_device_list_info *)info->value = (gpud_device_list_info){count, pointers};
    return true;
}

gpud_status gpud_device_list(const gpud_connect_options *options,
                             const gpud_device_list_info **list) {
    SCOPED_ERROR(error);
    SCOPED_INFO(result);
    if (!api_require(list, "list", &error) || !info_create(&result, sizeof **list, &error) ||
        !list_devices(options, &result, &error))
        return api_status(false, &error);
    *list = info_take(&result);
    return GPUD_OK;
}

gpud_status gpud_device_describe(gpud_connection *connection, const gpud_device_info **info) {
    SCOPED_ERROR(error);
    SCOPED_INFO(result);
    if (!api_require(info, "info", &error) || !info_create(&result, sizeof **info, &error))
        return api_status(false, &error);
    wire_device device = {0};
    struct call call = {method_device_info(), .result = &device, .zone = result.zone};
    if (!connection_call(connection, call, &error))
        return api_status(false, &error);
    *(gpud_device_info *)result.value = device_from_wire(&device);
    *info = info_take(&result);
    return GPUD_OK;
}
