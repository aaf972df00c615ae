/* What the mocks of cuDNN and MIOpen share. They run in a daemon on the CPU device, hold it to what
 * the real library's manual demands, and compute at once, whatever the stream still has queued.
 *
 * $MOCK_RELEASE is their patch level. Some batch sizes make them misbehave. */
#pragma once

#include "proto/scalar.h"

#define MOCK_WORKSPACE MIB

enum mock_batch {
    BATCH_CRASHES = 13,
    BATCH_HANGS,
    BATCH_IS_WRONG,
    BATCH_IS_DECLINED,
    /* These are cuDNN's alone. */
    BATCH_FAILS,
    BATCH_LACKS_SUBLIBRARY,
    BATCH_GEMM_LACKS_MEMORY,
    BATCH_FAILS_IF_NEGATIVE, /* the first weight, a float */
};

struct mock_tensor {
    enum scalar type;
    int rank, lengths[5], strides[5];
};

struct mock_convolution {
    int dimensions, groups, padding[3], stride[3], dilation[3];
};

struct mock_problem {
    const struct mock_convolution *convolution;
    const struct mock_tensor *input, *weights, *output;
};

/* Ends the process, as a real library may. */
#define DEMAND(condition) ((condition) ? (void)0 : mock_crash(#condition))
_Noreturn void mock_crash(const char *demand);

int mock_release(void);
void *mock_new(size_t size);
struct mock_tensor mock_tensor(enum scalar type, int rank, const int *lengths, const int *strides);
struct mock_convolution mock_convolution(int dimensions, const int *padding, const int *stride,
                                         const int *dilation);
/* Demands that the tensors fit each other, and returns whether the library takes them. */
bool mock_accepts(struct mock_problem problem);
void mock_use_workspace(void *workspace, size_t size, size_t needed);
void mock_convolve(struct mock_problem problem, const void *x, const void *w, void *y);
