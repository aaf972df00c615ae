/* Methods of convolutions, poolings and matrix products. */
#include "daemon/context/rpc/handlers.h"

#include "daemon/context/conv/find_request.h"
#include "daemon/context/conv/forward.h"
#include "daemon/context/conv/planning.h"
#include "daemon/context/session/enqueue.h"
#include "daemon/conv/builtin/builtin.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

struct find_call {
    struct call call;
    struct find_request find;
    uint64_t workspace_limit;
};

struct plan_call {
    struct call call;
    struct planning planning;
};

static void on_found(struct find_request *find, const struct error *error) {
    struct find_call *parked = CONTAINER_OF(find, struct find_call, find);
    wire_algorithm algorithms[TRIAL_LIMIT];
    size_t count = 0;
    for (size_t i = 0; i < find->count; i++) {
        const struct candidate *candidate = &find->candidates[i];
        if (candidate->workspace_size <= parked->workspace_limit)
            algorithms[count++] =
                (wire_algorithm){algorithm_name(candidate->algorithm), candidate->milliseconds,
                                 candidate->workspace_size};
    }
    if (error)
        call_finish_failed(&parked->call, error);
    else
        call_finish(&parked->call,
                    &(wire_ranking){{count, algorithms},
                                    providers_library(&find->problem),
                                    find->library_problem,
                                    find->cached},
                    NULL);
    free(parked);
}

HANDLER(convolution_find) {
    struct problem problem;
    if (!problem_from_convolution(&problem, &params->problem, error))
        return false;
    struct find_call *parked = malloc(sizeof *parked);
    if (!parked)
        return fail_no_memory(error);
    parked->find =
        (struct find_request){call->session, problem, params->plain, params->no_cache, on_found};
    parked->workspace_limit = params->workspace_limit;
    call_park(&parked->call, call, true);
    find_request_start(&parked->find);
    return true;
}

static void on_planned(struct planning *planning, const struct error *error) {
    struct plan_call *parked = CONTAINER_OF(planning, struct plan_call, planning);
    if (error) {
        call_finish_failed(&parked->call, error);
    } else {
        wire_plan info = plan_describe(planning->plan);
        call_finish(&parked->call, &info, NULL);
    }
    free(parked);
}

static bool start_plan(struct call *call, uint64_t id, const struct problem *problem,
                       struct algorithm algorithm, bool no_cache, struct error *error) {
    struct plan_call *parked = malloc(sizeof *parked);
    if (!parked)
        return fail_no_memory(error);
    call_park(&parked->call, call, true);
    parked->planning.done = on_planned;
    planning_start(&parked->planning, call->session, id, problem, algorithm, no_cache);
    return true;
}

HANDLER(convolution_plan) {
    const struct algorithm plain = {&builtin_provider, BUILTIN_PLAIN};
    const char *name = params->algorithm;
    struct algorithm algorithm = params->plain ? plain : (struct algorithm){0};
    if (name && params->plain && strcmp(name, algorithm_name(plain)) != 0)
        return fail(error, STATUS_INVALID_ARGUMENT,
                    "the plain algorithm is forced, so '%.64s' cannot be asked for", name);
    if (name && !(algorithm = algorithm_named(name)).provider)
        return fail(error, STATUS_NOT_FOUND, "there is no algorithm '%.64s'; a find lists them",
                    name);
    struct problem problem;
    return problem_from_convolution(&problem, &params->problem, error) &&
           start_plan(call, params->id, &problem, algorithm, params->no_cache, error);
}

HANDLER(pooling_plan) {
    struct problem problem;
    return problem_from_pooling(&problem, params, error) &&
           start_plan(call, params->id, &problem,
                      (struct algorithm){&builtin_provider, BUILTIN_POOLING}, false, error);
}

HANDLER(matmul_plan) {
    struct problem problem;
    struct algorithm own = {&builtin_provider, BUILTIN_MATMUL};
    return problem_from_matmul(&problem, &params->a, &params->b, &params->output, error) &&
           start_plan(call, params->id, &problem, params->plain ? own : (struct algorithm){0},
                      false, error);
}

HANDLER(plan_info) {
    const struct plan *plan =
        handle_table_get(&call->session->handles, params->plan, &plan_type, error);
    if (!plan)
        return false;
    wire_plan info = plan_describe(plan);
    return call_reply(call, &info);
}

HANDLER(plan_destroy) {
    return handle_table_remove_id(&call->session->handles, params->plan, &plan_type, error);
}

/* A tensor in its range. */
struct operand {
    const char *name;
    const struct tensor *tensor;
    char *address;
};

static bool locate(struct operand *operand, wire_ref ref, struct lookup lookup,
                   const struct plan *plan, struct error *error) {
    const struct tensor *tensor = operand->tensor;
    struct buffer_range range;
    if (!buffer_range_find(lookup, ref, tensor->size, &range, error) ||
        !buffer_range_check_reachable(&range, error))
        return fail_within(error, "the %s, %s of %s: ", operand->name,
                           lengths_text(tensor->lengths, tensor->rank).text,
                           scalar_name(tensor->type));
    if (tensor == &plan->solver->problem.output && !buffer_range_check_writable(&range, error))
        return false;
    operand->address = range.address;
    wire_plan info = plan_describe(plan);
    return (uintptr_t)range.address % info.alignment == 0 ||
           fail(error, STATUS_INVALID_ARGUMENT,
                "the %s at offset %" PRIu64 " must be aligned to %" PRIu64 " bytes for %s",
                operand->name, ref.offset, info.alignment, info.algorithm);
}

/* Tensors with gaps can share a range and no element, as slices of one array do. */
static bool check_apart(const struct operand *output, const struct operand *other,
                        struct error *error) {
    uintptr_t start = (uintptr_t)output->address, other_start = (uintptr_t)other->address;
    bool ranges_meet =
        start < other_start + other->tensor->size && other_start < start + output->tensor->size;
    bool have_gaps = !tensor_is_packed(output->tensor) || !tensor_is_packed(other->tensor);
    return !ranges_meet || (have_gaps && start != other_start) ||
           fail(error, STATUS_INVALID_ARGUMENT,
                "the output's %" PRIu64 " bytes overlap the %" PRIu64 " of the %s",
                output->tensor->size, other->tensor->size, other->name);
}

/* `params->weights` does not count for a pooling, which is OPERATION_MAX in any mode. */
static bool forward(struct session *session, const struct convolution_forward_params *params,
                    enum operation operation, struct error *error) {
    struct stream *stream = session_stream(session, params->stream, error);
    struct plan *plan =
        stream ? lookup_get(stream_lookup(stream), params->plan, &plan_type, error) : NULL;
    if (!plan)
        return false;
    const struct problem *problem = &plan->solver->problem;
    bool has_weights = problem->weights.rank > 0, is_matmul = problem_is_matmul(problem);
    if (operation != (has_weights ? problem->window.operation : OPERATION_MAX))
        return fail(error, STATUS_INVALID_ID, "plan %" PRIu64 " is for %s", params->plan,
                    problem_name(problem));
    struct operand input = {is_matmul ? "first factor" : "input", &problem->input},
                   weights = {is_matmul ? "second factor" : "weights", &problem->weights},
                   output = {"output", &problem->output};
    if (!locate(&input, params->input, stream_lookup(stream), plan, error) ||
        !locate(&output, params->output, stream_lookup(stream), plan, error) ||
        !check_apart(&output, &input, error) ||
        (has_weights && !(locate(&weights, params->weights, stream_lookup(stream), plan, error) &&
                          check_apart(&output, &weights, error))))
        return false;
    struct operands operands = {input.address, weights.address, output.address};
    return stream_enqueue(stream, forward_op_new(plan, operands, error), error);
}

HANDLER(convolution_forward) {
    return forward(call->session, params, OPERATION_CONVOLUTION, error);
}

HANDLER(pooling_forward) {
    struct convolution_forward_params general = {params->stream, params->plan, params->input,
                                                 .output = params->output};
    return forward(call->session, &general, OPERATION_MAX, error);
}

HANDLER(matmul_forward) {
    struct convolution_forward_params general = {params->stream, params->plan, params->a, params->b,
                                                 params->output};
    return forward(call->session, &general, OPERATION_MATMUL, error);
}
