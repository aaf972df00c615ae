/* A device's attributes, and the two structs of properties, which are filled from those. */
#include "client/hip/core/properties.h"

#include "client/hip/core/identity.h"
#include "util/text.h"

#include <limits.h>
#include <string.h>

#define UNKNOWN UINT64_MAX
#define GET(name) attribute_of(info, hipDeviceAttribute##name)
#define GET_INT(name) ((int)MIN(GET(name), (uint64_t)INT_MAX))

static bool is_amd(const gpud_device_info *info) {
    return text_starts_with(info->arch, "gfx");
}

static uint64_t from_driver(const gpud_device_info *info, hipDeviceAttribute_t attribute,
                            uint64_t otherwise) {
    for (size_t i = 0; i < info->attribute_count; i++)
        if (info->attributes[i]->number == attribute && info->attributes[i]->value > 0)
            return (uint64_t)info->attributes[i]->value;
    return otherwise;
}

static uint64_t attribute_of(const gpud_device_info *info, hipDeviceAttribute_t attribute) {
#define FROM_DRIVER_OR(otherwise) from_driver(info, attribute, otherwise)
#define FROM_DRIVER FROM_DRIVER_OR(0)
#define ATTRIBUTE(name, number, value)                                                             \
    case hipDeviceAttribute##name:                                                                 \
        return (value);
    switch (attribute) {
#include "proto/hip/attributes.def"
    default:
        return UNKNOWN;
    }
}

int device_capability(const struct device *device) {
    const gpud_device_info *info = device->info;
    return GET_INT(ComputeCapabilityMajor) * 10 + GET_INT(ComputeCapabilityMinor);
}

static hipError_t describe(int index, const void *output, const gpud_device_info **info) {
    struct device *device;
    if (!output)
        return hipErrorInvalidValue;
    TRY(device_at(index, &device));
    TRY(device_describe(device));
    *info = device->info;
    return hipSuccess;
}

static hipError_t get_attribute(int *value, hipDeviceAttribute_t attribute, int index) {
    const gpud_device_info *info;
    TRY(describe(index, value, &info));
    /* These two are pointers to the card's registers, which only the daemon maps. */
    if (attribute == hipDeviceAttributeHdpMemFlushCntl ||
        attribute == hipDeviceAttributeHdpRegFlushCntl) {
        memset(value, 0, sizeof(void *));
        return hipSuccess;
    }
    uint64_t found = attribute_of(info, attribute);
    if (found == UNKNOWN)
        return hipErrorInvalidValue;
    *value = (int)MIN(found, (uint64_t)INT_MAX);
    return hipSuccess;
}

hipError_t hipDeviceGetAttribute(int *value, hipDeviceAttribute_t attribute, int device) {
    return hip_return(get_attribute(value, attribute, device));
}

/* The fields that both structs have. Those that are left out are 0. */
#define COMMON_PROPERTIES                                                                          \
    .totalGlobalMem = GET(TotalGlobalMem), .sharedMemPerBlock = GET(MaxSharedMemoryPerBlock),      \
    .regsPerBlock = GET_INT(MaxRegistersPerBlock), .warpSize = GET_INT(WarpSize),                  \
    .maxThreadsPerBlock = GET_INT(MaxThreadsPerBlock),                                             \
    .maxThreadsDim = {GET_INT(MaxBlockDimX), GET_INT(MaxBlockDimY), GET_INT(MaxBlockDimZ)},        \
    .maxGridSize = {GET_INT(MaxGridDimX), GET_INT(MaxGridDimY), GET_INT(MaxGridDimZ)},             \
    .clockRate = GET_INT(ClockRate), .memoryClockRate = GET_INT(MemoryClockRate),                  \
    .memoryBusWidth = GET_INT(MemoryBusWidth), .totalConstMem = GET(TotalConstantMemory),          \
    .major = GET_INT(ComputeCapabilityMajor), .minor = GET_INT(ComputeCapabilityMinor),            \
    .multiProcessorCount = GET_INT(MultiprocessorCount), .l2CacheSize = GET_INT(L2CacheSize),      \
    .maxThreadsPerMultiProcessor = GET_INT(MaxThreadsPerMultiProcessor),                           \
    .clockInstructionRate = GET_INT(ClockInstructionRate), .arch = kernel_features,                \
    .concurrentKernels = GET_INT(ConcurrentKernels), .pciDomainID = GET_INT(PciDomainID),          \
    .pciBusID = GET_INT(PciBusId), .pciDeviceID = GET_INT(PciDeviceId),                            \
    .maxSharedMemoryPerMultiProcessor = GET(MaxSharedMemoryPerMultiprocessor),                     \
    .isMultiGpuBoard = GET_INT(IsMultiGpuBoard), .canMapHostMemory = GET_INT(CanMapHostMemory),    \
    .cooperativeLaunch = GET_INT(CooperativeLaunch), .memPitch = GET(MaxPitch),                    \
    .textureAlignment = GET(TextureAlignment),                                                     \
    .texturePitchAlignment = GET(TexturePitchAlignment), .ECCEnabled = GET_INT(EccEnabled),        \
    .asicRevision = GET_INT(AsicRevision), .managedMemory = GET_INT(ManagedMemory),                \
    .concurrentManagedAccess = GET_INT(ConcurrentManagedAccess)

static const hipDeviceArch_t kernel_features = {
    .hasGlobalInt32Atomics = 1,
    .hasGlobalFloatAtomicExch = 1,
    .hasSharedInt32Atomics = 1,
    .hasSharedFloatAtomicExch = 1,
    .hasFloatAtomicAdd = 1,
    .hasGlobalInt64Atomics = 1,
    .hasSharedInt64Atomics = 1,
    .hasDoubles = 1,
    .hasWarpVote = 1,
    .hasWarpBallot = 1,
    .hasWarpShuffle = 1,
    .hasThreadFenceSystem = 1,
    .has3dGrid = 1,
};

/* 910 for gfx90a: the last two digits are hexadecimal. */
static int arch_number(const gpud_device_info *info) {
    if (!is_amd(info))
        return 0;
    int stepping = (int)strtol(info->arch + strlen(info->arch) - 1, NULL, 16);
    return GET_INT(ComputeCapabilityMajor) * 100 + GET_INT(ComputeCapabilityMinor) * 10 + stepping;
}

static hipError_t get_old_properties(hipDeviceProp_tR0000 *properties, int index) {
    const gpud_device_info *info;
    TRY(describe(index, properties, &info));
    *properties = (hipDeviceProp_tR0000){COMMON_PROPERTIES, .gcnArch = arch_number(info)};
    snprintf(properties->name, sizeof properties->name, "%s", info->name);
    snprintf(properties->gcnArchName, sizeof properties->gcnArchName, "%s", info->target);
    return hipSuccess;
}

static hipError_t get_properties(hipDeviceProp_tR0600 *properties, int index) {
    const gpud_device_info *info;
    TRY(describe(index, properties, &info));
    *properties = (hipDeviceProp_tR0600){
        COMMON_PROPERTIES,
        .uuid = uuid_of(info),
        .deviceOverlap = GET_INT(DeviceOverlap),
        .surfaceAlignment = GET(SurfaceAlignment),
        .asyncEngineCount = GET_INT(AsyncEngineCount),
        .unifiedAddressing = GET_INT(UnifiedAddressing),
        .streamPrioritiesSupported = GET_INT(StreamPrioritiesSupported),
        .globalL1CacheSupported = GET_INT(GlobalL1CacheSupported),
        .localL1CacheSupported = GET_INT(LocalL1CacheSupported),
        .sharedMemPerMultiprocessor = GET(SharedMemPerMultiprocessor),
        .regsPerMultiprocessor = GET_INT(MaxRegistersPerMultiprocessor),
        .multiGpuBoardGroupID = GET_INT(MultiGpuBoardGroupID),
        .hostNativeAtomicSupported = GET_INT(HostNativeAtomicSupported),
        .sharedMemPerBlockOptin = GET(SharedMemPerBlockOptin),
        .maxBlocksPerMultiProcessor = GET_INT(MaxBlocksPerMultiProcessor),
        .reservedSharedMemPerBlock = GET(ReservedSharedMemPerBlock),
        .hostRegisterSupported = GET_INT(HostRegisterSupported),
        .memoryPoolsSupported = GET_INT(MemoryPoolsSupported),
        .ipcEventSupported = 1,
    };
    snprintf(properties->name, sizeof properties->name, "%s", info->name);
    snprintf(properties->gcnArchName, sizeof properties->gcnArchName, "%s", info->target);
    return hipSuccess;
}

hipError_t hipGetDevicePropertiesR0000(hipDeviceProp_tR0000 *properties, int device) {
    return hip_return(get_old_properties(properties, device));
}

hipError_t hipGetDevicePropertiesR0600(hipDeviceProp_tR0600 *properties, int device) {
    return hip_return(get_properties(properties, device));
}

/* The least that hipChooseDevice() asks of one attribute. */
struct minimum {
    hipDeviceAttribute_t attribute;
    uint64_t value;
};

#define MINIMUM(name, value)                                                                       \
    { hipDeviceAttribute##name, (uint64_t)(value) }
#define MINIMUMS(wanted)                                                                           \
    {                                                                                              \
        MINIMUM(ComputeCapabilityMajor, (wanted)->major),                                          \
            MINIMUM(ComputeCapabilityMinor, (wanted)->minor),                                      \
            MINIMUM(TotalGlobalMem, (wanted)->totalGlobalMem),                                     \
            MINIMUM(MaxSharedMemoryPerBlock, (wanted)->sharedMemPerBlock),                         \
            MINIMUM(MaxThreadsPerBlock, (wanted)->maxThreadsPerBlock),                             \
            MINIMUM(TotalConstantMemory, (wanted)->totalConstMem),                                 \
            MINIMUM(MultiprocessorCount, (wanted)->multiProcessorCount),                           \
            MINIMUM(MaxThreadsPerMultiProcessor, (wanted)->maxThreadsPerMultiProcessor),           \
            MINIMUM(MemoryClockRate, (wanted)->memoryClockRate),                                   \
            MINIMUM(MemoryBusWidth, (wanted)->memoryBusWidth),                                     \
            MINIMUM(L2CacheSize, (wanted)->l2CacheSize),                                           \
            MINIMUM(MaxRegistersPerBlock, (wanted)->regsPerBlock),                                 \
            MINIMUM(MaxSharedMemoryPerMultiprocessor, (wanted)->maxSharedMemoryPerMultiProcessor), \
            MINIMUM(WarpSize, (wanted)->warpSize)                                                  \
    }

/* The first device that meets every minimum, or else device 0. */
static hipError_t choose(int *chosen, const struct minimum *minimums, size_t minimum_count) {
    int count;
    TRY(device_count(&count));
    for (int index = 0; index < count; index++) {
        const gpud_device_info *info;
        TRY(describe(index, chosen, &info));
        size_t met = 0;
        while (met < minimum_count &&
               attribute_of(info, minimums[met].attribute) >= minimums[met].value)
            met++;
        if (met == minimum_count) {
            *chosen = index;
            return hipSuccess;
        }
    }
    *chosen = 0;
    return hipSuccess;
}

hipError_t hipChooseDeviceR0000(int *device, const hipDeviceProp_tR0000 *wanted) {
    if (!wanted)
        return hip_return(hipErrorInvalidValue);
    const struct minimum minimums[] = MINIMUMS(wanted);
    return hip_return(choose(device, minimums, COUNT_OF(minimums)));
}

hipError_t hipChooseDeviceR0600(int *device, const hipDeviceProp_tR0600 *wanted) {
    if (!wanted)
        return hip_return(hipErrorInvalidValue);
    const struct minimum minimums[] = MINIMUMS(wanted);
    return hip_return(choose(device, minimums, COUNT_OF(minimums)));
}

/* These calls complain of a wrong device first, and of a wrong output second. */
static hipError_t describe_for(int index, bool has_output, const gpud_device_info **info) {
    TRY(describe(index, info, info));
    return has_output ? hipSuccess : hipErrorInvalidValue;
}

hipError_t hipDeviceGetName(char *name, int size, hipDevice_t device) {
    const gpud_device_info *info;
    hipError_t error = describe_for(device, name && size > 0, &info);
    if (error == hipSuccess)
        snprintf(name, (size_t)size, "%s", info->name);
    return hip_return(error);
}

hipError_t hipDeviceTotalMem(size_t *bytes, hipDevice_t device) {
    const gpud_device_info *info;
    hipError_t error = describe_for(device, bytes, &info);
    if (error == hipSuccess)
        *bytes = info->total_memory;
    return hip_return(error);
}

hipError_t hipDeviceComputeCapability(int *major, int *minor, hipDevice_t device) {
    const gpud_device_info *info;
    hipError_t error = describe_for(device, major && minor, &info);
    if (error == hipSuccess) {
        *major = GET_INT(ComputeCapabilityMajor);
        *minor = GET_INT(ComputeCapabilityMinor);
    }
    return hip_return(error);
}
