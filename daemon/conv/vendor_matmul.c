#include "daemon/conv/vendor_matmul.h"

#include <limits.h>

/* Whether the elements along `inner` are adjacent, and those runs do not overlap. */
static bool describe_along(const struct tensor *tensor, size_t inner,
                           struct vendor_matrix *matrix) {
    size_t outer = inner == 2 ? 1 : 2;
    uint64_t rows = tensor->lengths[inner], columns = tensor->lengths[outer];
    uint64_t leading = columns > 1 ? tensor->strides[outer] : rows;
    *matrix = (struct vendor_matrix){inner == 1, (int)rows, (int)columns, (int)leading,
                                     tensor->lengths[0] > 1 ? (int64_t)tensor->strides[0] : 0};
    return (rows == 1 || tensor->strides[inner] == 1) && leading >= rows &&
           MAX(leading, MAX(columns, tensor->lengths[0])) <= INT_MAX;
}

static bool describe(const struct tensor *tensor, struct vendor_matrix *matrix) {
    return describe_along(tensor, 2, matrix) || describe_along(tensor, 1, matrix);
}

bool vendor_matmul_from_problem(const struct problem *problem, struct vendor_matmul *matmul,
                                struct error *error) {
    matmul->terms = (int)problem->input.lengths[2];
    matmul->batch = (int)problem->output.lengths[0];
    return (describe(&problem->weights, &matmul->first) &&
            describe(&problem->input, &matmul->second) &&
            describe_along(&problem->output, 2, &matmul->output)) ||
           fail(error, STATUS_UNSUPPORTED,
                "BLAS takes lengths under 2^31, packed rows in the output, and packed rows or "
                "columns in the factors");
}
