/* MIOpen's forward algorithms.
 *
 * A handle runs only what a find on that handle has built, so each solver has its own and finds
 * once. That find writes the output, and can crash on less workspace than MIOpen has asked for, so
 * it always gets all of that. It then tells what each algorithm really needs. */
#include "daemon/common/library.h"
#include "daemon/providers/miopen/declarations.h"
#include "daemon/providers/narrow.h"
#include "daemon/providers/provider.h"

#include <stdio.h>

static struct miopen {
#define MIOPEN_FUNCTION(result, name, parameters) result(*name) parameters;
#include "daemon/providers/miopen/functions.def"
#undef MIOPEN_FUNCTION
} miopen;

static const char *const algorithms[] = {
    [miopenConvolutionFwdAlgoGEMM] = "miopen-gemm",
    [miopenConvolutionFwdAlgoDirect] = "miopen-direct",
    [miopenConvolutionFwdAlgoFFT] = "miopen-fft",
    [miopenConvolutionFwdAlgoWinograd] = "miopen-winograd",
    [miopenConvolutionFwdAlgoImplicitGEMM] = "miopen-implicit-gemm",
};

struct miopen_solver {
    struct solver solver;
    miopenHandle_t handle;
    hipStream_t stream; /* the handle's */
    miopenTensorDescriptor_t input, weights, output;
    miopenConvolutionDescriptor_t convolution;
    bool has_searched;
    int result_count;
    miopenConvAlgoPerf_t results[COUNT_OF(algorithms)];
};

static enum status classify(miopenStatus_t status) {
    if (status == miopenStatusAllocFailed)
        return STATUS_OUT_OF_MEMORY;
    bool declines = status == miopenStatusBadParm || status == miopenStatusNotImplemented ||
                    status == miopenStatusUnsupportedOp;
    return declines ? STATUS_UNSUPPORTED : STATUS_DEVICE_ERROR;
}

static bool check(miopenStatus_t status, const char *call, struct error *error) {
    return status == miopenStatusSuccess ||
           fail(error, classify(status), "%s: %s", call, miopen.miopenGetErrorString(status));
}

#define CALL(name, ...) check(miopen.name(__VA_ARGS__), #name, error)

static bool load(char text[LIBRARY_TEXT_SIZE], struct error *error) {
    static const char *const names[] = {"libMIOpen.so.1", NULL};
    static const struct library_symbol symbols[] = {
#define MIOPEN_FUNCTION(result, name, parameters) {#name, offsetof(struct miopen, name)},
#include "daemon/providers/miopen/functions.def"
#undef MIOPEN_FUNCTION
    };
    void *library = library_open(&(struct library_search){names, "ROCM_PATH", "/opt/rocm"}, error);
    size_t major, minor, patch;
    if (!library || !library_bind(library, symbols, COUNT_OF(symbols), &miopen, error) ||
        !CALL(miopenGetVersion, &major, &minor, &patch))
        return false;
    snprintf(text, LIBRARY_TEXT_SIZE, "MIOpen %zu.%zu.%zu", major, minor, patch);
    return true;
}

static bool describe_tensor(miopenTensorDescriptor_t *descriptor, miopenDataType_t type, int rank,
                            const struct narrow_tensor *tensor, struct error *error) {
    return CALL(miopenCreateTensorDescriptor, descriptor) &&
           CALL(miopenSetTensorDescriptor, *descriptor, type, rank, tensor->lengths,
                tensor->strides);
}

static bool open_solver(struct solver *solver, struct error *error) {
    static const miopenDataType_t types[] = {
        [SCALAR_F32] = miopenFloat, [SCALAR_F16] = miopenHalf, [SCALAR_BF16] = miopenBFloat16};
    struct miopen_solver *self = (struct miopen_solver *)solver;
    miopenDataType_t type = types[solver->problem.input.type];
    struct narrow_problem narrow;
    return problem_narrow(&solver->problem, &narrow, error) && CALL(miopenCreate, &self->handle) &&
           describe_tensor(&self->input, type, narrow.rank, &narrow.input, error) &&
           describe_tensor(&self->weights, type, narrow.rank, &narrow.weights, error) &&
           describe_tensor(&self->output, type, narrow.rank, &narrow.output, error) &&
           CALL(miopenCreateConvolutionDescriptor, &self->convolution) &&
           CALL(miopenInitConvolutionNdDescriptor, self->convolution, narrow.dimensions,
                narrow.padding, narrow.stride, narrow.dilation, miopenConvolution) &&
           CALL(miopenSetConvolutionGroupCount, self->convolution, narrow.groups);
}

static void close_solver(struct solver *solver) {
    struct miopen_solver *self = (struct miopen_solver *)solver;
    miopenTensorDescriptor_t tensors[] = {self->input, self->weights, self->output};
    for (size_t i = 0; i < COUNT_OF(tensors) && tensors[i]; i++)
        miopen.miopenDestroyTensorDescriptor(tensors[i]);
    if (self->convolution)
        miopen.miopenDestroyConvolutionDescriptor(self->convolution);
    if (self->handle)
        miopen.miopenDestroy(self->handle);
}

static bool query(struct solver *solver, unsigned algorithm, uint64_t *size, struct error *error) {
    (void)algorithm;
    struct miopen_solver *self = (struct miopen_solver *)solver;
    return CALL(miopenConvolutionForwardGetWorkSpaceSize, self->handle, self->weights, self->input,
                self->convolution, self->output, size);
}

static bool use_stream(struct miopen_solver *self, hipStream_t stream, struct error *error) {
    if (stream != self->stream && !CALL(miopenSetStream, self->handle, stream))
        return false;
    self->stream = stream;
    return true;
}

static bool prepare(struct solver *solver, unsigned algorithm, struct operands *operands,
                    hipStream_t stream, struct error *error) {
    struct miopen_solver *self = (struct miopen_solver *)solver;
    bool is_first = !self->has_searched;
    self->has_searched = true;
    if (is_first &&
        !(use_stream(self, stream, error) &&
          CALL(miopenFindConvolutionForwardAlgorithm, self->handle, self->input, operands->input,
               self->weights, operands->weights, self->convolution, self->output, operands->output,
               (int)COUNT_OF(self->results), &self->result_count, self->results,
               operands->workspace, operands->workspace_size, false)))
        return false;
    for (int i = 0; i < self->result_count; i++) {
        const miopenConvAlgoPerf_t *result = &self->results[i];
        if (result->fwd_algo == algorithm && result->memory <= operands->workspace_size) {
            operands->workspace_size = result->memory;
            return true;
        }
    }
    return fail(error, STATUS_UNSUPPORTED, "MIOpen's find does not offer %s for this problem",
                algorithms[algorithm]);
}

static bool run(struct solver *solver, unsigned algorithm, const struct operands *operands,
                hipStream_t stream, struct error *error) {
    static const float one = 1, zero = 0;
    struct miopen_solver *self = (struct miopen_solver *)solver;
    return use_stream(self, stream, error) &&
           CALL(miopenConvolutionForward, self->handle, &one, self->input, operands->input,
                self->weights, operands->weights, self->convolution, algorithm, &zero, self->output,
                operands->output, operands->workspace_size ? operands->workspace : NULL,
                operands->workspace_size);
}

const struct provider miopen_provider = {
    .name = "MIOpen",
    .device_kind = "hip",
    .algorithms = algorithms,
    .algorithm_count = COUNT_OF(algorithms),
    .alignment = 16,
    .solver_size = sizeof(struct miopen_solver),
    .private_memory = 32 * MIB, /* rocBLAS's workspace */
    .load = load,
    .open = open_solver,
    .close = close_solver,
    .query = query,
    .prepare = prepare,
    .run = run,
};
