#include "daemon/conv/search/benchmark.h"

#include "daemon/conv/builtin/builtin.h"
#include "daemon/conv/search/timing.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

/* An algorithm that wants more than this part of the device is not worth what it takes from the
 * others there. */
#define WORKSPACE_DIVISOR 8
/* As any of the three types, that is a small positive number. */
#define FILL_PATTERN 0x3c00

struct benchmark_run {
    const struct benchmark_device *device;
    struct benchmark_results *results;
    struct problem problem;
    struct operands tensors;
    struct solver *builtin, *vendor;
    struct runner runners[TRIAL_LIMIT]; /* one for each result */
};

struct allocation {
    void *address;
    struct charge charge;
};

bool benchmark_init(struct benchmark_device *device, const char *device_kind,
                    struct account *account, struct error *error) {
    const char *action = "cannot set the device up";
    size_t unused;
    device->kind = device_kind;
    device->account = account;
    return hip_check(hip.hipMemGetInfo(&unused, &device->size), action, error) &&
           hip_check(
               hip.hipStreamCreateWithPriority(&device->timer.stream, hipStreamNonBlocking, 0),
               action, error) &&
           hip_check(hip.hipEventCreateWithFlags(&device->timer.start, hipEventDefault), action,
                     error) &&
           hip_check(hip.hipEventCreateWithFlags(&device->timer.stop, hipEventDefault), action,
                     error);
}

static void allocation_free(struct allocation *allocation) {
    if (allocation->address)
        hip.hipFree(allocation->address);
    charge_release(&allocation->charge);
}

static bool allocate(const struct benchmark_run *run, struct allocation *allocation, uint64_t size,
                     struct error *error) {
    if (size > run->device->size)
        return fail(error, STATUS_OUT_OF_MEMORY, "the device has %zu bytes in all",
                    run->device->size);
    return size == 0 ||
           (charge_take(&allocation->charge, run->device->account, RESOURCE_DEVICE_MEMORY, size,
                        error) &&
            hip_check(hip.hipMalloc(&allocation->address, size), "the driver refuses", error));
}

static void note_incomplete(struct benchmark_results *results, uint64_t room) {
    results->retry_room = results->retry_room ? MIN(results->retry_room, room) : room;
}

static bool allocate_workspace(struct benchmark_run *run, struct allocation *workspace,
                               const char *name, uint64_t size, struct error *error) {
    if (size > run->device->size / WORKSPACE_DIVISOR)
        return fail(error, STATUS_UNSUPPORTED,
                    "%s wants %" PRIu64 " bytes of workspace, over 1/%d of the device", name, size,
                    WORKSPACE_DIVISOR);
    if (allocate(run, workspace, size, error))
        return true;
    note_incomplete(run->results, operands_size(&run->problem, size));
    return fail_within(error, "%s wants %" PRIu64 " bytes of workspace: ", name, size);
}

/* A search wants the workspace of its hungriest algorithm. The others are of use without that. */
static bool search(struct benchmark_run *run, struct solver *solver, struct error *error) {
    const struct provider *provider = solver->provider;
    struct operands operands = run->tensors;
    CLEANUP(allocation_free) struct allocation workspace = {0};
    SCOPED_ERROR(shortage);
    uint64_t size;
    if (!provider->query_search(solver, &size, error))
        return false;
    if (allocate_workspace(run, &workspace, provider->name, size, &shortage)) {
        operands.workspace = workspace.address;
        operands.workspace_size = size;
    }
    return provider->search(solver, &operands, run->device->timer.stream, error);
}

/* Fails if the algorithm declines. */
static bool try_algorithm(struct benchmark_run *run, struct solver *solver, unsigned algorithm,
                          struct error *error) {
    const char *name = solver->provider->algorithms[algorithm];
    struct operands operands = run->tensors;
    CLEANUP(allocation_free) struct allocation workspace = {0};
    uint64_t size;
    if (!solver->provider->query(solver, algorithm, &size, error) ||
        !allocate_workspace(run, &workspace, name, size, error))
        return false;
    operands.workspace = workspace.address;
    operands.workspace_size = size;
    struct runner runner = {solver, algorithm, operands};
    if (!timing_estimate(&run->device->timer, &runner, error)) {
        if (error->status == STATUS_OUT_OF_MEMORY)
            note_incomplete(run->results, 1);
        return false;
    }
    run->runners[run->results->count] = runner;
    run->results->items[run->results->count++] =
        (wire_trial){{name, runner.milliseconds, size}, solver->solutions[algorithm]};
    return true;
}

/* Tries the first `count` algorithms, and fails as the first did if none of them runs. */
static bool try_provider(struct benchmark_run *run, const struct provider *provider, unsigned count,
                         struct error *error) {
    struct solver *solver = solver_open(provider, &run->problem, error);
    *(provider == &builtin_provider ? &run->builtin : &run->vendor) = solver;
    if (!solver || (provider->search && !search(run, solver, error))) {
        /* A library that cannot start now may do so later. */
        if (error->status != STATUS_UNSUPPORTED)
            note_incomplete(run->results, 1);
        return false;
    }
    bool any = false, has_failed = false;
    SCOPED_ERROR(later);
    for (unsigned algorithm = 0; algorithm < count; algorithm++) {
        struct error *cause = algorithm ? &later : error;
        if (provider->algorithms[algorithm])
            any |= try_algorithm(run, solver, algorithm, cause);
        has_failed |= cause->status == STATUS_DEVICE_ERROR;
    }
    if (any)
        error_clear(error);
    else if (has_failed)
        note_incomplete(run->results, 1);
    return any;
}

static void try_vendor(struct benchmark_run *run, const char *library) {
    struct error *problem = &run->results->library_problem;
    providers_load(&run->problem, run->device->kind);
    const struct provider *vendor = providers_vendor(&run->problem);
    if (vendor && strcmp(providers_library(&run->problem), library) == 0) {
        try_provider(run, vendor, vendor->algorithm_count, problem);
        return;
    }
    error_set(problem, STATUS_UNSUPPORTED,
              "this context has loaded %s, which is no longer installed; use a new one", library);
    note_incomplete(run->results, 1);
}

/* The gaps of a sparse tensor can be vast, so this fills only as much as a packed one has. */
static bool fill(const struct benchmark_run *run, const void *address, const struct tensor *tensor,
                 struct error *error) {
    uint64_t size = MIN(tensor->element_count * scalar_size(tensor->type), tensor->size);
    return hip_check(
        hip.hipMemsetD16Async((void *)address, FILL_PATTERN, size / 2, run->device->timer.stream),
        "cannot fill a tensor", error);
}

static bool make_tensors(struct benchmark_run *run, struct allocation *block, struct error *error) {
    uint64_t size = operands_size(&run->problem, 0);
    if (!allocate(run, block, size, error))
        return fail_within(error, "a find needs %" PRIu64 " bytes for tensors of its own: ", size);
    run->tensors = operands_in(block->address, &run->problem, 0);
    return fill(run, run->tensors.input, &run->problem.input, error) &&
           fill(run, run->tensors.weights, &run->problem.weights, error);
}

/* The candidates share one workspace. If that or one of them fails, the first times stand. */
static void settle_close_times(struct benchmark_run *run) {
    struct runner *candidates[TRIAL_LIMIT];
    size_t count = timing_select_close(run->runners, run->results->count, candidates);
    uint64_t size = 0;
    for (size_t i = 0; i < count; i++)
        size = MAX(size, candidates[i]->operands.workspace_size);
    SCOPED_ERROR(error);
    CLEANUP(allocation_free) struct allocation workspace = {0};
    if (count < 2 || !allocate(run, &workspace, size, &error))
        return;
    for (size_t i = 0; i < count; i++)
        if (candidates[i]->operands.workspace)
            candidates[i]->operands.workspace = workspace.address;
    if (timing_compare(&run->device->timer, candidates, count, &error))
        for (size_t i = 0; i < run->results->count; i++)
            run->results->items[i].algorithm.milliseconds = run->runners[i].milliseconds;
}

static void run_clear(struct benchmark_run *run) {
    solver_close(run->builtin);
    solver_close(run->vendor);
}

static int compare_times(const void *a, const void *b) {
    double first = ((const wire_trial *)a)->algorithm.milliseconds;
    double second = ((const wire_trial *)b)->algorithm.milliseconds;
    return (first > second) - (first < second);
}

bool benchmark_run(const struct benchmark_device *device, struct benchmark_results *results,
                   const wire_question *question, struct error *error) {
    CLEANUP(run_clear) struct benchmark_run run = {device, results};
    CLEANUP(allocation_free) struct allocation tensors = {0};
    if (!problem_from_wire(&run.problem, &question->problem, question->is_matmul, error) ||
        !make_tensors(&run, &tensors, error) ||
        !try_provider(&run, &builtin_provider, question->plain ? BUILTIN_PLAIN + 1 : BUILTIN_COUNT,
                      error))
        return false;
    if (*question->library)
        try_vendor(&run, question->library);
    settle_close_times(&run);
    qsort(results->items, results->count, sizeof *results->items, compare_times);
    /* After a fault every algorithm seems to decline. */
    return hip_check(hip.hipStreamSynchronize(device->timer.stream), "an algorithm faulted", error);
}

void benchmark_results_clear(struct benchmark_results *results) {
    error_clear(&results->library_problem);
}
