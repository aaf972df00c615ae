/* HIP, as a table of functions. Everything above this directory drives a device through it and
 * never asks whose device it is. The declarations are our own, so that no vendor's SDK is needed.
 */
#pragma once

#include "util/error.h"

#include <stdint.h>

typedef int hipError_t;
typedef int hipDevice_t;
typedef int hipDeviceAttribute_t;
typedef int hipFunction_attribute;
typedef int hipMemcpyKind;
typedef void *hipDeviceptr_t;
typedef struct ihipStream_t *hipStream_t;
typedef struct ihipEvent_t *hipEvent_t;
typedef struct ihipModule_t *hipModule_t;
typedef struct ihipModuleSymbol_t *hipFunction_t;
typedef struct ihipGraph *hipGraph_t;
typedef struct hipGraphNode *hipGraphNode_t;
typedef struct hipGraphExec *hipGraphExec_t;

typedef struct hipKernelNodeParams {
    unsigned blockDim[3];
    void **extra;
    void *func; /* a hipFunction_t, which ROCm 5.2 refuses */
    unsigned gridDim[3];
    void **kernelParams;
    unsigned sharedMemBytes;
} hipKernelNodeParams;

enum {
#define HIP_CONSTANT(name, value) name = (value),
#include "daemon/device/hip_constants.def"
#undef HIP_CONSTANT
};

struct hip {
#define HIP_FUNCTION(result, name, parameters) result(*name) parameters;
#include "daemon/device/hip_functions.def"
#undef HIP_FUNCTION
    /* NULL where the runtime lacks it, as ROCm 5.2 does. */
    hipError_t (*hipModuleLaunchCooperativeKernel)(hipFunction_t function, unsigned grid_x,
                                                   unsigned grid_y, unsigned grid_z,
                                                   unsigned block_x, unsigned block_y,
                                                   unsigned block_z, unsigned shared_bytes,
                                                   hipStream_t stream, void **arguments);
    /* ROCm's alone. The sizes are in threads, and need not be multiples of the block's. */
    hipError_t (*hipExtModuleLaunchKernel)(hipFunction_t function, uint32_t threads_x,
                                           uint32_t threads_y, uint32_t threads_z, uint32_t block_x,
                                           uint32_t block_y, uint32_t block_z, size_t shared_bytes,
                                           hipStream_t stream, void **arguments, void **extra,
                                           hipEvent_t start, hipEvent_t stop, uint32_t flags);
    /* NULL where the runtime lacks the calls. They may still fail `exportable_try`. */
    const struct exportable_ops *exportable;
    /* What checked code calls to find races. NULL unless kernels can call this process's code. */
    const struct gpud_check_hooks *check_hooks;
    /* hipModuleGetFunction loads the function's code, and so stalls the device. */
    bool loads_functions_lazily;
    /* False for ROCm. It takes new device memory for each update of a graph's node and
     * does not flush the arguments written there, so a launch may see stale ones. */
    bool updates_graphs_in_place;
    /* True for CUDA. ROCm has written a kernel's printf to stdout by the time that the kernel ends.
     */
    bool prints_at_synchronize;
    /* True for CUDA. Elsewhere the kernels beside a faulting one may run until the process ends. */
    bool fault_stops_all_work;
};

/* A process drives one runtime, so there is one table. `device_open` fills it. */
extern struct hip hip;

/* Turns a call's result into an error that starts with `action`. */
bool hip_check(hipError_t result, const char *action, struct error *error);
