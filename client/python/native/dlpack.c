/* The capsules of DLPack 1.0, and of the unversioned form that older libraries ask for. */
#include "client/python/native/native.h"

#define READ_ONLY_FLAG 1

struct dl_tensor {
    void *data;
    int32_t device_type, device_id, rank;
    uint8_t code, bits;
    uint16_t lanes;
    int64_t *shape, *strides;
    uint64_t byte_offset;
};

struct unversioned {
    struct dl_tensor tensor;
    void *context;
    void (*deleter)(struct unversioned *);
};

struct versioned {
    uint32_t major, minor;
    void *context;
    void (*deleter)(struct versioned *);
    uint64_t flags;
    struct dl_tensor tensor;
};

struct export {
    struct unversioned unversioned;
    struct versioned versioned;
    PyObject *owner;
    int64_t numbers[]; /* the shape, and then the strides */
};

/* A consumer may call this on any thread, and after the interpreter has ended. */
static void export_free(struct export *export) {
    if (Py_IsInitialized()) {
        PyGILState_STATE state = PyGILState_Ensure();
        Py_DECREF(export->owner);
        PyGILState_Release(state);
    }
    free(export);
}

static void delete_unversioned(struct unversioned *managed) {
    export_free(managed->context);
}

static void delete_versioned(struct versioned *managed) {
    export_free(managed->context);
}

/* A consumer renames the capsule, and then owns the tensor. */
static void delete_capsule(PyObject *capsule) {
    if (PyCapsule_IsValid(capsule, "dltensor"))
        delete_unversioned(PyCapsule_GetPointer(capsule, "dltensor"));
    else if (PyCapsule_IsValid(capsule, "dltensor_versioned"))
        delete_versioned(PyCapsule_GetPointer(capsule, "dltensor_versioned"));
}

/* `owner` lives as long as the consumer's tensor. */
DEFINE_METHOD(dlpack) {
    (void)self;
    PyObject *owner, *numbers;
    struct dl_tensor tensor = {.lanes = 1};
    u64 address;
    int is_versioned, is_read_only;
    if (!PyArg_ParseTuple(args, "OK(ii)bbO!pp", &owner, &address, &tensor.device_type,
                          &tensor.device_id, &tensor.code, &tensor.bits, &PyTuple_Type, &numbers,
                          &is_versioned, &is_read_only))
        return NULL;
    Py_ssize_t count = PyTuple_Size(numbers);
    struct export *export = malloc(sizeof *export + (size_t)count * sizeof(int64_t));
    if (!export)
        return PyErr_NoMemory();
    for (Py_ssize_t i = 0; i < count; i++)
        export->numbers[i] = PyLong_AsLongLong(PyTuple_GetItem(numbers, i));
    tensor.data = (void *)(uintptr_t)address;
    tensor.rank = (int32_t)(count / 2);
    tensor.shape = export->numbers;
    tensor.strides = export->numbers + tensor.rank;
    export->unversioned = (struct unversioned){tensor, export, delete_unversioned};
    export->versioned = (struct versioned){
        1, 0, export, delete_versioned, is_read_only ? READ_ONLY_FLAG : 0U, tensor};
    export->owner = Py_NewRef(owner);
    PyObject *capsule =
        PyErr_Occurred() ? NULL
        : is_versioned   ? PyCapsule_New(&export->versioned, "dltensor_versioned", delete_capsule)
                         : PyCapsule_New(&export->unversioned, "dltensor", delete_capsule);
    if (!capsule)
        export_free(export);
    return capsule;
}

PyMethodDef dlpack_functions[] = {METHOD(dlpack), {NULL}};
