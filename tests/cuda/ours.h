/* Our headers and NVIDIA's declare the same names, so no file can include both. This carries what
 * ours say to the file that includes NVIDIA's. */
#pragma once

#include <stddef.h>

/* X(NVIDIA's type, ours) */
#define RESTATED_TYPES(X)                                                                          \
    X(CUresult, CUresult)                                                                          \
    X(CUdevice, CUdevice)                                                                          \
    X(CUdevice_attribute, CUdevice_attribute)                                                      \
    X(CUfunction_attribute, CUfunction_attribute)                                                  \
    X(CUdeviceptr, CUdeviceptr)                                                                    \
    X(CUcontext, CUcontext)                                                                        \
    X(CUstream, CUstream)                                                                          \
    X(CUevent, CUevent)                                                                            \
    X(CUmodule, CUmodule)                                                                          \
    X(CUfunction, CUfunction)                                                                      \
    X(CUDA_MEMCPY2D, CUDA_MEMCPY2D)                                                                \
    X(nvrtcResult, hiprtcResult)                                                                   \
    X(nvrtcProgram, hiprtcProgram)

#define X(theirs, ours) extern const size_t our_size_of_##theirs;
RESTATED_TYPES(X)
#undef X
