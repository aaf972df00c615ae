/* rocBLAS's matrix product. Each solver has a handle of its own, since one serves one stream at a
 * time. */
#include "daemon/conv/provider.h"
#include "daemon/conv/rocblas/declarations.h"
#include "daemon/conv/vendor_matmul.h"
#include "util/library.h"

#include <stdio.h>

static struct rocblas {
#define MEMBER(result, name, parameters) result(*name) parameters;
    ROCBLAS_FUNCTIONS(MEMBER)
} rocblas;

struct rocblas_solver {
    struct solver solver;
    struct vendor_matmul matmul;
    void *handle;
};

static bool check(int status, const char *call, struct error *error) {
    return status == 0 || status == ROCBLAS_PERF_DEGRADED ||
           fail(error,
                status == ROCBLAS_MEMORY_ERROR      ? STATUS_OUT_OF_MEMORY
                : status == ROCBLAS_NOT_IMPLEMENTED ? STATUS_UNSUPPORTED
                                                    : STATUS_DEVICE_ERROR,
                "%s: %s", call, rocblas.rocblas_status_to_string(status));
}

#define CALL(name, ...) check(rocblas.name(__VA_ARGS__), #name, error)

static bool load(char text[LIBRARY_TEXT_SIZE], struct error *error) {
    static const char *const names[] = {"librocblas.so.5", "librocblas.so.4", "librocblas.so.3",
                                        "librocblas.so.0", NULL};
#define SYMBOL(result, name, parameters) {#name, offsetof(struct rocblas, name)},
    static const struct library_symbol symbols[] = {ROCBLAS_FUNCTIONS(SYMBOL)};
    void *library = library_open(&(struct library_search){names, "ROCM_PATH", "/opt/rocm"}, error);
    char version[256];
    if (!library || !library_bind(library, symbols, COUNT_OF(symbols), &rocblas, error) ||
        !CALL(rocblas_get_version_string, version, sizeof version))
        return false;
    snprintf(text, LIBRARY_TEXT_SIZE, "rocBLAS %.50s", version);
    return true;
}

static bool open_solver(struct solver *solver, struct error *error) {
    struct rocblas_solver *self = (struct rocblas_solver *)solver;
    return vendor_matmul_from_problem(&solver->problem, &self->matmul, error) &&
           CALL(rocblas_create_handle, &self->handle);
}

static void close_solver(struct solver *solver) {
    void *handle = ((struct rocblas_solver *)solver)->handle;
    if (handle)
        rocblas.rocblas_destroy_handle(handle);
}

/* Without a workspace of ours, it would hold one that no quota counts. */
static bool query(struct solver *solver, unsigned algorithm, uint64_t *size, struct error *error) {
    (void)solver, (void)algorithm, (void)error;
    *size = MATMUL_WORKSPACE;
    return true;
}

static int operation_on(const struct vendor_matrix *matrix) {
    return matrix->is_transposed ? ROCBLAS_OPERATION_TRANSPOSE : ROCBLAS_OPERATION_NONE;
}

static bool run(struct solver *solver, unsigned algorithm, const struct operands *operands,
                hipStream_t stream, struct error *error) {
    (void)algorithm;
    static const int types[] = {
        [SCALAR_F32] = ROCBLAS_F32, [SCALAR_F16] = ROCBLAS_F16, [SCALAR_BF16] = ROCBLAS_BF16};
    static const float one = 1, zero = 0;
    const struct rocblas_solver *self = (struct rocblas_solver *)solver;
    const struct vendor_matmul *matmul = &self->matmul;
    int type = types[solver->problem.input.type];
#define MATRIX(address, name)                                                                      \
    operands->address, type, matmul->name.leading, matmul->name.batch_stride
    return CALL(rocblas_set_stream, self->handle, stream) &&
           CALL(rocblas_set_workspace, self->handle, operands->workspace,
                operands->workspace_size) &&
           CALL(rocblas_gemm_strided_batched_ex, self->handle, operation_on(&matmul->first),
                operation_on(&matmul->second), matmul->output.rows, matmul->output.columns,
                matmul->terms, &one, MATRIX(weights, first), MATRIX(input, second), &zero,
                MATRIX(output, output), MATRIX(output, output), matmul->batch, ROCBLAS_F32, 0, 0,
                0);
}

const struct provider rocblas_provider = {
    .name = "rocBLAS",
    .device_kind = "hip",
    .is_blas = true,
    .algorithms = (const char *const[]){"rocblas-matmul"},
    .algorithm_count = 1,
    .solver_size = sizeof(struct rocblas_solver),
    .load = load,
    .open = open_solver,
    .close = close_solver,
    .query = query,
    .run = run,
};
