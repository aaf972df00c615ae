#include "daemon/context/session/code_file.h"

#include "proto/limits.h"

#include <fcntl.h>
#include <inttypes.h>
#include <stdlib.h>

/* Each holds one of the context's descriptors. This many loads can be under way too. */
#define OPEN_FILE_LIMIT 64

struct code_file {
    struct object object;
    struct session *session;
    int fd;
    struct charge charge;
    bool is_loading;
};

static void destroy(struct object *object) {
    struct code_file *file = (struct code_file *)object;
    file->session->code_files--;
    fd_close(&file->fd);
    charge_release(&file->charge);
    free(file);
}

static bool needs_no_wait(const struct object *object) {
    (void)object;
    return true;
}

static void *snapshot_file(struct snapshot *snapshot, void *object) {
    struct code_file *file = object;
    if (!file) {
        file = object_restored(snapshot, calloc(1, sizeof *file));
        file->object = object_new(&code_file_type);
    }
    session_ref(snapshot, &file->session);
    snapshot_fd(snapshot, &file->fd);
    charge_snapshot(snapshot, &file->session->context->accounts, &file->charge);
    file->session->code_files += snapshot->is_restoring;
    return file;
}

const struct object_type code_file_type = {"code file", destroy, .needs_no_wait = needs_no_wait,
                                           .snapshot = snapshot_file};
SNAPSHOT_CONSTANT(code_file_type);

static bool check_limits(const struct session *session, uint64_t size, struct error *error) {
    if (size == 0)
        return fail(error, STATUS_INVALID_CODE, "the code object is empty");
    if (size > CODE_SIZE_LIMIT)
        return fail(error, STATUS_OVER_LIMIT,
                    "the code has %" PRIu64 " bytes, and the most is %zu MiB; split it", size,
                    CODE_SIZE_LIMIT / MIB);
    return session->code_files < OPEN_FILE_LIMIT ||
           fail(error, STATUS_OVER_LIMIT,
                "this connection has %d code files that it has not loaded; load or unload one",
                OPEN_FILE_LIMIT);
}

int code_file_add(struct session *session, uint64_t id, uint64_t size, struct error *error) {
    if (!check_limits(session, size, error))
        return -1;
    struct code_file *file = malloc(sizeof *file);
    if (!file) {
        error_set_no_memory(error);
        return -1;
    }
    *file = (struct code_file){object_new(&code_file_type), session, -1};
    session->code_files++;
    /* As a source does, it counts as the module's memory. */
    if (!charge_take(&file->charge, session->account, RESOURCE_DEVICE_MEMORY, size, error) ||
        (file->fd = sealed_file_create(size, error)) < 0) {
        object_release(&file->object);
        return -1;
    }
    return handle_table_add(&session->handles, id, &file->object, error) ? file->fd : -1;
}

bool code_file_open(struct session *session, uint64_t id, struct module *module,
                    struct error *error) {
    struct code_file *file = handle_table_get(&session->handles, id, &code_file_type, error);
    if (!file)
        return false;
    if (file->is_loading)
        return fail(error, STATUS_INVALID_ID, "code file %" PRIu64 " is being loaded already", id);
    file->is_loading = true;
    int copy = fcntl(file->fd, F_DUPFD_CLOEXEC, 0);
    return (copy >= 0 || fail_errno(error, "cannot keep the code file")) &&
           sealed_file_open(&module->file, copy, error);
}

void code_file_end(struct session *session, uint64_t id) {
    struct handle *handle = session->closed ? NULL : handle_table_lookup(&session->handles, id);
    if (handle && handle->object && handle->object->type == &code_file_type)
        handle_table_remove(&session->handles, handle);
}
