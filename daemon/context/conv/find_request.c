#include "daemon/context/conv/find_request.h"

#define SAMPLE_LENGTH 32

static void ask(struct find_request *find);

static void on_reclaimed(struct reclaim *reclaim) {
    ask(CONTAINER_OF(reclaim, struct find_request, reclaim));
}

static bool read_findings(struct find_request *find, const wire_findings *findings) {
    find->cached = findings->cached;
    find->library_problem = findings->library_problem;
    for (size_t i = 0; i < MIN(findings->trials.count, TRIAL_LIMIT); i++) {
        const wire_trial *trial = &findings->trials.items[i];
        struct candidate candidate = {algorithm_named(trial->algorithm.name),
                                      trial->algorithm.milliseconds,
                                      trial->algorithm.workspace_size, trial->solution};
        const struct provider *provider = candidate.algorithm.provider;
        if (provider &&
            (provider == &builtin_provider || provider == providers_vendor(&find->problem)))
            find->candidates[find->count++] = candidate;
    }
    return find->count > 0;
}

static void on_reply(struct rpc_call *call, const void *findings, const struct error *failure) {
    struct find_request *find = CONTAINER_OF(call, struct find_request, call);
    if (!findings && error_is_shortage(failure) && !find->session->closed &&
        reclaim_start(&find->reclaim, find->session,
                      failure->status == STATUS_OVER_LIMIT ? SHORT_OF_QUOTA
                                                           : SHORT_OF_DEVICE_MEMORY,
                      find->retries++, on_reclaimed))
        return;
    SCOPED_ERROR(error);
    if (!findings)
        error_copy(&error, failure);
    else if (!read_findings(find, findings))
        error_set(&error, STATUS_DEVICE_ERROR, "no algorithm runs on this device");
    find->done(find, error.status == STATUS_OK ? NULL : &error);
}

/* A BLAS picks its own kernels, so a find need only show that it works, once for each type. That
 * matters: rocBLAS aborts its process on a GPU that it has no code for. */
static struct problem sample_of(const struct problem *matmul) {
    const uint64_t lengths[] = {SAMPLE_LENGTH, SAMPLE_LENGTH};
    wire_tensor square = {scalar_name(matmul->input.type), {COUNT_OF(lengths), lengths}};
    struct problem sample;
    SCOPED_ERROR(never);
    problem_from_matmul(&sample, &square, &square, &square, &never);
    return sample;
}

static void ask(struct find_request *find) {
    SCOPED_ERROR(error);
    bool is_matmul = problem_is_matmul(&find->problem);
    struct problem problem = is_matmul ? sample_of(&find->problem) : find->problem;
    struct find_params request = {
        {problem_to_wire(&problem), providers_library(&problem), find->plain, is_matmul},
        find->session->sched.id,
        find->no_cache};
    find->call.on_reply = on_reply;
    if (find->session->closed)
        find->done(find, &(struct error){STATUS_CANCELLED, NULL});
    else if (is_matmul && !providers_vendor(&problem))
        find->done(find, NULL);
    else if (!rpc_request(find->session->context->config.supervisor, &find->call, method_find(),
                          &request, -1, &error))
        find->done(find, &error);
}

static bool load_providers(struct work *work, struct error *error) {
    (void)error;
    const struct find_request *find = CONTAINER_OF(work, struct find_request, load);
    providers_load(&find->problem, find->session->context->device.id);
    return true;
}

static void on_loaded(struct work *work, const struct error *error) {
    struct find_request *find = CONTAINER_OF(work, struct find_request, load);
    if (error)
        find->done(find, error);
    else
        ask(find);
}

void find_request_start(struct find_request *find) {
    if (providers_are_loaded(&find->problem))
        ask(find);
    else
        worker_queue(&find->session->context->worker, &find->load, load_providers, on_loaded);
}
