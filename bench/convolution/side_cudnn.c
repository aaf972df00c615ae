/* cuDNN as a program calls it, with nothing of gpud's. */
#include "bench/convolution/side.h"

#include <cuda_runtime_api.h>
#include <cudnn.h>
#include <err.h>
#include <stdlib.h>

static cudnnHandle_t handle;
static cudaStream_t stream;
static cudnnTensorDescriptor_t input, output;
static cudnnFilterDescriptor_t weights;
static cudnnConvolutionDescriptor_t convolution;
static cudnnMathType_t math;
static cudnnConvolutionFwdAlgoPerf_t best;
static void *x, *w, *y, *workspace;

static void check(cudnnStatus_t status) {
    if (status != CUDNN_STATUS_SUCCESS)
        errx(EXIT_FAILURE, "cuDNN: %s", cudnnGetErrorString(status));
}

static void check_cuda(cudaError_t error) {
    if (error != cudaSuccess)
        errx(EXIT_FAILURE, "CUDA: %s", cudaGetErrorString(error));
}

static void open_side(void) {
    check_cuda(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking));
    check(cudnnCreate(&handle));
    check(cudnnSetStream(handle, stream));
    check(cudnnCreateTensorDescriptor(&input));
    check(cudnnCreateTensorDescriptor(&output));
    check(cudnnCreateFilterDescriptor(&weights));
    check(cudnnCreateConvolutionDescriptor(&convolution));
}

static void describe(const struct layer *layer) {
    cudnnDataType_t type = layer->is_half ? CUDNN_DATA_HALF : CUDNN_DATA_FLOAT;
    cudnnTensorFormat_t format = layer->is_half ? CUDNN_TENSOR_NHWC : CUDNN_TENSOR_NCHW;
    int side = layer_output_side(layer), padding = layer->window / 2;
    math = layer->is_half ? CUDNN_TENSOR_OP_MATH : CUDNN_FMA_MATH;
    check(cudnnSetTensor4dDescriptor(input, format, type, layer->batch, layer->channels,
                                     layer->side, layer->side));
    check(
        cudnnSetTensor4dDescriptor(output, format, type, layer->batch, layer->filters, side, side));
    check(cudnnSetFilter4dDescriptor(weights, type, format, layer->filters, layer->channels,
                                     layer->window, layer->window));
    check(cudnnSetConvolution2dDescriptor(convolution, padding, padding, layer->stride,
                                          layer->stride, 1, 1, CUDNN_CROSS_CORRELATION,
                                          CUDNN_DATA_FLOAT));
    check(cudnnSetConvolutionMathType(convolution, math));
}

static void find(void) {
    /* It can list an algorithm once for each kind of arithmetic. */
    enum {
        CAPACITY = 2 * CUDNN_CONVOLUTION_FWD_ALGO_COUNT
    };
    cudnnConvolutionFwdAlgoPerf_t results[CAPACITY];
    int count = 0;
    check(cudnnFindConvolutionForwardAlgorithm(handle, input, weights, convolution, output,
                                               CAPACITY, &count, results));
    check(count > 0 ? results[0].status : CUDNN_STATUS_NOT_SUPPORTED);
    best = results[0];
    /* It tries its default too, and the fastest in TF32 need not be so in full precision. */
    for (int i = count; math == CUDNN_FMA_MATH && i-- > 0;)
        if (results[i].status == CUDNN_STATUS_SUCCESS && results[i].mathType == math)
            best = results[i];
}

static void *new_memory(size_t size) {
    void *memory = NULL;
    if (size > 0) {
        check_cuda(cudaMalloc(&memory, size));
        check_cuda(cudaMemsetAsync(memory, FILL_BYTE, size, stream));
    }
    return memory;
}

static const char *prepare(void) {
    static const char *const names[CUDNN_CONVOLUTION_FWD_ALGO_COUNT] = {
        "cudnn-implicit-gemm", "cudnn-implicit-precomp-gemm",
        "cudnn-gemm",          "cudnn-direct",
        "cudnn-fft",           "cudnn-fft-tiling",
        "cudnn-winograd",      "cudnn-winograd-nonfused"};
    size_t input_size = 0, weights_size = 0, output_size = 0;
    /* Floats stay as they are, whatever the find has tried. */
    check(cudnnSetConvolutionMathType(convolution, math == CUDNN_FMA_MATH ? math : best.mathType));
    check(cudnnGetConvolutionForwardWorkspaceSize(handle, input, weights, convolution, output,
                                                  best.algo, &best.memory));
    check(cudnnGetTensorSizeInBytes(input, &input_size));
    check(cudnnGetFilterSizeInBytes(weights, &weights_size));
    check(cudnnGetTensorSizeInBytes(output, &output_size));
    x = new_memory(input_size);
    w = new_memory(weights_size);
    y = new_memory(output_size);
    workspace = new_memory(best.memory);
    return names[best.algo];
}

static void run(unsigned count) {
    static const float one = 1, zero = 0;
    for (unsigned i = 0; i < count; i++)
        check(cudnnConvolutionForward(handle, &one, input, x, weights, w, convolution, best.algo,
                                      workspace, best.memory, &zero, output, y));
    check_cuda(cudaStreamSynchronize(stream));
}

static void release(void) {
    check_cuda(cudaFree(x));
    check_cuda(cudaFree(w));
    check_cuda(cudaFree(y));
    check_cuda(cudaFree(workspace));
}

const struct side cudnn_side = {"direct", open_side, describe, find, prepare, run, release};
