#include "client/lib/api/connection.h"
#include "client/lib/api/convolution/descriptor.h"
#include "client/lib/api/info.h"
#include "util/text.h"

gpud_status gpud_convolution_plan(gpud_connection *connection, const gpud_convolution *convolution,
                                  const gpud_tensor *input, const gpud_tensor *weights,
                                  const gpud_tensor *output, const gpud_plan_options *options,
                                  gpud_plan *plan) {
    SCOPED_ERROR(error);
    gpud_plan_options known;
    struct convolution_plan_params params = {0};
    if (!api_require(plan, "plan", &error) ||
        !api_read_options(&known, sizeof known, options, &error) ||
        !api_check_flags(known.flags, KNOWN_FIND_FLAGS, &error) ||
        !descriptors_to_wire(&params.problem, convolution, input, weights, output, &error))
        return api_status(false, &error);
    params.algorithm = text_is_set(known.algorithm) ? known.algorithm : NULL;
    params.no_cache = known.flags & GPUD_FIND_NO_CACHE;
    params.plain = known.flags & GPUD_FIND_PLAIN;
    struct call call = {method_convolution_plan(), &params};
    return api_status(connection_create(connection, call, plan, &error), &error);
}

gpud_status gpud_pooling_plan(gpud_connection *connection, const gpud_pooling *pooling,
                              const gpud_tensor *input, const gpud_tensor *output,
                              gpud_plan *plan) {
    SCOPED_ERROR(error);
    if (!api_require(plan, "plan", &error) || !api_require(pooling, "pooling", &error) ||
        !api_require(input, "input", &error) || !api_require(output, "output", &error))
        return api_status(false, &error);
    struct pooling_plan_params params = {.pooling = window_to_pooling(&pooling->window),
                                         .input = tensor_to_wire(&input->tensor),
                                         .output = tensor_to_wire(&output->tensor)};
    struct call call = {method_pooling_plan(), &params};
    return api_status(connection_create(connection, call, plan, &error), &error);
}

gpud_status gpud_matmul_plan(gpud_connection *connection, const gpud_tensor *a,
                             const gpud_tensor *b, const gpud_tensor *output, uint64_t flags,
                             gpud_plan *plan) {
    SCOPED_ERROR(error);
    if (!api_require(plan, "plan", &error) || !api_require(a, "a", &error) ||
        !api_require(b, "b", &error) || !api_require(output, "output", &error) ||
        !api_check_flags(flags, GPUD_FIND_PLAIN, &error))
        return api_status(false, &error);
    struct matmul_plan_params params = {0, tensor_to_wire(&a->tensor), tensor_to_wire(&b->tensor),
                                        tensor_to_wire(&output->tensor), flags & GPUD_FIND_PLAIN};
    struct call call = {method_matmul_plan(), &params};
    return api_status(connection_create(connection, call, plan, &error), &error);
}

gpud_status gpud_plan_describe(gpud_connection *connection, gpud_plan plan,
                               const gpud_plan_info **info) {
    SCOPED_ERROR(error);
    SCOPED_INFO(result);
    wire_plan reply = {0};
    struct plan_info_params params = {plan};
    if (!api_require(info, "info", &error) || !info_create(&result, sizeof **info, &error) ||
        !connection_call(
            connection,
            (struct call){method_plan_info(), &params, .result = &reply, .zone = result.zone},
            &error))
        return api_status(false, &error);
    *(gpud_plan_info *)result.value =
        (gpud_plan_info){reply.algorithm, reply.workspace_size, reply.alignment};
    *info = info_take(&result);
    return GPUD_OK;
}

gpud_status gpud_plan_destroy(gpud_connection *connection, gpud_plan plan) {
    return connection_request(connection, method_plan_destroy(),
                              &(struct plan_destroy_params){plan}, NULL);
}

static bool resolve(gpud_connection *connection, gpud_ref place, const char *name, wire_ref *ref,
                    struct error *error) {
    *ref = connection_resolve(connection, place);
    return ref->buffer ||
           fail(error, STATUS_INVALID_ARGUMENT,
                "the %s must lie in a device or host buffer, and not in pageable memory", name);
}

gpud_status gpud_convolution_forward(gpud_connection *connection, gpud_plan plan, gpud_ref input,
                                     gpud_ref weights, gpud_ref output, gpud_stream stream) {
    SCOPED_ERROR(error);
    struct convolution_forward_params params = {stream, plan};
    if (!connection_check(connection, &error) ||
        !resolve(connection, input, "input", &params.input, &error) ||
        !resolve(connection, weights, "weights", &params.weights, &error) ||
        !resolve(connection, output, "output", &params.output, &error))
        return api_status(false, &error);
    return connection_notify(connection, method_convolution_forward(), &params);
}

gpud_status gpud_pooling_forward(gpud_connection *connection, gpud_plan plan, gpud_ref input,
                                 gpud_ref output, gpud_stream stream) {
    SCOPED_ERROR(error);
    struct pooling_forward_params params = {stream, plan};
    if (!connection_check(connection, &error) ||
        !resolve(connection, input, "input", &params.input, &error) ||
        !resolve(connection, output, "output", &params.output, &error))
        return api_status(false, &error);
    return connection_notify(connection, method_pooling_forward(), &params);
}

gpud_status gpud_matmul_forward(gpud_connection *connection, gpud_plan plan, gpud_ref a, gpud_ref b,
                                gpud_ref output, gpud_stream stream) {
    SCOPED_ERROR(error);
    struct matmul_forward_params params = {stream, plan};
    if (!connection_check(connection, &error) ||
        !resolve(connection, a, "first factor", &params.a, &error) ||
        !resolve(connection, b, "second factor", &params.b, &error) ||
        !resolve(connection, output, "output", &params.output, &error))
        return api_status(false, &error);
    return connection_notify(connection, method_matmul_forward(), &params);
}
