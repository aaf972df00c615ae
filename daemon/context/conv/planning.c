/* One of gpud's own algorithms needs its kernels compiled and loaded, once in a context.
 *
 * A vendor's must have passed a find, so it has run before in a process that it could not harm. Its
 * first call here loads its code, so that is made in an idle window, on scratch tensors. */
#include "daemon/context/conv/planning.h"

#include "daemon/conv/builtin/builtin.h"
#include "daemon/conv/vendor_matmul.h"

#include <inttypes.h>

static void try_candidate(struct planning *planning);

static const struct candidate *current_candidate(const struct planning *planning) {
    return &planning->find.candidates[planning->current];
}

static void finish(struct planning *planning, const struct error *error) {
    struct session *session = planning->find.session;
    struct plan *plan = planning->plan;
    if (!error && !session->closed) {
        plan->cost.nanoseconds_per_round = current_candidate(planning)->milliseconds * MILLISECOND;
        handle_bind(planning->handle, &plan->object);
        planning->done(planning, NULL);
        return;
    }
    object_release(plan ? &plan->object : NULL);
    if (!session->closed)
        handle_table_remove(&session->handles, planning->handle);
    planning->done(planning, error ? error : &(struct error){STATUS_CANCELLED, NULL});
}

static void try_next_candidate(struct planning *planning) {
    object_release(planning->plan ? &planning->plan->object : NULL);
    planning->plan = NULL;
    planning->current++;
    try_candidate(planning);
}

static void give_up_candidate(struct planning *planning, const struct error *error) {
    if (!error_is_shortage(error) || planning->current + 1 == planning->find.count)
        finish(planning, error);
    else
        try_next_candidate(planning);
}

static void on_builtin_loaded(struct quiesce_work *work, const struct error *error) {
    finish(CONTAINER_OF(work, struct planning, work), error);
}

static bool load_builtin(struct quiesce_work *work, struct error *error) {
    (void)work;
    return builtin_load(error);
}

static void on_compiled(struct rpc_call *call, const void *program, const struct error *failure) {
    struct planning *planning = CONTAINER_OF(call, struct planning, compile);
    SCOPED_ERROR(error);
    if (program && builtin_keep(program, &error))
        quiesce_queue(&planning->plan->context->quiesce, &planning->work, load_builtin,
                      on_builtin_loaded);
    else
        finish(planning, program ? &error : failure);
}

static void plan_builtin(struct planning *planning) {
    SCOPED_ERROR(error);
    struct plan *plan = planning->plan;
    wire_source source = builtin_source(plan->context->device.arch);
    uint64_t no_workspace;
    planning->compile.on_reply = on_compiled;
    plan->solver = solver_open(&builtin_provider, &planning->find.problem, &error);
    bool fits = plan->solver &&
                builtin_provider.query(plan->solver, plan->algorithm.number, &no_workspace, &error);
    if (fits && builtin_is_loaded())
        finish(planning, NULL);
    else if (!fits || !context_compile(plan->context, &planning->compile, &source,
                                       planning->find.session->sched.id, &error))
        finish(planning, &error);
}

static void lack_memory(struct planning *planning, const char *purpose, const struct error *cause) {
    SCOPED_ERROR(error);
    error_copy(&error, cause);
    error_prefix(&error, "%s needs %zu bytes %s: ", algorithm_name(planning->plan->algorithm),
                 planning->request.size, purpose);
    give_up_candidate(planning, &error);
}

static void on_workspace(struct buffer_request *request, struct buffer *buffer,
                         const struct error *error) {
    struct planning *planning = CONTAINER_OF(request, struct planning, request);
    if (!buffer) {
        lack_memory(planning, "of workspace", error);
        return;
    }
    planning->plan->workspace = buffer_range_at(buffer, 0).buffer;
    finish(planning, NULL);
}

static void on_first_run(struct quiesce_work *work, const struct error *error) {
    struct planning *planning = CONTAINER_OF(work, struct planning, work);
    struct session *session = planning->find.session;
    size_t size = planning->operands.workspace_size;
    object_release(&planning->scratch->object);
    if (error && error->status == STATUS_UNSUPPORTED && planning->plan->algorithm.provider->is_blas)
        try_next_candidate(planning);
    else if (error || session->closed || size == 0)
        finish(planning, error);
    else
        buffer_create(&planning->request, session, size, 0, on_workspace);
}

static bool run_first(struct quiesce_work *work, struct error *error) {
    struct planning *planning = CONTAINER_OF(work, struct planning, work);
    struct plan *plan = planning->plan;
    const struct provider *provider = plan->algorithm.provider;
    uint64_t size;
    if (!(plan->solver = solver_open(provider, &planning->find.problem, error)))
        return false;
    plan->solver->solutions[plan->algorithm.number] = current_candidate(planning)->solution;
    if (!provider->query(plan->solver, plan->algorithm.number, &size, error))
        return false;
    if (size > planning->operands.workspace_size)
        return fail(error, STATUS_DEVICE_ERROR,
                    "%s now wants %" PRIu64 " bytes of workspace, and wanted %zu in its find; see "
                    "'gpuctl cache clear'",
                    algorithm_name(plan->algorithm), size, planning->operands.workspace_size);
    if (provider->is_blas)
        planning->operands.workspace_size = size;
    return solver_run_first(plan->solver, plan->algorithm.number, &planning->operands,
                            plan->context->heap.worker_stream, error);
}

static void on_scratch(struct buffer_request *request, struct buffer *buffer,
                       const struct error *error) {
    struct planning *planning = CONTAINER_OF(request, struct planning, request);
    if (!buffer) {
        lack_memory(planning, "for its first call", error);
        return;
    }
    planning->scratch = buffer;
    planning->operands = operands_in(buffer_range_at(buffer, 0).address, &planning->find.problem,
                                     current_candidate(planning)->workspace_size);
    quiesce_queue(&planning->plan->context->quiesce, &planning->work, run_first, on_first_run);
}

static void on_reclaimed(struct reclaim *reclaim) {
    try_candidate(CONTAINER_OF(reclaim, struct planning, find.reclaim));
}

/* A plan that was just destroyed is refunded only once the driver has its memory back. */
static void lack_quota(struct planning *planning, const struct error *error) {
    if (!reclaim_start(&planning->find.reclaim, planning->find.session, SHORT_OF_QUOTA,
                       planning->reclaims++, on_reclaimed))
        give_up_candidate(planning, error);
}

static void try_candidate(struct planning *planning) {
    struct session *session = planning->find.session;
    const struct candidate *candidate = current_candidate(planning);
    SCOPED_ERROR(error);
    if (session->closed)
        finish(planning, NULL);
    else if (!(planning->plan = plan_new(session, candidate->algorithm, &error)))
        lack_quota(planning, &error);
    else if (!plan_is_vendors(planning->plan))
        plan_builtin(planning);
    else
        buffer_create(&planning->request, session,
                      operands_size(&planning->find.problem, candidate->workspace_size), 0,
                      on_scratch);
}

static bool keep_only(struct find_request *find, struct algorithm wanted, struct error *error) {
    for (size_t i = 0; i < find->count; i++) {
        struct algorithm found = find->candidates[i].algorithm;
        if (found.provider == wanted.provider && found.number == wanted.number) {
            find->candidates[0] = find->candidates[i];
            find->count = 1;
            return true;
        }
    }
    error_set(error, STATUS_UNSUPPORTED, "a find on this device does not offer %s for this problem",
              algorithm_name(wanted));
    for (size_t i = 0; i < find->count; i++)
        error_append(error, "%s%s", i ? ", " : ", but ",
                     algorithm_name(find->candidates[i].algorithm));
    if (find->library_problem)
        error_append(error, "; %s", find->library_problem);
    return false;
}

/* The BLAS, if it has passed its find and takes these strides, and then gpud's own kernel. */
static void rank_for_matmul(struct find_request *find) {
    SCOPED_ERROR(declined);
    struct algorithm blas = {0};
    for (size_t i = 0; i < find->count; i++)
        if (find->candidates[i].algorithm.provider->is_blas)
            blas = find->candidates[i].algorithm;
    find->count = 0;
    if (blas.provider &&
        vendor_matmul_from_problem(&find->problem, &(struct vendor_matmul){0}, &declined))
        find->candidates[find->count++] =
            (struct candidate){blas, .workspace_size = MATMUL_WORKSPACE};
    find->candidates[find->count++] = (struct candidate){{&builtin_provider, BUILTIN_MATMUL}};
}

static void on_found(struct find_request *find, const struct error *failure) {
    struct planning *planning = CONTAINER_OF(find, struct planning, find);
    SCOPED_ERROR(error);
    if (!failure && problem_is_matmul(&find->problem))
        rank_for_matmul(find);
    if (failure)
        finish(planning, failure);
    else if (planning->wanted.provider && !keep_only(find, planning->wanted, &error))
        finish(planning, &error);
    else
        try_candidate(planning);
}

void planning_start(struct planning *planning, struct session *session, uint64_t id,
                    const struct problem *problem, struct algorithm algorithm, bool no_cache) {
    SCOPED_ERROR(error);
    *planning =
        (struct planning){.done = planning->done,
                          .handle = handle_table_reserve(&session->handles, id, &error),
                          .wanted = algorithm,
                          .find = {session, *problem, .no_cache = no_cache, .done = on_found}};
    if (!planning->handle) {
        planning->done(planning, &error);
    } else if (algorithm.provider == &builtin_provider) {
        planning->find.candidates[planning->find.count++].algorithm = algorithm;
        try_candidate(planning);
    } else {
        find_request_start(&planning->find);
    }
}
