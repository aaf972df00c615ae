/* Streams, events, graphs, and the ways to wait for them. */
#include "client/python/native/native.h"

#include "util/clock.h"

/* How often a wait looks for Ctrl-C. */
#define SIGNAL_MICROSECONDS 50000

DEFINE_METHOD(create_stream) {
    gpud_stream_options options = {sizeof options};
    int is_apart;
    PARSE("Lp", &options.priority, &is_apart);
    options.flags = is_apart ? GPUD_STREAM_NON_BLOCKING : 0U;
    uint64_t id;
    return native_id(CALL(connection, gpud_stream_create, &options, &id), &id);
}

DEFINE_METHOD(create_event) {
    int is_timed;
    PARSE("p", &is_timed);
    gpud_event_options options = {sizeof options, is_timed ? 0U : GPUD_EVENT_NO_TIMING};
    uint64_t id;
    return native_id(CALL(connection, gpud_event_create, &options, &id), &id);
}

DEFINE_METHOD(record) {
    u64 event, stream;
    PARSE("KK", &event, &stream);
    return native_none(CALL(connection, gpud_event_record, event, stream));
}

DEFINE_METHOD(wait_event) {
    u64 stream, event;
    PARSE("KK", &stream, &event);
    return native_none(CALL(connection, gpud_stream_wait_event, stream, event, 0));
}

DEFINE_METHOD(elapsed) {
    u64 start, stop;
    PARSE("KK", &start, &stop);
    double milliseconds = 0;
    return CALL(connection, gpud_event_elapsed, start, stop, &milliseconds)
               ? PyFloat_FromDouble(milliseconds / 1000)
               : NULL;
}

static gpud_status wait_briefly(gpud_connection *gpu, int kind, uint64_t id, uint64_t microseconds,
                                bool *is_done) {
    gpud_wait_options options = {sizeof options, microseconds ? 0U : GPUD_WAIT_POLL, microseconds};
    gpud_status status = kind == KIND_EVENT ? gpud_event_wait(gpu, id, &options)
                                            : gpud_stream_wait_for(gpu, id, microseconds);
    *is_done = status != GPUD_TIMED_OUT && status != GPUD_NOT_READY;
    return *is_done ? status : GPUD_OK;
}

/* Returns whether it is done. The timeout is in microseconds. */
DEFINE_METHOD(wait) {
    int kind;
    u64 id, left = UINT64_MAX;
    PARSE("iK|K", &kind, &id, &left);
    bool is_done = false;
    u64 limit = left, start = clock_now();
    do {
        u64 now = MIN(left, SIGNAL_MICROSECONDS);
        if (!CALL(connection, wait_briefly, kind, id, now, &is_done) ||
            (!is_done && PyErr_CheckSignals() < 0))
            return NULL;
        left = limit - MIN(limit, (clock_now() - start) / MICROSECOND);
    } while (!is_done && left > 0);
    return PyBool_FromLong(is_done);
}

/* The list that this thread's `dispatch` is filling. */
static _Thread_local PyObject *outcomes;

static void on_done(gpud_status status, void *token) {
    PyObject *outcome =
        outcomes ? Py_BuildValue("KsN", (u64)(uintptr_t)token, gpud_status_name(status),
                                 native_text(status == GPUD_OK ? "" : gpud_error_message()))
                 : NULL;
    if (!outcome || PyList_Append(outcomes, outcome) < 0)
        Py_CLEAR(outcomes);
    Py_XDECREF(outcome);
}

DEFINE_METHOD(notify) {
    u64 event, token;
    PARSE("KK", &event, &token);
    return native_none(
        CALL(connection, gpud_event_notify, event, 0, on_done, (void *)(uintptr_t)token));
}

static PyObject *poll_fd_function(PyObject *self, PyObject *argument) {
    (void)self;
    struct connection *connection;
    int fd = -1;
    return connection_argument(argument, &connection) && CALL(connection, gpud_poll_fd, &fd)
               ? PyLong_FromLong(fd)
               : NULL;
}

/* Returns a list of (token, status, message). A connection's failure also ends each of its waits.
 */
static PyObject *dispatch_function(PyObject *self, PyObject *argument) {
    (void)self;
    struct connection *connection;
    if (!connection_argument(argument, &connection))
        return NULL;
    outcomes = PyList_New(0);
    if (!connection->is_closed)
        gpud_dispatch(connection->gpu);
    return outcomes;
}

DEFINE_METHOD(begin_capture) {
    u64 stream;
    PARSE("K", &stream);
    connection->captures_begun++;
    bool ok = CALL(connection, gpud_capture_begin, stream);
    connection->captures_ended += !ok;
    return native_none(ok);
}

DEFINE_METHOD(end_capture) {
    u64 stream;
    PARSE("K", &stream);
    uint64_t id;
    bool ok = CALL(connection, gpud_capture_end, stream, &id);
    /* After a fork or a reconnection, it was begun on another connection. */
    connection->captures_ended += connection->captures_ended < connection->captures_begun;
    return native_id(ok, &id);
}

DEFINE_METHOD(launch_graph) {
    u64 graph, stream;
    PARSE("KK", &graph, &stream);
    return native_none(CALL(connection, gpud_graph_launch, graph, stream));
}

PyMethodDef stream_functions[] = {
    METHOD(create_stream),
    METHOD(create_event),
    METHOD(record),
    METHOD(wait_event),
    METHOD(elapsed),
    METHOD(wait),
    METHOD(notify),
    {"poll_fd", poll_fd_function, METH_O},
    {"dispatch", dispatch_function, METH_O},
    METHOD(begin_capture),
    METHOD(end_capture),
    METHOD(launch_graph),
    {NULL},
};
