#include "daemon/device/device.h"

#include "daemon/device/exportable.h"
#include "proto/codec.h"
#include "util/text.h"

#include <errno.h>
#include <string.h>
#include <unistd.h>

#define ID_SIZE 32
#define NAME_SIZE 256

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

bool device_count(const struct device_spec *spec, int *count, struct error *error) {
    if (!spec->backend)
        return fail(error, STATUS_INVALID_ARGUMENT, "name %s as hip:N or cuda:N", spec->alias);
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

bool device_check(const struct device_spec *spec, struct error *error) {
    int count;
    return device_count(spec, &count, error) &&
           (spec->index < count || fail(error, STATUS_DEVICE_ERROR, "the runtime sees %d device%s",
                                        count, count == 1 ? "" : "s"));
}

bool device_open(const struct device_spec *spec, struct error *error) {
    if (!device_check(spec, error))
        return false;
    if (*spec->node && access(spec->node, F_OK) < 0)
        return fail(error, STATUS_DEVICE_ERROR, "its node %s: %s", spec->node, strerror(errno));
    exportable_set_device(spec->index);
    return hip_check(hip.hipSetDevice(spec->index), "the device does not open", error);
}

/* ROCm states CUDA's limits for a grid's y and z, and programs exceed them: before gfx12, a launch
 * in threads is limited only by their number. */
static void widen_grid(wire_device *device) {
    const char *version = device->arch + strcspn(device->arch, "0123456789");
    if (hip.hipExtModuleLaunchKernel &&
        (version[0] != '1' || text_starts_with(version, "10") || text_starts_with(version, "11")))
        device->max_grid.y = device->max_grid.z = device->max_grid_threads;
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
    widen_grid(device);
    return true;
}

/* Facts about the hardware that gpud only passes on. A runtime may lack any of them. */
static bool read_attributes(int index, wire_device *device, msgpack_zone *zone,
                            struct error *error) {
    static const hipDeviceAttribute_t numbers[] = {
        hipDeviceAttributeEccEnabled,
        hipDeviceAttributeAsyncEngineCount,
        hipDeviceAttributeClockRate,
        hipDeviceAttributeHostNativeAtomicSupported,
        hipDeviceAttributeIsMultiGpuBoard,
        hipDeviceAttributeL2CacheSize,
        hipDeviceAttributeComputeCapabilityMajor,
        hipDeviceAttributeComputeCapabilityMinor,
        hipDeviceAttributeMaxBlocksPerMultiProcessor,
        hipDeviceAttributeMemoryBusWidth,
        hipDeviceAttributeMemoryClockRate,
        hipDeviceAttributeMultiGpuBoardGroupID,
        hipDeviceAttributeMaxRegistersPerBlock,
        hipDeviceAttributeMaxRegistersPerMultiprocessor,
        hipDeviceAttributeReservedSharedMemPerBlock,
        hipDeviceAttributeSharedMemPerMultiprocessor,
        hipDeviceAttributeTotalConstantMemory,
        hipDeviceAttributeMaxSharedMemoryPerMultiprocessor,
        hipDeviceAttributeAsicRevision,
        hipDeviceAttributePhysicalMultiProcessorCount,
        ATTRIBUTE_HOST_NUMA_ID,
        ATTRIBUTE_WALL_CLOCK_RATE,
        ATTRIBUTE_DIE_COUNT,
        ATTRIBUTE_VECTOR_REGISTERS,
        ATTRIBUTE_PCI_CHIP_ID,
    };
    wire_attribute *attributes = zone_allocate(zone, COUNT_OF(numbers), sizeof *attributes);
    if (!attributes)
        return fail_no_memory(error);
    device->attributes.items = attributes;
    for (size_t i = 0; i < COUNT_OF(numbers); i++) {
        int value = 0;
        if (hip.hipDeviceGetAttribute(&value, numbers[i], index) == hipSuccess)
            attributes[device->attributes.count++] = (wire_attribute){(uint64_t)numbers[i], value};
    }
    return true;
}

bool device_identify(const struct device_spec *spec, wire_device *device, msgpack_zone *zone,
                     struct error *error) {
    struct device_identity *identity = zone_allocate(zone, 1, sizeof *identity);
    char *id = zone_allocate(zone, ID_SIZE, 1);
    if (!identity || !id)
        return fail_no_memory(error);
    snprintf(id, ID_SIZE, "%s:%d", spec->backend->kind, spec->index);
    if (spec->backend->identify)
        spec->backend->identify(spec->index, identity);
    if (*spec->node)
        memcpy(identity->node, spec->node, sizeof identity->node);
    /* A mask's bits are dealt round the dies, and each die gets an equal part of every grid. */
    *device =
        (wire_device){.id = id,
                      .reservation_step = MAX(spec->backend->reservation_step, identity->dies),
                      .name = "",
                      .arch = "",
                      .max_grid_threads = spec->backend->max_grid_threads,
                      .uuid = *identity->uuid ? identity->uuid : NULL,
                      .pci_address = *identity->pci_address ? identity->pci_address : NULL,
                      .node = *identity->node ? identity->node : NULL};
    return true;
}

bool device_target(const struct device_spec *spec, char target[ARCH_SIZE], struct error *error) {
    return hip_check(spec->backend->get_arch(target, spec->index),
                     "cannot read the device's architecture", error);
}

bool device_describe(const struct device_spec *spec, wire_device *device, msgpack_zone *zone,
                     struct error *error) {
    char *name = zone_allocate(zone, NAME_SIZE, 1);
    char *arch = zone_allocate(zone, ARCH_SIZE, 1);
    if (!(name && arch ? device_identify(spec, device, zone, error) : fail_no_memory(error)))
        return false;
    if (!device_target(spec, arch, error))
        return false;
    if (!(device->target = zone_text(zone, arch, strlen(arch))))
        return fail_no_memory(error);
    /* Sources are compiled for no setting, so that their code runs under every one. */
    arch[strcspn(arch, ":")] = '\0';
    device->name = name;
    device->arch = arch;
    return hip_check(hip.hipDeviceGetName(name, NAME_SIZE - 1, spec->index),
                     "cannot read the device's name", error) &&
           hip_check(hip.hipMemGetInfo(&device->free_memory, &device->total_memory),
                     "cannot read the device's memory size", error) &&
           read_limits(spec->index, device, error) &&
           read_attributes(spec->index, device, zone, error);
}
