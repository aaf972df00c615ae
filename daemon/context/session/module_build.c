#include "daemon/context/session/module_build.h"
#include "util/clock.h"

#include <stdlib.h>
#include <string.h>

static bool bind_instance(struct module_build *build, struct error *error) {
    if (!module_find(build->module, build->instance, &build->function, error))
        return false;
    if (!build->function)
        return fail(error, STATUS_NOT_FOUND, "'%s' is no instance of its template",
                    build->instance);
    return kernel_bind(build->handle, build->module, build->function, error);
}

static bool bind_id(struct module_build *build, struct error *error) {
    if (build->session->closed)
        return fail(error, STATUS_CANCELLED, "the client has gone");
    if (build->module->unloaded)
        return fail(error, STATUS_INVALID_ID, "the module was unloaded meanwhile");
    if (build->instance)
        return bind_instance(build, error);
    if (build->function) {
        /* Another lookup of it may have ended first, and launches may be using it. */
        if (!build->function->handle)
            *(struct function *)build->function = build->loading;
        return kernel_bind(build->handle, build->module, build->function, error);
    }
    object_retain(&build->module->object);
    handle_bind(build->handle, &build->module->object);
    return true;
}

static void finish(struct module_build *build, const struct error *failure) {
    struct module *module = build->module;
    SCOPED_ERROR(error);
    sealed_file_close(&module->file);
    if (failure) {
        error_copy(&error, failure);
        image_release(build->image);
    } else if (build->image) {
        module_add_image(module, build->image);
    }
    bool ok = !failure && bind_id(build, &error);
    if (!ok && !build->session->closed)
        handle_table_remove(&build->session->handles, build->handle);
    free(build->instance);
    build->done(build, ok ? NULL : &error);
    object_release(&module->object);
}

static bool load(struct quiesce_work *work, struct error *error) {
    struct module_build *build = CONTAINER_OF(work, struct module_build, load);
    const struct context *context = build->session->context;
    if (build->function)
        return function_load(&build->loading, module_first_image(build->module), &context->device,
                             error);
    return image_load(build->image, &context->device, &context->heap, &build->session->output,
                      error);
}

static void on_loaded(struct quiesce_work *work, const struct error *error) {
    struct module_build *build = CONTAINER_OF(work, struct module_build, load);
    build->session->loads--;
    timeline_note(&build->session->sched, "load", build->module->source.name, build->queued_at);
    finish(build, error);
}

static bool look_up(struct work *work, struct error *error) {
    return load(&CONTAINER_OF(work, struct module_build, work)->load, error);
}

static void on_looked_up(struct work *work, const struct error *error) {
    finish(CONTAINER_OF(work, struct module_build, work), error);
}

static void queue_load(struct module_build *build, bool stalls_device) {
    struct context *context = build->session->context;
    if (stalls_device) {
        build->session->loads++;
        build->queued_at = clock_now();
        quiesce_queue(&context->quiesce, &build->load, load, on_loaded);
    } else {
        worker_queue(&context->worker, &build->work, look_up, on_looked_up);
    }
}

static bool unwrap(struct work *work, struct error *error) {
    const struct module_build *build = CONTAINER_OF(work, struct module_build, work);
    const struct module *module = build->module;
    return loaded_code_unwrap(build->image->code, module->file.content, module->source.arch, error);
}

static void on_unwrapped(struct work *work, const struct error *error) {
    struct module_build *build = CONTAINER_OF(work, struct module_build, work);
    if (error)
        finish(build, error);
    else
        queue_load(build, !build->image->code->handle);
}

static void on_compiled(struct rpc_call *compile, const void *program,
                        const struct error *failure) {
    struct module_build *build = CONTAINER_OF(compile, struct module_build, compile);
    struct session *session = build->session;
    struct context *context = session->context;
    session->compiles--;
    SCOPED_ERROR(error);
    if (!program ||
        !(build->image = image_new(&context->code_cache, &build->module->object, program,
                                   build->module->source.by_symbol, &error)) ||
        !image_charge(build->image, session->account,
                      build->instance ? 0 : source_size(&build->module->source), &error)) {
        finish(build, program ? &error : failure);
        return;
    }
    if (build->image->program.is_unwrapped && !build->image->code->handle)
        worker_queue(&context->worker, &build->work, unwrap, on_unwrapped);
    else
        queue_load(build, !build->image->code->handle);
}

/* If this fails, the build is done. */
static bool begin(struct module_build *build, struct session *session, uint64_t id,
                  struct module *module, const char *instance) {
    SCOPED_ERROR(error);
    if ((instance && !(build->instance = strdup(instance)) && !fail_no_memory(&error)) ||
        !(build->handle = handle_table_reserve(&session->handles, id, &error))) {
        free(build->instance);
        build->done(build, &error);
        return false;
    }
    build->session = session;
    build->module = module;
    object_retain(&module->object);
    return true;
}

void module_build_start_function(struct module_build *build, struct session *session, uint64_t id,
                                 struct module *module, const struct function *function) {
    if (!begin(build, session, id, module, NULL))
        return;
    build->function = function;
    build->loading = *function;
    queue_load(build, hip.loads_functions_lazily);
}

void module_build_start(struct module_build *build, struct session *session, uint64_t id,
                        struct module *module, const char *instance) {
    struct build_params request = {.source = module->source, .client = session->sched.id};
    if (instance) {
        request.source.kernels.count = 1;
        request.source.kernels.items = &instance;
    }
    if (!begin(build, session, id, module, instance))
        return;
    SCOPED_ERROR(error);
    build->compile.on_reply = on_compiled;
    session->compiles++;
    if (!rpc_request(session->context->config.supervisor, &build->compile, method_build(), &request,
                     module->file.fd, &error))
        on_compiled(&build->compile, NULL, &error);
}
