/* Buffers, copies and published names. With an id of 0, an offset is an address in this process. */
#include "client/python/native/native.h"

#include "util/amdgpu.h"

DEFINE_METHOD(alloc) {
    u64 size;
    PARSE("K", &size);
    uint64_t id;
    return native_id(CALL(connection, gpud_alloc, size, &id), &id);
}

DEFINE_METHOD(take_spare) {
    u64 size;
    PARSE("K", &size);
    return PyLong_FromUnsignedLongLong(spares_take(connection, size));
}

DEFINE_METHOD(host_import) {
    int fd;
    u64 size;
    PARSE("iK", &fd, &size);
    uint64_t id, address;
    return native_id(CALL(connection, gpud_host_import, fd, 0, size, NULL, &id, &address), &id);
}

DEFINE_METHOD(copy) {
    gpud_ref to, from;
    u64 size, stream;
    PARSE("(KK)(KK)KK", &to.buffer, &to.offset, &from.buffer, &from.offset, &size, &stream);
    return native_none(CALL(connection, gpud_copy_async, to, from, size, stream));
}

DEFINE_METHOD(address) {
    gpud_ref place;
    PARSE("(KK)", &place.buffer, &place.offset);
    uint64_t address;
    return native_id(CALL(connection, gpud_buffer_address, place, &address), &address);
}

DEFINE_METHOD(host_export) {
    u64 id;
    PARSE("K", &id);
    int fd = -1;
    uint64_t offset = 0;
    return CALL(connection, gpud_host_export, id, &fd, &offset)
               ? Py_BuildValue("iK", fd, (u64)offset)
               : NULL;
}

DEFINE_METHOD(export) {
    u64 id;
    PARSE("K", &id);
    int fd = -1;
    const gpud_export_info *info = NULL;
    if (!CALL(connection, gpud_buffer_export, id, &fd, &info))
        return NULL;
    PyObject *result = Py_BuildValue("iKK", fd, (u64)info->offset, (u64)info->chunk_size);
    gpud_info_free(info);
    return result;
}

DEFINE_METHOD(forbid_amd_writes) {
    (void)self;
    const char *pci_address;
    int fd;
    u64 address, size;
    if (!PyArg_ParseTuple(args, "siKK", &pci_address, &fd, &address, &size))
        return NULL;
    return PyBool_FromLong(amdgpu_forbid_writes(pci_address, fd, address, size));
}

DEFINE_METHOD(describe_buffer) {
    u64 id;
    PARSE("K", &id);
    const gpud_buffer_info *info = NULL;
    if (!CALL(connection, gpud_buffer_describe, id, &info))
        return NULL;
    PyObject *result = Py_BuildValue("KN", (u64)info->size, native_text(info->label));
    gpud_info_free(info);
    return result;
}

DEFINE_METHOD(publish) {
    u64 id;
    const char *name;
    int is_persistent = 0, is_read_only = 0;
    gpud_publish_options options = {sizeof options};
    PARSE("Ks|spp", &id, &name, &options.label, &is_persistent, &is_read_only);
    options.flags =
        (is_persistent ? GPUD_SHARE_PERSISTENT : 0U) | (is_read_only ? GPUD_SHARE_READ_ONLY : 0U);
    return native_none(CALL(connection, gpud_publish, id, name, &options));
}

DEFINE_METHOD(unpublish) {
    const char *name;
    PARSE("s", &name);
    return native_none(CALL(connection, gpud_unpublish, name));
}

DEFINE_METHOD(open_buffer) {
    const char *name;
    PARSE("s", &name);
    uint64_t id;
    return native_id(CALL(connection, gpud_buffer_open, name, &id), &id);
}

DEFINE_METHOD(open_event) {
    const char *name;
    PARSE("s", &name);
    uint64_t id;
    return native_id(CALL(connection, gpud_event_open, name, &id), &id);
}

DEFINE_METHOD(convert) {
    (void)self;
    u64 to, from, count;
    int to_type, from_type;
    if (!PyArg_ParseTuple(args, "KiKiK", &to, &to_type, &from, &from_type, &count))
        return NULL;
    PyThreadState *thread = PyEval_SaveThread();
    gpud_status status = gpud_convert((void *)(uintptr_t)to, (gpud_type)to_type,
                                      (void *)(uintptr_t)from, (gpud_type)from_type, count);
    PyEval_RestoreThread(thread);
    return native_none(native_check(status));
}

PyMethodDef memory_functions[] = {
    METHOD(alloc),      METHOD(take_spare),        METHOD(host_import),
    METHOD(copy),       METHOD(address),           METHOD(host_export),
    METHOD(export),     METHOD(forbid_amd_writes), METHOD(describe_buffer),
    METHOD(publish),    METHOD(unpublish),         METHOD(open_buffer),
    METHOD(open_event), METHOD(convert),           {NULL},
};
