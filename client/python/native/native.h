/* The extension module gpud._native: libgpud's calls without the interpreter's lock, the ownership
 * of ids, and the path of a launch. Whatever has a message for the user is in Python. */
#pragma once

#define PY_SSIZE_T_CLEAN
#include <Python.h>

#include "util/list.h"

#include <gpud.h>

/* Python takes functions as data pointers, which ISO C does not allow. */
#define SLOT(number, function)                                                                     \
    { number, __extension__(void *)(function) }
#define METHOD(name)                                                                               \
    { #name, name##_method, METH_VARARGS, NULL }
#define DEFINE_METHOD(name) static PyObject *name##_method(PyObject *self, PyObject *args)

typedef unsigned long long u64; /* the format "K" */

/* _native.pyi and the module's constants have these too. */
enum kind {
    KIND_UNOWNED,
    KIND_BUFFER,
    KIND_MODULE,
    KIND_STREAM,
    KIND_EVENT,
    KIND_GRAPH,
    KIND_PLAN,
    KIND_COUNT,
};

struct garbage {
    struct garbage *next;
    enum kind kind;
    uint64_t id;
    u64 spare_size; /* of a buffer that may serve again; else 0 */
};

struct connection {
    PyObject base;
    gpud_connection *gpu;
    unsigned users; /* the threads that are in a call */
    bool is_closed;
    uint64_t known_thread; /* whose launches Gpu._note_user has seen; see launcher.c */
    struct list handles;
    struct garbage *garbage; /* ids that the next `collect` frees */
    struct garbage *spares;  /* the newest first; see spares.c */
    u64 captures_begun, captures_ended;
};

/* Owns an id. Its end only notes that, so the garbage collector never waits for the daemon. */
struct handle {
    PyObject base;
    struct connection *connection; /* NULL until it is bound */
    struct list in_connection;
    struct garbage *owned;
    u64 id;
    u64 spare_size;     /* as in its garbage; Python clears it when others get the memory */
    u64 captures_ended; /* when it was bound */
    int exports;        /* other libraries may be writing it, so a launch must ask Python */
};

/* What a launch needs to know of an array. */
struct view {
    PyObject base;
    struct handle *buffer;
    u64 offset;
    int type; /* GPUD_TYPE_NONE unless it is contiguous, and of one of libgpud's types */
    int is_read_only;
};

extern PyType_Spec connection_spec, handle_spec, view_spec, launcher_spec;
extern PyTypeObject *connection_type, *handle_type, *view_type;
extern PyMethodDef memory_functions[], stream_functions[], code_functions[], plan_functions[],
    dlpack_functions[];

/* Returns false with an exception set, unless it is GPUD_OK. */
bool native_check(gpud_status status);
/* Bytes that are no UTF-8 become escapes. */
PyObject *native_text(const void *text);
PyObject *native_none(bool ok);
PyObject *native_id(bool ok, const uint64_t *id);
/* A tuple of what `convert` makes of each. */
PyObject *native_tuple(const void *const *items, size_t count, PyObject *(*convert)(const void *));
/* The end of each type's dealloc. */
void native_free(PyObject *object);

/* For "O&". */
int connection_argument(PyObject *object, void *connection);
bool connection_enter(struct connection *connection);
bool connection_leave(struct connection *connection, gpud_status status);

/* Calls libgpud without the interpreter's lock. It is false if an exception is set. */
#define CALL(connection, function, ...)                                                            \
    (connection_enter(connection) &&                                                               \
     connection_leave(connection, function((connection)->gpu, __VA_ARGS__)))

/* Starts a function whose first argument is a connection, which it names `connection`. */
#define PARSE(format, ...)                                                                         \
    (void)self;                                                                                    \
    struct connection *connection;                                                                 \
    if (!PyArg_ParseTuple(args, "O&" format, connection_argument, &connection, __VA_ARGS__))       \
    return NULL

void handle_dealloc(PyObject *self);

/* Takes the id of a handle that has ended. It never waits. */
void spares_discard(const struct handle *handle);
/* 0 if there is none. */
uint64_t spares_take(struct connection *connection, u64 size);
/* Makes garbage of all but the newest `kept`, and says whether there were more. */
bool spares_trim(struct connection *connection, size_t kept);
