#include "client/lib/api/device.h"

#include "client/lib/api/connection.h"
#include "client/lib/api/control.h"
#include "client/lib/api/info.h"

#include <fcntl.h>
#include <unistd.h>

/* A device cgroup applies to this check as to an open, which can take long on a GPU's node. */
static bool is_denied(const wire_device *device) {
    return device->requires_access &&
           (!device->node || faccessat(AT_FDCWD, device->node, R_OK | W_OK, AT_EACCESS) < 0);
}

static gpud_dim3 dim3_from_wire(wire_dim3 size) {
    return (gpud_dim3){size.x, size.y, size.z};
}

/* NULL if there is no memory. */
static const gpud_attribute *const *attributes_from_wire(const wire_device *device,
                                                         msgpack_zone *zone) {
    size_t count = device->attributes.count;
    gpud_attribute *items = zone_allocate(zone, count, sizeof *items);
    const gpud_attribute **pointers = items ? zone_allocate(zone, count, sizeof(void *)) : NULL;
    for (size_t i = 0; pointers && i < count; i++) {
        const wire_attribute *attribute = &device->attributes.items[i];
        items[i] = (gpud_attribute){attribute->number, attribute->value};
        pointers[i] = &items[i];
    }
    return pointers;
}

/* Its `attributes` are NULL if there is no memory. */
static gpud_device_info device_from_wire(const wire_device *device, msgpack_zone *zone) {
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
        .flags = (device->cooperative ? GPUD_DEVICE_COOPERATIVE : 0) |
                 (device->protects ? GPUD_DEVICE_PROTECTS : 0) |
                 (device->problem ? GPUD_DEVICE_FAILED : 0) |
                 (is_denied(device) ? GPUD_DEVICE_DENIED : 0) |
                 (device->drained ? GPUD_DEVICE_DRAINED : 0),
        .uuid = info_text(device->uuid),
        .pci_address = info_text(device->pci_address),
        .problem = info_text(device->problem),
        .clients = device->clients,
        .contexts = device->contexts,
        .persistent_buffers = device->persistent_buffers,
        .held_memory = device->held_memory,
        .freed_memory = device->freed_memory,
        .target = device->target ? device->target : device->arch,
        .attribute_count = device->attributes.count,
        .attributes = attributes_from_wire(device, zone),
    };
}

const gpud_device_info *const *devices_from_wire(const wire_device *devices, size_t count,
                                                 msgpack_zone *zone) {
    gpud_device_info *infos = zone_allocate(zone, count, sizeof *infos);
    const gpud_device_info **pointers = infos ? zone_allocate(zone, count, sizeof(void *)) : NULL;
    for (size_t i = 0; pointers && i < count; i++) {
        infos[i] = device_from_wire(&devices[i], zone);
        if (!infos[i].attributes)
            return NULL;
        pointers[i] = &infos[i];
    }
    return pointers;
}

bool devices_ask(const gpud_connect_options *options, struct call call,
                 const gpud_device_list_info **list, struct error *error) {
    SCOPED_INFO(info);
    if (!info_create(&info, sizeof **list, error))
        return false;
    wire_device_list reply = {0};
    call.result = &reply;
    call.zone = info.zone;
    if (!control_call(options, call, error))
        return false;
    gpud_device_list_info *result = info.value;
    result->count = reply.devices.count;
    result->devices = devices_from_wire(reply.devices.items, result->count, info.zone);
    if (!result->devices)
        return fail_no_memory(error);
    if (list)
        *list = info_take(&info);
    return true;
}

gpud_status gpud_device_list(const gpud_connect_options *options,
                             const gpud_device_list_info **list) {
    SCOPED_ERROR(error);
    bool ok = api_require(list, "list", &error) &&
              devices_ask(options, (struct call){method_devices()}, list, &error);
    return api_status(ok, &error);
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
    gpud_device_info *described = result.value;
    *described = device_from_wire(&device, result.zone);
    if (!described->attributes)
        return api_status(fail_no_memory(&error), &error);
    *info = info_take(&result);
    return GPUD_OK;
}
