/* A matrix product in BLAS's terms. BLAS is column-major, so it computes the transpose, b'a'. */
#pragma once

#include "proto/convolution/problem.h"

/* The most that a plan gives a BLAS, which picks among the kernels that need no more. */
#define MATMUL_WORKSPACE (4 * MIB)

struct vendor_matrix {
    bool is_transposed;
    int rows, columns, leading; /* as it lies in memory */
    int64_t batch_stride;
};

struct vendor_matmul {
    int terms, batch;
    struct vendor_matrix first, second, output; /* `first` is the problem's weights */
};

/* STATUS_UNSUPPORTED for strides or lengths that BLAS cannot express. */
bool vendor_matmul_from_problem(const struct problem *problem, struct vendor_matmul *matmul,
                                struct error *error);
