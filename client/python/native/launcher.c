/* The base class of kernels. A launch with plain numbers and matching arrays runs no Python code.
 * For anything else it calls the subclass's methods, such as `_convert`. */
#include "client/python/native/native.h"

#define STACK_ARGUMENTS 32

struct parameter {
    gpud_param_kind kind;
    gpud_type type;
    bool is_const;
};

struct launcher {
    struct handle handle;
    struct parameter *parameters;
    Py_ssize_t count;
    PyObject *current_stream; /* a context variable's `get` */
};

struct launch {
    gpud_launch_options options;
    gpud_arg *args;
    uint64_t *numbers;   /* what `args` point to */
    PyObject *stream;    /* borrowed from the keywords, or NULL */
    PyObject *converted; /* a list that keeps the slow path's bytes alive, or NULL */
    bool has_names;
};

static bool read_count(PyObject *object, const char *name, uint64_t *count) {
    PyObject *index = PyNumber_Index(object);
    *count = index ? PyLong_AsUnsignedLongLong(index) : 0;
    Py_XDECREF(index);
    if (!PyErr_Occurred())
        return true;
    PyErr_Clear();
    PyErr_Format(PyExc_ValueError,
                 "%s takes a whole number from 0 up, or a size as a tuple, not %R", name, object);
    return false;
}

static bool read_size(PyObject *object, const char *name, gpud_dim3 *size) {
    uint64_t *parts[] = {&size->x, &size->y, &size->z};
    bool is_tuple = PyTuple_Check(object);
    Py_ssize_t count = is_tuple ? PyTuple_Size(object) : 1;
    bool fits = count >= 1 && count <= 3;
    for (Py_ssize_t i = 0; fits && i < count; i++) {
        if (!read_count(is_tuple ? PyTuple_GetItem(object, i) : object, name, parts[i]))
            return false;
        fits = *parts[i] > 0;
    }
    if (!fits)
        PyErr_Format(PyExc_ValueError, "%s takes 1 to 3 positive numbers, not %R", name, object);
    return fits;
}

static bool is_named(PyObject *key, const char *name) {
    return PyUnicode_CompareWithASCIIString(key, name) == 0;
}

static bool read_options(struct launch *launch, PyObject *keywords) {
    gpud_launch_options *options = &launch->options;
    PyObject *key, *value;
    bool ok = true;
    for (Py_ssize_t at = 0; ok && keywords && PyDict_Next(keywords, &at, &key, &value);) {
        if (is_named(key, "threads"))
            ok = read_size(value, "threads", &options->threads);
        else if (is_named(key, "grid"))
            ok = read_size(value, "grid", &options->grid);
        else if (is_named(key, "block"))
            ok = read_size(value, "block", &options->block);
        else if (is_named(key, "shared_bytes"))
            ok = read_count(value, "shared_bytes", &options->shared_bytes);
        else if (is_named(key, "stream"))
            launch->stream = value;
        else
            launch->has_names = true;
    }
    if (!ok || !options->threads.x != !options->grid.x)
        return ok;
    PyErr_SetString(PyExc_TypeError, "a launch needs its size: either threads= or grid=");
    return false;
}

static bool read_stream(struct launcher *launcher, struct launch *launch) {
    bool is_given = launch->stream && launch->stream != Py_None;
    PyObject *stream =
        is_given ? Py_NewRef(launch->stream) : PyObject_CallNoArgs(launcher->current_stream);
    if (!stream)
        return false;
    const struct handle *handle = (struct handle *)stream;
    if (!is_given && PyObject_TypeCheck(stream, handle_type) &&
        handle->connection == launcher->handle.connection) {
        launch->options.stream = handle->id;
    } else if (stream != Py_None) {
        PyObject *id = PyObject_CallMethod(&launcher->handle.base, "_stream_id", "(O)",
                                           is_given ? stream : Py_None);
        launch->options.stream = id ? PyLong_AsUnsignedLongLong(id) : 0;
        Py_XDECREF(id);
    }
    Py_DECREF(stream);
    return !PyErr_Occurred();
}

static bool take_number(gpud_type type, PyObject *value, uint64_t *number) {
    if (PyFloat_CheckExact(value))
        return type >= GPUD_TYPE_F16 &&
               gpud_convert(number, type, &(double){PyFloat_AsDouble(value)}, GPUD_TYPE_F64, 1) ==
                   GPUD_OK;
    int overflows = 1;
    int64_t integer =
        PyLong_CheckExact(value) ? PyLong_AsLongLongAndOverflow(value, &overflows) : 0;
    return !overflows && gpud_convert(number, type, &integer, GPUD_TYPE_I64, 1) == GPUD_OK;
}

static bool take_array(const struct launcher *launcher, const struct parameter *parameter,
                       PyObject *value, gpud_arg *arg) {
    const struct view *view = (struct view *)value;
    if (!PyObject_TypeCheck(value, view_type) || view->type == GPUD_TYPE_NONE ||
        view->type != (int)parameter->type || (view->is_read_only && !parameter->is_const) ||
        view->buffer->connection != launcher->handle.connection || view->buffer->exports)
        return false;
    *arg = gpud_arg_buffer(view->buffer->id, view->offset);
    return true;
}

/* `_convert` gives bytes, or a buffer's id and an offset. */
static bool ask_python(struct launcher *launcher, struct launch *launch, Py_ssize_t index,
                       PyObject *value) {
    if (!launch->converted && !(launch->converted = PyList_New(0)))
        return false;
    PyObject *result = PyObject_CallMethod(&launcher->handle.base, "_convert", "nO", index, value);
    bool ok = result && PyList_Append(launch->converted, result) == 0;
    u64 id, offset;
    if (ok && PyBytes_Check(result))
        launch->args[index] =
            gpud_arg_bytes(PyBytes_AsString(result), (uint64_t)PyBytes_Size(result));
    else if ((ok = ok && PyArg_ParseTuple(result, "KK", &id, &offset)))
        launch->args[index] = gpud_arg_buffer(id, offset);
    Py_XDECREF(result);
    return ok;
}

static bool read_arguments(struct launcher *launcher, struct launch *launch, PyObject *values) {
    for (Py_ssize_t i = 0; i < launcher->count; i++) {
        const struct parameter *parameter = &launcher->parameters[i];
        PyObject *value = PyTuple_GetItem(values, i);
        if (!value)
            return false;
        if (parameter->kind == GPUD_PARAM_SCALAR &&
            take_number(parameter->type, value, &launch->numbers[i]))
            launch->args[i] = gpud_arg_bytes(&launch->numbers[i], gpud_type_size(parameter->type));
        else if (!(parameter->kind == GPUD_PARAM_POINTER &&
                   take_array(launcher, parameter, value, &launch->args[i])) &&
                 !ask_python(launcher, launch, i, value))
            return false;
    }
    return true;
}

static bool is_in_loop(void) {
    static PyObject *name, *get_loop;
    if (!get_loop) {
        name = name ? name : PyUnicode_InternFromString("_asyncio");
        PyObject *module = name ? PyDict_GetItem(PyImport_GetModuleDict(), name) : NULL;
        get_loop = module ? PyObject_GetAttrString(module, "_get_running_loop") : NULL;
    }
    PyObject *loop = get_loop ? PyObject_CallNoArgs(get_loop) : NULL;
    bool is_running = loop && loop != Py_None;
    Py_XDECREF(loop);
    PyErr_Clear();
    return is_running;
}

/* Python must know each thread and task that launches. Where no loop runs, once is enough. */
static bool note_user(struct launcher *launcher) {
    static uint64_t threads;
    static _Thread_local uint64_t thread;
    thread = thread ? thread : ++threads;
    bool is_task = is_in_loop();
    if (!is_task && launcher->handle.connection->known_thread == thread)
        return true;
    PyObject *user = PyObject_CallMethod(&launcher->handle.base, "_note_user", NULL);
    if (user && !is_task)
        launcher->handle.connection->known_thread = thread;
    Py_XDECREF(user);
    return user != NULL;
}

static bool run(struct launcher *launcher, struct launch *launch, PyObject *args,
                PyObject *keywords) {
    if (!read_options(launch, keywords) || !note_user(launcher) || !read_stream(launcher, launch))
        return false;
    PyObject *values =
        launch->has_names || PyTuple_Size(args) != launcher->count
            ? PyObject_CallMethod(&launcher->handle.base, "_order", "OO", args, keywords)
            : Py_NewRef(args);
    bool ok = values && read_arguments(launcher, launch, values);
    struct connection *connection = launcher->handle.connection;
    gpud_kernel kernel = launcher->handle.id;
    Py_INCREF(&connection->base);
    ok = ok && CALL(connection, gpud_launch, kernel, &launch->options, launch->args,
                    (size_t)launcher->count);
    Py_DECREF(&connection->base);
    Py_XDECREF(values);
    Py_XDECREF(launch->converted);
    return ok;
}

static PyObject *launcher_call(PyObject *self, PyObject *args, PyObject *keywords) {
    struct launcher *launcher = (struct launcher *)self;
    if (!launcher->handle.connection || launcher->handle.connection->is_closed) {
        PyObject *result = PyObject_CallMethod(self, "_refresh", NULL);
        if (!result)
            return NULL;
        Py_DECREF(result);
    }
    gpud_arg stack_args[STACK_ARGUMENTS];
    uint64_t stack_numbers[STACK_ARGUMENTS];
    size_t count = (size_t)launcher->count;
    gpud_arg *many =
        count > STACK_ARGUMENTS ? calloc(count, sizeof(gpud_arg) + sizeof(uint64_t)) : NULL;
    if (count > STACK_ARGUMENTS && !many)
        return PyErr_NoMemory();
    struct launch launch = {{sizeof launch.options},
                            many ? many : stack_args,
                            many ? (void *)(many + count) : stack_numbers};
    bool ok = run(launcher, &launch, args, keywords);
    free(many);
    return native_none(ok);
}

/* Takes a tuple of (kind, type, is_const), and the getter of the current stream. */
static int launcher_init(PyObject *self, PyObject *args, PyObject *keywords) {
    (void)keywords;
    struct launcher *launcher = (struct launcher *)self;
    PyObject *list, *getter;
    if (launcher->parameters || !PyArg_ParseTuple(args, "O!O", &PyTuple_Type, &list, &getter))
        return launcher->parameters ? 0 : -1;
    if (!(launcher->parameters =
              calloc((size_t)PyTuple_Size(list) + 1, sizeof(struct parameter)))) {
        PyErr_NoMemory();
        return -1;
    }
    launcher->current_stream = Py_NewRef(getter);
    for (; launcher->count < PyTuple_Size(list); launcher->count++) {
        int kind, type, is_const;
        if (!PyArg_ParseTuple(PyTuple_GetItem(list, launcher->count), "iip", &kind, &type,
                              &is_const))
            return -1;
        launcher->parameters[launcher->count] =
            (struct parameter){(gpud_param_kind)kind, (gpud_type)type, is_const};
    }
    return 0;
}

static void launcher_dealloc(PyObject *self) {
    struct launcher *launcher = (struct launcher *)self;
    free(launcher->parameters);
    Py_CLEAR(launcher->current_stream);
    handle_dealloc(self);
}

static PyType_Slot slots[] = {SLOT(Py_tp_init, launcher_init),
                              SLOT(Py_tp_call, launcher_call),
                              SLOT(Py_tp_dealloc, launcher_dealloc),
                              {0}};

PyType_Spec launcher_spec = {"gpud._native.Launcher", sizeof(struct launcher), 0,
                             Py_TPFLAGS_DEFAULT | Py_TPFLAGS_BASETYPE, slots};
