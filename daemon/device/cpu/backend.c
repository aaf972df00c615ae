#include "daemon/device/cpu/cpu.h"

#include <limits.h>
#include <sched.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#define WIDE_ARCH "cpu-wave64"

static unsigned wave_size;

unsigned cpu_core_count(void) {
    cpu_set_t cores;
    return sched_getaffinity(0, sizeof cores, &cores) == 0 ? (unsigned)CPU_COUNT(&cores) : 1;
}

static hipError_t init(unsigned flags) {
    return flags ? hipErrorInvalidValue : hipSuccess;
}

static const char *get_error_string(hipError_t error) {
    switch (error) {
    case hipErrorOutOfMemory:
        return "out of memory";
    case hipErrorInvalidImage:
        return "the code is not for this device";
    case hipErrorNotFound:
        return "no such symbol";
    default:
        return error == cpu_fault() ? cpu_fault_text() : "invalid argument";
    }
}

/* Every index names the same processor. */
static hipError_t get_device_count(int *count) {
    *count = INT_MAX;
    return hipSuccess;
}

static hipError_t set_device(int device) {
    return device < 0 ? hipErrorInvalidDevice : hipSuccess;
}

static hipError_t get_name(char *name, int size, hipDevice_t device) {
    (void)device;
    SCOPED_BYTES(processors);
    SCOPED_ERROR(error);
    bytes_read_file(&processors, "/proc/cpuinfo", 16 * KIB, &error);
    const char *line = strstr(bytes_text(&processors), "model name");
    const char *model = line && strstr(line, ": ") ? strstr(line, ": ") + 2 : "CPU";
    snprintf(name, (size_t)size, "%.*s", (int)strcspn(model, "\n"), model);
    return hipSuccess;
}

/* The limits are the lower of AMD's and NVIDIA's, so that what runs here runs there. */
static hipError_t get_attribute(int *value, hipDeviceAttribute_t attribute, int device) {
    (void)device;
    if (attribute == ATTRIBUTE_WALL_CLOCK_RATE)
        attribute = hipDeviceAttributeClockRate;
    const int values[] = {
        [hipDeviceAttributeAsyncEngineCount] = 1,
        [hipDeviceAttributeClockRate] = NANOSECOND_CLOCK_RATE,
        [hipDeviceAttributeHostNativeAtomicSupported] = 1,
        [hipDeviceAttributeL2CacheSize] = (int)MAX(sysconf(_SC_LEVEL2_CACHE_SIZE), 0),
        /* Those of the AMD cards whose device code it runs: gfx906 and gfx1030. */
        [hipDeviceAttributeComputeCapabilityMajor] = wave_size == 64 ? 9 : 10,
        [hipDeviceAttributeComputeCapabilityMinor] = wave_size == 64 ? 0 : 3,
        [hipDeviceAttributeMaxBlocksPerMultiProcessor] = 1,
        [hipDeviceAttributeMaxRegistersPerBlock] = 65536,
        [hipDeviceAttributeMaxRegistersPerMultiprocessor] = 65536,
        [hipDeviceAttributeSharedMemPerMultiprocessor] = GPUD_CPU_SHARED_BYTES,
        [hipDeviceAttributeTotalConstantMemory] = 65536,
        [hipDeviceAttributeCooperativeLaunch] = 1,
        [hipDeviceAttributeMaxBlockDimX] = CPU_BLOCK_THREADS,
        [hipDeviceAttributeMaxBlockDimY] = CPU_BLOCK_THREADS,
        [hipDeviceAttributeMaxBlockDimZ] = 64,
        [hipDeviceAttributeMaxGridDimX] = INT_MAX,
        [hipDeviceAttributeMaxGridDimY] = 65535,
        [hipDeviceAttributeMaxGridDimZ] = 65535,
        [hipDeviceAttributeMaxThreadsPerBlock] = CPU_BLOCK_THREADS,
        [hipDeviceAttributeMultiprocessorCount] = (int)cpu_core_count(),
        [hipDeviceAttributeMaxSharedMemoryPerBlock] = GPUD_CPU_SHARED_BYTES,
        [hipDeviceAttributeMaxThreadsPerMultiProcessor] = CPU_BLOCK_THREADS,
        [hipDeviceAttributeWarpSize] = (int)wave_size,
    };
    if ((size_t)attribute >= COUNT_OF(values))
        return hipErrorInvalidValue;
    *value = values[attribute];
    return hipSuccess;
}

static bool load(unsigned requested_wave_size, struct error *error) {
    (void)error;
    wave_size = requested_wave_size ? requested_wave_size : 32;
    hip.hipInit = init;
    hip.hipGetErrorString = get_error_string;
    hip.hipGetDeviceCount = get_device_count;
    hip.hipSetDevice = set_device;
    hip.hipDeviceGetName = get_name;
    hip.hipDeviceGetAttribute = get_attribute;
    cpu_memory_install();
    cpu_stream_install();
    cpu_module_install(wave_size);
    hip.check_hooks = &cpu_check_hooks;
    return true;
}

static hipError_t get_arch(char arch[ARCH_SIZE], int device) {
    (void)device;
    snprintf(arch, ARCH_SIZE, "%s", wave_size == 64 ? WIDE_ARCH : "cpu");
    return hipSuccess;
}

static bool owns_arch(const char *arch) {
    return strcmp(arch, "cpu") == 0 || strcmp(arch, WIDE_ARCH) == 0;
}

static void target_macros(const char *arch, struct strv *macros) {
    strv_add(macros, "-DGPUD_TARGET_CPU");
    strv_printf(macros, "-DGPUD_WAVE_SIZE=%d", strcmp(arch, WIDE_ARCH) == 0 ? 64 : 32);
}

/* With these a product and a sum are fused, as on a GPU, and a half is converted in hardware. */
static const char *processor(void) {
#if !defined(__x86_64__)
    return "generic";
#else
    bool is_recent = __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma") &&
                     __builtin_cpu_supports("bmi2");
    return is_recent ? "x86-64-v3" : "x86-64";
#endif
}

const struct backend cpu_backend = {
    .kind = "cpu",
    .max_grid_threads = UINT32_MAX,
    .reservation_step = 1,
    .load = load,
    .get_arch = get_arch,
    .owns_arch = owns_arch,
    .target_macros = target_macros,
    .processor = processor,
};
