#include "daemon/context/session/variables.h"

#include "daemon/context/session/buffer.h"
#include "daemon/context/session/module.h"
#include "daemon/context/session/session.h"
#include "daemon/ipc/log.h"
#include "util/clock.h"

/* Copies come no more often than this, and take at most a twentieth of the worker's time. */
#define SHORTEST_PAUSE MILLISECOND
#define PAUSE_FACTOR 20
/* That time is estimated: on a busy machine a measured one would leave long stretches uncopied. */
#define COPY_TIME (10 * MICROSECOND)
#define BYTES_PER_NANOSECOND 10
/* More would hold up the allocations behind it, and is copied only for a planned replacement. */
#define SIZE_LIMIT (64 * MIB)

bool variable_copies_are_current(const struct session *session) {
    return session->variables.taken_at == session->sched.variable_writes &&
           !session->variables.is_copying;
}

static struct module **modules_of(const struct variable_copies *copies, size_t *count) {
    *count = bytes_size(&copies->modules) / sizeof(struct module *);
    return (void *)bytes_data(&copies->modules);
}

static bool copy_module(const struct module *module, struct error *error) {
    const struct image *image = module->variables;
    for (size_t i = 0; image && i < image->program.variables.count; i++)
        if (!variable_take_copy(&image->variables[i], module->context->heap.worker_stream, error))
            return false;
    return true;
}

static bool take_copies(struct work *work, struct error *error) {
    struct session *session = CONTAINER_OF(work, struct session, variables.work);
    uint64_t estimate = 0;
    size_t count;
    struct module **modules = modules_of(&session->variables, &count);
    for (size_t i = 0; i < count; i++) {
        if (!copy_module(modules[i], error))
            return false;
        estimate += modules[i]->variables->program.variables.count * COPY_TIME +
                    modules[i]->variables_size / BYTES_PER_NANOSECOND;
    }
    session->variables.pause = MAX(PAUSE_FACTOR * estimate, SHORTEST_PAUSE);
    return true;
}

static void on_copied(struct work *work, const struct error *error) {
    struct session *session = CONTAINER_OF(work, struct session, variables.work);
    struct variable_copies *copies = &session->variables;
    size_t count;
    struct module **modules = modules_of(copies, &count);
    copies->is_copying = false;
    copies->not_before = clock_now() + (error ? SECOND : copies->pause);
    copies->has_failed = error || copies->modules.failed;
    if (!copies->has_failed)
        copies->taken_at = copies->begun_at;
    for (size_t i = 0; i < count; i++)
        object_release(&modules[i]->object);
    bytes_clear(&copies->modules);
    variable_copies_note_progress(session);
    session_release(session);
}

void variable_copies_hurry(struct session *session) {
    struct variable_copies *copies = &session->variables;
    if (copies->is_copying || variable_copies_are_current(session))
        return;
    list_for_each(module, &session->modules, struct module, in_session) {
        if (module->variables && bytes_reserve(&copies->modules, sizeof(void *))) {
            bytes_append(&copies->modules, &module, sizeof(void *));
            object_retain(&module->object);
        }
    }
    copies->is_copying = true;
    copies->begun_at = session->sched.variable_writes;
    session_retain(session);
    worker_queue(&session->context->worker, &copies->work, take_copies, on_copied);
}

static bool is_wanted(const struct session *session) {
    if (session->variables.is_copying || variable_copies_are_current(session) || session->closed ||
        session->sched.bindings.count > 0 || !session->context->device.protects)
        return false;
    size_t size = 0;
    list_for_each(module, &session->modules, struct module, in_session)
        size += module->variables_size;
    return size <= SIZE_LIMIT;
}

static void on_timer(uv_timer_t *timer) {
    struct context *context = CONTAINER_OF(timer, struct context, variables_timer);
    list_for_each(session, &context->sessions, struct session, in_context)
        variable_copies_note_progress(session);
}

void variable_copies_note_progress(struct session *session) {
    uv_timer_t *timer = &session->context->variables_timer;
    if (!is_wanted(session))
        return;
    if (clock_now() >= session->variables.not_before)
        variable_copies_hurry(session);
    else if (!uv_is_active((uv_handle_t *)timer))
        uv_timer_start(timer, on_timer, 1, 0);
}

void variable_copies_note_published(struct module *module) {
    if (!list_linked(&module->in_published))
        list_append(&module->context->published_modules, &module->in_published);
}

void variable_copies_take_published(struct context *context) {
    SCOPED_ERROR(error);
    bool ok = !context->scheduler.fault && context->scheduler.bound_count == 0;
    list_for_each(module, &context->published_modules, struct module, in_published)
        ok = ok && !(module->session && module->session->variables.is_copying) &&
             copy_module(module, &error);
    context->has_copied_published = ok;
    list_for_each(share, &context->shares.shares, struct share, in_table) {
        if (ok || share->info.event || !((struct buffer *)share->object)->module)
            continue;
        log_line("warning: '%s' is a module's variable, which cannot be read now, and is dropped",
                 share->name);
        share_remove(share);
    }
}

bool variable_copies_miss_published(const struct session *session) {
    const struct context *context = session->context;
    if (context->has_copied_published || list_empty(&context->published_modules))
        return false;
    list_for_each(module, &session->modules, struct module, in_session)
        if (list_linked(&module->in_published))
            return true;
    for (const struct handle *handle = NULL;
         (handle = handle_table_next(&session->handles, handle, &buffer_type));) {
        const struct module *module = (struct module *)((struct buffer *)handle->object)->module;
        if (module && list_linked(&module->in_published))
            return true;
    }
    return false;
}
