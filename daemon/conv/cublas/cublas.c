/* cuBLAS's matrix product, through cuBLASLt. Unlike the classic interface, that takes the stream
 * and the workspace with each call, so all plans share one handle and hold no hidden memory. */
#include "daemon/conv/provider.h"
#include "daemon/conv/vendor_matmul.h"
#include "util/library.h"

#include <stdio.h>

#define ALIGNMENT 16

/* From cublasLt.h, where they are the same in releases 11 to 13. */
enum {
    CUBLAS_STATUS_ALLOC_FAILED = 3,
    CUBLAS_STATUS_NOT_SUPPORTED = 15,
    CUDA_R_32F = 0,
    CUDA_R_16F = 2,
    CUDA_R_16BF = 14,
    CUBLAS_COMPUTE_32F = 68,
    CUBLASLT_MATMUL_DESC_TRANSA = 3,
    CUBLASLT_MATMUL_DESC_TRANSB = 4,
    CUBLASLT_MATRIX_LAYOUT_BATCH_COUNT = 5,
    CUBLASLT_MATRIX_LAYOUT_STRIDED_BATCH_OFFSET = 6,
    CUBLASLT_MATMUL_PREF_MAX_WORKSPACE_BYTES = 1,
    CUBLASLT_MATMUL_PREF_REDUCTION_SCHEME_MASK = 3,
    CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_A_BYTES = 5,
    CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_D_BYTES = 8,
    CUBLASLT_REDUCTION_SCHEME_COMPUTE_TYPE = 2,
};

struct heuristic {
    uint64_t algorithm[8];
    size_t workspace_size;
    int unused[6];
};

#define CUBLAS_FUNCTIONS(F)                                                                        \
    F(size_t, GetVersion, (void))                                                                  \
    F(const char *, GetStatusName, (int status))                                                   \
    F(int, Create, (void **handle))                                                                \
    F(int, MatmulDescCreate, (void **product, int compute_type, int scale_type))                   \
    F(int, MatmulDescSetAttribute, (void *product, int name, const void *value, size_t size))      \
    F(int, MatmulDescDestroy, (void *product))                                                     \
    F(int, MatrixLayoutCreate,                                                                     \
      (void **layout, int type, uint64_t rows, uint64_t columns, int64_t leading))                 \
    F(int, MatrixLayoutSetAttribute, (void *layout, int name, const void *value, size_t size))     \
    F(int, MatrixLayoutDestroy, (void *layout))                                                    \
    F(int, MatmulPreferenceCreate, (void **preference))                                            \
    F(int, MatmulPreferenceSetAttribute,                                                           \
      (void *preference, int name, const void *value, size_t size))                                \
    F(int, MatmulPreferenceDestroy, (void *preference))                                            \
    F(int, MatmulAlgoGetHeuristic,                                                                 \
      (void *handle, void *product, void *a, void *b, void *c, void *d, void *preference,          \
       int wanted, struct heuristic *results, int *count))                                         \
    F(int, Matmul,                                                                                 \
      (void *handle, void *product, const void *alpha, const void *a, void *a_layout,              \
       const void *b, void *b_layout, const void *beta, const void *c, void *c_layout, void *d,    \
       void *d_layout, const void *algorithm, void *workspace, size_t workspace_size,              \
       hipStream_t stream))

static struct cublas {
#define MEMBER(result, name, parameters) result(*name) parameters;
    CUBLAS_FUNCTIONS(MEMBER)
    void *handle;
} cublas;

struct cublas_solver {
    struct solver solver;
    void *product, *preference, *first, *second, *output;
    struct heuristic best;
};

static bool check(int status, const char *call, struct error *error) {
    return status == 0 || fail(error,
                               status == CUBLAS_STATUS_ALLOC_FAILED    ? STATUS_OUT_OF_MEMORY
                               : status == CUBLAS_STATUS_NOT_SUPPORTED ? STATUS_UNSUPPORTED
                                                                       : STATUS_DEVICE_ERROR,
                               "cublasLt%s: %s", call, cublas.GetStatusName(status));
}

#define CALL(name, ...) check(cublas.name(__VA_ARGS__), #name, error)
#define SET(kind, object, name, type, value)                                                       \
    CALL(kind##SetAttribute, object, name, &(type){value}, sizeof(type))

static bool load(char text[LIBRARY_TEXT_SIZE], struct error *error) {
    static const char *const names[] = {"libcublasLt.so.13", "libcublasLt.so.12",
                                        "libcublasLt.so.11", NULL};
#define SYMBOL(result, name, parameters) {"cublasLt" #name, offsetof(struct cublas, name)},
    static const struct library_symbol symbols[] = {CUBLAS_FUNCTIONS(SYMBOL)};
    void *library =
        library_open(&(struct library_search){names, "CUDA_PATH", "/usr/local/cuda"}, error);
    if (!library || !library_bind(library, symbols, COUNT_OF(symbols), &cublas, error))
        return false;
    size_t version = cublas.GetVersion();
    snprintf(text, LIBRARY_TEXT_SIZE, "cuBLAS %zu.%zu.%zu", version / 10000, version / 100 % 100,
             version % 100);
    return true;
}

static bool describe(void **layout, int type, const struct vendor_matrix *matrix, int batch,
                     struct error *error) {
    return CALL(MatrixLayoutCreate, layout, type, (uint64_t)matrix->rows, (uint64_t)matrix->columns,
                matrix->leading) &&
           SET(MatrixLayout, *layout, CUBLASLT_MATRIX_LAYOUT_BATCH_COUNT, int32_t, batch) &&
           SET(MatrixLayout, *layout, CUBLASLT_MATRIX_LAYOUT_STRIDED_BATCH_OFFSET, int64_t,
               matrix->batch_stride);
}

/* Left to itself, it may add partial sums in half precision, and assumes more alignment. */
static bool state_preferences(void **preference, struct error *error) {
    bool ok = CALL(MatmulPreferenceCreate, preference) &&
              SET(MatmulPreference, *preference, CUBLASLT_MATMUL_PREF_MAX_WORKSPACE_BYTES, uint64_t,
                  MATMUL_WORKSPACE) &&
              SET(MatmulPreference, *preference, CUBLASLT_MATMUL_PREF_REDUCTION_SCHEME_MASK,
                  uint32_t, CUBLASLT_REDUCTION_SCHEME_COMPUTE_TYPE);
    for (int name = CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_A_BYTES;
         ok && name <= CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_D_BYTES; name++)
        ok = SET(MatmulPreference, *preference, name, uint32_t, ALIGNMENT);
    return ok;
}

static bool open_solver(struct solver *solver, struct error *error) {
    static const int types[] = {
        [SCALAR_F32] = CUDA_R_32F, [SCALAR_F16] = CUDA_R_16F, [SCALAR_BF16] = CUDA_R_16BF};
    struct cublas_solver *self = (struct cublas_solver *)solver;
    int type = types[solver->problem.input.type], count = 0;
    struct vendor_matmul matmul;
    return vendor_matmul_from_problem(&solver->problem, &matmul, error) &&
           (cublas.handle || CALL(Create, &cublas.handle)) &&
           CALL(MatmulDescCreate, &self->product, CUBLAS_COMPUTE_32F, CUDA_R_32F) &&
           SET(MatmulDesc, self->product, CUBLASLT_MATMUL_DESC_TRANSA, int32_t,
               matmul.first.is_transposed) &&
           SET(MatmulDesc, self->product, CUBLASLT_MATMUL_DESC_TRANSB, int32_t,
               matmul.second.is_transposed) &&
           describe(&self->first, type, &matmul.first, matmul.batch, error) &&
           describe(&self->second, type, &matmul.second, matmul.batch, error) &&
           describe(&self->output, type, &matmul.output, matmul.batch, error) &&
           state_preferences(&self->preference, error) &&
           CALL(MatmulAlgoGetHeuristic, cublas.handle, self->product, self->first, self->second,
                self->output, self->output, self->preference, 1, &self->best, &count) &&
           (count == 1 || fail(error, STATUS_UNSUPPORTED, "cuBLAS has no kernel for it"));
}

static void close_solver(struct solver *solver) {
    struct cublas_solver *self = (struct cublas_solver *)solver;
    void *layouts[] = {self->first, self->second, self->output};
    for (size_t i = 0; i < COUNT_OF(layouts) && layouts[i]; i++)
        cublas.MatrixLayoutDestroy(layouts[i]);
    if (self->preference)
        cublas.MatmulPreferenceDestroy(self->preference);
    if (self->product)
        cublas.MatmulDescDestroy(self->product);
}

static bool query(struct solver *solver, unsigned algorithm, uint64_t *size, struct error *error) {
    (void)algorithm, (void)error;
    *size = ((struct cublas_solver *)solver)->best.workspace_size;
    return true;
}

static bool run(struct solver *solver, unsigned algorithm, const struct operands *operands,
                hipStream_t stream, struct error *error) {
    (void)algorithm;
    static const float one = 1, zero = 0;
    const struct cublas_solver *self = (struct cublas_solver *)solver;
    return CALL(Matmul, cublas.handle, self->product, &one, operands->weights, self->first,
                operands->input, self->second, &zero, operands->output, self->output,
                operands->output, self->output, self->best.algorithm, operands->workspace,
                operands->workspace_size, stream);
}

const struct provider cublas_provider = {
    .name = "cuBLAS",
    .device_kind = "cuda",
    .is_blas = true,
    .algorithms = (const char *const[]){"cublas-matmul"},
    .algorithm_count = 1,
    .alignment = ALIGNMENT,
    .solver_size = sizeof(struct cublas_solver),
    .load = load,
    .open = open_solver,
    .close = close_solver,
    .query = query,
    .run = run,
};
