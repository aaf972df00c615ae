/* Modules, and the signatures of their kernels. */
#include "client/python/native/native.h"

/* The texts last as long as the tuple. The caller frees the array. */
static const char **read_texts(PyObject *tuple, size_t *count) {
    *count = (size_t)PyTuple_Size(tuple);
    const char **texts = calloc(*count + 1, sizeof *texts);
    if (!texts)
        PyErr_NoMemory();
    for (size_t i = 0; texts && i < *count; i++) {
        if (!PyArg_Parse(PyTuple_GetItem(tuple, (Py_ssize_t)i), "s", &texts[i])) {
            free((void *)texts);
            return NULL;
        }
    }
    return texts;
}

/* With no source, the name is a file's. */
DEFINE_METHOD(compile) {
    const char *source;
    PyObject *flags, *instances;
    gpud_compile_options options = {sizeof options};
    PARSE("zyO!O!", &source, &options.name, &PyTuple_Type, &flags, &PyTuple_Type, &instances);
    uint64_t id;
    bool ok = (options.options = read_texts(flags, &options.option_count)) &&
              (options.kernels = read_texts(instances, &options.kernel_count)) &&
              (source ? CALL(connection, gpud_compile, source, &options, &id)
                      : CALL(connection, gpud_compile_file, options.name, &options, &id));
    free((void *)options.options);
    free((void *)options.kernels);
    return native_id(ok, &id);
}

DEFINE_METHOD(load) {
    const char *path;
    PARSE("y", &path);
    uint64_t id;
    return native_id(CALL(connection, gpud_module_load_file, path, &id), &id);
}

/* In the order of gpud.signature.Parameter. */
static PyObject *describe_param(const void *item) {
    const gpud_param *param = item;
    return Py_BuildValue(
        "NNiiKKKKNNN", native_text(param->name), native_text(param->type_name), (int)param->kind,
        (int)param->type, (u64)param->offset, (u64)param->size, (u64)param->count,
        (u64)param->element_size, PyBool_FromLong((param->flags & GPUD_PARAM_READ_ONLY) != 0),
        native_tuple((const void *const *)param->fields, param->field_count, describe_param),
        native_tuple((const void *const *)param->element_fields, param->element_field_count,
                     describe_param));
}

static PyObject *name_signature(const void *signature) {
    return native_text(((const gpud_signature *)signature)->name);
}

DEFINE_METHOD(describe_module) {
    u64 id;
    PARSE("K", &id);
    const gpud_module_info *info = NULL;
    if (!CALL(connection, gpud_module_describe, id, &info))
        return NULL;
    PyObject *result = Py_BuildValue(
        "NNN", native_text(info->log),
        native_tuple((const void *const *)info->kernels, info->kernel_count, name_signature),
        native_tuple((const void *const *)info->globals, info->global_count, describe_param));
    gpud_info_free(info);
    return result;
}

DEFINE_METHOD(find_kernel) {
    u64 module;
    const char *name;
    PARSE("Ks", &module, &name);
    uint64_t id = 0;
    const gpud_kernel_info *info = NULL;
    if (!CALL(connection, gpud_kernel_find, module, name, &id) ||
        !CALL(connection, gpud_kernel_describe, id, &info))
        return NULL;
    const gpud_signature *signature = info->signature;
    PyObject *result = Py_BuildValue("KNN", (u64)id, native_text(signature->declaration),
                                     native_tuple((const void *const *)signature->params,
                                                  signature->param_count, describe_param));
    gpud_info_free(info);
    return result;
}

DEFINE_METHOD(find_variable) {
    u64 module;
    const char *name;
    PARSE("Ks", &module, &name);
    uint64_t id;
    return native_id(CALL(connection, gpud_global_find, module, name, &id), &id);
}

static PyObject *take_output_function(PyObject *self, PyObject *argument) {
    (void)self;
    struct connection *connection;
    const gpud_output_info *info = NULL;
    if (!connection_argument(argument, &connection) || !CALL(connection, gpud_output_take, &info))
        return NULL;
    PyObject *text = PyUnicode_DecodeUTF8(info->text, (Py_ssize_t)info->size, "backslashreplace");
    gpud_info_free(info);
    return text;
}

PyMethodDef code_functions[] = {
    METHOD(compile),
    METHOD(load),
    METHOD(describe_module),
    METHOD(find_kernel),
    METHOD(find_variable),
    {"take_output", take_output_function, METH_O},
    {NULL},
};
