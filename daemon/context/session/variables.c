#include "daemon/context/session/variables.h"

#include "daemon/context/session/module.h"
#include "daemon/context/session/session.h"
#include "util/clock.h"

/* Copies come no more often than this, and take at most a twentieth of the worker's time. */
#define SHORTEST_PAUSE MILLISECOND
#define PAUSE_FACTOR 20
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

static bool take_copies(struct work *work, struct error *error) {
    struct session *session = CONTAINER_OF(work, struct session, variables.work);
    uint64_t start = clock_now();
    size_t count;
    struct module **modules = modules_of(&session->variables, &count);
    for (size_t i = 0; i < count; i++)
        for (size_t k = 0; k < modules[i]->variables->program.variables.count; k++)
            if (!variable_take_copy(&modules[i]->variables->variables[k],
                                    session->context->heap.worker_stream, error))
                return false;
    session->variables.pause = MAX(PAUSE_FACTOR * (clock_now() - start), SHORTEST_PAUSE);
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

void variable_copies_snapshot(struct snapshot *snapshot, struct variable_copies *copies) {
    SNAPSHOT(snapshot, copies->are_published);
}
