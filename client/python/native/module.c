#include "client/python/native/native.h"

PyTypeObject *connection_type, *handle_type, *view_type;

PyObject *native_text(const void *text) {
    return PyUnicode_DecodeUTF8(text, (Py_ssize_t)strlen(text), "backslashreplace");
}

bool native_check(gpud_status status) {
    if (status == GPUD_OK)
        return true;
    PyObject *message = native_text(gpud_error_message());
    PyObject *errors = message ? PyImport_ImportModule("gpud.errors") : NULL;
    PyObject *error =
        errors ? PyObject_CallMethod(errors, "from_status", "sO", gpud_status_name(status), message)
               : NULL;
    if (error)
        PyErr_SetObject((PyObject *)Py_TYPE(error), error);
    Py_XDECREF(error);
    Py_XDECREF(errors);
    Py_XDECREF(message);
    return false;
}

PyObject *native_none(bool ok) {
    return ok ? Py_NewRef(Py_None) : NULL;
}

PyObject *native_id(bool ok, const uint64_t *id) {
    return ok ? PyLong_FromUnsignedLongLong(*id) : NULL;
}

PyObject *native_tuple(const void *const *items, size_t count, PyObject *(*convert)(const void *)) {
    PyObject *tuple = PyTuple_New((Py_ssize_t)count);
    for (size_t i = 0; tuple && i < count; i++) {
        PyObject *item = convert(items[i]);
        if (!item || PyTuple_SetItem(tuple, (Py_ssize_t)i, item) < 0)
            Py_CLEAR(tuple);
    }
    return tuple;
}

void native_free(PyObject *object) {
    PyTypeObject *type = Py_TYPE(object);
    freefunc release = __extension__(freefunc) PyType_GetSlot(type, Py_tp_free);
    release(object);
    Py_DECREF(type);
}

static PyTypeObject *add_type(PyObject *module, PyType_Spec *spec, PyTypeObject *base) {
    PyTypeObject *type = (PyTypeObject *)PyType_FromSpecWithBases(spec, (PyObject *)base);
    return type && PyModule_AddType(module, type) == 0 ? type : NULL;
}

static bool add_constants(PyObject *module) {
    static const char *const kinds[KIND_COUNT] = {"UNOWNED", "BUFFER", "MODULE", "STREAM",
                                                  "EVENT",   "GRAPH",  "PLAN"};
    for (int kind = 0; kind < KIND_COUNT; kind++)
        if (PyModule_AddIntConstant(module, kinds[kind], kind) < 0)
            return false;
    return PyModule_AddStringConstant(module, "VERSION", gpud_version()) == 0;
}

PyMODINIT_FUNC PyInit__native(void); /* NOLINT(readability-redundant-declaration) */

PyMODINIT_FUNC PyInit__native(void) {
    static PyModuleDef definition = {PyModuleDef_HEAD_INIT, "gpud._native", NULL, -1};
    PyMethodDef *tables[] = {memory_functions, stream_functions, code_functions, plan_functions,
                             dlpack_functions};
    PyObject *module = PyModule_Create(&definition);
    bool ok = module && add_constants(module) &&
              (connection_type = add_type(module, &connection_spec, NULL)) &&
              (handle_type = add_type(module, &handle_spec, NULL)) &&
              (view_type = add_type(module, &view_spec, NULL)) &&
              add_type(module, &launcher_spec, handle_type);
    for (size_t i = 0; ok && i < COUNT_OF(tables); i++)
        ok = PyModule_AddFunctions(module, tables[i]) == 0;
    if (!ok)
        Py_CLEAR(module);
    return module;
}
