#include "tests/convolution/mock.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

_Noreturn void mock_crash(const char *demand) {
    fprintf(stderr, "mock: this does not hold: %s\n", demand);
    abort();
}

int mock_release(void) {
    const char *release = getenv("MOCK_RELEASE");
    return release ? (int)strtol(release, NULL, 10) : 0;
}

void *mock_new(size_t size) {
    void *memory = calloc(1, size);
    DEMAND(memory);
    return memory;
}

struct mock_tensor mock_tensor(enum scalar type, int rank, const int *lengths, const int *strides) {
    struct mock_tensor tensor = {type, rank};
    DEMAND(rank == 4 || rank == 5);
    memcpy(tensor.lengths, lengths, (size_t)rank * sizeof(int));
    memcpy(tensor.strides, strides, (size_t)rank * sizeof(int));
    return tensor;
}

struct mock_convolution mock_convolution(int dimensions, const int *padding, const int *stride,
                                         const int *dilation) {
    struct mock_convolution convolution = {dimensions, 1};
    DEMAND(dimensions == 2 || dimensions == 3);
    memcpy(convolution.padding, padding, (size_t)dimensions * sizeof(int));
    memcpy(convolution.stride, stride, (size_t)dimensions * sizeof(int));
    memcpy(convolution.dilation, dilation, (size_t)dimensions * sizeof(int));
    return convolution;
}

bool mock_accepts(struct mock_problem problem) {
    const struct mock_convolution *c = problem.convolution;
    const int *x = problem.input->lengths, *w = problem.weights->lengths;
    const int *y = problem.output->lengths;
    DEMAND(y[0] == x[0] && y[1] == w[0] && x[1] == w[1] * c->groups);
    for (int i = 0; i < c->dimensions; i++)
        DEMAND(y[2 + i] ==
               (x[2 + i] + 2 * c->padding[i] - (w[2 + i] - 1) * c->dilation[i] - 1) / c->stride[i] +
                   1);
    return x[0] != BATCH_IS_DECLINED;
}

void mock_use_workspace(void *workspace, size_t size, size_t needed) {
    DEMAND(size >= needed && (workspace || needed == 0));
    if (needed > 0)
        ((char *)workspace)[0] = ((char *)workspace)[needed - 1] = 1;
}

static size_t offset_of(const struct mock_tensor *tensor, const int *index) {
    size_t offset = 0;
    for (int axis = 0; axis < tensor->rank; axis++)
        offset += (size_t)index[axis] * (size_t)tensor->strides[axis];
    return offset * scalar_size(tensor->type);
}

static double load(const struct mock_tensor *tensor, const char *data, const int *index) {
    return scalar_load(tensor->type, data + offset_of(tensor, index)).via.f64;
}

/* Counts up in the axes from `first` on, and is false when it has come round. */
static bool next(int *index, const struct mock_tensor *tensor, int first) {
    for (int axis = tensor->rank - 1; axis >= first; index[axis--] = 0)
        if (++index[axis] < tensor->lengths[axis])
            return true;
    return false;
}

static double sum_at(struct mock_problem problem, const void *x, const void *w, const int *at) {
    const struct mock_convolution *c = problem.convolution;
    const int *lengths = problem.weights->lengths;
    int tap[5] = {at[1]};
    double sum = 0;
    do {
        int pixel[5] = {at[0], at[1] / (lengths[0] / c->groups) * lengths[1] + tap[1]};
        bool inside = true;
        for (int i = 0; i < c->dimensions; i++) {
            pixel[2 + i] = at[2 + i] * c->stride[i] + tap[2 + i] * c->dilation[i] - c->padding[i];
            inside &= pixel[2 + i] >= 0 && pixel[2 + i] < problem.input->lengths[2 + i];
        }
        sum += inside ? load(problem.input, x, pixel) * load(problem.weights, w, tap) : 0;
    } while (next(tap, problem.weights, 1));
    return sum;
}

void mock_convolve(struct mock_problem problem, const void *x, const void *w, void *y) {
    int batch = problem.input->lengths[0], at[5] = {0};
    DEMAND(mock_accepts(problem) && batch != BATCH_CRASHES);
    DEMAND(((uintptr_t)x | (uintptr_t)w | (uintptr_t)y) % 16 == 0);
    if (batch == BATCH_HANGS) {
        fprintf(stderr, "mock: process %d hangs\n", getpid());
        for (;;)
            pause();
    }
    do {
        SCOPED_ERROR(overflow);
        msgpack_object sum = {MSGPACK_OBJECT_FLOAT64, {.f64 = sum_at(problem, x, w, at)}};
        sum.via.f64 += batch == BATCH_IS_WRONG && at[0] == 7 ? 0.25 : 0;
        scalar_store(problem.output->type, &sum, (char *)y + offset_of(problem.output, at),
                     &overflow);
    } while (next(at, problem.output, 0));
}
