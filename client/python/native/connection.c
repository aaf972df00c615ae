#include "client/python/native/native.h"

static _Thread_local PyThreadState *saved_thread;

int connection_argument(PyObject *object, void *connection) {
    if (!PyObject_TypeCheck(object, connection_type)) {
        PyErr_SetString(PyExc_TypeError, "a Connection is required");
        return 0;
    }
    *(PyObject **)connection = object;
    return 1;
}

bool connection_enter(struct connection *connection) {
    if (connection->is_closed) {
        PyErr_SetString(PyExc_ValueError, "this connection to gpud is closed");
        return false;
    }
    connection->users++;
    saved_thread = PyEval_SaveThread();
    return true;
}

/* A thread that is still in a call does it as it leaves. */
static void disconnect_if_unused(struct connection *connection) {
    gpud_connection *gpu = connection->gpu;
    if (!connection->is_closed || connection->users > 0 || !gpu)
        return;
    connection->gpu = NULL;
    PyThreadState *thread = PyEval_SaveThread();
    gpud_disconnect(gpu);
    PyEval_RestoreThread(thread);
}

bool connection_leave(struct connection *connection, gpud_status status) {
    PyEval_RestoreThread(saved_thread);
    bool ok = native_check(status);
    connection->users--;
    disconnect_if_unused(connection);
    return ok;
}

static PyObject *connection_new(PyTypeObject *type, PyObject *args, PyObject *keywords) {
    static char *names[] = {"socket",   "device", "context", "name",         "isolate", "check",
                            "priority", "weight", "timeout", "memory_limit", NULL};
    gpud_connect_options options = {sizeof options};
    int isolates = 0, checks = 0;
    if (!PyArg_ParseTupleAndKeywords(args, keywords, "|zzzzppLKKK", names, &options.socket,
                                     &options.device, &options.context, &options.name, &isolates,
                                     &checks, &options.priority, &options.weight,
                                     &options.kernel_timeout_microseconds, &options.memory_limit))
        return NULL;
    options.flags = (isolates ? GPUD_CONNECT_ISOLATE : 0U) | (checks ? GPUD_CONNECT_CHECK : 0U);
    struct connection *connection = (struct connection *)PyType_GenericAlloc(type, 0);
    if (!connection)
        return NULL;
    list_init(&connection->handles);
    connection_enter(connection);
    if (!connection_leave(connection, gpud_connect(&options, &connection->gpu)))
        Py_CLEAR(connection);
    return (PyObject *)connection;
}

static void connection_dealloc(PyObject *self) {
    struct connection *connection = (struct connection *)self;
    connection->is_closed = true;
    disconnect_if_unused(connection);
    spares_trim(connection, 0);
    for (struct garbage *item; (item = connection->garbage); free(item))
        connection->garbage = item->next;
    native_free(self);
}

static PyObject *close_method(PyObject *self, PyObject *unused) {
    (void)unused;
    ((struct connection *)self)->is_closed = true;
    disconnect_if_unused((struct connection *)self);
    Py_RETURN_NONE;
}

/* Only an interruption is worth another try. */
static gpud_status free_garbage(gpud_connection *gpu, const struct garbage *item) {
    static gpud_status (*const destroy[KIND_COUNT])(gpud_connection *, uint64_t) = {
        [KIND_BUFFER] = gpud_free,           [KIND_MODULE] = gpud_module_unload,
        [KIND_STREAM] = gpud_stream_destroy, [KIND_EVENT] = gpud_event_destroy,
        [KIND_GRAPH] = gpud_graph_destroy,   [KIND_PLAN] = gpud_plan_destroy};
    return destroy[item->kind](gpu, item->id) == GPUD_CONTEXT_LOST ? GPUD_CONTEXT_LOST : GPUD_OK;
}

static PyObject *collect_method(PyObject *self, PyObject *unused) {
    (void)unused;
    struct connection *connection = (struct connection *)self;
    for (struct garbage *item; (item = connection->garbage); free(item)) {
        connection->garbage = item->next;
        if (!CALL(connection, free_garbage, item)) {
            /* A recovery brings the object back, so it must be freed then. */
            item->next = connection->garbage;
            connection->garbage = item;
            return NULL;
        }
    }
    Py_RETURN_NONE;
}

static PyObject *drop_spares_method(PyObject *self, PyObject *unused) {
    (void)unused;
    return PyBool_FromLong(spares_trim((struct connection *)self, 0));
}

static PyObject *handles_method(PyObject *self, PyObject *unused) {
    (void)unused;
    PyObject *list = PyList_New(0);
    list_for_each(handle, &((struct connection *)self)->handles, struct handle, in_connection)
        if (list && Py_REFCNT(&handle->base) > 0 && PyList_Append(list, &handle->base) < 0)
            Py_CLEAR(list);
    return list;
}

static PyObject *describe_cut_call(const void *call) {
    return native_text(((const gpud_cut_call *)call)->what);
}

static PyObject *recover_method(PyObject *self, PyObject *unused) {
    (void)unused;
    const gpud_recovery_info *info = NULL;
    if (!CALL((struct connection *)self, gpud_recover, &info))
        return NULL;
    PyObject *report =
        Py_BuildValue("NNKN", native_text(info->reason),
                      native_tuple((const void *const *)info->half_done, info->half_done_count,
                                   describe_cut_call),
                      (u64)info->dropped,
                      native_tuple((const void *const *)info->lost, info->lost_count, native_text));
    gpud_info_free(info);
    return report;
}

static PyObject *device_method(PyObject *self, PyObject *unused) {
    (void)unused;
    const gpud_device_info *info = NULL;
    if (!CALL((struct connection *)self, gpud_device_describe, &info))
        return NULL;
    PyObject *device = Py_BuildValue(
        "sNssKKKKN", info->id, native_text(info->name), info->arch, info->pci_address,
        (u64)info->compute_units, (u64)info->total_memory, (u64)info->free_memory,
        (u64)info->context_memory, PyBool_FromLong((info->flags & GPUD_DEVICE_PROTECTS) != 0));
    gpud_info_free(info);
    return device;
}

static PyMethodDef methods[] = {
    {"close", close_method, METH_NOARGS},
    {"collect", collect_method, METH_NOARGS},
    {"handles", handles_method, METH_NOARGS},
    {"recover", recover_method, METH_NOARGS},
    {"device", device_method, METH_NOARGS},
    {"drop_spares", drop_spares_method, METH_NOARGS},
    {NULL},
};

static PyType_Slot slots[] = {SLOT(Py_tp_new, connection_new),
                              SLOT(Py_tp_dealloc, connection_dealloc),
                              {Py_tp_methods, methods},
                              {0}};

PyType_Spec connection_spec = {"gpud._native.Connection", sizeof(struct connection), 0,
                               Py_TPFLAGS_DEFAULT, slots};
