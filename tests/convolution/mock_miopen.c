/* An MIOpen with two algorithms. Its find wants more workspace than either, crashes on less, writes
 * the output, and must come before a forward on the same handle. */
#include "daemon/providers/miopen/declarations.h"
#include "tests/convolution/mock.h"

#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#define NOT_IMPLEMENTED 6
#define FIND_WORKSPACE (2 * MOCK_WORKSPACE)

#define MIOPEN_FUNCTION(result, name, parameters) result name parameters;
#include "daemon/providers/miopen/functions.def"

struct miopenHandle {
    hipStream_t stream;
    bool has_searched;
};

struct miopenTensorDescriptor {
    struct mock_tensor mock;
};

struct miopenConvolutionDescriptor {
    struct mock_convolution mock;
};

#define LIFETIME(kind, type, name)                                                                 \
    miopenStatus_t miopenCreate##kind(type *name) {                                                \
        *name = mock_new(sizeof **name);                                                           \
        return miopenStatusSuccess;                                                                \
    }                                                                                              \
    miopenStatus_t miopenDestroy##kind(type name) {                                                \
        free(name);                                                                                \
        return miopenStatusSuccess;                                                                \
    }
LIFETIME(, miopenHandle_t, handle)
LIFETIME(TensorDescriptor, miopenTensorDescriptor_t, tensor)
LIFETIME(ConvolutionDescriptor, miopenConvolutionDescriptor_t, convolution)

miopenStatus_t miopenGetVersion(size_t *major, size_t *minor, size_t *patch) {
    *major = 3, *minor = 2, *patch = (size_t)mock_release();
    return miopenStatusSuccess;
}

const char *miopenGetErrorString(miopenStatus_t status) {
    return status == NOT_IMPLEMENTED ? "miopenStatusNotImplemented" : "unknown";
}

miopenStatus_t miopenSetStream(miopenHandle_t handle, hipStream_t stream) {
    handle->stream = stream;
    return miopenStatusSuccess;
}

miopenStatus_t miopenSetTensorDescriptor(miopenTensorDescriptor_t tensor, miopenDataType_t type,
                                         int rank, const int *lengths, const int *strides) {
    static const enum scalar scalars[] = {
        [miopenFloat] = SCALAR_F32, [miopenHalf] = SCALAR_F16, [miopenBFloat16] = SCALAR_BF16};
    tensor->mock = mock_tensor(scalars[type], rank, lengths, strides);
    return miopenStatusSuccess;
}

miopenStatus_t miopenInitConvolutionNdDescriptor(miopenConvolutionDescriptor_t convolution,
                                                 int dimensions, const int *padding,
                                                 const int *stride, const int *dilation,
                                                 miopenConvolutionMode_t mode) {
    DEMAND(mode == miopenConvolution);
    convolution->mock = mock_convolution(dimensions, padding, stride, dilation);
    return miopenStatusSuccess;
}

miopenStatus_t miopenSetConvolutionGroupCount(miopenConvolutionDescriptor_t convolution,
                                              int groups) {
    convolution->mock.groups = groups;
    return miopenStatusSuccess;
}

#define PROBLEM                                                                                    \
    (struct mock_problem) {                                                                        \
        &convolution->mock, &input->mock, &weights->mock, &output->mock                            \
    }

miopenStatus_t miopenConvolutionForwardGetWorkSpaceSize(
    miopenHandle_t handle, miopenTensorDescriptor_t weights, miopenTensorDescriptor_t input,
    miopenConvolutionDescriptor_t convolution, miopenTensorDescriptor_t output, size_t *size) {
    *size = FIND_WORKSPACE;
    return handle && mock_accepts(PROBLEM) ? miopenStatusSuccess : NOT_IMPLEMENTED;
}

/* The real one needs to make files there, and to be told that it has opened them to everyone. */
static bool is_writable(const char *variable) {
    const char *folder = getenv(variable);
    char path[4096];
    snprintf(path, sizeof path, "%s/mock-XXXXXX", folder ? folder : "");
    int fd = folder ? mkstemp(path) : -1;
    return fd >= 0 && close(fd) == 0 && chmod(path, ACCESSPERMS) == 0;
}

miopenStatus_t miopenFindConvolutionForwardAlgorithm(
    miopenHandle_t handle, miopenTensorDescriptor_t input, const void *x,
    miopenTensorDescriptor_t weights, const void *w, miopenConvolutionDescriptor_t convolution,
    miopenTensorDescriptor_t output, void *y, int capacity, int *count,
    miopenConvAlgoPerf_t *results, void *workspace, size_t workspace_size, bool exhaustive) {
    DEMAND(handle->stream && capacity >= 2 && !exhaustive);
    DEMAND(is_writable("MIOPEN_USER_DB_PATH") && is_writable("MIOPEN_CUSTOM_CACHE_DIR"));
    mock_use_workspace(workspace, workspace_size, FIND_WORKSPACE);
    mock_convolve(PROBLEM, x, w, y);
    results[0] = (miopenConvAlgoPerf_t){miopenConvolutionFwdAlgoImplicitGEMM, 1, 0};
    results[1] = (miopenConvAlgoPerf_t){miopenConvolutionFwdAlgoGEMM, 2, MOCK_WORKSPACE};
    *count = 2;
    handle->has_searched = true;
    return miopenStatusSuccess;
}

miopenStatus_t miopenConvolutionForward(miopenHandle_t handle, const void *alpha,
                                        miopenTensorDescriptor_t input, const void *x,
                                        miopenTensorDescriptor_t weights, const void *w,
                                        miopenConvolutionDescriptor_t convolution,
                                        miopenConvFwdAlgorithm_t algorithm, const void *beta,
                                        miopenTensorDescriptor_t output, void *y, void *workspace,
                                        size_t workspace_size) {
    bool is_gemm = algorithm == miopenConvolutionFwdAlgoGEMM;
    DEMAND(handle->has_searched && (is_gemm || algorithm == miopenConvolutionFwdAlgoImplicitGEMM));
    DEMAND(*(const float *)alpha == 1 && *(const float *)beta == 0);
    mock_use_workspace(workspace, workspace_size, is_gemm ? MOCK_WORKSPACE : 0);
    mock_convolve(PROBLEM, x, w, y);
    return miopenStatusSuccess;
}
