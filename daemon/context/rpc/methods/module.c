/* Methods of modules and kernels. */
#include "daemon/context/rpc/handlers.h"

#include "daemon/compiler/codeobj/archive.h"
#include "daemon/context/session/buffer.h"
#include "daemon/context/session/code_file.h"
#include "daemon/context/session/module_build.h"
#include "proto/codec.h"
#include "util/text.h"

#include <string.h>

/* Keeps the request to the supervisor within what a message can hold. */
#define SOURCE_ITEM_LIMIT 65536
#define NAME_LIMIT (64 * KIB)

struct build_call {
    struct call call;
    struct module_build build;
    uint64_t file; /* the id of a code file, or 0 */
};

static void reply_with_module(struct call *call, const struct module_build *build) {
    SCOPED_ZONE(zone);
    SCOPED_ERROR(error);
    wire_module info;
    if ((zone || fail_no_memory(&error)) && module_describe(build->module, &info, zone, &error)) {
        call_finish(call, &info, NULL);
        return;
    }
    handle_table_remove(&call->session->handles, build->handle);
    call_finish_failed(call, &error);
}

static void on_built(struct module_build *build, const struct error *error) {
    struct build_call *parked = CONTAINER_OF(build, struct build_call, build);
    if (!call_will_repeat(&parked->call, error))
        code_file_end(parked->call.session, parked->file);
    /* A compiler's log starts with a file and a line, which editors look for. */
    if (error && error->status == STATUS_COMPILE_FAILED)
        call_finish(&parked->call, NULL, error);
    else if (error)
        call_finish_failed(&parked->call, error);
    else if (build->function)
        call_finish(&parked->call, &build->function->info, NULL);
    else
        reply_with_module(&parked->call, build);
    free(parked);
}

static struct module_build *park_build(struct call *call, struct error *error) {
    struct build_call *parked = calloc(1, sizeof *parked);
    if (!parked) {
        error_set_no_memory(error);
        return NULL;
    }
    call_park(&parked->call, call, true);
    parked->build.done = on_built;
    return &parked->build;
}

static bool start_build(struct call *call, uint64_t id, struct module *module, const char *instance,
                        struct error *error) {
    struct module_build *build = park_build(call, error);
    if (build)
        module_build_start(build, call->session, id, module, instance);
    return build != NULL;
}

static bool start_function(struct call *call, uint64_t id, struct module *module,
                           const struct function *function, struct error *error) {
    struct module_build *build = park_build(call, error);
    if (build)
        module_build_start_function(build, call->session, id, module, function);
    return build != NULL;
}

static bool create_module(struct call *call, uint64_t id, const wire_source *source,
                          struct error *error) {
    if (call->request.size > PAYLOAD_LIMIT)
        return fail(error, STATUS_OVER_LIMIT, "%s and what comes with it are more than %zu MiB",
                    source->name, PAYLOAD_LIMIT / MIB);
    if (source->headers.count + source->options.count + source->kernels.count > SOURCE_ITEM_LIMIT)
        return fail(error, STATUS_OVER_LIMIT,
                    "a compile has at most %d headers, options and kernel names",
                    SOURCE_ITEM_LIMIT);
    struct module *module = module_new(call->session, source, error);
    if (!module)
        return false;
    bool ok = start_build(call, id, module, NULL, error);
    object_release(&module->object);
    return ok;
}

static const char *code_name(const char *given) {
    return text_is_set(given) ? given : "the code";
}

static bool check_name(const char *name, struct error *error) {
    return strlen(name) <= NAME_LIMIT ||
           fail(error, STATUS_OVER_LIMIT, "the name is longer than %zu KiB", NAME_LIMIT / KIB);
}

HANDLER(choose_code) {
    CLEANUP(choice_clear) struct choice choice = {.arch = call->session->context->target};
    wire_uint best = 0;
    for (size_t i = 0; i < params->entries.count; i++) {
        const char *id = params->entries.items[i];
        if (bundle_offer(&choice, (wire_bytes){id, strlen(id)}))
            best = i;
    }
    return choice_check(&choice, error) ? call_reply(call, &best)
                                        : fail_within(error, "%s: ", code_name(params->name));
}

HANDLER(code_file) {
    struct handle_table *handles = &call->session->handles;
    int fd = code_file_add(call->session, params->id, params->size, error);
    if (fd < 0)
        return false;
    if (call_reply_with_descriptor(call, NULL, fd, error))
        return true;
    handle_table_remove(handles, handle_table_lookup(handles, params->id));
    return false;
}

HANDLER(load_file) {
    wire_source source = {.arch = call->session->context->target,
                          .name = code_name(params->name),
                          .precompiled = true,
                          .checked = call->session->checked,
                          .in_file = true,
                          .by_symbol = params->by_symbol};
    struct module *module =
        check_name(source.name, error) ? module_new(call->session, &source, error) : NULL;
    if (!module)
        return false;
    struct module_build *build =
        code_file_open(call->session, params->file, module, error) ? park_build(call, error) : NULL;
    if (build) {
        CONTAINER_OF(build, struct build_call, build)->file = params->file;
        module_build_start(build, call->session, params->id, module, NULL);
    } else {
        code_file_end(call->session, params->file);
    }
    object_release(&module->object);
    return build != NULL;
}

HANDLER(symbols) {
    const struct module *module =
        handle_table_get(&call->session->handles, params->module, &module_type, error);
    wire_symbol_list list;
    return module && module_list_symbols(module, &list, call->zone, error) &&
           call_reply(call, &list);
}

HANDLER(load) {
    wire_source source = {.arch = call->session->context->target,
                          .name = code_name(params->name),
                          .text = params->code,
                          .checked = call->session->checked,
                          .precompiled = true};
    return create_module(call, params->id, &source, error);
}

HANDLER(compile) {
    wire_source source = {
        .arch = call->session->context->device.arch,
        .name = text_is_set(params->name) ? params->name : "kernel.hip",
        .text = params->source,
        .headers = {params->headers.count, params->headers.items},
        .options = {params->options.count, params->options.items},
        .kernels = {params->kernels.count, params->kernels.items},
        .sources = {params->sources.count, params->sources.items},
        .checked = call->session->checked,
    };
    return create_module(call, params->id, &source, error);
}

HANDLER(unload) {
    struct handle_table *handles = &call->session->handles;
    struct handle *handle = handle_table_lookup(handles, params->module);
    if (handle && handle->object && handle->object->type == &code_file_type)
        handle_table_remove(handles, handle);
    else if ((handle = handle_table_find(handles, params->module, &module_type, error)))
        module_unload(handles, handle);
    return handle != NULL;
}

HANDLER(kernel) {
    struct handle_table *handles = &call->session->handles;
    struct module *module = handle_table_get(handles, params->module, &module_type, error);
    const struct function *function;
    if (!check_name(params->name, error) || !module ||
        !module_find(module, params->name, &function, error))
        return false;
    if (function && !function->handle)
        return start_function(call, params->id, module, function, error);
    if (!function)
        return start_build(call, params->id, module, params->name, error);

    struct handle *handle = handle_table_reserve(handles, params->id, error);
    if (!handle)
        return false;
    if (kernel_bind(handle, module, function, error))
        return call_reply(call, &function->info);
    handle_table_remove(handles, handle);
    return false;
}

HANDLER(global) {
    struct handle_table *handles = &call->session->handles;
    struct module *module = handle_table_get(handles, params->module, &module_type, error);
    const struct buffer *buffer =
        module ? module_add_global(handles, params->id, module, params->name, error) : NULL;
    return buffer && call_reply(call, &(wire_buffer){.size = buffer->size});
}
