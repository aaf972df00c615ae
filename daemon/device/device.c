#include "daemon/device/device.h"

#include "proto/codec.h"
#include "proto/text.h"

#include <ctype.h>
#include <string.h>

#define DEVICE_INDEX_LIMIT 1023

struct hip hip;

const struct backend *const backends[] = {&rocm_backend, &cuda_backend, &cpu_backend, NULL};

bool hip_check(hipError_t result, const char *action, struct error *error) {
    if (result == hipSuccess)
        return true;
    return fail(error, result == hipErrorOutOfMemory ? STATUS_OUT_OF_MEMORY : STATUS_DEVICE_ERROR,
                "%s: %s (error %d)", action, hip.hipGetErrorString(result), result);
}

const struct backend *backend_for_kind(const char *kind, size_t size) {
    const struct backend *const *backend = backends;
    while (*backend &&
           (strlen((*backend)->kind) != size || memcmp((*backend)->kind, kind, size) != 0))
        backend++;
    return *backend;
}

const struct backend *backend_for_arch(const char *arch) {
    const struct backend *const *backend = backends;
    while (*backend && !(*backend)->owns_arch(arch))
        backend++;
    return *backend;
}

bool device_spec_parse(const char *text, struct device_spec *spec, struct error *error) {
    size_t kind_size = strcspn(text, ":,");
    struct device_spec parsed = {backend_for_kind(text, kind_size), -1, 0};
    char *rest = (char *)text + kind_size;
    if (rest[0] == ':' && isdigit((unsigned char)rest[1])) {
        unsigned long index = strtoul(rest + 1, &rest, 10);
        if (index > DEVICE_INDEX_LIMIT)
            return fail(error, STATUS_INVALID_ARGUMENT, "the index in '%s' is above %d", text,
                        DEVICE_INDEX_LIMIT);
        parsed.index = (int)index;
    }
    if (parsed.backend == &cpu_backend && (!strcmp(rest, ",wave=32") || !strcmp(rest, ",wave=64")))
        parsed.wave_size = (unsigned)strtoul(strchr(rest, '=') + 1, &rest, 10);
    if (!parsed.backend || *rest)
        return fail(error, STATUS_INVALID_ARGUMENT,
                    "'%s' is no device; write hip:N, cuda:N, cpu or cpu,wave=64", text);
    *spec = parsed;
    return true;
}

bool device_count(const struct device_spec *spec, int *count, struct error *error) {
    if (!spec->backend->load(spec->wave_size, error))
        return false;
    *count = 0;
    hipError_t result = hip.hipInit(0);
    if (result == hipSuccess)
        result = hip.hipGetDeviceCount(count);
    /* ROCm says "invalid device" for "no device" in some releases. */
    return result == hipErrorNoDevice || result == hipErrorInvalidDevice ||
           hip_check(result, "the runtime does not start", error);
}

bool device_open(const struct device_spec *spec, struct error *error) {
    int count;
    if (!device_count(spec, &count, error))
        return false;
    if (spec->index >= count)
        return fail(error, STATUS_DEVICE_ERROR, "the runtime sees %d device%s", count,
                    count == 1 ? "" : "s");
    return hip_check(hip.hipSetDevice(spec->index), "the device does not open", error);
}

static bool read_limits(int index, wire_device *device, struct error *error) {
    uint64_t cooperative;
    const struct {
        hipDeviceAttribute_t attribute;
        uint64_t *value;
    } limits[] = {
        {hipDeviceAttributeMultiprocessorCount, &device->compute_units},
        {hipDeviceAttributeWarpSize, &device->wave_size},
        {hipDeviceAttributeMaxThreadsPerBlock, &device->max_block_threads},
        {hipDeviceAttributeMaxBlockDimX, &device->max_block.x},
        {hipDeviceAttributeMaxBlockDimY, &device->max_block.y},
        {hipDeviceAttributeMaxBlockDimZ, &device->max_block.z},
        {hipDeviceAttributeMaxGridDimX, &device->max_grid.x},
        {hipDeviceAttributeMaxGridDimY, &device->max_grid.y},
        {hipDeviceAttributeMaxGridDimZ, &device->max_grid.z},
        {hipDeviceAttributeMaxSharedMemoryPerBlock, &device->max_shared_bytes},
        {hipDeviceAttributeMaxThreadsPerMultiProcessor, &device->max_unit_threads},
        {hipDeviceAttributeCooperativeLaunch, &cooperative},
    };
    for (size_t i = 0; i < COUNT_OF(limits); i++) {
        int value;
        if (!hip_check(hip.hipDeviceGetAttribute(&value, limits[i].attribute, index),
                       "cannot read the device's limits", error))
            return false;
        *limits[i].value = (unsigned)value;
    }
    device->cooperative = cooperative && hip.hipModuleLaunchCooperativeKernel;
    return true;
}

bool device_describe(const struct device_spec *spec, wire_device *device, msgpack_zone *zone,
                     struct error *error) {
    enum {
        ID_SIZE = 32,
        NAME_SIZE = 256
    };
    char *id = zone_allocate(zone, ID_SIZE, 1);
    char *name = zone_allocate(zone, NAME_SIZE, 1);
    char *arch = zone_allocate(zone, ARCH_SIZE, 1);
    if (!id || !name || !arch)
        return fail_no_memory(error);
    snprintf(id, ID_SIZE, "%s:%d", spec->backend->kind, spec->index);
    *device = (wire_device){
        .id = id, .name = name, .arch = arch, .max_grid_threads = spec->backend->max_grid_threads};
    return hip_check(hip.hipDeviceGetName(name, NAME_SIZE - 1, spec->index),
                     "cannot read the device's name", error) &&
           hip_check(spec->backend->get_arch(arch, spec->index),
                     "cannot read the device's architecture", error) &&
           hip_check(hip.hipMemGetInfo(&device->free_memory, &device->total_memory),
                     "cannot read the device's memory size", error) &&
           read_limits(spec->index, device, error);
}
