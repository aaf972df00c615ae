#include "daemon/conv/provider.h"

#include "daemon/ipc/log.h"
#include "util/text.h"

#include <stdatomic.h>
#include <string.h>
#include <strings.h>

#define OPERAND_ALIGNMENT 256

static const struct provider *const providers[] = {
    &builtin_provider, &cublas_provider, &cudnn_provider, &miopen_provider, &rocblas_provider};

static struct vendor {
    atomic_bool tried;
    const struct provider *provider;
    char library[LIBRARY_TEXT_SIZE];
} vendors[2]; /* by `is_blas` */

static bool is_wanted(const struct provider *provider, const char *device_id) {
    const char *choice = getenv("GPUD_PROVIDER");
    return provider->device_kind &&
           (choice && *choice ? strcasecmp(choice, provider->name) == 0
                              : text_starts_with(device_id, provider->device_kind));
}

void providers_load(const struct problem *problem, const char *device_id) {
    struct vendor *vendor = &vendors[problem_is_matmul(problem)];
    for (size_t i = 0; !vendor->tried && i < COUNT_OF(providers); i++) {
        SCOPED_ERROR(error);
        if (providers[i]->is_blas != problem_is_matmul(problem) ||
            !is_wanted(providers[i], device_id))
            continue;
        if (providers[i]->load(vendor->library, &error))
            vendor->provider = providers[i];
        else if (error.status != STATUS_NOT_FOUND)
            log_line("warning: %s do without %s: %s",
                     providers[i]->is_blas ? "matrix products" : "convolutions", providers[i]->name,
                     error_text(&error));
    }
    vendor->tried = true;
}

bool providers_are_loaded(const struct problem *problem) {
    return vendors[problem_is_matmul(problem)].tried;
}

const struct provider *providers_vendor(const struct problem *problem) {
    return vendors[problem_is_matmul(problem)].provider;
}

const char *providers_library(const struct problem *problem) {
    return providers_vendor(problem) ? vendors[problem_is_matmul(problem)].library : "";
}

struct algorithm algorithm_named(const char *name) {
    for (size_t i = 0; i < COUNT_OF(providers); i++)
        for (unsigned number = 0; number < providers[i]->algorithm_count; number++)
            if (providers[i]->algorithms[number] &&
                strcmp(providers[i]->algorithms[number], name) == 0)
                return (struct algorithm){providers[i], number};
    return (struct algorithm){0};
}

struct solver *solver_open(const struct provider *provider, const struct problem *problem,
                           struct error *error) {
    struct solver *solver = calloc(1, provider->solver_size);
    if (!solver) {
        error_set_no_memory(error);
        return NULL;
    }
    *solver = (struct solver){provider, *problem};
    if (provider->open(solver, error))
        return solver;
    solver_close(solver);
    return NULL;
}

void solver_close(struct solver *solver) {
    if (solver && solver->provider->close)
        solver->provider->close(solver);
    free(solver);
}

bool solver_run_first(struct solver *solver, unsigned algorithm, const struct operands *operands,
                      hipStream_t stream, struct error *error) {
    const struct provider *provider = solver->provider;
    bool ok = provider->run(solver, algorithm, operands, stream, error);
    /* A call that has failed may still have queued work on the operands. */
    return hip_check(hip.hipStreamSynchronize(stream), provider->algorithms[algorithm], error) &&
           ok;
}

static uint64_t room_for(const struct tensor *tensor) {
    return ROUND_UP(tensor->size, OPERAND_ALIGNMENT);
}

uint64_t operands_size(const struct problem *problem, uint64_t workspace_size) {
    const struct tensor *tensors[] = {&problem->input, &problem->weights, &problem->output};
    uint64_t size = workspace_size;
    for (size_t i = 0; i < COUNT_OF(tensors); i++)
        if (__builtin_add_overflow(size, room_for(tensors[i]), &size))
            return UINT64_MAX;
    return size;
}

struct operands operands_in(char *block, const struct problem *problem, uint64_t workspace_size) {
    char *weights = block + room_for(&problem->input);
    char *output = weights + room_for(&problem->weights);
    char *workspace = workspace_size ? output + room_for(&problem->output) : NULL;
    return (struct operands){block, weights, output, workspace, workspace_size};
}
