/* Our headers and ROCm's declare the same names, so no file can include both. This carries what
 * ours say to the file that includes ROCm's. */
#pragma once

#include <stddef.h>

#define RESTATED_TYPES(X)                                                                          \
    X(hipError_t)                                                                                  \
    X(hipDevice_t)                                                                                 \
    X(hipDeviceAttribute_t)                                                                        \
    X(hipFunction_attribute)                                                                       \
    X(hipMemcpyKind)                                                                               \
    X(hipDeviceptr_t)                                                                              \
    X(hipStream_t)                                                                                 \
    X(hipEvent_t)                                                                                  \
    X(hipModule_t)                                                                                 \
    X(hipFunction_t)                                                                               \
    X(hipKernelNodeParams)                                                                         \
    X(hiprtcResult)                                                                                \
    X(hiprtcProgram)

#define X(type) extern const size_t our_size_of_##type;
RESTATED_TYPES(X)
#undef X

#define NODE_FIELDS(X) X(blockDim) X(extra) X(func) X(gridDim) X(kernelParams) X(sharedMemBytes)

#define X(field) extern const size_t our_offset_of_##field;
NODE_FIELDS(X)
#undef X

struct properties_layout {
    size_t size, arch_offset;
};

extern const struct properties_layout our_rocm5_properties, our_rocm6_properties;
