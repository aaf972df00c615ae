/* Fills the HIP table from the CUDA driver API. Most calls are the same but for their names. */
#include "daemon/device/cuda/driver.h"

#include "daemon/device/exportable.h"
#include "util/library.h"

#include <stdio.h>
#include <stdlib.h>

static struct cuda_driver cuda;

static hipError_t init(unsigned flags) {
    CUresult result = cuda.cuInit(flags);
    return result == CUDA_ERROR_STUB_LIBRARY ? hipErrorNoDevice : result;
}

static const char *get_error_string(hipError_t error) {
    const char *text = NULL;
    cuda.cuGetErrorString(error, &text);
    return text ? text : "unknown error";
}

static hipError_t set_device(int device) {
    CUcontext context;
    CUresult result = cuda.cuDevicePrimaryCtxRetain(&context, device);
    return result ? result : cuda.cuCtxSetCurrent(context);
}

static hipError_t get_attribute(int *value, hipDeviceAttribute_t attribute, int device) {
    static const CUdevice_attribute twins[] = {
        [hipDeviceAttributeMaxBlockDimX] = CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_X,
        [hipDeviceAttributeMaxBlockDimY] = CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_Y,
        [hipDeviceAttributeMaxBlockDimZ] = CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_Z,
        [hipDeviceAttributeMaxGridDimX] = CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_X,
        [hipDeviceAttributeMaxGridDimY] = CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_Y,
        [hipDeviceAttributeMaxGridDimZ] = CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_Z,
        [hipDeviceAttributeMaxThreadsPerBlock] = CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_BLOCK,
        [hipDeviceAttributeMultiprocessorCount] = CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT,
        [hipDeviceAttributeMaxSharedMemoryPerBlock] =
            CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN,
        [hipDeviceAttributeMaxThreadsPerMultiProcessor] =
            CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_MULTIPROCESSOR,
        [hipDeviceAttributeCooperativeLaunch] = CU_DEVICE_ATTRIBUTE_COOPERATIVE_LAUNCH,
        [hipDeviceAttributeWarpSize] = CU_DEVICE_ATTRIBUTE_WARP_SIZE,
        [hipDeviceAttributeEccEnabled] = CU_DEVICE_ATTRIBUTE_ECC_ENABLED,
        [hipDeviceAttributeAsyncEngineCount] = CU_DEVICE_ATTRIBUTE_ASYNC_ENGINE_COUNT,
        [hipDeviceAttributeClockRate] = CU_DEVICE_ATTRIBUTE_CLOCK_RATE,
        [hipDeviceAttributeHostNativeAtomicSupported] =
            CU_DEVICE_ATTRIBUTE_HOST_NATIVE_ATOMIC_SUPPORTED,
        [hipDeviceAttributeIsMultiGpuBoard] = CU_DEVICE_ATTRIBUTE_MULTI_GPU_BOARD,
        [hipDeviceAttributeL2CacheSize] = CU_DEVICE_ATTRIBUTE_L2_CACHE_SIZE,
        [hipDeviceAttributeComputeCapabilityMajor] = CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR,
        [hipDeviceAttributeComputeCapabilityMinor] = CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR,
        [hipDeviceAttributeMaxBlocksPerMultiProcessor] =
            CU_DEVICE_ATTRIBUTE_MAX_BLOCKS_PER_MULTIPROCESSOR,
        [hipDeviceAttributeMemoryBusWidth] = CU_DEVICE_ATTRIBUTE_GLOBAL_MEMORY_BUS_WIDTH,
        [hipDeviceAttributeMemoryClockRate] = CU_DEVICE_ATTRIBUTE_MEMORY_CLOCK_RATE,
        [hipDeviceAttributeMultiGpuBoardGroupID] = CU_DEVICE_ATTRIBUTE_MULTI_GPU_BOARD_GROUP_ID,
        [hipDeviceAttributeMaxRegistersPerBlock] = CU_DEVICE_ATTRIBUTE_MAX_REGISTERS_PER_BLOCK,
        [hipDeviceAttributeMaxRegistersPerMultiprocessor] =
            CU_DEVICE_ATTRIBUTE_MAX_REGISTERS_PER_MULTIPROCESSOR,
        [hipDeviceAttributeReservedSharedMemPerBlock] =
            CU_DEVICE_ATTRIBUTE_RESERVED_SHARED_MEMORY_PER_BLOCK,
        [hipDeviceAttributeSharedMemPerMultiprocessor] =
            CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_MULTIPROCESSOR,
        [hipDeviceAttributeTotalConstantMemory] = CU_DEVICE_ATTRIBUTE_TOTAL_CONSTANT_MEMORY,
    };
    /* wall_clock64() reads the global timer. */
    if (attribute == ATTRIBUTE_WALL_CLOCK_RATE) {
        *value = NANOSECOND_CLOCK_RATE;
        return hipSuccess;
    }
    if ((size_t)attribute >= COUNT_OF(twins) || !twins[attribute])
        return hipErrorInvalidValue;
    return cuda.cuDeviceGetAttribute(value, twins[attribute], device);
}

static hipError_t copy(void *to, const void *from, size_t size, hipMemcpyKind kind,
                       hipStream_t stream) {
    (void)kind;
    return cuda.cuMemcpyAsync(to, (void *)from, size, stream);
}

static hipError_t copy_2d(void *to, size_t to_pitch, const void *from, size_t from_pitch,
                          size_t width, size_t height, hipMemcpyKind kind, hipStream_t stream) {
    (void)kind;
    CUDA_MEMCPY2D description = {
        .from = {.memory_type = CU_MEMORYTYPE_UNIFIED, .device = from, .pitch = from_pitch},
        .to = {.memory_type = CU_MEMORYTYPE_UNIFIED, .device = to, .pitch = to_pitch},
        .width = width,
        .height = height,
    };
    return cuda.cuMemcpy2DAsync_v2(&description, stream);
}

static hipError_t fill_32(hipDeviceptr_t to, int value, size_t count, hipStream_t stream) {
    return cuda.cuMemsetD32Async(to, (unsigned)value, count, stream);
}

/* In HIP any kernel may take all of a block's shared memory; CUDA stops at 48 KiB unless asked. */
static hipError_t get_function(hipFunction_t *function, hipModule_t module, const char *name) {
    CUdevice device = 0;
    int limit = 0, used = 0;
    CUresult result = cuda.cuModuleGetFunction(function, module, name);
    if (!result)
        result = cuda.cuCtxGetDevice(&device);
    if (!result)
        result = get_attribute(&limit, hipDeviceAttributeMaxSharedMemoryPerBlock, device);
    if (!result)
        result = cuda.cuFuncGetAttribute(&used, HIP_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES, *function);
    return result ? result
                  : cuda.cuFuncSetAttribute(
                        *function, CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES, limit - used);
}

static CUDA_KERNEL_NODE_PARAMS kernel_node(const hipKernelNodeParams *params) {
    const unsigned *grid = params->gridDim, *block = params->blockDim;
    return (CUDA_KERNEL_NODE_PARAMS){
        params->func,           {grid[0], grid[1], grid[2]}, {block[0], block[1], block[2]},
        params->sharedMemBytes, params->kernelParams,        params->extra};
}

static hipError_t add_kernel_node(hipGraphNode_t *node, hipGraph_t graph,
                                  const hipGraphNode_t *after, size_t after_count,
                                  const hipKernelNodeParams *params) {
    CUDA_KERNEL_NODE_PARAMS converted = kernel_node(params);
    return cuda.cuGraphAddKernelNode(node, graph, after, after_count, &converted);
}

static hipError_t set_kernel_node(hipGraphExec_t instance, hipGraphNode_t node,
                                  const hipKernelNodeParams *params) {
    CUDA_KERNEL_NODE_PARAMS converted = kernel_node(params);
    return cuda.cuGraphExecKernelNodeSetParams(instance, node, &converted);
}

hipError_t cuda_get_arch(char arch[ARCH_SIZE], int device) {
    int major = 0, minor = 0;
    CUresult result =
        cuda.cuDeviceGetAttribute(&major, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR, device);
    if (!result)
        result =
            cuda.cuDeviceGetAttribute(&minor, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR, device);
    snprintf(arch, ARCH_SIZE, "sm_%d%d", major, minor);
    return result;
}

bool cuda_load(unsigned wave_size, struct error *error) {
    static const char *const names[] = {"libcuda.so.1", NULL};
    static const struct library_symbol symbols[] = {
#define CUDA_FUNCTION(name, parameters) {#name, offsetof(struct cuda_driver, name)},
#include "daemon/device/cuda/driver_functions.def"
#undef CUDA_FUNCTION
    };
    (void)wave_size;

    /* Streams that share a hardware queue wait for each other, and the default is 8. */
    setenv("CUDA_DEVICE_MAX_CONNECTIONS", "32", 0);
    /* Otherwise cuDNN would load all its kernels. Loading stalls the device, but ours still load in
     * an idle window, in cuModuleGetFunction. */
    setenv("CUDA_MODULE_LOADING", "LAZY", 0);
    void *library = library_open(&(struct library_search){.names = names}, error);
    if (!library || !library_bind(library, symbols, COUNT_OF(symbols), &cuda, error))
        return false;

    hip = (struct hip){
        .hipInit = init,
        .hipGetErrorString = get_error_string,
        .hipGetDeviceCount = cuda.cuDeviceGetCount,
        .hipSetDevice = set_device,
        .hipDeviceGetName = cuda.cuDeviceGetName,
        .hipDeviceGetAttribute = get_attribute,
        .hipDeviceGetStreamPriorityRange = cuda.cuCtxGetStreamPriorityRange,
        .hipMemGetInfo = cuda.cuMemGetInfo_v2,
        .hipMalloc = cuda.cuMemAlloc_v2,
        .hipFree = cuda.cuMemFree_v2,
        .hipHostRegister = cuda.cuMemHostRegister_v2,
        .hipHostUnregister = cuda.cuMemHostUnregister,
        .hipHostGetDevicePointer = cuda.cuMemHostGetDevicePointer_v2,
        .hipMemcpyAsync = copy,
        .hipMemcpy2DAsync = copy_2d,
        .hipMemsetD8Async = cuda.cuMemsetD8Async,
        .hipMemsetD16Async = cuda.cuMemsetD16Async,
        .hipMemsetD32Async = fill_32,
        .hipStreamCreateWithPriority = cuda.cuStreamCreateWithPriority,
        .hipStreamDestroy = cuda.cuStreamDestroy_v2,
        .hipStreamQuery = cuda.cuStreamQuery,
        .hipStreamSynchronize = cuda.cuStreamSynchronize,
        .hipStreamWriteValue32 = cuda.cuStreamWriteValue32_v2,
        .hipEventCreateWithFlags = cuda.cuEventCreate,
        .hipEventRecord = cuda.cuEventRecord,
        .hipEventSynchronize = cuda.cuEventSynchronize,
        .hipEventElapsedTime = cuda.cuEventElapsedTime,
        .hipEventDestroy = cuda.cuEventDestroy_v2,
        .hipModuleLoadData = cuda.cuModuleLoadData,
        .hipModuleUnload = cuda.cuModuleUnload,
        .hipModuleGetFunction = get_function,
        .hipModuleGetGlobal = cuda.cuModuleGetGlobal_v2,
        .hipFuncGetAttribute = cuda.cuFuncGetAttribute,
        .hipModuleOccupancyMaxActiveBlocksPerMultiprocessor =
            cuda.cuOccupancyMaxActiveBlocksPerMultiprocessor,
        .hipModuleLaunchKernel = cuda.cuLaunchKernel,
        .hipModuleLaunchCooperativeKernel = cuda.cuLaunchCooperativeKernel,
        .hipGraphCreate = cuda.cuGraphCreate,
        .hipGraphAddKernelNode = add_kernel_node,
        .hipGraphInstantiateWithFlags = cuda.cuGraphInstantiateWithFlags,
        .hipGraphExecKernelNodeSetParams = set_kernel_node,
        .hipGraphLaunch = cuda.cuGraphLaunch,
        .hipGraphExecDestroy = cuda.cuGraphExecDestroy,
        .hipGraphDestroy = cuda.cuGraphDestroy,
        .loads_functions_lazily = true,
        .updates_graphs_in_place = true,
        .prints_at_synchronize = true,
        .fault_stops_all_work = true,
    };
    exportable_install(library, "cu", NULL);
    cuda_green_install(library, &cuda);
    return true;
}
