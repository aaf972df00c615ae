/* The CUDA driver API as a table. Its handles are typed as HIP's, which they stand in for. */
#pragma once

#include "daemon/device/backend.h"
#include "daemon/device/cuda/structs.h"

typedef hipError_t CUresult;
typedef hipDevice_t CUdevice;
typedef int CUdevice_attribute;
typedef hipFunction_attribute CUfunction_attribute;
typedef hipDeviceptr_t CUdeviceptr; /* really a 64-bit integer, which is passed alike */
typedef struct cuda_context *CUcontext;
typedef hipStream_t CUstream;
typedef hipEvent_t CUevent;
typedef hipModule_t CUmodule;
typedef hipFunction_t CUfunction;
typedef hipGraph_t CUgraph;
typedef hipGraphNode_t CUgraphNode;
typedef hipGraphExec_t CUgraphExec;
typedef struct cuda_copy_2d CUDA_MEMCPY2D;
typedef struct cuda_kernel_node CUDA_KERNEL_NODE_PARAMS;

enum {
#define CUDA_CONSTANT(name, value) name = (value),
#define CUDA_TWIN(name, twin)
#include "daemon/device/cuda/driver_constants.def"
#undef CUDA_CONSTANT
#undef CUDA_TWIN
};

struct cuda_driver {
#define CUDA_FUNCTION(name, parameters) CUresult(*name) parameters;
#include "daemon/device/cuda/driver_functions.def"
#undef CUDA_FUNCTION
};

/* The least that every recent card lets a green context have. */
#define GREEN_GROUP_SIZE 8

/* Sets `hipExtStreamCreateWithCUMask`, which fails on a driver without green contexts. */
void cuda_green_install(void *library, const struct cuda_driver *driver);

bool cuda_load(unsigned wave_size, struct error *error);
hipError_t cuda_get_arch(char arch[ARCH_SIZE], int device);
