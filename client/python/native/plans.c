/* Matrix products, convolutions and pooling. A tensor is (type, lengths, strides), and each plan
 * comes back as (id, algorithm, alignment). */
#include "client/python/native/native.h"

#define SCOPED_TENSOR CLEANUP(destroy_tensor) gpud_tensor *

static void destroy_tensor(gpud_tensor **tensor) {
    gpud_tensor_destroy(*tensor);
}

/* Reads up to `limit` numbers. */
static bool read_numbers(PyObject *tuple, uint64_t *numbers, Py_ssize_t limit) {
    for (Py_ssize_t i = 0; !PyErr_Occurred() && i < MIN(PyTuple_Size(tuple), limit); i++)
        numbers[i] = PyLong_AsUnsignedLongLong(PyTuple_GetItem(tuple, i));
    return !PyErr_Occurred();
}

static int spatial_argument(PyObject *tuple, void *numbers) {
    return read_numbers(tuple, numbers, GPUD_MAX_SPATIAL);
}

static int tensor_argument(PyObject *object, void *tensor) {
    int type;
    PyObject *shape, *steps;
    uint64_t lengths[GPUD_MAX_RANK] = {0}, strides[GPUD_MAX_RANK] = {0};
    gpud_tensor_options options = {sizeof options, .strides = strides};
    return PyArg_ParseTuple(object, "iOO", &type, &shape, &steps) &&
           read_numbers(shape, lengths, GPUD_MAX_RANK) &&
           read_numbers(steps, strides, GPUD_MAX_RANK) &&
           native_check(gpud_tensor_create((gpud_type)type, lengths, (size_t)PyTuple_Size(shape),
                                           &options, tensor));
}

static PyObject *describe(struct connection *connection, bool is_made, const gpud_plan *plan) {
    const gpud_plan_info *info = NULL;
    if (!is_made || !CALL(connection, gpud_plan_describe, *plan, &info))
        return NULL;
    PyObject *result = Py_BuildValue("KsK", (u64)*plan, info->algorithm, (u64)info->alignment);
    gpud_info_free(info);
    return result;
}

DEFINE_METHOD(plan_matmul) {
    SCOPED_TENSOR a = NULL;
    SCOPED_TENSOR b = NULL;
    SCOPED_TENSOR output = NULL;
    PARSE("O&O&O&", tensor_argument, &a, tensor_argument, &b, tensor_argument, &output);
    gpud_plan plan = 0;
    return describe(connection, CALL(connection, gpud_matmul_plan, a, b, output, 0, &plan), &plan);
}

DEFINE_METHOD(plan_convolution) {
    SCOPED_TENSOR input = NULL;
    SCOPED_TENSOR weights = NULL;
    SCOPED_TENSOR output = NULL;
    gpud_convolution_options options = {sizeof options};
    u64 dimensions;
    PARSE("O&O&O&KO&O&O&K", tensor_argument, &input, tensor_argument, &weights, tensor_argument,
          &output, &dimensions, spatial_argument, options.padding, spatial_argument, options.stride,
          spatial_argument, options.dilation, &options.groups);
    gpud_convolution *convolution = NULL;
    gpud_plan plan = 0;
    bool ok =
        native_check(gpud_convolution_create(dimensions, &options, &convolution)) &&
        CALL(connection, gpud_convolution_plan, convolution, input, weights, output, NULL, &plan);
    gpud_convolution_destroy(convolution);
    return describe(connection, ok, &plan);
}

DEFINE_METHOD(plan_pooling) {
    SCOPED_TENSOR input = NULL;
    SCOPED_TENSOR output = NULL;
    gpud_pooling_options options = {sizeof options};
    uint64_t window[GPUD_MAX_SPATIAL] = {0};
    u64 dimensions;
    int takes_maximum;
    PARSE("O&O&KO&O&O&p", tensor_argument, &input, tensor_argument, &output, &dimensions,
          spatial_argument, options.padding, spatial_argument, options.stride, spatial_argument,
          window, &takes_maximum);
    gpud_pooling *pooling = NULL;
    gpud_plan plan = 0;
    bool ok =
        native_check(gpud_pooling_create(takes_maximum ? GPUD_POOLING_MAX : GPUD_POOLING_AVERAGE,
                                         window, dimensions, &options, &pooling)) &&
        CALL(connection, gpud_pooling_plan, pooling, input, output, &plan);
    gpud_pooling_destroy(pooling);
    return describe(connection, ok, &plan);
}

DEFINE_METHOD(run_matmul) {
    u64 plan, stream;
    gpud_ref a, b, output;
    PARSE("KK(KK)(KK)(KK)", &plan, &stream, &a.buffer, &a.offset, &b.buffer, &b.offset,
          &output.buffer, &output.offset);
    return native_none(CALL(connection, gpud_matmul_forward, plan, a, b, output, stream));
}

DEFINE_METHOD(run_convolution) {
    u64 plan, stream;
    gpud_ref input, weights, output;
    PARSE("KK(KK)(KK)(KK)", &plan, &stream, &input.buffer, &input.offset, &weights.buffer,
          &weights.offset, &output.buffer, &output.offset);
    return native_none(
        CALL(connection, gpud_convolution_forward, plan, input, weights, output, stream));
}

DEFINE_METHOD(run_pooling) {
    u64 plan, stream;
    gpud_ref input, output;
    PARSE("KK(KK)(KK)", &plan, &stream, &input.buffer, &input.offset, &output.buffer,
          &output.offset);
    return native_none(CALL(connection, gpud_pooling_forward, plan, input, output, stream));
}

PyMethodDef plan_functions[] = {
    METHOD(plan_matmul),
    METHOD(plan_convolution),
    METHOD(plan_pooling),
    METHOD(run_matmul),
    METHOD(run_convolution),
    METHOD(run_pooling),
    {NULL},
};
