/* Unlike the other mocks, it waits for its stream before it computes. With $MOCK_ABORTS it aborts,
 * as rocBLAS does on a GPU that it has no code for. */
#include "daemon/conv/rocblas/declarations.h"
#include "daemon/device/cpu/stream.h"
#include "tests/convolution/mock.h"

#include <stdio.h>
#include <stdlib.h>

#define DECLARE(result, name, parameters) result name parameters;
ROCBLAS_FUNCTIONS(DECLARE)

struct handle {
    hipStream_t stream;
};

int rocblas_get_version_string(char *text, size_t size) {
    snprintf(text, size, "5.2.%d", mock_release());
    return 0;
}

const char *rocblas_status_to_string(int status) {
    return status ? "rocblas_status_internal_error" : "rocblas_status_success";
}

int rocblas_create_handle(void **handle) {
    *handle = mock_new(sizeof(struct handle));
    return 0;
}

int rocblas_destroy_handle(void *handle) {
    free(handle);
    return 0;
}

int rocblas_set_stream(void *handle, hipStream_t stream) {
    ((struct handle *)handle)->stream = stream;
    return 0;
}

int rocblas_set_workspace(void *handle, void *address, size_t size) {
    DEMAND(handle && address && size > 0);
    return 0;
}

struct matrix {
    const char *data;
    enum scalar type;
    int64_t down, across, stride;
};

static struct matrix matrix_of(const void *data, int type, int operation, int rows, int columns,
                               int leading, int64_t stride) {
    bool is_plain = operation == ROCBLAS_OPERATION_NONE;
    DEMAND(leading >= (is_plain ? rows : columns));
    return (struct matrix){data,
                           type == ROCBLAS_F32   ? SCALAR_F32
                           : type == ROCBLAS_F16 ? SCALAR_F16
                                                 : SCALAR_BF16,
                           is_plain ? 1 : leading, is_plain ? leading : 1, stride};
}

static char *element(struct matrix matrix, int batch, int row, int column) {
    return (char *)matrix.data +
           (batch * matrix.stride + row * matrix.down + column * matrix.across) *
               (int64_t)scalar_size(matrix.type);
}

static void drain(hipStream_t stream) {
    pthread_mutex_lock(&stream->lock);
    while (!list_empty(&stream->commands))
        pthread_cond_wait(&stream->drained, &stream->lock);
    pthread_mutex_unlock(&stream->lock);
}

int rocblas_gemm_strided_batched_ex(void *handle, int a_operation, int b_operation, int m, int n,
                                    int k, const void *alpha, const void *a, int a_type,
                                    int a_leading, int64_t a_stride, const void *b, int b_type,
                                    int b_leading, int64_t b_stride, const void *beta,
                                    const void *c, int c_type, int c_leading, int64_t c_stride,
                                    void *d, int d_type, int d_leading, int64_t d_stride, int batch,
                                    int compute_type, int algorithm, int32_t solution,
                                    uint32_t flags) {
    DEMAND(!getenv("MOCK_ABORTS"));
    DEMAND(*(const float *)alpha == 1 && *(const float *)beta == 0 && compute_type == ROCBLAS_F32);
    DEMAND(c == d && c_type == d_type && c_leading == d_leading && c_stride == d_stride);
    DEMAND(algorithm == 0 && solution == 0 && flags == 0);
    struct matrix first = matrix_of(a, a_type, a_operation, m, k, a_leading, a_stride),
                  second = matrix_of(b, b_type, b_operation, k, n, b_leading, b_stride),
                  output = matrix_of(d, d_type, ROCBLAS_OPERATION_NONE, m, n, d_leading, d_stride);
    drain(((struct handle *)handle)->stream);
    for (int index = 0; index < batch * m * n; index++) {
        int z = index / (m * n), row = index % m, column = index / m % n;
        msgpack_object sum = {MSGPACK_OBJECT_FLOAT64, {.f64 = 0}};
        for (int term = 0; term < k; term++)
            sum.via.f64 += scalar_load(first.type, element(first, z, row, term)).via.f64 *
                           scalar_load(second.type, element(second, z, term, column)).via.f64;
        SCOPED_ERROR(overflow);
        scalar_store(output.type, &sum, element(output, z, row, column), &overflow);
    }
    return 0;
}
