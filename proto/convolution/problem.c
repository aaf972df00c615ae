#include "proto/convolution/problem.h"

#include <inttypes.h>
#include <string.h>

static struct lengths_text lengths_of(const struct tensor *tensor) {
    return lengths_text(tensor->lengths, tensor->rank);
}

static bool check_like_input(const struct tensor *tensor, const char *name,
                             const struct tensor *input, size_t dimensions, struct error *error) {
    if (tensor->rank != dimensions + 2)
        return fail(error, STATUS_INVALID_ARGUMENT,
                    "in %zu dimensions the %s must have %zu lengths, not %s", dimensions, name,
                    dimensions + 2, lengths_of(tensor).text);
    return tensor->type == input->type ||
           fail(error, STATUS_INVALID_ARGUMENT, "the input holds %s, but the %s %s",
                scalar_name(input->type), name, scalar_name(tensor->type));
}

static bool check_channels(const struct tensor *input, const struct tensor *weights,
                           uint64_t groups, struct error *error) {
    uint64_t inputs = input->lengths[1], outputs = weights->lengths[0];
    if (inputs % groups != 0 || outputs % groups != 0)
        return fail(error, STATUS_INVALID_ARGUMENT,
                    "%" PRIu64 " groups do not divide both the %" PRIu64
                    " input channels and the %" PRIu64 " output channels",
                    groups, inputs, outputs);
    return weights->lengths[1] == inputs / groups ||
           fail(error, STATUS_INVALID_ARGUMENT,
                "the weights %s are for %" PRIu64 " channels, but the input %s has %" PRIu64 "%s",
                lengths_of(weights).text, weights->lengths[1], lengths_of(input).text,
                inputs / groups, groups > 1 ? " in each group" : "");
}

static bool slide(struct output_shape *shape, const struct window *window, size_t axis,
                  uint64_t input, uint64_t length, struct error *error) {
    const char *name = (const char *[]){"depth", "height", "width"}[axis + 3 - window->dimensions];
    uint64_t stride = window->stride[axis], dilation = window->dilation[axis];
    uint64_t before = window->padding[axis], after = before, room = INT64_MAX - input;
    if (stride > INT64_MAX || dilation > room / length || before > room / 2)
        return fail(error, STATUS_OUT_OF_RANGE,
                    "the %s overflows: it is %" PRIu64 ", with a window of %" PRIu64
                    ", padding %" PRIu64 ", stride %" PRIu64 " and dilation %" PRIu64,
                    name, input, length, before, stride, dilation);
    uint64_t span = (length - 1) * dilation + 1;
    if (window->padding_mode == PADDING_SAME) {
        uint64_t total = MAX((input - 1) / stride * stride + span, input) - input;
        before = total / 2;
        after = total - before;
    }
    uint64_t padded = before + input + after;
    if (span > padded)
        return fail(error, STATUS_INVALID_ARGUMENT,
                    "the window spans a %s of %" PRIu64 ", but the input has only %" PRIu64
                    " with its padding",
                    name, span, padded);
    shape->lengths[2 + axis] = (padded - span) / stride + 1;
    shape->padding_before[axis] = before;
    shape->padding_after[axis] = after;
    return true;
}

bool output_shape_find(struct output_shape *shape, const struct window *window,
                       const struct tensor *input, const struct tensor *weights,
                       struct error *error) {
    if (!check_like_input(input, "input", input, window->dimensions, error) ||
        (weights && !(check_like_input(weights, "weights", input, window->dimensions, error) &&
                      check_channels(input, weights, window->groups, error))))
        return false;
    *shape = (struct output_shape){
        input->rank, {input->lengths[0], weights ? weights->lengths[0] : input->lengths[1]}};
    const uint64_t *lengths = weights ? weights->lengths + 2 : window->lengths;
    for (size_t axis = 0; axis < window->dimensions; axis++)
        if (!slide(shape, window, axis, input->lengths[2 + axis], lengths[axis], error))
            return false;
    return true;
}

static bool read_tensor(struct tensor *tensor, const wire_tensor *wire, const char *name,
                        struct error *error) {
    return tensor_from_wire(tensor, wire, error) || fail_within(error, "the %s: ", name);
}

static bool check_output_apart(const struct tensor *output, struct error *error) {
    return !output->may_overlap ||
           fail(error, STATUS_INVALID_ARGUMENT,
                "the output is %s, and with the strides %s its elements may overlap",
                lengths_of(output).text, lengths_text(output->strides, output->rank).text);
}

static bool complete(struct problem *problem, const wire_tensor *input, const wire_tensor *weights,
                     const wire_tensor *output, struct error *error) {
    struct window *window = &problem->window;
    const struct tensor *result = &problem->output;
    if (!read_tensor(&problem->input, input, "input", error) ||
        (weights && !read_tensor(&problem->weights, weights, "weights", error)) ||
        !read_tensor(&problem->output, output, "output", error) ||
        !output_shape_find(&problem->shape, window, &problem->input,
                           weights ? &problem->weights : NULL, error) ||
        !check_like_input(result, "output", &problem->input, window->dimensions, error))
        return false;
    if (weights)
        memcpy(window->lengths, problem->weights.lengths + 2, sizeof window->lengths);
    if (memcmp(result->lengths, problem->shape.lengths, sizeof result->lengths) != 0)
        return fail(error, STATUS_INVALID_ARGUMENT,
                    "the output is %s, but the input %s and the window %s make it %s",
                    lengths_of(result).text, lengths_of(&problem->input).text,
                    lengths_text(window->lengths, window->dimensions).text,
                    lengths_text(problem->shape.lengths, result->rank).text);
    return check_output_apart(result, error);
}

bool problem_from_convolution(struct problem *problem, const wire_convolution_problem *wire,
                              struct error *error) {
    *problem = (struct problem){0};
    return window_from_convolution(&problem->window, &wire->convolution, error) &&
           complete(problem, &wire->input, &wire->weights, &wire->output, error);
}

bool problem_from_pooling(struct problem *problem, const struct pooling_plan_params *wire,
                          struct error *error) {
    *problem = (struct problem){0};
    return window_from_pooling(&problem->window, &wire->pooling, error) &&
           complete(problem, &wire->input, NULL, &wire->output, error);
}

static bool read_matrices(struct tensor *tensor, const wire_tensor *wire, const char *name,
                          struct error *error) {
    if (!read_tensor(tensor, wire, name, error))
        return false;
    if (tensor->rank < 2 || tensor->rank > 3 || tensor->vector_length > 1)
        return fail(error, STATUS_INVALID_ARGUMENT,
                    "the %s is %s, but must have 2 or 3 lengths, and no vectors", name,
                    lengths_of(tensor).text);
    if (tensor->rank == 2) {
        memmove(tensor->lengths + 1, tensor->lengths, 2 * sizeof(uint64_t));
        memmove(tensor->strides + 1, tensor->strides, 2 * sizeof(uint64_t));
        tensor->lengths[0] = tensor->strides[0] = 1;
        tensor->rank = 3;
    }
    return true;
}

static bool broadcast(struct tensor *factor, uint64_t batch) {
    if (factor->lengths[0] == 1 && batch > 1) {
        factor->lengths[0] = batch;
        factor->strides[0] = 0;
    }
    return factor->lengths[0] == batch;
}

bool problem_from_matmul(struct problem *problem, const wire_tensor *a, const wire_tensor *b,
                         const wire_tensor *c, struct error *error) {
    *problem = (struct problem){{OPERATION_MATMUL}};
    struct tensor *first = &problem->input, *second = &problem->weights, *output = &problem->output;
    if (!read_matrices(first, a, "first factor", error) ||
        !read_matrices(second, b, "second factor", error) ||
        !read_matrices(output, c, "output", error))
        return false;
    if (first->type != output->type || second->type != output->type)
        return fail(error, STATUS_INVALID_ARGUMENT,
                    "all three must have one type, not %s, %s and %s", a->type, b->type, c->type);
    if (first->lengths[2] != second->lengths[1] || first->lengths[1] != output->lengths[1] ||
        second->lengths[2] != output->lengths[2] || !broadcast(first, output->lengths[0]) ||
        !broadcast(second, output->lengths[0]))
        return fail(error, STATUS_INVALID_ARGUMENT, "%s times %s does not make %s",
                    lengths_text(a->lengths.items, a->lengths.count).text,
                    lengths_text(b->lengths.items, b->lengths.count).text,
                    lengths_text(c->lengths.items, c->lengths.count).text);
    return check_output_apart(output, error);
}

bool problem_from_wire(struct problem *problem, const wire_convolution_problem *wire,
                       bool is_matmul, struct error *error) {
    return is_matmul
               ? problem_from_matmul(problem, &wire->input, &wire->weights, &wire->output, error)
               : problem_from_convolution(problem, wire, error);
}

const char *problem_name(const struct problem *problem) {
    return problem_is_matmul(problem)        ? "a matrix product"
           : problem_is_convolution(problem) ? "a convolution"
                                             : "a pooling";
}

wire_convolution_problem problem_to_wire(const struct problem *problem) {
    return (wire_convolution_problem){
        window_to_convolution(&problem->window), tensor_to_wire(&problem->input),
        tensor_to_wire(&problem->weights), tensor_to_wire(&problem->output)};
}
