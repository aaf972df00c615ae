/* The base classes of all that has an id, and of arrays. */
#include "client/python/native/native.h"

#include <structmember.h>

static void unbind(struct handle *handle) {
    if (!handle->connection)
        return;
    if (handle->owned)
        spares_discard(handle);
    list_remove(&handle->in_connection);
    Py_CLEAR(handle->connection);
}

void handle_dealloc(PyObject *self) {
    unbind((struct handle *)self);
    native_free(self);
}

static PyObject *bind_method(PyObject *self, PyObject *args) {
    struct handle *handle = (struct handle *)self;
    struct connection *connection;
    unsigned char kind;
    u64 id;
    if (!PyArg_ParseTuple(args, "O&bK", connection_argument, &connection, &kind, &id))
        return NULL;
    struct garbage *owned = NULL;
    if (kind != KIND_UNOWNED && kind < KIND_COUNT) {
        if (!(owned = malloc(sizeof *owned)))
            return PyErr_NoMemory();
        *owned = (struct garbage){NULL, kind, id};
    }
    /* Ending the old connection lets other threads run, so that comes last. */
    PyObject *old = Py_XNewRef((PyObject *)handle->connection);
    unbind(handle);
    handle->connection = (struct connection *)Py_NewRef(&connection->base);
    handle->owned = owned;
    handle->id = id;
    handle->spare_size = 0;
    handle->captures_ended = connection->captures_ended;
    list_append(&connection->handles, &handle->in_connection);
    Py_XDECREF(old);
    Py_RETURN_NONE;
}

static PyMethodDef handle_methods[] = {{"_bind", bind_method, METH_VARARGS}, {NULL}};

static PyMemberDef handle_members[] = {
    {"_connection", T_OBJECT, offsetof(struct handle, connection), READONLY},
    {"_id", T_ULONGLONG, offsetof(struct handle, id), READONLY},
    {"_spare_size", T_ULONGLONG, offsetof(struct handle, spare_size)},
    {"_exports", T_INT, offsetof(struct handle, exports)},
    {NULL},
};

static PyType_Slot handle_slots[] = {SLOT(Py_tp_new, PyType_GenericNew),
                                     SLOT(Py_tp_dealloc, handle_dealloc),
                                     {Py_tp_methods, handle_methods},
                                     {Py_tp_members, handle_members},
                                     {0}};

PyType_Spec handle_spec = {"gpud._native.Handle", sizeof(struct handle), 0,
                           Py_TPFLAGS_DEFAULT | Py_TPFLAGS_BASETYPE, handle_slots};

static int view_init(PyObject *self, PyObject *args, PyObject *keywords) {
    (void)keywords;
    struct view *view = (struct view *)self;
    PyObject *buffer, *old = (PyObject *)view->buffer;
    if (!PyArg_ParseTuple(args, "O!Kip", handle_type, &buffer, &view->offset, &view->type,
                          &view->is_read_only))
        return -1;
    view->buffer = (struct handle *)Py_NewRef(buffer);
    Py_XDECREF(old);
    return 0;
}

static void view_dealloc(PyObject *self) {
    Py_CLEAR(((struct view *)self)->buffer);
    native_free(self);
}

static PyMemberDef view_members[] = {
    {"_buffer", T_OBJECT_EX, offsetof(struct view, buffer), READONLY},
    {"_offset", T_ULONGLONG, offsetof(struct view, offset), READONLY},
    {NULL},
};

static PyType_Slot view_slots[] = {SLOT(Py_tp_new, PyType_GenericNew),
                                   SLOT(Py_tp_init, view_init),
                                   SLOT(Py_tp_dealloc, view_dealloc),
                                   {Py_tp_members, view_members},
                                   {0}};

PyType_Spec view_spec = {"gpud._native.View", sizeof(struct view), 0,
                         Py_TPFLAGS_DEFAULT | Py_TPFLAGS_BASETYPE, view_slots};
