#include "daemon/context/conv/plan.h"

#include "daemon/conv/builtin/builtin.h"
#include "daemon/ipc/snapshot.h"

#include <stdlib.h>

static void free_plan(struct deferred_free *item) {
    struct plan *plan = CONTAINER_OF(item, struct plan, release);
    solver_close(plan->solver);
    free(plan);
}

static void destroy(struct object *object) {
    struct plan *plan = (struct plan *)object;
    object_release(plan->workspace ? &plan->workspace->object : NULL);
    failure_release(plan->reload_failure);
    /* Closing a vendor's solver unloads code, and waits for the device. */
    if (plan->solver && plan_is_vendors(plan)) {
        reaper_add(&plan->context->reaper, &plan->release, plan->release.charge.amount, free_plan);
        return;
    }
    charge_release(&plan->release.charge);
    free_plan(&plan->release);
}

static void *snapshot_plan(struct snapshot *snapshot, void *object);

const struct object_type plan_type = {"plan", destroy, .snapshot = snapshot_plan};
SNAPSHOT_CONSTANT(plan_type);

static struct plan *plan_init(struct plan *plan, struct session *session,
                              struct algorithm algorithm) {
    *plan = (struct plan){.object = object_new(&plan_type),
                          .context = session->context,
                          .session = session,
                          .algorithm = algorithm};
    list_init(&plan->waiting);
    return plan;
}

struct plan *plan_new(struct session *session, struct algorithm algorithm, struct error *error) {
    struct plan *plan = malloc(sizeof *plan);
    if (!plan) {
        error_set_no_memory(error);
        return NULL;
    }
    plan_init(plan, session, algorithm);
    if (!plan_is_vendors(plan) ||
        charge_take(&plan->release.charge, session->account, RESOURCE_DEVICE_MEMORY,
                    algorithm.provider->private_memory, error))
        return plan;
    free(plan);
    return NULL;
}

wire_plan plan_describe(const struct plan *plan) {
    return (wire_plan){
        algorithm_name(plan->algorithm), plan->workspace ? plan->workspace->size : 0,
        MAX(plan->algorithm.provider->alignment, scalar_size(plan->solver->problem.input.type))};
}

/* The code is saved once, for all plans. */
static void builtin_snapshot(struct snapshot *snapshot, struct error *error) {
    const wire_program *once = builtin_program();
    if (!snapshot_ref(snapshot, &once))
        return;
    wire_program program = once ? *once : (wire_program){0};
    snapshot_wire(snapshot, wire_program_type(), &program);
    if (snapshot->is_restoring && builtin_keep(snapshot_add(snapshot, &program, NULL), error))
        builtin_load(error);
}

/* As when it was planned, a vendor's solver runs once on scratch tensors. */
static bool open_solver(struct plan *plan, const struct problem *problem, uint64_t solution,
                        struct error *error) {
    const struct provider *provider = plan->algorithm.provider;
    uint64_t needed, workspace_size = plan->workspace ? plan->workspace->size : 0;
    if (!(plan->solver = solver_open(provider, problem, error)))
        return false;
    plan->solver->solutions[plan->algorithm.number] = solution;
    if (!provider->query(plan->solver, plan->algorithm.number, &needed, error))
        return false;
    if (!plan_is_vendors(plan))
        return builtin_is_loaded() || fail(error, STATUS_DEVICE_ERROR, "its kernels do not load");
    if (needed > workspace_size)
        return fail(error, STATUS_DEVICE_ERROR, "it now wants more workspace");
    hipStream_t stream = plan->context->heap.worker_stream;
    CLEANUP(chunk_destroy)
    struct chunk scratch = {NULL, operands_size(problem, workspace_size), -1};
    if (!chunk_create(&scratch, stream, error))
        return false;
    struct operands operands = operands_in(scratch.address, problem, workspace_size);
    return solver_run_first(plan->solver, plan->algorithm.number, &operands, stream, error);
}

static void *snapshot_plan(struct snapshot *snapshot, void *object) {
    struct plan *plan = object;
    SCOPED_ERROR(error);
    struct session *session = plan ? plan->session : NULL;
    struct problem problem = plan ? plan->solver->problem : (struct problem){0};
    char name[64] = "";
    snprintf(name, sizeof name, "%s", plan ? algorithm_name(plan->algorithm) : "");
    session_ref(snapshot, &session);
    snapshot_name(snapshot, name, sizeof name);
    snapshot_raw(snapshot, &problem, sizeof problem);
    uint64_t solution =
        snapshot_number(snapshot, plan ? plan->solver->solutions[plan->algorithm.number] : 0);
    if (!plan) {
        struct algorithm algorithm = algorithm_named(name);
        if (!algorithm.provider)
            snapshot_fail(snapshot, "a plan has an unknown algorithm");
        plan = object_restored(
            snapshot, plan_init(snapshot_allocate(snapshot, sizeof *plan), session, algorithm));
    }
    snapshot_raw(snapshot, &plan->cost, sizeof plan->cost);
    charge_snapshot(snapshot, &plan->context->accounts, &plan->release.charge);
    object_snapshot(snapshot, &plan->workspace);
    if (!plan_is_vendors(plan))
        builtin_snapshot(snapshot, &error);
    if (!snapshot->is_restoring)
        return plan;
    if (plan_is_vendors(plan))
        providers_load(&problem, plan->context->device.id);
    if (plan_is_vendors(plan) && plan->algorithm.provider != providers_vendor(&problem))
        error_set(&error, STATUS_UNSUPPORTED, "its library is gone");
    if (error.status != STATUS_OK || !open_solver(plan, &problem, solution, &error))
        error_set(&session->restore_error, STATUS_CONTEXT_LOST,
                  "its plan for %s cannot be restored: %s", name, error_text(&error));
    return plan;
}
