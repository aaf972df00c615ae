/* The part of rocBLAS that the daemon uses. It is the same in ROCm 5 to 7. */
#pragma once

#include "daemon/device/hip.h"

enum {
    ROCBLAS_NOT_IMPLEMENTED = 2,
    ROCBLAS_MEMORY_ERROR = 5,
    ROCBLAS_PERF_DEGRADED = 7, /* a success */
    ROCBLAS_OPERATION_NONE = 111,
    ROCBLAS_OPERATION_TRANSPOSE = 112,
    ROCBLAS_F16 = 150,
    ROCBLAS_F32 = 151,
    ROCBLAS_BF16 = 168,
};

#define ROCBLAS_FUNCTIONS(F)                                                                       \
    F(int, rocblas_get_version_string, (char *text, size_t size))                                  \
    F(const char *, rocblas_status_to_string, (int status))                                        \
    F(int, rocblas_create_handle, (void **handle))                                                 \
    F(int, rocblas_destroy_handle, (void *handle))                                                 \
    F(int, rocblas_set_stream, (void *handle, hipStream_t stream))                                 \
    F(int, rocblas_set_workspace, (void *handle, void *address, size_t size))                      \
    F(int, rocblas_gemm_strided_batched_ex,                                                        \
      (void *handle, int a_operation, int b_operation, int m, int n, int k, const void *alpha,     \
       const void *a, int a_type, int a_leading, int64_t a_stride, const void *b, int b_type,      \
       int b_leading, int64_t b_stride, const void *beta, const void *c, int c_type,               \
       int c_leading, int64_t c_stride, void *d, int d_type, int d_leading, int64_t d_stride,      \
       int batch, int compute_type, int algorithm, int32_t solution, uint32_t flags))
